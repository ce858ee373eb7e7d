// The families of rules for control flow, algebra and fusions.

#ifndef GRAFT_PASSES_RULES_ARITHMETIC_H_
#define GRAFT_PASSES_RULES_ARITHMETIC_H_

#include "graft/passes/rule.h"

namespace graft {

RuleFamily ControlFlowRules();
RuleFamily AlgebraRules();
RuleFamily CastRules();
RuleFamily ClipRules();
RuleFamily ActivationRules();
RuleFamily ConstantChainRules();
RuleFamily NormalizationRules();
RuleFamily ReductionRules();
RuleFamily AffineRules();
RuleFamily MatMulRules();
RuleFamily WindowPadRules();

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_ARITHMETIC_H_
