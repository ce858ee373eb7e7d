// Unrolling the Loops that exporters compute indices with.

#ifndef GRAFT_PASSES_RULES_CONTROL_UNROLL_H_
#define GRAFT_PASSES_RULES_CONTROL_UNROLL_H_

#include "graft/passes/rewriter.h"

namespace graft {

Outcome UnrollLoop(Node& loop, Rewriter& rewriter);

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_CONTROL_UNROLL_H_
