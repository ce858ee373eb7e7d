// The bodies of reductions, normalizations and losses.

#include <numeric>
#include <string_view>

#include "graft/ir/limits.h"
#include "graft/ops/bodies/definitions.h"

namespace graft::internal {
namespace {

// The axes from the node's `axis` to the last.
Value* TrailingAxes(const Node& node, const Formula& f) {
  const LayerNormalizationOp op(node);
  Value* x = op.data();
  int64_t axis = op.axis();
  // onnxruntime does not reduce a negative axis of an empty tensor, which shows in the statistics.
  if (node.num_outputs() > 1) axis += axis < 0 && x->type().has_rank() ? x->type().rank() : 0;
  const int64_t end = axis < 0 ? 0 : x->type().rank();
  if (end > axis && axis >= -kMaxRank) {
    IntList axes(end - axis);
    std::iota(axes.begin(), axes.end(), axis);
    return f.List(axes);
  }
  return f(Op::kRange, {f.Int(axis), f(Op::kSize, {f(Op::kShape, {x})}), f.Int(1)});
}

// The first input in the type for statistics. Doubles stay, as they do in onnxruntime.
Value* Stashed(const Node& node, const Formula& f) {
  const LayerNormalizationOp op(node);
  Value* x = op.data();
  return ElementOf(x) == ElementType::kDouble ? x : f.Cast(x, op.stash_type());
}

// sqrt(mean(x * x) + epsilon).
Value* RootMeanSquare(Value* x, Value* axes, const Node& node, const Formula& f) {
  Value* mean = f.Reduce(Op::kReduceMean, f(Op::kMul, {x, x}), axes, true);
  return f(Op::kSqrt, {f(Op::kAdd, {mean, f.Like(x, LayerNormalizationOp(node).epsilon())})});
}

// Taking out the maximum keeps Exp from overflowing. An infinite one would make NaNs.
Value* LogSumExp(Value* x, const Node& node, const Formula& f) {
  const ReduceOp op(node);
  Value* axes = op.axes_input();
  const Attribute noop = attr::NoopWithEmptyAxes(op.noop_with_empty_axes());
  const double largest = LargestFinite(ElementOf(x));
  Value* shift =
      f(Op::kClip, {f(Op::kReduceMax, {x, axes}, {noop}), f.Like(x, -largest), f.Like(x, largest)});
  Value* terms = f(Op::kExp, {f(Op::kSub, {x, shift})});
  return f(Op::kAdd, {f(Op::kLog, {f(Op::kReduceSum, {terms, axes}, node.attributes())}),
                      f(Op::kReduceMax, {shift, axes}, node.attributes())});
}

}  // namespace

Expansion ExpandReduction(const Node& node, const Formula& f) {
  const ReduceOp op(node);
  Value* x = op.data();
  const auto sum = [&](Value* terms) {
    return f(Op::kReduceSum, {terms, op.axes_input()}, node.attributes());
  };
  if (node.op() == Op::kReduceL1) return Results{sum(f(Op::kAbs, {x}))};
  if (node.op() == Op::kReduceSumSquare) return Results{sum(f(Op::kMul, {x, x}))};

  const ElementType element = ElementOf(x);
  if (element == ElementType::kUndefined) return UnknownElement();
  if (IsInteger(element)) x = f.Cast(x, ElementType::kDouble);
  Value* result = nullptr;
  if (node.op() == Op::kReduceL2) {
    if (element == ElementType::kFloat16) x = f.Cast(x, ElementType::kFloat);  // Squares overflow.
    result = f(Op::kSqrt, {sum(f(Op::kMul, {x, x}))});
  } else {
    result = node.op() == Op::kReduceLogSum ? f(Op::kLog, {sum(x)}) : LogSumExp(x, node, f);
  }
  return Results{f.Cast(result, element)};
}

Expansion ExpandSoftmax(const Node& node, const Formula& f) {
  const SoftmaxOp op(node);
  Value* x = op.data();
  Value* axes = f.List({op.axis()});
  Value* shifted = f(Op::kSub, {x, f.Reduce(Op::kReduceMax, x, axes, true)});
  Value* terms = f(Op::kExp, {shifted});
  Value* sum = f.Reduce(Op::kReduceSum, terms, axes, true);
  if (node.op() == Op::kSoftmax) return Results{f(Op::kDiv, {terms, sum})};
  return Results{f(Op::kSub, {shifted, f(Op::kLog, {sum})})};
}

Expansion ExpandLayerNormalization(const Node& node, const Formula& f) {
  const LayerNormalizationOp op(node);
  Value* axes = TrailingAxes(node, f);
  Value* x = Stashed(node, f);
  Value* mean = f.Reduce(Op::kReduceMean, x, axes, true);
  Value* centered = f(Op::kSub, {x, mean});
  Value* deviation = RootMeanSquare(centered, axes, node, f);
  Value* normalized = f.CastLike(f(Op::kDiv, {centered, deviation}), op.data());
  Value* y = f(Op::kMul, {normalized, op.scale()});
  if (op.bias() != nullptr) y = f(Op::kAdd, {y, op.bias()});
  return Results{y, f.Cast(mean, op.stash_type()),
                 f.Cast(f(Op::kReciprocal, {deviation}), op.stash_type())};
}

Expansion ExpandRmsNormalization(const Node& node, const Formula& f) {
  const LayerNormalizationOp op(node);
  Value* axes = TrailingAxes(node, f);
  Value* x = Stashed(node, f);
  Value* normalized = f(Op::kDiv, {x, RootMeanSquare(x, axes, node, f)});
  return Results{f(Op::kMul, {f.CastLike(normalized, op.scale()), op.scale()})};
}

Expansion ExpandGroupNormalization(const Node& node, const Formula& f) {
  const GroupNormalizationOp op(node);
  if (op.num_groups(0) <= 0) return Invalid("its number of groups is not positive");
  Value* x = op.data();
  Value* axes = f.List({2});
  Value* groups = f.Regroup(Stashed(node, f), {0, op.num_groups(0), -1});
  Value* centered = f(Op::kSub, {groups, f.Reduce(Op::kReduceMean, groups, axes, true)});
  Value* normalized = f(Op::kDiv, {centered, RootMeanSquare(centered, axes, node, f)});
  Value* tail = f.Concat({f.Extent(x, 1), f.Volume(x, 2)});
  Value* channels = f.ReshapeTail(f.CastLike(normalized, x), 1, tail);
  Value* scaled = f(Op::kMul, {channels, f.Unsqueeze(op.scale(), {1})});
  Value* shifted = f(Op::kAdd, {scaled, f.Unsqueeze(op.bias(), {1})});
  return Results{f.Reshape(shifted, f(Op::kShape, {x}))};
}

Expansion ExpandNegativeLogLikelihoodLoss(const Node& node, const Formula& f) {
  const LossOp op(node);
  Value* x = op.data();
  Value* classes = f.Cast(op.labels(), ElementType::kInt64);
  Value* is_ignored = nullptr;
  if (op.has_ignore_index()) {
    is_ignored = f(Op::kEqual, {classes, f.Int(op.ignore_index(0))});
    classes = f(Op::kWhere, {is_ignored, f.Int(0), classes});
  }
  Value* picked = f(Op::kGatherElements, {x, f.Unsqueeze(classes, {1})}, {attr::Axis(1)});
  Value* loss = f(Op::kNeg, {f.Squeeze(picked, {1})});
  Value* weights = nullptr;
  if (op.weights() != nullptr) {
    weights = f(Op::kGather, {op.weights(), classes});
    loss = f(Op::kMul, {loss, weights});
  }
  if (is_ignored != nullptr) {
    Value* zero = f.Like(x, 0);
    loss = f(Op::kWhere, {is_ignored, zero, loss});
    weights = f(Op::kWhere, {is_ignored, zero, weights != nullptr ? weights : f.Like(x, 1)});
  }

  const std::string_view reduction = op.reduction();
  if (reduction == "none") return Results{loss};
  if (reduction == "sum") return Results{f.Reduce(Op::kReduceSum, loss, nullptr, false)};
  if (reduction != "mean") return Invalid("there is no reduction ", Quoted(reduction));
  if (weights == nullptr) return Results{f.Reduce(Op::kReduceMean, loss, nullptr, false)};
  return Results{f(Op::kDiv, {f.Reduce(Op::kReduceSum, loss, nullptr, false),
                              f.Reduce(Op::kReduceSum, weights, nullptr, false)})};
}

Expansion ExpandSoftmaxCrossEntropyLoss(const Node& node, const Formula& f) {
  const LossOp op(node);
  Value* log_probabilities = f(Op::kLogSoftmax, {op.data()}, {attr::Axis(1)});
  return Results{f(Op::kNegativeLogLikelihoodLoss, {log_probabilities, op.labels(), op.weights()},
                   node.attributes()),
                 log_probabilities};
}

}  // namespace graft::internal
