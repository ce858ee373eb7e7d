// Slices of Slices and of Concats.

#ifndef GRAFT_PASSES_RULES_SLICES_H_
#define GRAFT_PASSES_RULES_SLICES_H_

#include "graft/passes/rule.h"

namespace graft {

RuleFamily SliceRules();

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_SLICES_H_
