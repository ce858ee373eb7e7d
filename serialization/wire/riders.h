// Carrying the fields that graft does not model from a reader to a writer, as wire bytes.

#ifndef GRAFT_SERIALIZATION_WIRE_RIDERS_H_
#define GRAFT_SERIALIZATION_WIRE_RIDERS_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "graft/ir/arena.h"
#include "graft/ir/rider.h"
#include "graft/ir/rider_contents.h"

namespace graft {

// Gathers fields of an input that lives as long as the model. Adjacent ones are not copied.
class RiderBuilder {
 public:
  explicit RiderBuilder(Arena& arena) : arena_(arena) {}

  // Whole fields, with their tags.
  void Add(std::string_view fields) {
    if (bytes_.empty()) {
      bytes_ = fields;
    } else if (copy_ == nullptr && bytes_.data() + bytes_.size() == fields.data()) {
      bytes_ = {bytes_.data(), bytes_.size() + fields.size()};
    } else {
      AddCopy(fields);
    }
  }
  void SetFlag(uint32_t flag, bool value = true) {
    flags_ = value ? flags_ | flag : flags_ & ~flag;
  }

  std::string_view bytes() const { return bytes_; }
  Rider Build() const { return MakeRider(Stable(bytes_), flags_); }

 private:
  void AddCopy(std::string_view fields);

  Arena& arena_;
  std::string_view bytes_;
  char* copy_ = nullptr;
  size_t capacity_ = 0;
  uint32_t flags_ = 0;
};

// Hands a rider's fields back piece by piece, so that they land between the modelled ones in the
// order of their numbers, as protobuf writes them.
class RiderCursor {
 public:
  explicit RiderCursor(const Rider& rider) : rest_(RiderBytes(rider)), flags_(RiderFlags(rider)) {}

  bool Has(uint32_t flag) const { return (flags_ & flag) != 0; }

  // The leading fields whose numbers are below `field`.
  std::string_view TakeBelow(uint32_t field) {
    return rest_.empty() ? rest_ : TakeTags(0, field << 3, SIZE_MAX);
  }
  // Up to `count` leading fields that have this tag.
  std::string_view Take(uint32_t tag, size_t count = SIZE_MAX) {
    return rest_.empty() ? rest_ : TakeTags(tag, tag + 1, count);
  }
  std::string_view rest() const { return rest_; }

 private:
  std::string_view TakeTags(uint32_t first_tag, uint32_t end_tag, size_t count);

  std::string_view rest_;
  uint32_t flags_;
};

}  // namespace graft

#endif  // GRAFT_SERIALIZATION_WIRE_RIDERS_H_
