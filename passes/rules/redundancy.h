// Removes nodes that repeat a value: Identity, and common subexpressions.

#ifndef GRAFT_PASSES_RULES_REDUNDANCY_H_
#define GRAFT_PASSES_RULES_REDUNDANCY_H_

#include "graft/passes/rule.h"

namespace graft {

RuleFamily RedundancyRules();

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_REDUNDANCY_H_
