// What a file says beyond the model's meaning.

#ifndef GRAFT_IR_RIDER_H_
#define GRAFT_IR_RIDER_H_

#include <cstdint>
#include <string_view>

#include "graft/ir/arena.h"

namespace graft {

namespace internal {
struct Access;
struct RiderContents;
}  // namespace internal

// Fields that graft does not model (documentation, metadata, unknown fields) and the spelling of
// those that it does (presence, packing). Only the reader and the writer of the model's format look
// inside. Passes copy a rider or drop it, and equality ignores it. The empty rider stands for the
// usual spelling with nothing added.
class Rider {
 public:
  constexpr Rider() = default;

  // The same rider for another model.
  Rider CopyTo(Arena& arena) const {
    return {Stable(arena.Copy(std::string_view(data_, size_))), flags_};
  }

 private:
  friend struct internal::RiderContents;

  constexpr Rider(Stable bytes, uint32_t flags)
      : data_(bytes.text.data()), size_(static_cast<uint32_t>(bytes.text.size())), flags_(flags) {}

  const char* data_ = nullptr;
  uint32_t size_ = 0;
  uint32_t flags_ = 0;
};

// One entry of a model's metadata or of a reference to external data.
struct Property {
  std::string_view key;
  std::string_view value;
  Rider rider = {};
};

}  // namespace graft

#endif  // GRAFT_IR_RIDER_H_
