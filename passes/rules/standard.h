// The list of graft's own rule families.

#ifndef GRAFT_PASSES_RULES_STANDARD_H_
#define GRAFT_PASSES_RULES_STANDARD_H_

#include <vector>

#include "graft/passes/rule.h"

namespace graft {

// In the order that their rules are tried on a node.
std::vector<RuleFamily> StandardRules();

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_STANDARD_H_
