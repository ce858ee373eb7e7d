#ifndef GRAFT_SERIALIZATION_ONNX_WRITER_H_
#define GRAFT_SERIALIZATION_ONNX_WRITER_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "graft/ir/model.h"
#include "graft/serialization/files/sink.h"
#include "graft/serialization/onnx/data_layout.h"
#include "graft/serialization/wire/encoder.h"

namespace graft::onnx {

// Writes a settled model as a ModelProto. Making one sizes the model and fills `layout`, and reads
// no weights. The model must not change while it lives.
class ModelWriter {
 public:
  // `location` is the name by which the model refers to the layout's new data file.
  ModelWriter(const Model& model, DataLayout& layout, std::string_view location);

  // Whether the model can be written with this layout, its size aside.
  absl::Status status() const;
  uint64_t size() const { return sizer_.size(); }

  // size() must be within wire::kMaxMessageBytes. Errors are left in `sink`.
  void Write(Sink& sink) const;

 private:
  const Model& model_;
  DataLayout& layout_;
  std::string location_;
  wire::Sizer sizer_;
};

}  // namespace graft::onnx

#endif  // GRAFT_SERIALIZATION_ONNX_WRITER_H_
