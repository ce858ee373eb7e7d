// Merges Transposes with each other and into their neighbours. Each firing takes a Transpose off a
// path that is computed at run time.

#include <optional>

#include "graft/ops/views/operators.h"
#include "graft/passes/rules/common/reshaping.h"
#include "graft/passes/rules/families.h"
#include "graft/passes/rules/layout/permutations.h"
#include "graft/passes/rules/layout/sinking.h"

namespace graft {
namespace {

constexpr int64_t kFirstOpsetWithOptionalGemmBias = 11;

bool IsReversal(const Node& transpose) { return !TransposeOp(transpose).has_perm(); }

Outcome MergeTransposes(Node& outer, Rewriter& rewriter) {
  const Node* inner = outer.input(0)->ProducerIf(Op::kTranspose);
  if (inner == nullptr) return NoMatch();
  if (IsReversal(*inner) && IsReversal(outer)) return rewriter.Replace(outer, inner->input(0));
  const std::optional<IntList> first = PermOf(inner);
  const std::optional<IntList> second = PermOf(&outer);
  if (!first || !second || first->size() != second->size()) {
    return Declined("a permutation is unknown");
  }
  return rewriter.Replace(outer,
                          Transposed(inner->input(0), ComposedPerm(*first, *second), rewriter));
}

Outcome TransposeToReshape(Node& transpose, Rewriter& rewriter) {
  const Type& from = transpose.input(0)->type();
  const std::optional<IntList> perm = PermOf(&transpose);
  if (!perm || !MovesOnlyUnitDims(from.dims(), *perm)) return NoMatch();
  if (const char* reason = Objection(rewriter.target(), Habit::kTransposedMatMul, transpose))
    return Declined(reason);
  const std::optional<Reshaping> reshaping =
      ReshapingBetween(from, Permuted(from.dims(), *perm), rewriter);
  if (!reshaping) return Declined("no constant target gives its shape");
  return rewriter.Replace(transpose, reshaping->Of(transpose.input(0), rewriter));
}

// The matrix that `operand` is the transpose of, or null.
Value* TransposedMatrix(const Value& operand) {
  return PermOf(operand.producer()) == IntList{1, 0} ? operand.producer()->input(0) : nullptr;
}

Outcome TransposeIntoGemm(Node& gemm, Rewriter& /*rewriter*/) {
  Outcome outcome = NoMatch();
  const GemmOp op(gemm);
  for (const size_t side : {GemmOp::kA, GemmOp::kB}) {
    Value* matrix = TransposedMatrix(*gemm.input(side));
    if (matrix == nullptr) continue;
    gemm.SetInput(side, matrix);
    gemm.SetAttribute(side == GemmOp::kA ? attr::TransA(!op.trans_a())
                                         : attr::TransB(!op.trans_b()));
    outcome = Rewritten();
  }
  return outcome;
}

Outcome TransposedMatMulToGemm(Node& product, Rewriter& rewriter) {
  Value* a = product.input(0);
  Value* b = product.input(1);
  if (a->type().rank() != 2 || b->type().rank() != 2) return NoMatch();
  const auto dies = [&](const Value* operand) {
    return TransposedMatrix(*operand) != nullptr && DiesWith(*operand, product);
  };
  const bool transpose_a = dies(a);
  const bool transpose_b = dies(b);
  if (!transpose_a && !transpose_b) return NoMatch();
  if (!IsFloat(ElementOf(a)) || !rewriter.CanCreate(Op::kGemm, ElementOf(a)))
    return Declined(kNoKernel);
  if (rewriter.opset() < kFirstOpsetWithOptionalGemmBias)
    return Declined("there is no Gemm without a bias");
  return rewriter.Replace(
      product,
      rewriter.Add(Op::kGemm,
                   {transpose_a ? TransposedMatrix(*a) : a, transpose_b ? TransposedMatrix(*b) : b},
                   {attr::TransA(transpose_a), attr::TransB(transpose_b)}));
}

// Folding leaves a DequantizeLinear alone, and so would leave what follows it.
Outcome MoveIntoQuantizedConstant(Node& mover, Rewriter& rewriter) {
  Value& weights = *mover.input(0);
  const Node* dequantize = weights.ProducerIf(Op::kDequantizeLinear);
  if (dequantize == nullptr || dequantize->input(0)->constant() == nullptr) return NoMatch();
  if (!weights.has_one_use() || !dequantize->input(0)->has_one_use()) {
    return Declined("the constant has other readers");
  }
  Rearrangement change;
  if (const std::optional<IntList> perm = PermOf(&mover)) {
    change.perm = *perm;
  } else if (IsReshaping(mover) && mover.output()->type().is_static()) {
    change.dims.emplace();
    for (const Dim dim : mover.output()->type().dims()) change.dims->push_back(dim.number());
  } else {
    return NoMatch();
  }
  if (!CanRearrange(weights, change, rewriter)) return Declined("the scales cannot follow");
  return rewriter.Replace(mover, Rearranged(weights, change, mover, rewriter));
}

constexpr Rule kRules[] = {
    Rule("merge-transposes", MergeTransposes, "Transpose(Transpose(x)) => Transpose(x), or x")
        .At({Op::kTranspose}),
    Rule("transpose-into-gemm", TransposeIntoGemm, "Gemm(Transpose(a), b) => Gemm<transA=1>(a, b)")
        .At({Op::kGemm})
        .Inexact(),
    Rule("move-into-quantized-constant", MoveIntoQuantizedConstant,
         "Transpose(DequantizeLinear(c)) => DequantizeLinear(c'), and so for Reshape")
        .At({Op::kTranspose})
        .AtTraits(kReshaping),
    // These two come last: until then a Transpose may cancel, and a MatMul may gain a bias.
    Rule("transposed-matmul-to-gemm", TransposedMatMulToGemm,
         "MatMul(a, Transpose(b)) => Gemm<transB=1>(a, b) for matrices")
        .At({Op::kMatMul})
        .Creates({Op::kGemm})
        .In(Phase::kCleanUp)
        .Inexact(),
    Rule("transpose-to-reshape", TransposeToReshape,
         "Transpose(x) => Reshape(x) if only unit dims move")
        .At({Op::kTranspose})
        .In(Phase::kCleanUp),
};

}  // namespace

RuleFamily TransposeRules() { return {"transposes", kRules}; }

}  // namespace graft
