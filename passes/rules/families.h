// graft's own families of rules, by folder. standard.cc gives their order.

#ifndef GRAFT_PASSES_RULES_FAMILIES_H_
#define GRAFT_PASSES_RULES_FAMILIES_H_

#include "graft/passes/rule.h"

namespace graft {

// constants/
RuleFamily ConstantRules();
RuleFamily FoldRules();
RuleFamily RedundancyRules();

// shapes/
RuleFamily ShapeArithmeticRules();
RuleFamily FillRules();

// algebra/
RuleFamily AlgebraRules();
RuleFamily CastRules();
RuleFamily ClipRules();
RuleFamily ConstantChainRules();

// fusion/
RuleFamily ActivationRules();
RuleFamily AffineRules();
RuleFamily MatMulRules();
RuleFamily NormalizationRules();
RuleFamily ReductionRules();
RuleFamily WindowPadRules();

// control/
RuleFamily ControlFlowRules();
RuleFamily SequenceRules();

// layout/
RuleFamily NoOpRules();
RuleFamily ReshapeRules();
RuleFamily TransposeRules();
RuleFamily LayoutChainRules();
RuleFamily SliceRules();
RuleFamily GatherRules();
RuleFamily ConcatRules();
RuleFamily SplitRules();
RuleFamily ReshapeSinkingRules();
RuleFamily TransposeSinkingRules();
RuleFamily RegionRules();

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_FAMILIES_H_
