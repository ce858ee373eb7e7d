// An operator of our own, and a rule that lowers it to standard ONNX.

#ifndef ACME_H_
#define ACME_H_

#include "graft/passes/rewriter.h"

namespace acme {

inline constexpr graft::OpSchema kSquare = {"com.acme", "Square", 1, graft::kElementwise};

inline graft::Outcome LowerSquare(graft::Node& node, graft::Rewriter& rewriter) {
  const graft::OpName& op = node.op_name();
  if (op.domain != kSquare.domain || op.type != kSquare.name) return graft::NoMatch();
  if (node.num_inputs() != 1) return graft::Declined("it needs exactly one input");
  if (!rewriter.CanCreate(graft::Op::kMul)) return graft::Declined("the target has no Mul");
  return rewriter.Replace(node, rewriter.Add(graft::Op::kMul, {node.input(0), node.input(0)}));
}

inline constexpr graft::Rule kRules[] = {
    graft::Rule("lower-square", LowerSquare, "Square(x) => Mul(x, x)").At({graft::Op::kOther}),
};

}  // namespace acme

#endif  // ACME_H_
