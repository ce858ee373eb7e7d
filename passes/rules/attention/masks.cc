#include "graft/passes/rules/attention/masks.h"

#include <cmath>
#include <limits>
#include <optional>

#include "graft/passes/rules/attention/layouts.h"
#include "graft/passes/rules/common/reshaping.h"

namespace graft {
namespace {

using Kind = ScoreStep::Kind;

constexpr double kMinusInfinity = -std::numeric_limits<double>::infinity();

// [1, windows, ...] => [batch, ...], where the batch is a multiple of the windows.
Value* ForEachImage(Value* x, Value* queries, Rewriter& rewriter) {
  x = rewriter.Squeeze(x, {0});
  if (x->type().dim(0).Is(1)) return x;
  Value* batch = Extent(queries, kBatchAxis, rewriter);
  Value* images = rewriter.Add(Op::kDiv, {batch, Extent(x, 0, rewriter)});
  return rewriter.Add(Op::kTile, {x, rewriter.Concat({images, rewriter.Int64List({1, 1, 1})}, 0)});
}

Value* OperandByHeads(const ScoreStep& step, const Attention& attention, Value* queries,
                      Rewriter& rewriter) {
  Value* x = step.operand;
  if (step.frame == Frame::kWindows)
    return ForEachImage(WithRank(x, 5, rewriter), queries, rewriter);
  const bool is_flat =
      step.frame == Frame::kFlat && x->type().rank() == 3 && !x->type().dim(0).Is(1);
  return is_flat ? Unflatten(x, attention.heads, rewriter) : WithRank(x, 4, rewriter);
}

// Every element of `x` is one of a few finite constants.
bool IsFinite(const Value* x, int depth = 0) {
  if (const std::optional<double> number = ConstantNumber(x)) return std::isfinite(*number);
  const Node* node = x->producer();
  if (node == nullptr || depth > 6) return false;
  if (node->Is(Op::kWhere)) {
    return IsFinite(node->input(1), depth + 1) && IsFinite(node->input(2), depth + 1);
  }
  const bool copies = IsReshaping(*node) || node->Is(Op::kExpand) || node->Is(Op::kSlice);
  return copies && IsFinite(node->input(0), depth + 1);
}

// Whether each row of `bias` has an element above `floor`.
Value* RowsAbove(Value* bias, Value* floor, Rewriter& rewriter) {
  return rewriter.Add(Op::kGreater, {rewriter.Reduce(Op::kReduceMax, bias, {3}, true), floor});
}

}  // namespace

Value* Unflatten(Value* x, int64_t heads, Rewriter& rewriter) {
  if (heads == 1) return rewriter.Unsqueeze(x, {kHeadAxis});
  Value* target = rewriter.Concat(
      {rewriter.Int64List({-1, heads}), Extent(x, 1, rewriter), Extent(x, 2, rewriter)}, 0);
  return rewriter.Add(Op::kReshape, {x, target});
}

Masking BuildMasking(const Attention& attention, Value*& queries, Rewriter& rewriter) {
  const auto number = [&](double value) { return rewriter.Scalar(attention.element, value); };
  Masking masking;
  Value*& bias = masking.bias;
  for (const ScoreStep& step : attention.steps) {
    Value* operand =
        step.operand != nullptr ? OperandByHeads(step, attention, queries, rewriter) : nullptr;
    switch (step.kind) {
      case Kind::kScale:
      case Kind::kFloor:
        bias = rewriter.Add(step.kind == Kind::kScale ? Op::kMul : Op::kMax,
                            {bias, number(step.number)});
        break;
      case Kind::kMultiply:
      case Kind::kDivide:
        queries =
            rewriter.Add(step.kind == Kind::kDivide ? Op::kDiv : Op::kMul, {queries, operand});
        break;
      case Kind::kAdd:
        bias = bias != nullptr ? rewriter.Add(Op::kAdd, {bias, operand}) : operand;
        break;
      case Kind::kSubtract:
        bias = bias != nullptr ? rewriter.Add(Op::kSub, {bias, operand})
                               : rewriter.Add(Op::kNeg, {operand});
        break;
      case Kind::kKeepWhere:
      case Kind::kFillWhere: {
        Value* kept = bias != nullptr ? bias : number(0);
        Value* fill = number(step.number);
        bias = step.kind == Kind::kKeepWhere ? rewriter.Add(Op::kWhere, {operand, kept, fill})
                                             : rewriter.Add(Op::kWhere, {operand, fill, kept});
        // A row that is masked throughout has equal scores, so its query must add nothing to them.
        if (attention.has_weak_fill) {
          masking.query_factor = rewriter.Cast(RowsAbove(bias, fill, rewriter), attention.element);
        }
        break;
      }
    }
  }
  // Runtimes differ on a row of -inf, so they get none.
  if (attention.has_nan_guard && bias != nullptr && !IsFinite(bias)) {
    Value* is_live = RowsAbove(bias, number(kMinusInfinity), rewriter);
    bias = rewriter.Add(Op::kWhere, {is_live, bias, number(0)});
    masking.result_factor = rewriter.Cast(is_live, attention.element);
  }
  return masking;
}

}  // namespace graft
