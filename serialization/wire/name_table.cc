#include "graft/serialization/wire/name_table.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace graft {

void NameTable::Reserve(size_t count) {
  if (size_ + count <= capacity_) return;
  capacity_ = std::max<size_t>(capacity_, 64);
  while (capacity_ < size_ + count) capacity_ *= 2;
  const size_t num_slots = 2 * capacity_;
  arena_.Expect(num_slots * sizeof(Slot) + capacity_ * sizeof(Binding));
  slots_ = arena_.AllocateArray<Slot>(num_slots);
  std::fill_n(slots_, num_slots, Slot{0, 0});
  mask_ = num_slots - 1;
  auto* bindings = arena_.AllocateArray<Binding>(capacity_);
  std::copy_n(bindings_, size_, bindings);
  bindings_ = bindings;
  for (uint32_t index = 0; index < size_; ++index) {
    const Binding& binding = bindings_[index];
    SlotHolding(binding.hidden, binding.hash) = {binding.hash, index + 1};
  }
}

// Linear probing needs no tombstones when slots are freed in the reverse order of their filling.
void NameTable::Unwind(size_t mark) {
  for (; size_ > mark; --size_) {
    const Binding& binding = bindings_[size_ - 1];
    SlotHolding(static_cast<uint32_t>(size_), binding.hash).binding = binding.hidden;
  }
}

NameTable::Slot& NameTable::SlotHolding(uint32_t binding, uint32_t hash) const {
  size_t index = hash;
  while (slots_[index & mask_].binding != binding) ++index;
  return slots_[index & mask_];
}

}  // namespace graft
