// Merging Transposes with each other and into their neighbours.

#ifndef GRAFT_PASSES_RULES_TRANSPOSES_H_
#define GRAFT_PASSES_RULES_TRANSPOSES_H_

#include "graft/passes/rule.h"

namespace graft {

RuleFamily TransposeRules();

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_TRANSPOSES_H_
