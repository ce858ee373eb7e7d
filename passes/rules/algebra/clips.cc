// Clip, Relu and LeakyRelu.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>

#include "graft/ops/views/operators.h"
#include "graft/passes/rewriter.h"
#include "graft/passes/rules/common/bounds.h"
#include "graft/passes/rules/common/operands.h"
#include "graft/passes/rules/families.h"

namespace graft {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

bool IsMinOrMax(const Node& node) { return node.op() == Op::kMin || node.op() == Op::kMax; }

bool Identical(double a, double b) { return a == b && std::signbit(a) == std::signbit(b); }

Value* AddClip(Value* data, ElementType type, double low, double high, Rewriter& rewriter) {
  if (rewriter.opset() < 11) {
    return rewriter.Add(Op::kClip, {data},
                        {attr::Min(static_cast<float>(low)), attr::Max(static_cast<float>(high))});
  }
  const double implied = IsFloat(type) ? LargestOf(type) : kInfinity;
  Value* min = low == -implied ? nullptr : rewriter.Scalar(type, low);
  if (high != implied) return rewriter.Add(Op::kClip, {data, min, rewriter.Scalar(type, high)});
  return min != nullptr ? rewriter.Add(Op::kClip, {data, min}) : rewriter.Add(Op::kClip, {data});
}

Outcome MergeBounds(Node& node, Rewriter& rewriter) {
  const std::optional<Bounds> outer = BoundsOf(node);
  const Node* producer = outer ? node.input(outer->data)->producer() : nullptr;
  const std::optional<Bounds> inner = producer != nullptr ? BoundsOf(*producer) : std::nullopt;
  if (!inner) return NoMatch();
  const ElementType type = ElementOf(node.output());
  // Between 0 and -0, Min and Max may choose either.
  const auto chooses_zero = [](const Node& one, const Bounds& bounds) {
    return IsMinOrMax(one) && (bounds.low == 0 || bounds.high == 0);
  };
  if (rewriter.options().exact && IsFloat(type) &&
      (chooses_zero(node, *outer) || chooses_zero(*producer, *inner))) {
    return Declined("the sign of a zero may change");
  }
  // Ranges that do not meet leave the outer one's nearer bound.
  const double low = std::clamp(inner->low, outer->low, outer->high);
  const double high = std::clamp(inner->high, outer->low, outer->high);
  if (low == inner->low && high == inner->high) return rewriter.Replace(node, producer->output());
  if (SoleProducer(node, outer->data) == nullptr) return Declined("the inner result is used again");
  // A Clip would hide from inference what it knows of a dim.
  if (node.output()->contents() != nullptr) return Declined("it is arithmetic on a shape");
  if (rewriter.options().exact && IsFloat(type) && low == high && low == 0) {
    return Declined("the sign of a zero may change");
  }
  Value* data = producer->input(inner->data);
  if (Identical(low, outer->low) && Identical(high, outer->high)) {
    node.SetInput(outer->data, data);
    return Rewritten();
  }
  if (!rewriter.CanCreate(Op::kClip, type)) {
    return Declined("the target has no Clip of this type");
  }
  return rewriter.Replace(node, AddClip(data, type, low, high, rewriter));
}

Outcome MaxToRelu(Node& node, Rewriter& rewriter) {
  const std::optional<WithScalar> split = SplitScalar(node);
  if (!split || split->scalar != 0 || !rewriter.CanCreate(Op::kRelu, ElementOf(node.output())))
    return NoMatch();
  return rewriter.Replace(node, rewriter.Add(Op::kRelu, {node.input(split->data)}));
}

// The a of a * x.
std::optional<double> SlopeOf(const Node* product, const Value* x) {
  const std::optional<WithScalar> split = product ? SplitScalar(*product) : std::nullopt;
  if (!split || product->input(split->data) != x) return std::nullopt;
  return split->scalar;
}

Outcome ReplaceByLeakyRelu(Node& node, Value* x, double slope, Rewriter& rewriter) {
  if (!CanFuseInto(Op::kLeakyRelu, ElementOf(x), rewriter)) {
    return Declined("the target has no LeakyRelu of this type");
  }
  const Attribute alpha = attr::Alpha(static_cast<float>(slope));
  return rewriter.Replace(node, rewriter.Add(Op::kLeakyRelu, {x}, {alpha}));
}

Outcome MaxToLeakyRelu(Node& node, Rewriter& rewriter) {
  for (const auto& [product, x] : EitherSide(node, Op::kMul)) {
    const std::optional<double> slope = SlopeOf(product, x);
    if (!slope) continue;
    if (!(*slope > 0 && *slope <= 1)) return Declined("the slope is not in (0, 1]");
    return ReplaceByLeakyRelu(node, x, *slope, rewriter);
  }
  return NoMatch();
}

Outcome WhereToLeakyRelu(Node& node, Rewriter& rewriter) {
  const Node* test = node.input(0)->producer();
  if (test == nullptr) return NoMatch();
  const bool is_greater = test->Is(Op::kGreater) || test->Is(Op::kGreaterOrEqual);
  if (!is_greater && !test->Is(Op::kLess) && !test->Is(Op::kLessOrEqual)) return NoMatch();
  const std::optional<WithScalar> split = SplitScalar(*test);
  if (!split || split->scalar != 0) return NoMatch();
  const bool tests_positive = is_greater == (split->data == 0);
  const size_t positive_arm = tests_positive ? WhereOp::kData : WhereOp::kY;
  const size_t negative_arm = tests_positive ? WhereOp::kY : WhereOp::kData;
  Value* x = test->input(split->data);
  const std::optional<double> slope = SlopeOf(SoleProducer(node, negative_arm, Op::kMul), x);
  if (!slope || node.input(positive_arm) != x) return NoMatch();
  if (!(*slope > 0 && *slope < kInfinity)) return Declined("the slope is not positive");
  return ReplaceByLeakyRelu(node, x, *slope, rewriter);
}

Outcome PoolBeforeRelu(Node& node, Rewriter& rewriter) {
  const Node* relu = SoleProducer(node, 0, Op::kRelu);
  if (relu == nullptr) return NoMatch();
  if (!HasOneResult(node)) return Declined("the indices would change");
  if (const char* reason = Objection(rewriter.target(), Habit::kLayerActivation, *relu))
    return Declined(reason);
  const PoolOp pool(node);
  const auto above_one = [](int64_t number) { return number > 1; };
  const IntSpan dilations = pool.dilations(), strides = pool.strides();
  if (pool.ceil_mode() || std::any_of(dilations.begin(), dilations.end(), above_one)) {
    return Declined("a window may hold only padding");
  }
  if (std::none_of(strides.begin(), strides.end(), above_one)) {
    return Declined("the pool does not shrink its input");
  }
  Value* pooled = rewriter.AddLike(node, {relu->input(0)}).output();
  return rewriter.Replace(node, rewriter.AddLike(*relu, {pooled}).output());
}

constexpr Rule kRules[] = {
    Arithmetic("merge-bounds", MergeBounds, "Two of Clip, Relu, Min and Max with constants => one")
        .At({Op::kClip, Op::kRelu, Op::kMin, Op::kMax}),
    Arithmetic("max-to-relu", MaxToRelu, "Max(x, 0) => Relu(x)")
        .At({Op::kMax})
        .Creates({Op::kRelu})
        .Inexact(),
    Arithmetic("max-to-leaky-relu", MaxToLeakyRelu, "Max(x, a * x) => LeakyRelu(x), for 0 < a <= 1")
        .At({Op::kMax})
        .In(Phase::kFuse),
    Arithmetic("where-to-leaky-relu", WhereToLeakyRelu, "Where(x > 0, x, a * x) => LeakyRelu(x)")
        .At({Op::kWhere})
        .In(Phase::kFuse),
    // Last, when sinking has shown what the Relu follows.
    Rule("pool-before-relu", PoolBeforeRelu, "MaxPool(Relu(x)) => Relu(MaxPool(x))")
        .At({Op::kMaxPool})
        .In(Phase::kCleanUp)
        .Inexact(),
};

}  // namespace

RuleFamily ClipRules() { return {"clips", kRules}; }

}  // namespace graft
