#ifndef GRAFT_SERIALIZATION_ONNX_TYPE_READER_H_
#define GRAFT_SERIALIZATION_ONNX_TYPE_READER_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/type.h"
#include "graft/serialization/wire/read_context.h"

namespace graft::onnx {

// Reads TypeProtos. A model repeats few types many times, so each spelling is parsed once. One that
// the writer would not reproduce, such as a denotation, stays with the type as its rider.
class TypeReader {
 public:
  explicit TypeReader(ReadContext& context) : context_(context), pool_(context.model().types()) {}

  const Type& Read(Parts parts);

 private:
  const Type& Parse(Parts parts, int depth);
  const Type& ParseTensor(Parts parts, bool sparse);
  const Type& ParseContainer(Parts parts, uint32_t field, int depth);
  const Type& ParseOpaque(Parts parts);
  void ParseShape(wire::Reader reader);
  Dim ParseDim(wire::Reader reader);
  void Skip(wire::Reader& reader, uint32_t tag);

  ReadContext& context_;
  TypePool& pool_;
  absl::flat_hash_map<std::string_view, const Type*> known_;
  std::vector<Dim> dims_;
  bool is_plain_ = true;  // The type that is being parsed says all that its bytes do.
};

}  // namespace graft::onnx

#endif  // GRAFT_SERIALIZATION_ONNX_TYPE_READER_H_
