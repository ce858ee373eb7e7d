// Removes arithmetic on shapes whose results inference knows symbolically.

#ifndef GRAFT_PASSES_RULES_SHAPE_ARITHMETIC_H_
#define GRAFT_PASSES_RULES_SHAPE_ARITHMETIC_H_

#include "graft/passes/rule.h"

namespace graft {

RuleFamily ShapeArithmeticRules();

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_SHAPE_ARITHMETIC_H_
