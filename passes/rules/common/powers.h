// Where the layout of a Pow's operands decides its result.

#ifndef GRAFT_PASSES_RULES_COMMON_POWERS_H_
#define GRAFT_PASSES_RULES_COMMON_POWERS_H_

#include "graft/passes/rewriter.h"

namespace graft {

inline constexpr char kPowerDependsOnLayout[] = "runtimes raise to a broadcast power differently";

// onnxruntime multiplies if an exponent of 2 or 3 is broadcast along the last axis, and otherwise
// calls pow. Floats then round differently, and integers overflow differently.
inline bool IsLayoutSensitivePower(const Node& node, const Rewriter& rewriter) {
  return node.op() == Op::kPow &&
         (rewriter.options().exact || !IsFloat(node.input(0)->type().element()));
}

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_COMMON_POWERS_H_
