// The bump allocator that holds a model's graph.

#ifndef GRAFT_IR_ARENA_H_
#define GRAFT_IR_ARENA_H_

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <string_view>
#include <type_traits>
#include <utility>

#include "absl/types/span.h"

namespace graft {

// Hands out memory in O(1) and frees all of it at once. It runs no destructors.
class Arena {
 public:
  static constexpr size_t kAlignment = 8;

  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  // Uninitialized memory, aligned to kAlignment.
  void* Allocate(size_t bytes) {
    bytes = (bytes + kAlignment - 1) & ~(kAlignment - 1);
    if (bytes > static_cast<size_t>(end_ - next_)) return AllocateInNewBlock(bytes);
    return std::exchange(next_, next_ + bytes);
  }

  // Uninitialized room for `count` objects.
  template <typename T>
  T* AllocateArray(size_t count) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= kAlignment);
    return static_cast<T*>(Allocate(count * sizeof(T)));  // NOLINT(bugprone-sizeof-expression)
  }

  template <typename T, typename... Args>
  T* New(Args&&... args) {
    return new (AllocateArray<T>(1)) T{std::forward<Args>(args)...};
  }

  template <typename T>
  absl::Span<T> Copy(absl::Span<const T> items) {
    static_assert(std::is_trivially_copyable_v<T>);
    if (items.empty()) return {};
    T* copy = AllocateArray<T>(items.size());
    // NOLINTNEXTLINE(bugprone-sizeof-expression)
    std::memcpy(static_cast<void*>(copy), items.data(), items.size() * sizeof(T));
    return {copy, items.size()};
  }

  std::string_view Copy(std::string_view text) {
    return {Copy(absl::Span<const char>(text.data(), text.size())).data(), text.size()};
  }

  // Says that about `bytes` more are coming, so that they arrive in one block of huge pages.
  void Expect(size_t bytes);

  size_t bytes_reserved() const { return reserved_; }

 private:
  struct Block;

  void* AllocateInNewBlock(size_t bytes);

  char* next_ = nullptr;
  char* end_ = nullptr;
  Block* blocks_ = nullptr;
  size_t reserved_ = 0;
};

namespace internal {

// A growable array in an arena. Growing leaves the old storage behind, which at most
// doubles the total.
template <typename T>
class ArenaVector {
 public:
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  size_t capacity() const { return capacity_; }
  T* begin() const { return data_; }
  T* end() const { return data_ + size_; }
  absl::Span<T> span() const { return {data_, size_}; }
  T& operator[](size_t index) const {
    assert(index < size_);
    return data_[index];
  }

  void Reserve(Arena& arena, size_t capacity) {
    if (capacity <= capacity_) return;
    T* data = arena.AllocateArray<T>(capacity);
    // NOLINTNEXTLINE(bugprone-sizeof-expression)
    if (size_ > 0) std::memcpy(static_cast<void*>(data), data_, size_ * sizeof(T));
    data_ = data;
    capacity_ = static_cast<uint32_t>(capacity);
  }
  void Append(Arena& arena, const T& item) {
    if (size_ == capacity_) Reserve(arena, size_ == 0 ? 1 : size_t{2} * size_);
    new (data_ + size_++) T(item);
  }
  void Truncate(size_t size) { size_ = static_cast<uint32_t>(size); }

 private:
  T* data_ = nullptr;
  uint32_t size_ = 0;
  uint32_t capacity_ = 0;
};

}  // namespace internal

// Text that the caller promises will live as long as the model, so that it need not be copied: a
// literal, a string in the model's arena, or a part of a buffer given to Model::Retain.
struct Stable {
  explicit constexpr Stable(std::string_view stable_text) : text(stable_text) {}
  std::string_view text;
};

}  // namespace graft

#endif  // GRAFT_IR_ARENA_H_
