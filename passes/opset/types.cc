// Changes to casts and quantization, and ways around a type that an opset does not admit.

#include <algorithm>

#include "graft/ops/table/signature.h"
#include "graft/passes/opset/step.h"

namespace graft::internal {
namespace {

// These attributes only bear on types that came with them.
Obstacle DropSaturate(Step& s) {
  s.node.RemoveAttribute(Attr::kSaturate);
  return kDone;
}

Obstacle DropRoundMode(Step& s) {
  s.node.RemoveAttribute(Attr::kRoundMode);
  return kDone;
}

// Before opset 13, a scale for each slice takes plain arithmetic.
Obstacle SpellOutQuantization(Step& s) {
  const QuantizeOp op(s);
  const Formula& f = s.f;
  const int rank = s.x()->type().rank();
  const std::optional<int> axis = NormalizeAxis(op.axis(), rank);
  if (!axis) return "it may have a scale for each slice, and the rank of its input is unknown";
  IntList shape(rank - *axis, 1);
  shape[0] = -1;
  const auto along_axis = [&](Value* list) {
    return f.Regroup(f.Cast(list, ElementType::kFloat), shape);
  };
  Value* scale = along_axis(op.scale());
  Value* zero = op.zero_point() != nullptr ? along_axis(op.zero_point()) : nullptr;
  Value* y = f.Cast(s.x(), ElementType::kFloat);
  if (s.node.op() == Op::kDequantizeLinear) {
    if (zero != nullptr) y = f(Op::kSub, {y, zero});
    return s.Replace({f.CastLike(f(Op::kMul, {y, scale}), op.scale())});
  }
  const ElementType type = ElementOf(s.node.output());
  if (ElementOf(op.scale()) != ElementType::kFloat || !IsInteger(type) || BitsOf(type) != 8) {
    return "it has a scale for each slice, and may not quantize floats to 8-bit integers";
  }
  y = f(Op::kRound, {f(Op::kDiv, {y, scale})});
  if (zero != nullptr) y = f(Op::kAdd, {y, zero});
  const double least = IsSignedInteger(type) ? -128 : 0;
  return s.Replace({f.Cast(f(Op::kClip, {y, f.Like(y, least), f.Like(y, least + 255)}), type)});
}

Obstacle LowerPerAxis(Step& s) {
  if (QuantizeOp(s).scale()->type().count() != 1) return SpellOutQuantization(s);
  for (size_t i = 1; i < s.node.num_inputs(); ++i) {
    Value* scalar = s.node.input(i);
    if (scalar != nullptr && scalar->type().rank() > 0) s.node.SetInput(i, s.f.Regroup(scalar, {}));
  }
  s.node.RemoveAttribute(Attr::kAxis);
  return kDone;
}

// In opsets 19 to 22, the input has the type of the scale.
Obstacle RaiseQuantizeInput(Step& s) {
  if (ElementOf(s.x()) == ElementType::kInt32) {
    s.node.SetInput(QuantizeOp::kData, s.f.Cast(s.x(), ElementType::kFloat));
  }
  return kDone;
}

Obstacle LowerQuantizeResult(Step& s) {
  const QuantizeOp op(s);
  const ElementType type = op.output_dtype();
  if (op.zero_point() == nullptr && type != ElementType::kUndefined &&
      type != ElementType::kUint8) {
    const Formula& f = s.f;
    Value* scale = op.scale();
    Value* zero = f.Cast(f.builder().Scalar(ElementType::kFloat, 0), type);
    if (scale->type().rank() != 0) zero = f(Op::kExpand, {zero, f(Op::kShape, {scale})});
    s.node.SetInput(QuantizeOp::kZeroPoint, zero);
  }
  s.node.RemoveAttribute(Attr::kOutputDtype);
  return kDone;
}

Obstacle LowerQuantizePrecision(Step& s) {
  const QuantizeOp op(s);
  const ElementType precision = op.precision();
  if (precision != ElementType::kUndefined)
    s.node.SetInput(QuantizeOp::kScale, s.f.Cast(op.scale(), precision));
  s.node.SetInput(QuantizeOp::kData, s.f.CastLike(s.x(), op.scale()));
  s.node.RemoveAttribute(Attr::kPrecision);
  return kDone;
}

Obstacle LowerDequantizeResult(Step& s) {
  const QuantizeOp op(s);
  const ElementType type = op.output_dtype();
  if (type != ElementType::kUndefined)
    s.node.SetInput(QuantizeOp::kScale, s.f.Cast(op.scale(), type));
  s.node.RemoveAttribute(Attr::kOutputDtype);
  return kDone;
}

constexpr Change kChanges[] = {
    {Op::kCast, 19, nullptr, DropSaturate},
    {Op::kCast, 24, nullptr, DropRoundMode},
    {Op::kCastLike, 19, nullptr, DropSaturate},
    {Op::kCastLike, 24, nullptr, DropRoundMode},
    {Op::kDequantizeLinear, 13, nullptr, LowerPerAxis},
    {Op::kDequantizeLinear, 23, nullptr, LowerDequantizeResult},
    {Op::kQuantizeLinear, 13, nullptr, LowerPerAxis},
    {Op::kQuantizeLinear, 19, RaiseQuantizeInput, DropSaturate},
    {Op::kQuantizeLinear, 21, nullptr, LowerQuantizeResult},
    {Op::kQuantizeLinear, 23, nullptr, LowerQuantizePrecision},
};

bool IsOneOf(Op op, std::initializer_list<Op> ops) {
  return std::find(ops.begin(), ops.end(), op) != ops.end();
}

// The types in which `node` computes what it does in `element`, narrowest first.
absl::InlinedVector<ElementType, 3> StandIns(const Node& node, ElementType element) {
  using E = ElementType;
  const Op op = node.op();
  if (element == E::kBfloat16 || element == E::kFloat16) {
    const bool depends_on_type =
        node.has_subgraphs() || IsOneOf(op, {Op::kCast, Op::kQuantizeLinear, Op::kBitCast});
    if (depends_on_type) return {};
    return {E::kFloat};
  }
  const bool is_narrow = IsInteger(element) && (BitsOf(element) == 8 || BitsOf(element) == 16);
  // Narrowing drops the high bits, as overflow does.
  if (is_narrow && IsOneOf(op, {Op::kAdd, Op::kSub, Op::kMul, Op::kDiv})) return {E::kInt32};
  // In uint8 an empty set gives 0 or 255, which are false and true.
  if (element == E::kBool && IsOneOf(op, {Op::kReduceMax, Op::kReduceMin})) return {E::kUint8};
  const bool only_selects = IsOneOf(op, {Op::kEqual, Op::kGreater, Op::kLess, Op::kMax, Op::kMin,
                                         Op::kMaxPool, Op::kPad, Op::kTopK, Op::kFlatten});
  if (only_selects && (is_narrow || element == E::kBool)) return {E::kInt32, E::kFloat};
  if (only_selects && IsInteger(element) && BitsOf(element) == 32) return {E::kInt64, E::kDouble};
  return {};
}

Obstacle ComputeIn(Step& s, size_t misfit, ElementType stand_in) {
  const ElementType element = ElementOf(s.node.input(misfit));
  const Signature& signature = *SignatureOf(s.node.op(), s.opset);
  for (const Value* result : s.node.outputs()) {
    if (result != nullptr && ElementOf(result) == ElementType::kUndefined) return kUnknownElement;
  }
  Results inputs;
  for (const Use& use : s.node.operands()) {
    Value* input = use.value();
    const auto variable = signature.input(use.index())->variable;
    // Its type may be unknown, and follow from the signature.
    const bool is_alike =
        variable != Parameter::kNoVariable && variable == signature.input(misfit)->variable;
    const bool must_cast = input != nullptr && (is_alike || ElementOf(input) == element) &&
                           !signature.Takes(use.index(), element);
    inputs.push_back(must_cast ? s.f.Cast(input, stand_in) : input);
  }
  return s.ReplaceEach(s.Remake(inputs), [&](Value* result, size_t i) {
    return s.f.CastLike(result, s.node.output(i));
  });
}

Obstacle SelectExtreme(Step& s) {
  const Op beats = s.node.op() == Op::kMax ? Op::kGreater : Op::kLess;
  Value* best = s.x();
  for (size_t i = 1; i < s.node.num_inputs(); ++i) {
    best = s.f(Op::kWhere, {s.f(beats, {s.node.input(i), best}), s.node.input(i), best});
  }
  return s.Replace({best});
}

Obstacle CompareFloats(Step& s) {
  const Formula& f = s.f;
  Value* a = s.x();
  Value* b = s.node.input(1);
  Value* differ = f(Op::kOr, {f(Op::kLess, {a, b}), f(Op::kGreater, {a, b})});
  Value* has_nan = f(Op::kOr, {f(Op::kIsNaN, {a}), f(Op::kIsNaN, {b})});
  return s.Replace({f(Op::kNot, {f(Op::kOr, {differ, has_nan})})});
}

// Before opset 14, an output gets a sequence of its own by adding an element and taking it away.
Obstacle CopySequence(Step& s) {
  const ElementType element = s.x()->type().inner().element();
  if (element == ElementType::kUndefined) return kUnknownElement;
  Value* extra = s.f.Cast(s.f.Int(0), element);
  return s.Replace({s.f(Op::kSequenceErase, {s.f(Op::kSequenceInsert, {s.x(), extra})})});
}

}  // namespace

absl::Span<const Change> TypeChanges() { return kChanges; }

Obstacle AvoidType(Step& s, size_t input) {
  const Op op = s.node.op();
  const Type& type = s.node.input(input)->type();
  const ElementType element = type.element();
  if (op == Op::kIdentity && !s.node.output()->is_graph_output() && !s.node.output()->is_pinned()) {
    return s.Replace({s.x()});
  }
  if (op == Op::kIdentity && type.kind() == Type::Kind::kSequence &&
      SignatureOf(Op::kSequenceErase, s.opset) != nullptr) {
    return CopySequence(s);
  }
  if (op == Op::kEqual && IsFloat(element)) return CompareFloats(s);
  if ((op == Op::kMax || op == Op::kMin) && IsInteger(element) && BitsOf(element) >= 32) {
    return SelectExtreme(s);
  }
  for (const ElementType stand_in : StandIns(s.node, element)) {
    if (type.is_tensor() && Takes(op, s.opset, input, stand_in)) {
      return ComputeIn(s, input, stand_in);
    }
  }
  return "no other type can stand in";
}

}  // namespace graft::internal
