// Filled and repeated tensors that their readers can do without.

#ifndef GRAFT_PASSES_RULES_FILLS_H_
#define GRAFT_PASSES_RULES_FILLS_H_

#include "graft/passes/rule.h"

namespace graft {

RuleFamily FillRules();

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_FILLS_H_
