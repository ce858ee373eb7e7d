// Gathers with constant indices.

#ifndef GRAFT_PASSES_RULES_GATHERS_H_
#define GRAFT_PASSES_RULES_GATHERS_H_

#include "graft/passes/rule.h"

namespace graft {

RuleFamily GatherRules();

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_GATHERS_H_
