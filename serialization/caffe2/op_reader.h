// Taking one OperatorDef apart.

#ifndef GRAFT_SERIALIZATION_CAFFE2_OP_READER_H_
#define GRAFT_SERIALIZATION_CAFFE2_OP_READER_H_

#include <string_view>
#include <vector>

#include "graft/ir/attribute.h"
#include "graft/ir/rider.h"
#include "graft/serialization/wire/wire.h"

namespace graft::caffe2 {

// One float of a list that is not packed takes a tag and four bytes.
inline constexpr size_t kUnpackedFloatBytes = 5;

// The text points into the input, and the lists of arguments into the arena.
struct OpFields {
  // An argument that holds one net and nothing else. Its attribute is a place holder.
  struct Net {
    size_t argument;
    std::string_view bytes;
  };

  std::string_view name;
  std::string_view type;
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<std::string_view> control_inputs;
  std::vector<Attribute> arguments;
  std::vector<Net> nets;
  // The entries of the argument `values`, if they are unpacked floats that were left as they are.
  std::string_view encoded_floats;
  Rider rider;
};

// Fills `op`, whose memory is reused.
void ReadOp(wire::Reader reader, Arena& arena, bool leave_floats_encoded, OpFields& op);

// An argument with no value, or with several kinds, is of kind kUndefined.
Attribute ReadArgument(wire::Reader reader, Arena& arena);

}  // namespace graft::caffe2

#endif  // GRAFT_SERIALIZATION_CAFFE2_OP_READER_H_
