// Constant folding. docs/folding.md tells what is folded and what stays.

#ifndef GRAFT_PASSES_RULES_FOLD_H_
#define GRAFT_PASSES_RULES_FOLD_H_

#include "graft/passes/rule.h"

namespace graft {

RuleFamily FoldRules();

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_FOLD_H_
