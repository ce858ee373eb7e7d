#include "graft/serialization/wire/riders.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "graft/serialization/wire/wire.h"

namespace graft {

void RiderBuilder::AddCopy(std::string_view fields) {
  const size_t size = bytes_.size() + fields.size();
  if (size > capacity_) {
    capacity_ = std::max(size, 2 * capacity_);
    copy_ = arena_.AllocateArray<char>(capacity_);
    std::copy(bytes_.begin(), bytes_.end(), copy_);
  }
  std::copy(fields.begin(), fields.end(), copy_ + bytes_.size());
  bytes_ = {copy_, size};
}

std::string_view RiderCursor::TakeTags(uint32_t first_tag, uint32_t end_tag, size_t count) {
  wire::Fault fault;
  wire::Reader reader(rest_, fault);
  size_t size = 0;
  for (; count > 0; --count) {
    const uint32_t tag = reader.Next();
    if (tag == 0 || tag < first_tag || tag >= end_tag) break;
    size += reader.Skip(tag).size();
  }
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return taken;
}

}  // namespace graft
