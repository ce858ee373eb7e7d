// Training information is carried as bytes, so no pass sees the nodes of its graphs.

#ifndef GRAFT_SERIALIZATION_ONNX_TRAINING_H_
#define GRAFT_SERIALIZATION_ONNX_TRAINING_H_

#include <cstdint>

#include "graft/ir/model.h"

namespace graft::onnx {

// A flag of the model's rider, apart from those of Spelling.
inline constexpr uint32_t kHasTraining = 1U << 31;

inline bool HasTraining(const Model& model) {
  return (model.info().rider.flags() & kHasTraining) != 0;
}

}  // namespace graft::onnx

#endif  // GRAFT_SERIALIZATION_ONNX_TRAINING_H_
