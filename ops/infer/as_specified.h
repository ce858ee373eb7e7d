// Shapes to declare, as opposed to facts to rewrite by.

#ifndef GRAFT_OPS_INFER_AS_SPECIFIED_H_
#define GRAFT_OPS_INFER_AS_SPECIFIED_H_

#include "graft/ops/inference.h"

namespace graft::internal {

// Inference::InferAll of the main graph, but a node whose dispute is declarable gets the shape of
// the specification. A runtime may give another, so infer anew before anything relies on the types.
void InferAsSpecified(Model& model, const OpRegistry& registry, const InferenceOptions& options);

}  // namespace graft::internal

#endif  // GRAFT_OPS_INFER_AS_SPECIFIED_H_
