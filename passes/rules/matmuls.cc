// MatMul with its bias, and MatMuls of one operand.

#include <cstddef>

#include "graft/passes/rewriter.h"
#include "graft/passes/rules/arithmetic.h"
#include "graft/passes/rules/operands.h"

namespace graft {
namespace {

using operands::ElementOf;
using operands::SoleProducer;

Outcome FuseGemm(Node& add, Rewriter& rewriter) {
  Outcome outcome = NoMatch();
  for (size_t side = 0; side < 2; ++side) {
    const Node* product = SoleProducer(add, side);
    Value* bias = add.input(1 - side);
    if (product == nullptr || bias == product->output()) continue;
    const bool is_gemm = product->op() == Op::kGemm && product->input(2) == nullptr;
    if (!is_gemm && product->op() != Op::kMatMul) continue;
    Value *a = product->input(0), *b = product->input(1);
    const ElementType type = ElementOf(a);
    if (!is_gemm && (a->type().rank() != 2 || b->type().rank() != 2)) {
      outcome = Declined("an operand is not a matrix");
    } else if (!operands::BroadcastsInto(bias->type(), product->output()->type())) {
      outcome = Declined("the bias may enlarge the result");
    } else if (!rewriter.CanCreate(Op::kGemm) ||
               (!operands::IsSingleOrHalf(type) && type != ElementType::kDouble)) {
      outcome = Declined("the target has no Gemm of this type");
    } else if (operands::ReadsQuantized(*product) || operands::ReadsQuantized(add)) {
      outcome = Declined("the layer is quantized");
    } else if (is_gemm) {
      Node& gemm = rewriter.AddLike(*product, {a, b, bias});
      gemm.RemoveAttribute(Attr::kBeta);
      return rewriter.Replace(add, gemm.output());
    } else {
      return rewriter.Replace(add, rewriter.Add(Op::kGemm, {a, b, bias}));
    }
  }
  return outcome;
}

constexpr Rule kRules[] = {
    Rule("fuse-gemm", FuseGemm, "MatMul(a, b) + c => Gemm(a, b, c), for matrices")
        .At({Op::kAdd})
        .In(Phase::kFuse)
        .Inexact(),
};

}  // namespace

RuleFamily MatMulRules() { return {"matmuls", kRules}; }

}  // namespace graft
