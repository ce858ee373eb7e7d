// Merging Reshape, Flatten, Squeeze and Unsqueeze.

#ifndef GRAFT_PASSES_RULES_RESHAPES_H_
#define GRAFT_PASSES_RULES_RESHAPES_H_

#include "graft/passes/rule.h"

namespace graft {

RuleFamily ReshapeRules();

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_RESHAPES_H_
