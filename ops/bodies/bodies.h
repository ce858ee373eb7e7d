// The standard operators that ONNX defines in terms of others.

#ifndef GRAFT_OPS_BODIES_BODIES_H_
#define GRAFT_OPS_BODIES_BODIES_H_

#include <memory>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "graft/ir/model.h"
#include "graft/ops/bodies/formula.h"

namespace graft::internal {

// What stands for each result of a node. There may be more than the node has.
using Results = absl::InlinedVector<Value*, 4>;

bool HasBody(Op op);
// It is one of the operators outside the standard that the rules create. They have bodies too.
bool IsForeignFusion(const Node& node);

class Bodies {
 public:
  // Computes the results of `node`, which has a body and meets its signature in the newest opset.
  // The error tells what would have to be known; nodes that were added until then are unused.
  absl::StatusOr<Results> Expand(const Node& node, const Formula& f);

 private:
  std::unique_ptr<Model> texts_;  // Parsed on first use.
};

}  // namespace graft::internal

#endif  // GRAFT_OPS_BODIES_BODIES_H_
