// Trying a branch's types on the readers of its If.

#ifndef GRAFT_PASSES_RULES_CONTROL_TRIAL_H_
#define GRAFT_PASSES_RULES_CONTROL_TRIAL_H_

#include "graft/passes/rewriter.h"

namespace graft {

// Inference proves that a later node of the If's graph fails in every run that takes `branch`. It
// looks at a bounded number of nodes, and leaves the model and its facts as they are.
bool ReadersFailAfter(const Graph& branch, Rewriter& rewriter);

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_CONTROL_TRIAL_H_
