// Sequences that are built and read at constant positions.

#ifndef GRAFT_PASSES_RULES_SEQUENCES_H_
#define GRAFT_PASSES_RULES_SEQUENCES_H_

#include "graft/passes/rule.h"

namespace graft {

RuleFamily SequenceRules();

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_SEQUENCES_H_
