// The Caffe2 side of Load and Save.

#ifndef GRAFT_IO_CAFFE2_FILES_H_
#define GRAFT_IO_CAFFE2_FILES_H_

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "graft/io/io.h"
#include "graft/serialization/files/file.h"
#include "graft/serialization/files/sink.h"
#include "graft/serialization/wire/image.h"

namespace graft {

// Refuses a file that is too large before it reads any.
absl::StatusOr<std::shared_ptr<const Image>> ReadCaffe2File(const InputFile& file);

// `init_path` is empty if there is no init net.
absl::StatusOr<std::unique_ptr<Model>> LoadCaffe2(std::string_view name,
                                                  std::shared_ptr<const Image> image,
                                                  const LoadOptions& options);

// Whether these bytes, which are no ONNX model, are a NetDef, binary or as text.
bool IsCaffe2Net(std::string_view bytes);

absl::Status WriteCaffe2(const Model& model, Format format, Sink& sink);

// Also writes the init net, if `init_path` is not empty. Neither file
// changes unless both can be written.
absl::Status SaveWithInitNet(const Model& model, const std::string& init_path,
                             absl::FunctionRef<absl::Status()> save_predict_net);

}  // namespace graft

#endif  // GRAFT_IO_CAFFE2_FILES_H_
