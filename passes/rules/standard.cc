#include "graft/passes/rules/standard.h"

#include "graft/passes/rules/families.h"

namespace graft {

std::vector<RuleFamily> StandardRules() {
  // clang-format off
  return {
      // What removes a node outright comes first.
      ConstantRules(),
      RedundancyRules(),
      ShapeArithmeticRules(),
      FoldRules(),

      // Arithmetic and control flow.
      ControlFlowRules(),
      AlgebraRules(),
      CastRules(),
      ClipRules(),
      ActivationRules(),
      ConstantChainRules(),
      NormalizationRules(),
      ReductionRules(),
      AffineRules(),
      MatMulRules(),
      WindowPadRules(),

      // Data movement.
      NoOpRules(),
      FillRules(),
      ReshapeRules(),
      TransposeRules(),
      LayoutChainRules(),
      SliceRules(),
      GatherRules(),
      ConcatRules(),
      SequenceRules(),
      ReshapeSinkingRules(),
      TransposeSinkingRules(),
      RegionRules(),
      SplitRules(),  // A Transpose sinks past a Split before a view rises past it.
  };
  // clang-format on
}

}  // namespace graft
