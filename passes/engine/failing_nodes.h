// Nodes that fail whenever they run, in a branch or a loop's body that may never run.

#ifndef GRAFT_PASSES_ENGINE_FAILING_NODES_H_
#define GRAFT_PASSES_ENGINE_FAILING_NODES_H_

#include "graft/passes/rewriter.h"

namespace graft::internal {

// Rewrites turn computed shapes and values into constants, which lets a checker or a runtime find
// such a failure at load and refuse the whole model. This passes the node's operands through a
// Reshape to their own shape that is only known at run time, so that the failure stays there.
// True if it found any. O(subgraphs' nodes).
bool DeferFailures(Graph& root, Rewriter& rewriter);

}  // namespace graft::internal

#endif  // GRAFT_PASSES_ENGINE_FAILING_NODES_H_
