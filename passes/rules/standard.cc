#include "graft/passes/rules/standard.h"

#include "graft/passes/rules/constants.h"
#include "graft/passes/rules/redundancy.h"
#include "graft/passes/rules/shape_arithmetic.h"

namespace graft {

std::vector<RuleFamily> AllFamilies() {
  return {
      // What removes a node outright comes first.
      ConstantRules(),
      RedundancyRules(),
      ShapeArithmeticRules(),

      // Arithmetic and control flow.

      // Data movement.
  };
}

}  // namespace graft
