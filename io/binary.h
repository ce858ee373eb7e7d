// Load and Save for a program that needs binary ONNX alone. It then links neither the text formats
// nor Caffe2. Where Load or Save would take one of those, these give an error.

#ifndef GRAFT_IO_BINARY_H_
#define GRAFT_IO_BINARY_H_

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graft/io/io.h"
#include "graft/ir/model.h"

namespace graft {

absl::StatusOr<std::unique_ptr<Model>> LoadBinaryOnnx(const std::string& path,
                                                      const LoadOptions& options = {});

absl::Status SaveBinaryOnnx(Model& model, const std::string& path, const SaveOptions& options = {});

}  // namespace graft

#endif  // GRAFT_IO_BINARY_H_
