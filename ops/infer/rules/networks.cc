// Normalization, recurrence, attention and losses.

#include <algorithm>

#include "graft/ops/infer/rules/rules.h"
#include "graft/ops/views/traits.h"

namespace graft::internal {
namespace {

void BatchNormalization(ShapeContext& context) {
  SameShape(context);
  for (size_t i = 1; i < context.num_outputs(); ++i)
    context.SetShape(i, context.input(BatchNormalizationOp::kMean));
}

void LayerNormalization(ShapeContext& context) {
  SameShape(context);
  const LayerNormalizationOp norm(context);
  const ElementType stash = context.num_outputs() > 1
                                ? ElementAttr(context, Attr::kStashType, norm.stash_type())
                                : ElementType::kUndefined;
  const Type& input = context.input(0);
  const int64_t listed = norm.axis();
  const std::optional<int> axis =
      listed == input.rank() ? std::nullopt : context.Axis(listed, input.rank());
  for (size_t i = 1; i < context.num_outputs(); ++i) {
    context.SetElement(i, stash);
    if (!axis) continue;
    DimList dims = DimsOf(input);
    std::fill(dims.begin() + *axis, dims.end(), 1);
    context.SetShape(i, dims);
  }
}

void Recurrent(ShapeContext& context) {
  context.RequireRank(0, 3);
  const Type& input = context.input(0);
  const RecurrentOp op(context);
  const bool batch_first = op.layout() != 0;
  const Dim length = input.dim(batch_first ? 1 : 0);
  const Dim batch = input.dim(batch_first ? 0 : 1);
  const Dim directions = op.direction() == "bidirectional" ? 2 : 1;
  const Dim listed = op.has_hidden_size() ? Dim(op.hidden_size()) : Dim();
  const Dim hidden = context.Unify(listed, context.input(RecurrentOp::kRecurrence).dim(2));
  context.SetShape(0, batch_first ? DimList{batch, length, directions, hidden}
                                  : DimList{length, directions, batch, hidden});
  for (size_t i = 1; i < context.num_outputs(); ++i) {
    context.SetShape(i,
                     {batch_first ? batch : directions, batch_first ? directions : batch, hidden});
  }
}

// An attribute that counts heads; unknown if it is missing or absurd.
Dim Heads(int64_t count) { return count > 0 ? Dim(count) : Dim(); }

// [batch, heads, length, width] of an input that may have its heads packed in the last axis.
DimList ByHeads(ShapeContext& context, size_t index, int64_t heads) {
  const Type& type = context.input(index);
  if (type.rank() == 4) return DimsOf(type);
  if (type.rank() != 3) return DimList(4);
  const Dim count = Heads(heads);
  return {type.dim(0), count, type.dim(1), Quotient(context, type.dim(2), count)};
}

void Attention(ShapeContext& context) {
  const DimMath math = context.math();
  const AttentionOp op(context);
  const DimList q = ByHeads(context, AttentionOp::kQuery, op.q_num_heads());
  const DimList k = ByHeads(context, AttentionOp::kKey, op.kv_num_heads());
  const DimList v = ByHeads(context, AttentionOp::kValue, op.kv_num_heads());
  const int rank = context.input(0).rank();
  if (rank == 4) context.SetShape(0, {q[0], q[1], q[2], v[3]});
  if (rank == 3) context.SetShape(0, {q[0], q[2], math.Mul(q[1], v[3])});
  const Dim total =
      op.past_key() ? math.Add(context.input(AttentionOp::kPastKey).dim(2), k[2]) : k[2];
  context.SetShape(AttentionOp::kPresentKeyResult, {q[0], k[1], total, k[3]});
  context.SetShape(AttentionOp::kPresentValueResult, {q[0], v[1], total, v[3]});
  context.SetShape(AttentionOp::kQkMatmulOutputResult, {q[0], q[1], q[2], total});
}

void LinearAttention(ShapeContext& context) {
  const Type& query = context.input(0);
  const Dim query_heads = Heads(LinearAttentionOp(context).q_num_heads());
  const Dim heads = Heads(LinearAttentionOp(context).kv_num_heads());
  const Dim value_width = Quotient(context, context.input(LinearAttentionOp::kValue).dim(2), heads);
  context.SetShape(0, {query.dim(0), query.dim(1), context.math().Mul(query_heads, value_width)});
  if (!context.has_input(LinearAttentionOp::kPastState)) context.SetElement(1, query.element());
  context.SetShape(
      1, {query.dim(0), heads, Quotient(context, query.dim(2), query_heads), value_width});
}

void CausalConvWithState(ShapeContext& context) {
  SameShape(context);
  const Type& input = context.input(0);
  context.SetShape(1,
                   {input.dim(0), input.dim(1),
                    context.math().Sub(context.input(CausalConvWithStateOp::kWeight).dim(2), 1)});
}

void Loss(ShapeContext& context) {
  const Type& scores = context.input(0);
  context.SetShape(1, scores);
  if (LossOp(context).reduction() != "none") return context.SetRank(0, 0);
  if (scores.rank() < 2) return context.SetShape(0, context.input(LossOp::kLabels));
  DimList dims = DimsOf(scores);
  dims.erase(dims.begin() + 1);
  if (context.RequireRank(LossOp::kLabels, scores.rank() - 1)) {
    for (size_t i = 0; i < dims.size(); ++i)
      dims[i] = context.Unify(dims[i], context.input(LossOp::kLabels).dims()[i]);
  }
  context.SetShape(0, dims);
}

void NonMaxSuppression(ShapeContext& context) { context.SetShape(0, {Dim(), 3}); }

}  // namespace

ShapeRule NetworkRule(Op op) {
  switch (op) {
    case Op::kBatchNormalization:
      return BatchNormalization;
    case Op::kLayerNormalization:
      return LayerNormalization;
    case Op::kGroupNormalization:
    case Op::kInstanceNormalization:
    case Op::kLpNormalization:
    case Op::kLRN:
    case Op::kMeanVarianceNormalization:
    case Op::kRMSNormalization:
    case Op::kRotaryEmbedding:
      return SameShape;
    case Op::kAttention:
      return Attention;
    case Op::kLinearAttention:
      return LinearAttention;
    case Op::kCausalConvWithState:
      return CausalConvWithState;
    case Op::kNegativeLogLikelihoodLoss:
    case Op::kSoftmaxCrossEntropyLoss:
      return Loss;
    case Op::kNonMaxSuppression:
      return NonMaxSuppression;
    default:
      return HasTrait(op, kRecurrent) ? Recurrent : nullptr;
  }
}

}  // namespace graft::internal
