// Declares the function that gives each family of families.inc.

#ifndef GRAFT_PASSES_RULES_FAMILIES_H_
#define GRAFT_PASSES_RULES_FAMILIES_H_

#include "graft/passes/rule.h"

namespace graft {

#define GRAFT_FAMILY(name) RuleFamily name();
#include "graft/passes/rules/families.inc"
#undef GRAFT_FAMILY

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_FAMILIES_H_
