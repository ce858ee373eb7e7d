// Nodes that fail whenever they run, in a branch, a loop's body or a function that may never run.

#ifndef GRAFT_PASSES_ENGINE_FAILING_NODES_H_
#define GRAFT_PASSES_ENGINE_FAILING_NODES_H_

#include "absl/functional/function_ref.h"
#include "graft/ir/builder.h"
#include "graft/ops/inference.h"

namespace graft::internal {

// Rewrites turn computed shapes and values into constants, which lets a checker or a runtime find
// such a failure at load and refuse the whole model. This passes the node's operands through an
// Expand to no dims, which is only known at run time, so that the failure stays there.
// The same hides the outputs of branches whose shapes differ, where the opset forbids that.
// `root` is inferred. True if it found any. O(nodes).
bool DeferFailures(Graph& root, const Inference& inference, Builder& builder,
                   absl::FunctionRef<bool(Op)> can_create);

// Both have a rank, and no tensor fits both.
bool ShapesClash(const Type* a, const Type* b);

}  // namespace graft::internal

#endif  // GRAFT_PASSES_ENGINE_FAILING_NODES_H_
