// Making and simplifying Splits.

#ifndef GRAFT_PASSES_RULES_SPLITS_H_
#define GRAFT_PASSES_RULES_SPLITS_H_

#include "graft/passes/rule.h"

namespace graft {

RuleFamily SplitRules();

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_SPLITS_H_
