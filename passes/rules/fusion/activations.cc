// Gelu, HardSigmoid, HardSwish and Mish, as exporters spell them out. The factors of a product may
// come in any order and grouping.

#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "graft/ops/views/operators.h"
#include "graft/passes/rewriter.h"
#include "graft/passes/rules/common/bounds.h"
#include "graft/passes/rules/common/operands.h"
#include "graft/passes/rules/common/sums.h"
#include "graft/passes/rules/families.h"

namespace graft {
namespace {

// No spelling nests deeper. The bounds keep each match O(1).
constexpr int kMaxProductDepth = 3;
constexpr int kMaxPolynomialDepth = 6;

// A tree of Mul, Neg and Div by a scalar, whose inner results nothing else reads.
struct Product {
  double coefficient = 1;
  absl::InlinedVector<Value*, 4> factors;
};

bool IsProduct(const Node& node) { return node.op() == Op::kMul || SplitFactor(node); }

void Expand(const Node& node, int depth, Product& product) {
  const std::optional<WithScalar> split = SplitFactor(node);
  if (split) product.coefficient *= split->scalar;
  for (size_t i = 0; i < node.num_inputs(); ++i) {
    if (split && i != split->data) continue;
    const Node* inner = depth < kMaxProductDepth ? SoleProducer(node, i) : nullptr;
    if (inner != nullptr && IsProduct(*inner)) {
      Expand(*inner, depth + 1, product);
    } else {
      product.factors.push_back(node.input(i));
    }
  }
}

// The product that ends at `node`. Empty if a further factor follows, since the match comes there.
Product ProductEndingAt(const Node& node) {
  Product product;
  const Node* reader = SoleReader(*node.output());
  if ((reader == nullptr || !SplitFactor(*reader)) && IsProduct(node)) Expand(node, 0, product);
  return product;
}

// The coefficients of x^0 to x^3.
using Cubic = std::array<double, 4>;

std::optional<Cubic> Multiply(const Cubic& a, const Cubic& b) {
  Cubic product = {};
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < b.size(); ++j) {
      if (a[i] == 0 || b[j] == 0) continue;
      if (i + j >= product.size()) return std::nullopt;
      product[i + j] += a[i] * b[j];
    }
  }
  return product;
}

// `value` as a polynomial in `x`, of whose shape it is.
std::optional<Cubic> CubicOf(const Value& value, const Value& x, int depth = 0) {
  if (&value == &x) return Cubic{0, 1, 0, 0};
  if (const std::optional<double> number = ConstantNumber(&value)) {
    if (!BroadcastsInto(value.type(), x.type())) return std::nullopt;
    return Cubic{*number, 0, 0, 0};
  }
  const Node* node = value.producer();
  constexpr OpSet kArithmetic = {Op::kAdd, Op::kSub, Op::kMul, Op::kDiv, Op::kNeg, Op::kPow};
  if (node == nullptr || node->is_opaque() || !kArithmetic.Contains(node->op()) ||
      depth == kMaxPolynomialDepth) {
    return std::nullopt;
  }
  const std::optional<Cubic> a = CubicOf(*node->input(0), x, depth + 1);
  if (!a) return std::nullopt;
  if (node->op() == Op::kNeg) return Multiply(*a, {-1});
  const std::optional<Cubic> b = CubicOf(*node->input(1), x, depth + 1);
  if (!b) return std::nullopt;
  if (node->op() == Op::kMul) return Multiply(*a, *b);
  if (node->op() == Op::kAdd || node->op() == Op::kSub) {
    Cubic sum = *a;
    for (size_t i = 0; i < sum.size(); ++i) sum[i] += node->op() == Op::kAdd ? (*b)[i] : -(*b)[i];
    return sum;
  }
  const double number = (*b)[0];
  if (*b != Cubic{number} || number == 0) return std::nullopt;
  if (node->op() == Op::kDiv) return Multiply(*a, {1 / number});
  const std::optional<Cubic> square = Multiply(*a, *a);
  if (number == 3 && square) return Multiply(*square, *a);
  return number == 2 ? square : std::nullopt;
}

bool IsAboutCubic(const Value& value, const Value& x, const Cubic& wanted) {
  const std::optional<Cubic> cubic = CubicOf(value, x);
  for (size_t i = 0; cubic && i < wanted.size(); ++i) {
    if (!IsAbout((*cubic)[i], wanted[i], ElementOf(&x))) return false;
  }
  return cubic.has_value();
}

// slope * data + offset: at most one sum and one product, in either order.
struct Line {
  Value* data;
  double slope = 1;
  double offset = 0;
};

Line LineInto(const Node& user, size_t input) {
  Line line{user.input(input)};
  const Node* node = SoleProducer(user, input);
  for (int steps = 0; steps < 2 && node != nullptr; ++steps) {
    std::optional<WithScalar> split = SplitFactor(*node);
    if (split) {
      line.slope *= split->scalar;
    } else if ((node->op() == Op::kAdd || node->op() == Op::kSub) && (split = SplitScalar(*node))) {
      const bool is_sub = node->op() == Op::kSub;
      const double term =
          line.slope * (is_sub && split->data == 0 ? -split->scalar : split->scalar);
      if (!SumsMayMerge({term}, {line.offset}, ElementOf(line.data))) break;
      line.offset += term;
      if (is_sub && split->data == 1) line.slope = -line.slope;
    } else {
      break;
    }
    line.data = node->input(split->data);
    node = SoleProducer(*node, split->data);
  }
  return line;
}

// Replaces `node` by factor * result.
Outcome ReplaceByMultiple(Node& node, Value* result, double factor, Rewriter& rewriter) {
  const ElementType type = ElementOf(result);
  if (!IsAbout(factor, 1, type)) {
    result = rewriter.Add(Op::kMul, {result, rewriter.Scalar(type, factor)});
  }
  return rewriter.Replace(node, result);
}

bool IsModerate(double factor) { return std::abs(factor) >= 0x1p-12 && std::abs(factor) <= 0x1p12; }

// `gate` is height * (1 + f(...)) / 2, with the f and the argument of a Gelu of x.
struct GeluGate {
  double height;
  bool is_tanh;
};

std::optional<GeluGate> GeluGateOf(const Value& gate, const Value& x) {
  const Node* sum = gate.producer();
  if (sum == nullptr || (!sum->Is(Op::kAdd) && !sum->Is(Op::kSub))) return std::nullopt;
  const std::optional<WithScalar> split = SplitScalar(*sum);
  if (!split || (sum->op() == Op::kSub && split->data == 0)) return std::nullopt;
  double weight = sum->op() == Op::kSub ? -1 : 1;
  const Node* curve = sum->input(split->data)->producer();
  if (const auto factor = curve != nullptr ? SplitFactor(*curve) : std::nullopt) {
    weight *= factor->scalar;
    curve = curve->input(factor->data)->producer();
  }
  if (curve == nullptr || (!curve->Is(Op::kErf) && !curve->Is(Op::kTanh))) return std::nullopt;
  // Both curves are odd, and TensorFlow writes 1 - erf(-x).
  const double sign = weight / split->scalar;
  if (std::abs(sign) != 1) return std::nullopt;
  const bool is_tanh = curve->op() == Op::kTanh;
  const double slope = sign * (is_tanh ? std::sqrt(2 / M_PI) : std::sqrt(0.5));
  if (!IsAboutCubic(*curve->input(0), x, {0, slope, 0, is_tanh ? slope * 0.044715 : 0})) {
    return std::nullopt;
  }
  return GeluGate{2 * split->scalar, is_tanh};
}

Outcome FuseGelu(Node& node, Rewriter& rewriter) {
  const Product product = ProductEndingAt(node);
  if (product.factors.size() != 2) return NoMatch();
  for (const auto& [x, other] : EitherOrder(product.factors[0], product.factors[1])) {
    const std::optional<GeluGate> gate = GeluGateOf(*other, *x);
    if (!gate || !IsModerate(product.coefficient * gate->height)) continue;
    if (!CanFuseInto(Op::kGelu, ElementOf(x), rewriter)) return Declined(kNoKernel);
    if (!other->has_one_use()) return Declined("the gate is used again");
    Value* gelu = gate->is_tanh ? rewriter.Add(Op::kGelu, {x}, {attr::Approximate("tanh")})
                                : rewriter.Add(Op::kGelu, {x});
    return ReplaceByMultiple(node, gelu, product.coefficient * gate->height, rewriter);
  }
  return NoMatch();
}

// height * HardSigmoid(line), spelled as a Clip from 0 to the height.
struct Ramp {
  Line line;
  double height;
};

std::optional<Ramp> RampOf(const Node* clip) {
  const auto bounds = clip != nullptr ? BoundsOf(*clip) : std::nullopt;
  if (!bounds || bounds->low != 0 || !IsModerate(bounds->high)) return std::nullopt;
  Line line = LineInto(*clip, bounds->data);
  if (!IsModerate(line.slope) || !IsModerate(line.offset)) return std::nullopt;
  line.slope /= bounds->high;
  line.offset /= bounds->high;
  return Ramp{line, bounds->high};
}

bool HasHardSigmoid(const Line& line, const Rewriter& rewriter) {
  return CanFuseInto(Op::kHardSigmoid, ElementOf(line.data), rewriter);
}

Value* AddHardSigmoid(const Line& line, Rewriter& rewriter) {
  return rewriter.Add(
      Op::kHardSigmoid, {line.data},
      {attr::Alpha(static_cast<float>(line.slope)), attr::Beta(static_cast<float>(line.offset))});
}

// Clip(a * x + b, 0, 1).
Outcome FuseUnitRamp(Node& node, Rewriter& rewriter) {
  const std::optional<Ramp> ramp = RampOf(&node);
  if (!ramp || ramp->height != 1) return NoMatch();
  if (!HasHardSigmoid(ramp->line, rewriter)) return Declined(kNoKernel);
  return rewriter.Replace(node, AddHardSigmoid(ramp->line, rewriter));
}

// Clip(x + 3, 0, 6) / 6, alone or times one more factor.
Outcome FuseHardSigmoid(Node& node, Rewriter& rewriter) {
  if (node.op() == Op::kClip) return FuseUnitRamp(node, rewriter);
  if (!IsProduct(node)) return NoMatch();
  Product product;
  Expand(node, 0, product);
  for (size_t side = 0; side < product.factors.size() && product.factors.size() <= 2; ++side) {
    const Value& factor = *product.factors[side];
    const Node* clip = factor.ProducerIf(Op::kClip);
    if (clip == nullptr || !factor.has_one_use() || &clip->graph() != &node.graph()) continue;
    const std::optional<Ramp> ramp = RampOf(clip);
    if (!ramp || !IsAbout(product.coefficient * ramp->height, 1, ElementOf(&factor))) continue;
    if (!HasHardSigmoid(ramp->line, rewriter)) return Declined(kNoKernel);
    Value* result = AddHardSigmoid(ramp->line, rewriter);
    if (product.factors.size() == 2) {
      result = rewriter.Add(Op::kMul, {product.factors[1 - side], result});
    }
    return rewriter.Replace(node, result);
  }
  return NoMatch();
}

Outcome FuseHardSwish(Node& node, Rewriter& rewriter) {
  for (const auto& [gate, x] : EitherSide(node, Op::kHardSigmoid)) {
    if (gate->input(0) != x) continue;
    if (!IsAbout(HardSigmoidOp(*gate).alpha(), 1.0 / 6, ElementOf(x)) ||
        !IsAbout(HardSigmoidOp(*gate).beta(), 0.5, ElementOf(x))) {
      return Declined("the gate has another slope or offset");
    }
    if (!rewriter.CanCreate(Op::kHardSwish)) return Declined("the target lacks the operator");
    return rewriter.Replace(node, rewriter.Add(Op::kHardSwish, {x}));
  }
  return NoMatch();
}

Outcome FuseMish(Node& node, Rewriter& rewriter) {
  for (const auto& [tanh, x] : EitherSide(node, Op::kTanh)) {
    const Node* softplus = SoleProducer(*tanh, 0, Op::kSoftplus);
    if (softplus == nullptr || softplus->input(0) != x) continue;
    if (!rewriter.CanCreate(Op::kMish)) return Declined("the target lacks the operator");
    return rewriter.Replace(node, rewriter.Add(Op::kMish, {softplus->input(0)}));
  }
  return NoMatch();
}

constexpr Rule kRules[] = {
    InexactFusion("fuse-gelu", FuseGelu,
                  "x * (1 + Erf(x / sqrt(2))) / 2, or the form with Tanh => Gelu(x)")
        .At({Op::kMul, Op::kDiv, Op::kNeg})
        .Creates({Op::kGelu}),
    // Early, before a Conv takes the + 3 for a bias.
    Arithmetic("fuse-hard-sigmoid", FuseHardSigmoid, "Clip(x + 3, 0, 6) / 6 => HardSigmoid(x)")
        .At({Op::kClip, Op::kMul, Op::kDiv})
        .Creates({Op::kHardSigmoid})
        .Inexact(),
    InexactFusion("fuse-hard-swish", FuseHardSwish, "x * HardSigmoid(x) => HardSwish(x)")
        .At({Op::kMul}),
    InexactFusion("fuse-mish", FuseMish, "x * Tanh(Softplus(x)) => Mish(x)").At({Op::kMul}),
};

}  // namespace

RuleFamily ActivationRules() { return {"activations", kRules}; }

}  // namespace graft
