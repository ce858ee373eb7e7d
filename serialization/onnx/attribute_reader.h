#ifndef GRAFT_SERIALIZATION_ONNX_ATTRIBUTE_READER_H_
#define GRAFT_SERIALIZATION_ONNX_ATTRIBUTE_READER_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "graft/ir/attribute.h"
#include "graft/serialization/onnx/tensor_reader.h"
#include "graft/serialization/onnx/type_reader.h"
#include "graft/serialization/wire/read_context.h"
#include "graft/serialization/wire/riders.h"

namespace graft::onnx {

// Reads AttributeProtos. All that a result points to lives as long as the model.
class AttributeReader {
 public:
  // Returns null after an error. It may call Read again.
  using ReadGraph = absl::FunctionRef<Graph*(Parts)>;

  AttributeReader(ReadContext& context, TensorReader& tensors, TypeReader& types)
      : context_(context), tensors_(tensors), types_(types) {}

  // Of kind kUndefined after an error.
  Attribute Read(std::string_view message, ReadGraph read_graph);

 private:
  struct Scan;

  void ScanFields(std::string_view message, Scan& scan);
  Attribute ReadValue(std::string_view message, const Scan& scan, Attribute::Kind kind,
                      ReadGraph read_graph);
  Attribute ReadMessage(AttrName name, Attribute::Kind kind, Parts parts, ReadGraph read_graph);
  Attribute ReadMessages(AttrName name, Attribute::Kind kind, Parts items, ReadGraph read_graph);
  void GatherRider(std::string_view message, uint32_t unmodelled, RiderBuilder& rider);

  ReadContext& context_;
  TensorReader& tensors_;
  TypeReader& types_;
  std::vector<int64_t> ints_;
  std::vector<float> floats_;
  std::vector<std::string_view> strings_;
};

}  // namespace graft::onnx

#endif  // GRAFT_SERIALIZATION_ONNX_ATTRIBUTE_READER_H_
