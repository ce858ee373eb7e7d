// Shortening chains of Transposes and Reshapes.

#ifndef GRAFT_PASSES_RULES_LAYOUT_CHAINS_H_
#define GRAFT_PASSES_RULES_LAYOUT_CHAINS_H_

#include "graft/passes/rule.h"

namespace graft {

RuleFamily LayoutChainRules();

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_LAYOUT_CHAINS_H_
