#ifndef GRAFT_SERIALIZATION_WIRE_NAME_TABLE_H_
#define GRAFT_SERIALIZATION_WIRE_NAME_TABLE_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/hash/hash.h"
#include "absl/strings/string_view.h"
#include "graft/ir/arena.h"
#include "graft/ir/value.h"

namespace graft {

// Finds values by name while a model is read. One table serves all scopes, so that a look-up costs
// O(1) at any nesting, and leaving a scope costs O(1) for each name in it.
class NameTable {
 public:
  struct Key {
    std::string_view name;
    uint32_t hash;
  };

  NameTable() { Reserve(1); }

  // Makes room for `count` more names at once.
  void Reserve(size_t count);

  // Also starts to fetch the name's slot, so a key is best made some time before it is used.
  Key KeyOf(std::string_view name) const {
    const auto hash =
        static_cast<uint32_t>(absl::Hash<absl::string_view>()({name.data(), name.size()}));
    __builtin_prefetch(&slots_[hash & mask_]);
    return {name, hash};
  }

  // Null if nothing in scope has this name.
  Value* Find(const Key& key) const {
    const Slot& slot = SlotFor(key);
    return slot.binding == 0 ? nullptr : bindings_[slot.binding - 1].value;
  }
  Value* Find(std::string_view name) const { return Find(KeyOf(name)); }

  // Brings `value`, which has the key's name, into scope. Returns the value that it hides, or null.
  Value* Bind(const Key& key, Value& value) {
    if (size_ == capacity_) Reserve(1);
    Slot& slot = SlotFor(key);
    const uint32_t hidden = slot.binding;
    bindings_[size_++] = {&value, key.hash, hidden};
    slot = {key.hash, static_cast<uint32_t>(size_)};
    return hidden == 0 ? nullptr : bindings_[hidden - 1].value;
  }

  // Unwind(mark) undoes all that was bound since mark() was taken.
  size_t mark() const { return size_; }
  void Unwind(size_t mark);

 private:
  // Bindings are counted from 1, so that 0 is none.
  struct Slot {
    uint32_t hash;
    uint32_t binding;
  };
  struct Binding {
    Value* value;
    uint32_t hash;
    uint32_t hidden;
  };

  // The slot that holds the name, or the free one where it belongs.
  Slot& SlotFor(const Key& key) const {
    for (size_t index = key.hash;; ++index) {
      Slot& slot = slots_[index & mask_];
      if (slot.binding == 0) return slot;
      if (slot.hash == key.hash && bindings_[slot.binding - 1].value->name() == key.name)
        return slot;
    }
  }
  Slot& SlotHolding(uint32_t binding, uint32_t hash) const;

  Arena arena_;  // For its huge pages.
  Slot* slots_ = nullptr;
  Binding* bindings_ = nullptr;
  size_t mask_ = 0;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace graft

#endif  // GRAFT_SERIALIZATION_WIRE_NAME_TABLE_H_
