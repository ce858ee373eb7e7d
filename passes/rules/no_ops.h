// Operators whose arguments make them move nothing.

#ifndef GRAFT_PASSES_RULES_NO_OPS_H_
#define GRAFT_PASSES_RULES_NO_OPS_H_

#include "graft/passes/rule.h"

namespace graft {

RuleFamily NoOpRules();

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_NO_OPS_H_
