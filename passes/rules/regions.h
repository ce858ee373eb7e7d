// Cancelling Reshapes and Transposes around several operators at once.

#ifndef GRAFT_PASSES_RULES_REGIONS_H_
#define GRAFT_PASSES_RULES_REGIONS_H_

#include "graft/passes/rule.h"

namespace graft {

RuleFamily RegionRules();

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_REGIONS_H_
