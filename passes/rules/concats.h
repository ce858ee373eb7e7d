// Simplifying a Concat's operands.

#ifndef GRAFT_PASSES_RULES_CONCATS_H_
#define GRAFT_PASSES_RULES_CONCATS_H_

#include "graft/passes/rule.h"

namespace graft {

RuleFamily ConcatRules();

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_CONCATS_H_
