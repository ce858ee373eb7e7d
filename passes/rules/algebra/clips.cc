// Clip, Relu and LeakyRelu.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>

#include "graft/passes/rewriter.h"
#include "graft/passes/rules/common/bounds.h"
#include "graft/passes/rules/common/operands.h"
#include "graft/passes/rules/families.h"

namespace graft {
namespace {

using operands::Bounds;
using operands::BoundsOf;
using operands::ElementOf;
using operands::IsSingleOrHalf;
using operands::kNumpyBroadcasting;
using operands::SoleProducer;
using operands::WithScalar;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

bool IsMinOrMax(const Node& node) { return node.op() == Op::kMin || node.op() == Op::kMax; }

bool Identical(double a, double b) { return a == b && std::signbit(a) == std::signbit(b); }

// As far as onnxruntime has kernels.
bool ClipTakes(ElementType type, int64_t opset) {
  if (type == ElementType::kFloat) return true;
  if (type == ElementType::kFloat16) return opset >= 11;
  return opset >= 12 && (type == ElementType::kDouble || (IsInteger(type) && BitsOf(type) != 16));
}

Value* AddClip(Value* data, ElementType type, double low, double high, Rewriter& rewriter) {
  if (rewriter.opset() < 11) {
    return rewriter.Add(Op::kClip, {data},
                        {Attribute::Float(Attr::kMin, static_cast<float>(low)),
                         Attribute::Float(Attr::kMax, static_cast<float>(high))});
  }
  const double implied = IsFloat(type) ? operands::LargestOf(type) : kInfinity;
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
  const int64_t oldest = std::min(rewriter.opset(), rewriter.options().opset.value_or(INT64_MAX));
  if (!rewriter.CanCreate(Op::kClip) || !ClipTakes(type, oldest)) {
    return Declined("the target has no Clip of this type");
  }
  return rewriter.Replace(node, AddClip(data, type, low, high, rewriter));
}

Outcome MaxToRelu(Node& node, Rewriter& rewriter) {
  const std::optional<WithScalar> split = operands::SplitScalar(node);
  if (!split || split->scalar != 0 || !IsSingleOrHalf(ElementOf(node.output()))) return NoMatch();
  if (!rewriter.CanCreate(Op::kRelu)) return Declined("the target lacks the operator");
  return rewriter.Replace(node, rewriter.Add(Op::kRelu, {node.input(split->data)}));
}

// The a of `node`'s input a * x.
std::optional<double> SlopeOf(const Node& node, size_t input, const Value* x) {
  const Node* product = SoleProducer(node, input, Op::kMul);
  const std::optional<WithScalar> split = product ? operands::SplitScalar(*product) : std::nullopt;
  if (!split || product->input(split->data) != x) return std::nullopt;
  return split->scalar;
}

Outcome ReplaceByLeakyRelu(Node& node, Value* x, double slope, Rewriter& rewriter) {
  if (!IsSingleOrHalf(ElementOf(x)) || !rewriter.CanCreate(Op::kLeakyRelu)) {
    return Declined("the target has no LeakyRelu of this type");
  }
  const Attribute alpha = Attribute::Float(Attr::kAlpha, static_cast<float>(slope));
  return rewriter.Replace(node, rewriter.Add(Op::kLeakyRelu, {x}, {alpha}));
}

Outcome MaxToLeakyRelu(Node& node, Rewriter& rewriter) {
  if (node.num_inputs() != 2) return NoMatch();
  for (size_t side = 0; side < 2; ++side) {
    const std::optional<double> slope = SlopeOf(node, 1 - side, node.input(side));
    if (!slope) continue;
    if (!(*slope > 0 && *slope <= 1)) return Declined("the slope is not in (0, 1]");
    return ReplaceByLeakyRelu(node, node.input(side), *slope, rewriter);
  }
  return NoMatch();
}

Outcome WhereToLeakyRelu(Node& node, Rewriter& rewriter) {
  const Node* test = node.input(0)->producer();
  if (test == nullptr) return NoMatch();
  const bool is_greater = test->Is(Op::kGreater) || test->Is(Op::kGreaterOrEqual);
  if (!is_greater && !test->Is(Op::kLess) && !test->Is(Op::kLessOrEqual)) return NoMatch();
  const std::optional<WithScalar> split = operands::SplitScalar(*test);
  if (!split || split->scalar != 0) return NoMatch();
  const size_t positive_arm = is_greater == (split->data == 0) ? 1 : 2;
  Value* x = test->input(split->data);
  const std::optional<double> slope = SlopeOf(node, 3 - positive_arm, x);
  if (!slope || node.input(positive_arm) != x) return NoMatch();
  if (!(*slope > 0 && *slope < kInfinity)) return Declined("the slope is not positive");
  return ReplaceByLeakyRelu(node, x, *slope, rewriter);
}

// Runtimes apply an activation inside these at no cost.
constexpr OpSet kTakeActivation = {
    Op::kAdd, Op::kBatchNormalization, Op::kConv, Op::kConvTranspose, Op::kGemm, Op::kMatMul,
    Op::kSum};

Outcome PoolBeforeRelu(Node& node, Rewriter& rewriter) {
  const Node* relu = SoleProducer(node, 0, Op::kRelu);
  if (relu == nullptr) return NoMatch();
  if (!operands::HasOneResult(node)) return Declined("the indices would change");
  const Node* source = relu->input(0)->producer();
  if (source != nullptr && (kTakeActivation.Contains(source->op()) || source->is_opaque())) {
    return Declined("runtimes fuse the Relu with its producer");
  }
  const auto above_one = [](int64_t number) { return number > 1; };
  const absl::Span<const int64_t> dilations = node.Ints(Attr::kDilations);
  if (node.Int(Attr::kCeilMode) != 0 ||
      std::any_of(dilations.begin(), dilations.end(), above_one)) {
    return Declined("a window may hold only padding");
  }
  const absl::Span<const int64_t> strides = node.Ints(Attr::kStrides);
  if (std::none_of(strides.begin(), strides.end(), above_one)) {
    return Declined("the pool does not shrink its input");
  }
  Value* pooled = rewriter.AddLike(node, {relu->input(0)}).output();
  return rewriter.Replace(node, rewriter.AddLike(*relu, {pooled}).output());
}

constexpr Rule kRules[] = {
    Rule("merge-bounds", MergeBounds, "Two of Clip, Relu, Min and Max with constants => one")
        .At({Op::kClip, Op::kRelu, Op::kMin, Op::kMax})
        .Since(kNumpyBroadcasting),
    Rule("max-to-relu", MaxToRelu, "Max(x, 0) => Relu(x)")
        .At({Op::kMax})
        .Since(kNumpyBroadcasting)
        .Inexact(),
    Rule("max-to-leaky-relu", MaxToLeakyRelu, "Max(x, a * x) => LeakyRelu(x), for 0 < a <= 1")
        .At({Op::kMax})
        .Since(kNumpyBroadcasting)
        .In(Phase::kFuse),
    Rule("where-to-leaky-relu", WhereToLeakyRelu, "Where(x > 0, x, a * x) => LeakyRelu(x)")
        .At({Op::kWhere})
        .Since(kNumpyBroadcasting)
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
