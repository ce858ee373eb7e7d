// Gives each constant one form and one copy.

#ifndef GRAFT_PASSES_RULES_CONSTANTS_H_
#define GRAFT_PASSES_RULES_CONSTANTS_H_

#include "graft/passes/rule.h"

namespace graft {

RuleFamily ConstantRules();

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_CONSTANTS_H_
