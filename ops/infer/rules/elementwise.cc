// Elementwise operators whose contents are tracked or whose type an attribute gives, and
// reductions.

#include <algorithm>
#include <cstdlib>

#include "graft/ops/infer/float_contents.h"
#include "graft/ops/infer/rules/rules.h"
#include "graft/ops/registry.h"
#include "graft/ops/views/traits.h"

namespace graft::internal {
namespace {

// Symbolic arithmetic does not wrap as int64 does, so it is left to numbers that could be sizes.
constexpr int64_t kMaxCoefficient = int64_t{1} << 32;

bool HasHugeNumber(Dim dim) {
  if (dim.is_number()) return dim.number() > kMaxCoefficient || dim.number() < -kMaxCoefficient;
  const Dims operands = dim.is_symbolic() ? dim.expr()->operands : Dims();
  return std::any_of(operands.begin(), operands.end(), HasHugeNumber);
}

// ONNX's integer Div rounds toward zero.
Dim TruncatedDiv(const ShapeContext& context, Dim a, Dim b) {
  const DimMath math = context.math();
  if (b.Is(0)) return {};
  if (!context.IsNonNegative(b)) {
    const Dim positive = math.Sub(0, b);
    return context.IsNonNegative(positive) ? math.Sub(0, TruncatedDiv(context, a, positive))
                                           : Dim();
  }
  if (context.IsNonNegative(a)) return math.FloorDiv(a, b);
  const Dim positive = math.Sub(0, a);
  return context.IsNonNegative(positive) ? math.Sub(0, math.FloorDiv(positive, b))
                                         : math.ExactDiv(a, b);
}

Dim Remainder(const ShapeContext& context, Dim a, Dim b) {
  const DimMath math = context.math();
  if (!ModOp(context).fmod()) return math.Sub(a, math.Mul(b, math.FloorDiv(a, b)));
  // onnxruntime computes this one in doubles.
  if (HasHugeNumber(a) || HasHugeNumber(b)) return {};
  return math.Sub(a, math.Mul(b, TruncatedDiv(context, a, b)));
}

Dim Power(const DimMath& math, Dim base, Dim exponent) {
  if (!exponent.is_number() || exponent.number() < 0 || exponent.number() > 32) return {};
  Dim power = 1;
  for (int64_t i = 0; i < exponent.number(); ++i) power = math.Mul(power, base);
  return HasHugeNumber(power) ? Dim() : power;
}

Dim Verdict(bool is_true, bool is_false) { return is_true ? Dim(1) : is_false ? Dim(0) : Dim(); }

Dim IsLess(const DimMath& math, Dim a, Dim b) {
  return math.ProvablyLess(a, b) ? Dim(1) : Verdict(false, math.ProvablyLessOrEqual(b, a));
}

Dim Negation(Dim a) { return Verdict(a.Is(0), a.Is(1)); }

Dim Apply(const ShapeContext& context, Op op, Dim a, Dim b) {
  const DimMath math = context.math();
  switch (op) {
    case Op::kAdd:
      return math.Add(a, b);
    case Op::kSub:
      return math.Sub(a, b);
    case Op::kMul:
      return math.Mul(a, b);
    case Op::kDiv:
      return TruncatedDiv(context, a, b);
    case Op::kMod:
      return Remainder(context, a, b);
    case Op::kPow:
      return Power(math, a, b);
    case Op::kMin:
      return math.Min(a, b);
    case Op::kMax:
      return math.Max(a, b);
    case Op::kEqual:
      return Verdict(ProvablyEqual(a, b), math.ProvablyDifferent(a, b));
    case Op::kLess:
      return IsLess(math, a, b);
    case Op::kGreater:
      return IsLess(math, b, a);
    case Op::kLessOrEqual:
      return Negation(IsLess(math, b, a));
    case Op::kGreaterOrEqual:
      return Negation(IsLess(math, a, b));
    case Op::kAnd:
      return Verdict(a.Is(1) && b.Is(1), a.Is(0) || b.Is(0));
    case Op::kOr:
      return Verdict(a.Is(1) || b.Is(1), a.Is(0) && b.Is(0));
    default:
      return a.is_number() && b.is_number() ? Dim(a.number() != b.number() ? 1 : 0) : Dim();
  }
}

Dim Checked(Dim dim) { return dim.is_symbolic() && HasHugeNumber(dim) ? Dim() : dim; }

// The result's shape, if it is small and some input has contents.
std::optional<IntList> TrackedShape(ShapeContext& context) {
  bool has_contents = false;
  for (size_t i = 0; i < context.num_inputs(); ++i) {
    if (!context.input(i).is_static()) return std::nullopt;
    has_contents = has_contents || context.contents(i) != nullptr;
  }
  if (!has_contents) return std::nullopt;
  DimList dims = DimsOf(context.input(0));
  for (size_t i = 1; i < context.num_inputs(); ++i) {
    dims = context.Broadcast(dims, context.input(i).dims());
  }
  return SmallShape(dims);
}

// Before version 7, or 8 for the variadic ones, the first input has the result's shape.
void Arithmetic(ShapeContext& context) {
  if (context.version() < 8 &&
      !StandardSchema(context.op(), context.version())->Has(kBroadcasting)) {
    return SameShape(context);
  }
  BroadcastShape(context);
  const std::optional<IntList> shape = TrackedShape(context);
  if (!shape) return;
  DimList elements = BroadcastElements(context, 0, *shape);
  for (size_t i = 1; i < context.num_inputs(); ++i) {
    const DimList other = BroadcastElements(context, i, *shape);
    for (size_t k = 0; k < elements.size(); ++k) {
      elements[k] = Checked(Apply(context, context.op(), elements[k], other[k]));
    }
  }
  context.SetContents(0, elements);
}

void Where(ShapeContext& context) {
  BroadcastShape(context);
  const std::optional<IntList> shape = TrackedShape(context);
  if (!shape) return;
  DimList elements = BroadcastElements(context, 0, *shape);
  const DimList a = BroadcastElements(context, 1, *shape);
  const DimList b = BroadcastElements(context, 2, *shape);
  for (size_t i = 0; i < elements.size(); ++i) {
    const bool takes_a = elements[i].Is(1) || ProvablyEqual(a[i], b[i]);
    elements[i] = takes_a ? a[i] : elements[i].Is(0) ? b[i] : Dim();
  }
  context.SetContents(0, elements);
}

Dim ApplyUnary(const ShapeContext& context, Dim a) {
  const DimMath math = context.math();
  switch (context.op()) {
    case Op::kNot:
      return Negation(a);
    case Op::kNeg:
      return math.Sub(0, a);
    case Op::kAbs:
      return math.Max(a, math.Sub(0, a));
    case Op::kRelu:
      return math.Max(a, 0);
    default:  // Clip
      if (context.has_input(ClipOp::kMin)) a = math.Max(a, context.Element(ClipOp::kMin));
      return context.has_input(ClipOp::kMax) ? math.Min(a, context.Element(ClipOp::kMax)) : a;
  }
}

void Unary(ShapeContext& context) {
  SameShape(context);
  const Contents* contents = context.contents(0);
  if (contents == nullptr) return;
  DimList elements;
  for (const Dim a : contents->elements) elements.push_back(Checked(ApplyUnary(context, a)));
  context.SetContents(0, elements);
}

void CastTo(ShapeContext& context, ElementType to) {
  context.SetElement(0, to);
  SameShape(context);
  if (!context.has_input(0)) return;
  const Contents* contents = context.contents(0);
  if (contents != nullptr && to == ElementType::kBool) {
    DimList elements;
    for (const Dim a : contents->elements) {
      elements.push_back(Verdict(context.math().ProvablyDifferent(a, 0), a.Is(0)));
    }
    context.SetContents(0, elements);
  } else if (contents != nullptr) {
    context.SetContents(0, contents);
  } else if (IsInteger(to)) {
    if (const auto elements = TruncatedElements(*context.value(0)))
      context.SetContents(0, *elements);
  }
}

// Version 1 names the type, in capitals.
ElementType ElementSpelled(std::string_view name) {
  std::string lower(name);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return ElementTypeNamed(lower).value_or(ElementType::kUndefined);
}

void Cast(ShapeContext& context) {
  CastTo(context, context.version() < 6 ? ElementSpelled(context.StringAttr(Attr::kTo))
                                        : ElementAttr(context, Attr::kTo, ElementType::kUndefined));
}

void CastLike(ShapeContext& context) {
  CastTo(context, context.input(CastOp::kTargetType).element());
}

void BitCast(ShapeContext& context) {
  context.SetElement(0, ElementAttr(context, Attr::kTo, ElementType::kUndefined));
  SameShape(context);
}

void Identity(ShapeContext& context) {
  context.SetType(0, context.input(0));
  context.SetContents(0, context.contents(0));
}

void Dropout(ShapeContext& context) {
  SameShape(context);
  // Before version 10 runtimes differ on the mask's type, and some leave it empty.
  if (context.version() < 10) return context.SetType(1, context.types().Unknown());
  context.SetShape(1, context.input(0));
}

// An `output_dtype` of 0 chooses nothing.
ElementType ChosenType(ShapeContext& context, ElementType otherwise) {
  if (context.IntAttr(Attr::kOutputDtype) == 0) return otherwise;
  return ElementAttr(context, Attr::kOutputDtype, otherwise);
}

void QuantizeLinear(ShapeContext& context) {
  if (!QuantizeOp(context).zero_point())
    context.SetElement(0, ChosenType(context, ElementType::kUint8));
  SameShape(context);
}

void DequantizeLinear(ShapeContext& context) {
  context.SetElement(0, ChosenType(context, context.input(QuantizeOp::kScale).element()));
  SameShape(context);
}

void DynamicQuantizeLinear(ShapeContext& context) {
  SameShape(context);
  context.SetRank(1, 0);
  context.SetRank(2, 0);
}

void SetReduced(ShapeContext& context, uint64_t mask, bool keeps) {
  const Dims input = context.input(0).dims();
  DimList dims;
  for (size_t i = 0; i < input.size(); ++i) {
    if (!HasAxis(mask, i) || keeps) dims.push_back(HasAxis(mask, i) ? Dim(1) : input[i]);
  }
  context.SetShape(0, dims);
}

// Only a reduction to one element is tracked: the engine drops contents of another count.
void ReduceContents(ShapeContext& context) {
  const Op op = context.op() == Op::kReduceProd  ? Op::kMul
                : context.op() == Op::kReduceSum ? Op::kAdd
                : context.op() == Op::kReduceMin ? Op::kMin
                : context.op() == Op::kReduceMax ? Op::kMax
                                                 : Op::kOther;
  const Contents* contents = op != Op::kOther ? context.contents(0) : nullptr;
  if (contents == nullptr || contents->elements.empty()) return;
  Dim total = contents->elements[0];
  for (const Dim a : contents->elements.subspan(1)) total = Checked(Apply(context, op, total, a));
  context.SetContents(0, {total});
}

void Reduce(ShapeContext& context) {
  const Type& input = context.input(0);
  const ReduceOp reduce(context);
  const bool keeps = reduce.keepdims();
  const MaybeInts axes = reduce.axes();
  if (!axes) {
    if (!keeps || !input.has_rank()) return;
    DimList dims;
    for (const Dim dim : input.dims()) dims.push_back(dim.Is(1) ? dim : Dim());
    return context.SetShape(0, dims);
  }
  if (axes->empty() && reduce.noop_with_empty_axes()) return SameShape(context);
  if (axes->empty() && !keeps) context.SetRank(0, 0);
  const std::optional<uint64_t> mask = AxisMask(context, *axes, input.rank());
  if (!mask) return;
  SetReduced(context, axes->empty() ? ~uint64_t{0} : *mask, keeps);
  ReduceContents(context);
}

void ArgExtreme(ShapeContext& context) {
  const ArgReduceOp reduce(context);
  const std::optional<int> axis = context.Axis(reduce.axis(), context.input(0).rank());
  if (axis) SetReduced(context, uint64_t{1} << *axis, reduce.keepdims());
}

void AlongAxis(ShapeContext& context) {
  const SoftmaxOp op(context);
  if (op.Has(Attr::kAxis) && op.version() >= 11) context.Axis(op.axis(), context.input(0).rank());
  SameShape(context);
}

}  // namespace

ShapeRule ElementwiseRule(Op op) {
  switch (op) {
    case Op::kAdd:
    case Op::kSub:
    case Op::kMul:
    case Op::kDiv:
    case Op::kMod:
    case Op::kPow:
    case Op::kMin:
    case Op::kMax:
    case Op::kEqual:
    case Op::kLess:
    case Op::kGreater:
    case Op::kLessOrEqual:
    case Op::kGreaterOrEqual:
    case Op::kAnd:
    case Op::kOr:
    case Op::kXor:
    case Op::kSum:
    case Op::kMean:
      return Arithmetic;
    case Op::kWhere:
      return Where;
    case Op::kNot:
    case Op::kNeg:
    case Op::kAbs:
    case Op::kRelu:
    case Op::kClip:
      return Unary;
    case Op::kCast:
      return Cast;
    case Op::kCastLike:
      return CastLike;
    case Op::kBitCast:
      return BitCast;
    case Op::kIdentity:
      return Identity;
    case Op::kDropout:
      return Dropout;
    case Op::kQuantizeLinear:
      return QuantizeLinear;
    case Op::kDequantizeLinear:
      return DequantizeLinear;
    case Op::kDynamicQuantizeLinear:
      return DynamicQuantizeLinear;
    case Op::kReduceL1:
    case Op::kReduceL2:
    case Op::kReduceLogSum:
    case Op::kReduceLogSumExp:
    case Op::kReduceMax:
    case Op::kReduceMean:
    case Op::kReduceMin:
    case Op::kReduceProd:
    case Op::kReduceSum:
    case Op::kReduceSumSquare:
      return Reduce;
    case Op::kCumSum:
    case Op::kCumProd:
    case Op::kPRelu:
    case Op::kTrilu:
      return SameShape;
    default:
      if (HasTrait(op, kArgReduction)) return ArgExtreme;
      return HasTrait(op, kSoftmaxLike) ? AlongAxis : nullptr;
  }
}

}  // namespace graft::internal
