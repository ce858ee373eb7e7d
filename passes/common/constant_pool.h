// Finding equal constants.

#ifndef GRAFT_PASSES_COMMON_CONSTANT_POOL_H_
#define GRAFT_PASSES_COMMON_CONSTANT_POOL_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "graft/ir/hash.h"
#include "graft/ir/hash_table.h"
#include "graft/ir/model.h"

namespace graft {

// An output has to stay, so of two twins it is the one to keep.
inline bool TakesOver(const Value& value, const Value& twin) {
  return value.is_graph_output() && !twin.is_graph_output() && &value.graph() == &twin.graph();
}

// Finds equal constants while reading as little of them as it can. A tensor is filed under its type
// alone; when a second one arrives there, both move on to a hash of a few windows, and only when
// those agree too, to a hash of everything.
class ConstantPool {
 public:
  // An equal constant that the readers of `value` can see, or else null. Constants meet only
  // those that were interned with the same `scope`.
  Value* Intern(Value& value, uint64_t scope) {
    const Tensor& tensor = *value.constant();
    const bool is_small = tensor.byte_size() <= kWindow * kNumWindows &&
                          (tensor.resident() != nullptr || tensor.byte_size() == 0);
    for (int level = is_small ? kWhole : kTypeOnly;; ++level) {
      Entry* entry = EntryFor(tensor, level, scope);
      if (entry == nullptr) return nullptr;
      Value* holder = entry->holder.get();
      if (holder == &value) return nullptr;
      const Tensor* held = holder != nullptr ? holder->constant() : nullptr;
      const bool is_equal = held != nullptr && level != kTypeOnly && SameTensor(*held, tensor);
      if (is_equal && holder->graph().Encloses(value.graph())) {
        if (TakesOver(value, *holder)) entry->holder = Handle(value);
        return holder;
      }
      if (is_equal || level == kWhole || (held == nullptr && !entry->is_shared)) {
        entry->holder = Handle(value);
        return nullptr;
      }
      if (!std::exchange(entry->is_shared, true)) {
        if (Entry* next = EntryFor(*held, level + 1, scope)) next->holder = Handle(*holder);
      }
    }
  }

 private:
  enum Level { kTypeOnly, kSampled, kWhole };
  static constexpr uint64_t kWindow = 64;
  static constexpr uint64_t kNumWindows = 3;
  static constexpr uint64_t kChunk = uint64_t{64} << 10;

  struct Entry {
    uint64_t hash = 0;
    Handle<Value> holder;
    bool is_shared = false;  // Its tensors are filed on the next level.
  };

  // Nothing if the data cannot be read.
  static std::optional<uint64_t> HashOf(const Tensor& tensor, int level) {
    uint64_t hash = Mix(tensor.type().id(), static_cast<uint64_t>(level) << 32);
    if (level == kTypeOnly) return hash;
    for (const std::string_view text : tensor.strings()) hash = MixBytes(hash, text);
    const uint64_t size = tensor.byte_size();
    if (level == kWhole && size > 0 && size <= kChunk && tensor.resident() != nullptr)
      return MixBytes(hash, {tensor.resident(), size});
    const uint64_t length = std::min(size, level == kWhole ? kChunk : kWindow);
    const uint64_t stride =
        level == kWhole ? length : std::max(length, (size - length) / (kNumWindows - 1));
    std::string copy(tensor.resident() == nullptr ? length : 0, '\0');
    for (uint64_t offset = 0; offset < size; offset += stride) {
      const size_t count = std::min(length, size - offset);
      if (tensor.resident() == nullptr && !tensor.Read(offset, {copy.data(), count}).ok())
        return std::nullopt;
      hash = MixBytes(
          hash, {tensor.resident() != nullptr ? tensor.resident() + offset : copy.data(), count});
    }
    return hash;
  }

  Entry* EntryFor(const Tensor& tensor, int level, uint64_t scope) {
    std::optional<uint64_t> hash = HashOf(tensor, level);
    if (!hash) return nullptr;
    hash = Mix(*hash, scope);
    Entry& entry =
        entries_.FindOrInsert(*hash, [&](const Entry& other) { return other.hash == *hash; });
    entry.hash = *hash;
    return &entry;
  }

  HashTable<Entry> entries_;
};

}  // namespace graft

#endif  // GRAFT_PASSES_COMMON_CONSTANT_POOL_H_
