#include "graft/ir/arena.h"

#include <algorithm>

#include "graft/serialization/files/system.h"

namespace graft {
namespace {

using os::kHugePage;

constexpr size_t kFirstBlock = size_t{16} << 10;
constexpr size_t kLargestBlock = size_t{32} << 20;
// Clearing one huge page takes about as long as faulting in this much in small ones.
constexpr size_t kWorthHugePages = size_t{256} << 10;

std::align_val_t AlignmentFor(size_t size) {
  return std::align_val_t{size >= kHugePage ? kHugePage : alignof(std::max_align_t)};
}

}  // namespace

struct Arena::Block {
  Block* previous;
  size_t size;
};

Arena::~Arena() {
  while (blocks_ != nullptr) {
    Block* block = std::exchange(blocks_, blocks_->previous);
    ::operator delete(block, AlignmentFor(block->size));
  }
}

void Arena::Expect(size_t bytes) {
  if (bytes <= static_cast<size_t>(end_ - next_)) return;
  size_t size = std::max(bytes + sizeof(Block), std::clamp(reserved_, kFirstBlock, kLargestBlock));
  if (size >= kWorthHugePages) size = (size + kHugePage - 1) / kHugePage * kHugePage;
  char* memory = static_cast<char*>(::operator new(size, AlignmentFor(size)));
  if (size >= kHugePage) os::AdviseHugePages(memory, size);
  blocks_ = new (memory) Block{blocks_, size};
  reserved_ += size;
  next_ = memory + sizeof(Block);
  end_ = memory + size;
}

void* Arena::AllocateInNewBlock(size_t bytes) {
  Expect(bytes);
  return std::exchange(next_, next_ + bytes);
}

}  // namespace graft
