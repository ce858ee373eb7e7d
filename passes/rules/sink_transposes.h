// Sinking Transposes.

#ifndef GRAFT_PASSES_RULES_SINK_TRANSPOSES_H_
#define GRAFT_PASSES_RULES_SINK_TRANSPOSES_H_

#include "graft/passes/rule.h"

namespace graft {

RuleFamily TransposeSinkingRules();

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_SINK_TRANSPOSES_H_
