// Finding the weights that an init net makes.

#ifndef GRAFT_SERIALIZATION_CAFFE2_WEIGHTS_H_
#define GRAFT_SERIALIZATION_CAFFE2_WEIGHTS_H_

#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "graft/ir/model.h"
#include "graft/serialization/wire/image.h"

namespace graft::caffe2 {

struct Weight {
  std::string_view name;
  const Tensor* data = nullptr;  // Null if it is random or computed.
  const Type* type = nullptr;    // Null if that is unknown too.
};

// Each blob that the net writes, once, as it is left. Floats are decoded only when they are read.
// `model` keeps `image`.
absl::StatusOr<std::vector<Weight>> ReadWeights(const std::shared_ptr<const Image>& image,
                                                Model& model);

}  // namespace graft::caffe2

#endif  // GRAFT_SERIALIZATION_CAFFE2_WEIGHTS_H_
