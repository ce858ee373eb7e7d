#include "graft/passes/rules/standard.h"

#include "graft/passes/rules/arithmetic.h"
#include "graft/passes/rules/concats.h"
#include "graft/passes/rules/constants.h"
#include "graft/passes/rules/fills.h"
#include "graft/passes/rules/fold.h"
#include "graft/passes/rules/gathers.h"
#include "graft/passes/rules/layout_chains.h"
#include "graft/passes/rules/no_ops.h"
#include "graft/passes/rules/redundancy.h"
#include "graft/passes/rules/regions.h"
#include "graft/passes/rules/reshapes.h"
#include "graft/passes/rules/sequences.h"
#include "graft/passes/rules/shape_arithmetic.h"
#include "graft/passes/rules/sink_reshapes.h"
#include "graft/passes/rules/sink_transposes.h"
#include "graft/passes/rules/slices.h"
#include "graft/passes/rules/splits.h"
#include "graft/passes/rules/transposes.h"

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
