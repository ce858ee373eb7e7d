// The tables of cosines and sines that exporters make as wide as a head, with each angle twice.

#ifndef GRAFT_PASSES_RULES_ATTENTION_ROTARY_TABLES_H_
#define GRAFT_PASSES_RULES_ATTENTION_ROTARY_TABLES_H_

#include "graft/passes/rewriter.h"

namespace graft {

// Along its last axis, whose size is an even number, `table` has equal halves or, if `interleaved`,
// equal neighbours. Amortized O(1).
bool HoldsEachAngleTwice(Value& table, bool interleaved, Rewriter& rewriter);

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_ATTENTION_ROTARY_TABLES_H_
