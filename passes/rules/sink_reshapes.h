// Sinking Reshapes through elementwise operators.

#ifndef GRAFT_PASSES_RULES_SINK_RESHAPES_H_
#define GRAFT_PASSES_RULES_SINK_RESHAPES_H_

#include "graft/passes/rule.h"

namespace graft {

RuleFamily ReshapeSinkingRules();

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_SINK_RESHAPES_H_
