// Identities of arithmetic and logic.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>

#include "graft/ops/views/constant_arguments.h"
#include "graft/passes/rewriter.h"
#include "graft/passes/rules/common/operands.h"
#include "graft/passes/rules/families.h"
#include "graft/passes/targets/standard.h"

namespace graft {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Outcome ReplaceByOperand(Node& node, Value* operand, Rewriter& rewriter) {
  if (!HasShapeOf(node, *operand)) return Declined("broadcasting may change the shape");
  return rewriter.Replace(node, operand);
}

// Whether `node` gives back every bit of its other operand when operand `side` is `fill`.
bool IsNeutral(const Node& node, size_t side, double fill) {
  switch (node.op()) {
    case Op::kAdd:  // -0 + 0 is 0.
      return fill == 0 && (IsInteger(ElementOf(node.input(0))) || std::signbit(fill));
    case Op::kSub:
      return side == 1 && fill == 0 && !std::signbit(fill);
    case Op::kMul:
    case Op::kAnd:
      return fill == 1;
    case Op::kDiv:
    case Op::kPow:
      return side == 1 && fill == 1;
    case Op::kMin:
      return fill == kInfinity;
    case Op::kMax:
      return fill == -kInfinity;
    default:  // Or and Xor.
      return fill == 0;
  }
}

// Replaces a binary node by the operand that `choose(side, fill)` gives for a filled one, if any.
template <typename Choose>
Outcome ReplaceForFill(Node& node, Rewriter& rewriter, const Choose& choose) {
  Outcome outcome = NoMatch();
  for (size_t side = 0; side < 2 && !outcome.rewritten; ++side) {
    const std::optional<double> fill = FillOf(node.input(side), rewriter);
    if (Value* operand = fill ? choose(side, *fill) : nullptr)
      outcome = ReplaceByOperand(node, operand, rewriter);
  }
  return outcome;
}

Outcome DropNeutralOperand(Node& node, Rewriter& rewriter) {
  if (node.num_inputs() != 2 || Objection(rewriter.target(), Habit::kIntegerPower, node))
    return NoMatch();
  return ReplaceForFill(node, rewriter, [&](size_t side, double fill) {
    return IsNeutral(node, side, fill) ? node.input(1 - side) : nullptr;
  });
}

Outcome DropAddedZero(Node& node, Rewriter& rewriter) {
  return ReplaceForFill(node, rewriter, [&](size_t side, double fill) {
    const bool is_added = fill == 0 && (side == 1 || node.op() == Op::kAdd);
    return is_added && !IsNeutral(node, side, fill) ? node.input(1 - side) : nullptr;
  });
}

Outcome KeepAbsorbingOperand(Node& node, Rewriter& rewriter) {
  // 0 * NaN is NaN.
  if (node.op() == Op::kMul && !IsInteger(ElementOf(node.output()))) return NoMatch();
  return ReplaceForFill(node, rewriter, [&](size_t side, double fill) {
    return fill == (node.op() == Op::kOr ? 1 : 0) ? node.input(side) : nullptr;
  });
}

// Exporters spell a number that meets a tensor as full_like(tensor, number).
Outcome FillToScalar(Node& node, Rewriter& rewriter) {
  if (node.num_inputs() > 3) return NoMatch();
  for (const Use& use : node.operands()) {
    const Node* fill = SoleProducer(node, use.index(), Op::kConstantOfShape);
    if (fill == nullptr) continue;
    if (const char* reason = WhyOperandMustNotShrink(node, use.index(), rewriter))
      return Declined(reason);
    const auto gives_shape = [&](const Use& other) {
      return other.value() != use.value() &&
             ProvablySameShape(other.value()->type(), node.output()->type());
    };
    if (std::none_of(node.operands().begin(), node.operands().end(), gives_shape)) {
      return Declined("no other operand has the result's shape");
    }
    const ConstantOfShapeOp op(*fill);
    if (!op.has_value()) {
      node.SetInput(use.index(), rewriter.Scalar(ElementType::kFloat, 0));
      return Rewritten();
    }
    if (op.value() == nullptr || op.value()->count() != 1) return NoMatch();
    TensorSpec scalar = op.value()->spec();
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
  for (const auto& [negation, other] : EitherSide(node, Op::kNeg)) {
    if (other == negation->output() || (!is_add && other != node.input(0))) continue;
    const Op op = is_add ? Op::kSub : Op::kAdd;
    if (!rewriter.CanCreate(op)) return Declined("the target lacks the operator");
    return rewriter.Replace(node, rewriter.Add(op, {other, negation->input(0)}));
  }
  return NoMatch();
}

Outcome DivideByDenominator(Node& node, Rewriter& rewriter) {
  if (!IsFloat(ElementOf(node.output())) || node.input(0) == node.input(1)) return NoMatch();
  for (const auto& [inverse, other] : EitherSide(node)) {
    if (!inverse->Is(Op::kReciprocal) && !IsOneOver(*inverse)) continue;
    Value* denominator = inverse->input(inverse->num_inputs() - 1);
    if (MayBeSize(*node.output())) return Declined("it may be rounded to a size");
    if (const char* reason = Objection(rewriter.target(), Habit::kDividedRmsNorm, *inverse))
      return Declined(reason);

    return rewriter.Replace(node, rewriter.Add(Op::kDiv, {other, denominator}));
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
  const WhereOp where(node);
  if (where.data() == where.y()) return ReplaceByOperand(node, where.data(), rewriter);
  const std::optional<double> condition = FillOf(where.condition(), rewriter);
  if (!condition) return NoMatch();
  return ReplaceByOperand(node, *condition != 0 ? where.data() : where.y(), rewriter);
}

Outcome SwapArms(Node& node, Rewriter& /*rewriter*/) {
  const WhereOp where(node);
  const Node* negation = where.condition()->ProducerIf(Op::kNot);
  if (negation == nullptr) return NoMatch();
  node.SetInputs({negation->input(0), where.y(), where.data()});
  return Rewritten();
}

Outcome DropDropout(Node& node, Rewriter& rewriter) {
  const DropoutOp dropout(node);
  if (!IsInference(dropout) && ConstantNumber(dropout.ratio_input()) != 0.0)
    return Declined("it may be training");
  const Value* mask = node.output(DropoutOp::kMaskResult);
  if (mask != nullptr && !mask->is_unused()) return Declined("its mask is used");
  return rewriter.Replace(node, dropout.data());
}

constexpr Rule kRules[] = {
    Arithmetic("drop-neutral-operand", DropNeutralOperand, "x * 1, x / 1, x - 0, And(x, true) => x")
        .At({Op::kAdd, Op::kSub, Op::kMul, Op::kDiv, Op::kPow, Op::kAnd, Op::kOr, Op::kXor,
             Op::kMin, Op::kMax}),
    Arithmetic("drop-added-zero", DropAddedZero, "x + 0.0 => x").At({Op::kAdd, Op::kSub}).Inexact(),
    Arithmetic("keep-absorbing-operand", KeepAbsorbingOperand,
               "And(x, false) => false, Or(x, true) => true, integer x * 0 => 0")
        .At({Op::kAnd, Op::kOr, Op::kMul}),
    Arithmetic("fill-to-scalar", FillToScalar, "Min(x, ConstantOfShape(Shape(x))) => Min(x, c)")
        .AtTraits(kBroadcasting),
    Arithmetic("drop-lone-operand", DropLoneOperand, "Sum(x), Max(x, x), And(x, x) => x")
        .At({Op::kSum, Op::kMean, Op::kMin, Op::kMax, Op::kAnd, Op::kOr}),
    Rule("cancel-negations", CancelNegations, "Neg(Neg(x)), Not(Not(x)) => x")
        .At({Op::kNeg, Op::kNot, Op::kBitwiseNot}),
    Rule("drop-repeated-function", DropRepeatedFunction,
         "Abs(Abs(x)) => Abs(x), Ceil(Floor(x)) => Floor(x)")
        .At({Op::kAbs, Op::kSign, Op::kFloor, Op::kCeil, Op::kRound}),
    Arithmetic("absorb-negation", AbsorbNegation, "x + Neg(y) => x - y, x - Neg(y) => x + y")
        .At({Op::kAdd, Op::kSub}),
    Arithmetic("divide-by-denominator", DivideByDenominator, "x * (1 / y) => x / y")
        .At({Op::kMul})
        .Creates({Op::kDiv})
        .Inexact(),
    Arithmetic("invert-comparison", InvertComparison, "Not(x < y) => x >= y, for integers")
        .At({Op::kNot}),
    Arithmetic("select-known-arm", SelectKnownArm, "Where(true, x, y), Where(c, x, x) => x")
        .At({Op::kWhere}),
    Arithmetic("swap-arms", SwapArms, "Where(Not(c), x, y) => Where(c, y, x)").At({Op::kWhere}),
    Rule("drop-dropout", DropDropout, "Dropout(x) => x, outside training").At({Op::kDropout}),
};

}  // namespace

RuleFamily AlgebraRules() { return {"algebra", kRules}; }

}  // namespace graft
