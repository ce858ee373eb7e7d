// Caffe2 nets from and to wire bytes. ir/caffe2/conventions.h says how they lie in the IR.

#ifndef GRAFT_SERIALIZATION_CAFFE2_CAFFE2_H_
#define GRAFT_SERIALIZATION_CAFFE2_CAFFE2_H_

#include <memory>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graft/ir/model.h"
#include "graft/ir/rider_contents.h"
#include "graft/serialization/files/sink.h"
#include "graft/serialization/wire/image.h"

namespace graft::caffe2 {

// A NetDef and the name of its file, with which errors start.
struct NetFile {
  std::string_view name;
  std::shared_ptr<const Image> image;
};

// The image of `init` is null if there is no init net. The model keeps both.
absl::StatusOr<std::unique_ptr<Model>> ReadModel(const NetFile& predict, const NetFile& init);

// The bytes are a NetDef whose first operator has a type.
bool LooksLikeNet(std::string_view bytes);

// Writes the predict net. Errors in writing are left in `sink`.
absl::Status WriteNet(const Model& model, Sink& sink);

// The init net as it was read: no rewrite changes it.
inline std::string_view InitNetOf(const Model& model) { return RiderBytes(model.info().rider); }

// A flag of the model's rider, apart from those of ONNX. An init net may be empty.
inline constexpr uint32_t kHasInitNet = 1U << 30;
inline bool HasInitNet(const Model& model) {
  return (RiderFlags(model.info().rider) & kHasInitNet) != 0;
}

}  // namespace graft::caffe2

#endif  // GRAFT_SERIALIZATION_CAFFE2_CAFFE2_H_
