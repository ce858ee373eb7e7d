// An open-addressed table for interning and for finding twins.

#ifndef GRAFT_IR_HASH_TABLE_H_
#define GRAFT_IR_HASH_TABLE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/types/span.h"
#include "graft/ir/arena.h"

namespace graft {

// Maps a hash and a test of equality to a small trivially copyable item. Unlike a general hash set
// it never looks at an item to grow, so items may go stale, and one instance serves every key type.
// Nothing is ever removed.
template <typename Item>
class HashTable {
 public:
  HashTable() = default;
  // The slots come from `arena`, whose huge pages a large table takes less time to fault in.
  explicit HashTable(Arena& arena) : arena_(&arena) {}

  // The item with this hash that `matches`, or else a new default one. The reference lasts until
  // the next insertion.
  template <typename Matches>
  Item& FindOrInsert(uint64_t hash, const Matches& matches) {
    if (size_ * 2 >= slots_.size()) Reserve(size_ * 2);
    Slot& slot = slots_[Probe(TagOf(hash), matches)];
    if (slot.tag == 0) {
      slot.tag = TagOf(hash);
      ++size_;
    }
    return slot.item;
  }

  // Null if there is none.
  template <typename Matches>
  const Item* Find(uint64_t hash, const Matches& matches) const {
    if (slots_.empty()) return nullptr;
    const Slot& slot = slots_[Probe(TagOf(hash), matches)];
    return slot.tag != 0 ? &slot.item : nullptr;
  }

  // Starts to fetch where a look-up of this hash begins.
  void Prefetch(uint64_t hash) const {
    if (!slots_.empty()) __builtin_prefetch(&slots_[TagOf(hash) & (slots_.size() - 1)]);
  }

  void Reserve(size_t count) {
    size_t capacity = 8;  // Small, since a model may have a table for each function.
    while (capacity < count * 2) capacity *= 2;
    if (capacity <= slots_.size()) return;
    const std::unique_ptr<Slot[]> old_owner = std::move(owner_);
    const absl::Span<Slot> old = std::exchange(slots_, {NewSlots(capacity), capacity});
    for (const Slot& slot : old) {
      if (slot.tag != 0) slots_[Probe(slot.tag, [](const Item&) { return false; })] = slot;
    }
  }

 private:
  struct Slot {
    uint32_t tag = 0;  // 0 if the slot is free.
    Item item = {};
  };

  static uint32_t TagOf(uint64_t hash) { return static_cast<uint32_t>(hash) | 1U << 31; }

  Slot* NewSlots(size_t count) {
    if (arena_ == nullptr) {
      owner_ = std::make_unique<Slot[]>(count);
      return owner_.get();
    }
    Slot* slots = arena_->AllocateArray<Slot>(count);
    std::uninitialized_value_construct_n(slots, count);
    return slots;
  }

  template <typename Matches>
  size_t Probe(uint32_t tag, const Matches& matches) const {
    const size_t mask = slots_.size() - 1;
    size_t index = tag & mask;
    while (slots_[index].tag != 0 && (slots_[index].tag != tag || !matches(slots_[index].item))) {
      index = (index + 1) & mask;
    }
    return index;
  }

  Arena* arena_ = nullptr;
  std::unique_ptr<Slot[]> owner_;
  absl::Span<Slot> slots_;
  size_t size_ = 0;
};

}  // namespace graft

#endif  // GRAFT_IR_HASH_TABLE_H_
