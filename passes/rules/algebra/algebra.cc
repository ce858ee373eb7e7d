// Identities of arithmetic and logic.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>

#include "graft/passes/rewriter.h"
#include "graft/passes/rules/common/operands.h"
#include "graft/passes/rules/common/powers.h"
#include "graft/passes/rules/families.h"

namespace graft {
namespace {

using operands::ElementOf;
using operands::FillOf;
using operands::HasShapeOf;
using operands::kNumpyBroadcasting;
using operands::SoleProducer;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Outcome ReplaceByOperand(Node& node, Value* operand, Rewriter& rewriter) {
  if (!HasShapeOf(node, *operand)) return Declined("broadcasting may change the shape");
  return rewriter.Replace(node, operand);
}

// Whether `op` gives back every bit of its other operand when operand `side` is `fill`.
bool IsNeutral(Op op, size_t side, double fill, ElementType type) {
  switch (op) {
    case Op::kAdd:  // -0 + 0 is 0.
      return fill == 0 && (IsInteger(type) || std::signbit(fill));
    case Op::kSub:
      return side == 1 && fill == 0 && !std::signbit(fill);
    case Op::kMul:
    case Op::kAnd:
      return fill == 1;
    case Op::kDiv:
      return side == 1 && fill == 1;
    case Op::kPow:  // Runtimes take integer powers through doubles.
      return side == 1 && fill == 1 && IsFloat(type);
    case Op::kMin:
      return fill == kInfinity;
    case Op::kMax:
      return fill == -kInfinity;
    default:  // Or and Xor.
      return fill == 0;
  }
}

Outcome DropNeutralOperand(Node& node, Rewriter& rewriter) {
  if (node.num_inputs() != 2) return NoMatch();
  Outcome outcome = NoMatch();
  for (size_t side = 0; side < 2 && !outcome.rewritten; ++side) {
    Value* data = node.input(1 - side);
    const std::optional<double> fill = FillOf(node.input(side), rewriter);
    if (fill && IsNeutral(node.op(), side, *fill, ElementOf(node.input(0)))) {
      outcome = ReplaceByOperand(node, data, rewriter);
    }
  }
  return outcome;
}

Outcome DropAddedZero(Node& node, Rewriter& rewriter) {
  Outcome outcome = NoMatch();
  for (size_t side = node.op() == Op::kSub ? 1 : 0; side < 2 && !outcome.rewritten; ++side) {
    const std::optional<double> fill = FillOf(node.input(side), rewriter);
    if (fill == 0.0 && !IsNeutral(node.op(), side, *fill, ElementOf(node.input(0)))) {
      outcome = ReplaceByOperand(node, node.input(1 - side), rewriter);
    }
  }
  return outcome;
}

Outcome KeepAbsorbingOperand(Node& node, Rewriter& rewriter) {
  // 0 * NaN is NaN.
  if (node.op() == Op::kMul && !IsInteger(ElementOf(node.output()))) return NoMatch();
  const double absorbing = node.op() == Op::kOr ? 1 : 0;
  Outcome outcome = NoMatch();
  for (size_t side = 0; side < 2 && !outcome.rewritten; ++side) {
    if (FillOf(node.input(side), rewriter) == absorbing) {
      outcome = ReplaceByOperand(node, node.input(side), rewriter);
    }
  }
  return outcome;
}

// Exporters spell a number that meets a tensor as full_like(tensor, number).
Outcome FillToScalar(Node& node, Rewriter& rewriter) {
  if (node.num_inputs() > 3) return NoMatch();
  for (const Use& use : node.operands()) {
    const Node* fill = SoleProducer(node, use.index(), Op::kConstantOfShape);
    if (fill == nullptr) continue;
    if (IsLayoutSensitivePower(node, rewriter)) return Declined(kPowerDependsOnLayout);
    const auto gives_shape = [&](const Use& other) {
      return other.value() != use.value() &&
             ProvablySameShape(other.value()->type(), node.output()->type());
    };
    if (std::none_of(node.operands().begin(), node.operands().end(), gives_shape)) {
      return Declined("no other operand has the result's shape");
    }
    const Attribute* element = fill->FindAttribute(Attr::kValue);
    if (element == nullptr) {
      node.SetInput(use.index(), rewriter.Scalar(ElementType::kFloat, 0));
      return Rewritten();
    }
    if (element->tensor() == nullptr || element->tensor()->count() != 1) return NoMatch();
    TensorSpec scalar = element->tensor()->spec();
    scalar.dims = {};
    scalar.rider = {};
    node.SetInput(use.index(), rewriter.Constant(node.model().NewTensor(scalar)));
    return Rewritten();
  }
  return NoMatch();
}

Outcome DropLoneOperand(Node& node, Rewriter& rewriter) {
  const bool is_idempotent = node.op() != Op::kSum && node.op() != Op::kMean;
  const bool repeats = is_idempotent && node.num_inputs() == 2 && node.input(0) == node.input(1);
  return node.num_inputs() == 1 || repeats ? rewriter.Replace(node, node.input(0)) : NoMatch();
}

Outcome CancelNegations(Node& node, Rewriter& rewriter) {
  const Node* inner = node.input(0)->ProducerIf(node.op());
  return inner != nullptr ? rewriter.Replace(node, inner->input(0)) : NoMatch();
}

bool RoundsToInteger(Op op) { return op == Op::kFloor || op == Op::kCeil || op == Op::kRound; }

Outcome DropRepeatedFunction(Node& node, Rewriter& rewriter) {
  const Node* inner = node.input(0)->producer();
  if (inner == nullptr || inner->is_opaque()) return NoMatch();
  const bool repeats =
      inner->op() == node.op() || (RoundsToInteger(inner->op()) && RoundsToInteger(node.op()));
  return repeats ? rewriter.Replace(node, node.input(0)) : NoMatch();
}

Outcome AbsorbNegation(Node& node, Rewriter& rewriter) {
  const bool is_add = node.op() == Op::kAdd;
  for (size_t side = is_add ? 0 : 1; side < 2; ++side) {
    const Node* negation = SoleProducer(node, side, Op::kNeg);
    if (negation == nullptr || node.input(0) == node.input(1)) continue;
    const Op op = is_add ? Op::kSub : Op::kAdd;
    if (!rewriter.CanCreate(op)) return Declined("the target lacks the operator");
    return rewriter.Replace(node, rewriter.Add(op, {node.input(1 - side), negation->input(0)}));
  }
  return NoMatch();
}

// The y of Reciprocal(y) or of Div(1, y).
Value* DenominatorOf(const Node& node) {
  if (node.op() == Op::kReciprocal) return node.input(0);
  if (node.op() != Op::kDiv) return nullptr;
  const std::optional<operands::WithScalar> split = operands::SplitScalar(node);
  return split && split->data == 1 && split->scalar == 1 ? node.input(1) : nullptr;
}

Outcome DivideByDenominator(Node& node, Rewriter& rewriter) {
  if (!IsFloat(ElementOf(node.output())) || node.input(0) == node.input(1)) return NoMatch();
  for (size_t side = 0; side < 2; ++side) {
    const Node* inverse = SoleProducer(node, side);
    Value* denominator = inverse != nullptr ? DenominatorOf(*inverse) : nullptr;
    if (denominator == nullptr) continue;
    if (operands::MayBeSize(*node.output())) return Declined("it may be rounded to a size");
    if (!rewriter.CanCreate(Op::kDiv)) return Declined("the target lacks the operator");
    return rewriter.Replace(node, rewriter.Add(Op::kDiv, {node.input(1 - side), denominator}));
  }
  return NoMatch();
}

std::optional<Op> OppositeOf(Op comparison) {
  switch (comparison) {
    case Op::kLess:
      return Op::kGreaterOrEqual;
    case Op::kGreater:
      return Op::kLessOrEqual;
    case Op::kLessOrEqual:
      return Op::kGreater;
    case Op::kGreaterOrEqual:
      return Op::kLess;
    default:
      return std::nullopt;
  }
}

Outcome InvertComparison(Node& node, Rewriter& rewriter) {
  const Node* comparison = SoleProducer(node, 0);
  const std::optional<Op> opposite = comparison ? OppositeOf(comparison->op()) : std::nullopt;
  if (!opposite) return NoMatch();
  if (!IsInteger(ElementOf(comparison->input(0)))) return Declined("a NaN fails both comparisons");
  if (!rewriter.CanCreate(*opposite)) return Declined("the target lacks the operator");
  return rewriter.Replace(node,
                          rewriter.Add(*opposite, {comparison->input(0), comparison->input(1)}));
}

Outcome SelectKnownArm(Node& node, Rewriter& rewriter) {
  if (node.input(1) == node.input(2)) return ReplaceByOperand(node, node.input(1), rewriter);
  const std::optional<double> condition = FillOf(node.input(0), rewriter);
  if (!condition) return NoMatch();
  return ReplaceByOperand(node, node.input(*condition != 0 ? 1 : 2), rewriter);
}

Outcome SwapArms(Node& node, Rewriter& /*rewriter*/) {
  const Node* negation = node.input(0)->ProducerIf(Op::kNot);
  if (negation == nullptr) return NoMatch();
  node.SetInputs({negation->input(0), node.input(2), node.input(1)});
  return Rewritten();
}

Outcome DropDropout(Node& node, Rewriter& rewriter) {
  const bool is_inference = rewriter.opset() < 7
                                ? node.Int(Attr::kIsTest) != 0
                                : node.input(2) == nullptr || ConstantInt(node.input(2)) == 0;
  if (!is_inference && ConstantNumber(node.input(1)) != 0.0) return Declined("it may be training");
  if (node.output(1) != nullptr && !node.output(1)->is_unused()) {
    return Declined("its mask is used");
  }
  rewriter.Replace(*node.output(), *node.input(0));
  return Rewritten();
}

constexpr Rule kRules[] = {
    Rule("drop-neutral-operand", DropNeutralOperand, "x * 1, x / 1, x - 0, And(x, true) => x")
        .At({Op::kAdd, Op::kSub, Op::kMul, Op::kDiv, Op::kPow, Op::kAnd, Op::kOr, Op::kXor,
             Op::kMin, Op::kMax})
        .Since(kNumpyBroadcasting),
    Rule("drop-added-zero", DropAddedZero, "x + 0.0 => x")
        .At({Op::kAdd, Op::kSub})
        .Since(kNumpyBroadcasting)
        .Inexact(),
    Rule("keep-absorbing-operand", KeepAbsorbingOperand,
         "And(x, false) => false, Or(x, true) => true, integer x * 0 => 0")
        .At({Op::kAnd, Op::kOr, Op::kMul})
        .Since(kNumpyBroadcasting),
    Rule("fill-to-scalar", FillToScalar, "Min(x, ConstantOfShape(Shape(x))) => Min(x, c)")
        .AtTraits(kBroadcasting)
        .Since(kNumpyBroadcasting),
    Rule("drop-lone-operand", DropLoneOperand, "Sum(x), Max(x, x), And(x, x) => x")
        .At({Op::kSum, Op::kMean, Op::kMin, Op::kMax, Op::kAnd, Op::kOr})
        .Since(kNumpyBroadcasting),
    Rule("cancel-negations", CancelNegations, "Neg(Neg(x)), Not(Not(x)) => x")
        .At({Op::kNeg, Op::kNot, Op::kBitwiseNot}),
    Rule("drop-repeated-function", DropRepeatedFunction,
         "Abs(Abs(x)) => Abs(x), Ceil(Floor(x)) => Floor(x)")
        .At({Op::kAbs, Op::kSign, Op::kFloor, Op::kCeil, Op::kRound}),
    Rule("absorb-negation", AbsorbNegation, "x + Neg(y) => x - y, x - Neg(y) => x + y")
        .At({Op::kAdd, Op::kSub})
        .Since(kNumpyBroadcasting),
    Rule("divide-by-denominator", DivideByDenominator, "x * (1 / y) => x / y")
        .At({Op::kMul})
        .Since(kNumpyBroadcasting)
        .Inexact(),
    Rule("invert-comparison", InvertComparison, "Not(x < y) => x >= y, for integers")
        .At({Op::kNot})
        .Since(kNumpyBroadcasting),
    Rule("select-known-arm", SelectKnownArm, "Where(true, x, y), Where(c, x, x) => x")
        .At({Op::kWhere})
        .Since(kNumpyBroadcasting),
    Rule("swap-arms", SwapArms, "Where(Not(c), x, y) => Where(c, y, x)")
        .At({Op::kWhere})
        .Since(kNumpyBroadcasting),
    Rule("drop-dropout", DropDropout, "Dropout(x) => x, outside training").At({Op::kDropout}),
};

}  // namespace

RuleFamily AlgebraRules() { return {"algebra", kRules}; }

}  // namespace graft
