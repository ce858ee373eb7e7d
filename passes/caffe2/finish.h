// The last step of a translation to ONNX.

#ifndef GRAFT_PASSES_CAFFE2_FINISH_H_
#define GRAFT_PASSES_CAFFE2_FINISH_H_

#include "absl/status/status.h"
#include "graft/ir/model.h"
#include "graft/ops/registry.h"
#include "graft/passes/optimize.h"

namespace graft::caffe2 {

// The translators spell each operator in the most general way. This removes what was not needed,
// and changes no bit of the results.
inline absl::Status FinishTranslation(Model& model, const OpRegistry& registry) {
  OptimizeOptions options;
  options.exact = true;
  options.registry = &registry;
  return Optimize(model, options).status();
}

}  // namespace graft::caffe2

#endif  // GRAFT_PASSES_CAFFE2_FINISH_H_
