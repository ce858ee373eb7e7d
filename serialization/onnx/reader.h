#ifndef GRAFT_SERIALIZATION_ONNX_READER_H_
#define GRAFT_SERIALIZATION_ONNX_READER_H_

#include <memory>

#include "absl/status/statusor.h"
#include "graft/ir/model.h"
#include "graft/serialization/onnx/data_folder.h"
#include "graft/serialization/wire/image.h"

namespace graft::onnx {

// Reads a ModelProto. The model keeps `image` and `origin`. An error gives the place and the cause,
// but not the file. It is kAborted if the model is so oddly spelled that it takes an image without
// gaps.
absl::StatusOr<std::unique_ptr<Model>> ReadModel(std::shared_ptr<const Image> image,
                                                 std::shared_ptr<internal::ModelOrigin> origin);

}  // namespace graft::onnx

#endif  // GRAFT_SERIALIZATION_ONNX_READER_H_
