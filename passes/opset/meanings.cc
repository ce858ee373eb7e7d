// Changes to shaping and arithmetic, and operators that older opsets can do without.

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "graft/ops/dim_math.h"
#include "graft/passes/opset/step.h"

namespace graft::internal {
namespace {

// Shapes.

// Without elements the result is its shape alone, where a -1 stands for 0.
Value* EmptyLike(Step& s) {
  const Formula& f = s.f;
  return f.CastLike(f(Op::kConstantOfShape, {f(Op::kMax, {ReshapeOp(s).shape_input(), f.Int(0)})}),
                    s.x());
}

// If all sizes but one are positive numbers, those and a -1, which may stand for 0.
MaybeInts WithOneOpenSize(const Contents* contents) {
  if (contents == nullptr) return std::nullopt;
  IntList sizes;
  for (const Dim size : contents->elements) {
    sizes.push_back(size.is_number() && size.number() > 0 ? size.number() : -1);
  }
  if (std::count(sizes.begin(), sizes.end(), -1) != 1) return std::nullopt;
  return sizes;
}

// The attribute only matters if the shape holds a 0, and then the data is empty.
Obstacle LowerAllowZero(Step& s) {
  const ReshapeOp op(s);
  if (!op.allowzero()) return kDone;
  const Type& type = s.x()->type();
  const Contents* contents = s.host.ContentsOf(*op.shape_input());
  bool is_idle = contents != nullptr;
  bool is_empty = type.count() == 0;
  for (size_t i = 0; contents != nullptr && i < contents->elements.size(); ++i) {
    const Dim size = contents->elements[i];
    if (ProvablyEqual(size, type.dim(static_cast<int64_t>(i)))) continue;
    is_empty = is_empty || size.Is(0);
    is_idle = is_idle && (size.Is(-1) || LowerBound(size) > 0);
  }
  const auto is_positive = [](Dim dim) { return LowerBound(dim) > 0; };
  is_idle = is_idle ||
            (type.has_rank() && std::all_of(type.dims().begin(), type.dims().end(), is_positive));
  if (!is_idle && is_empty) return s.Replace({EmptyLike(s)});

  const auto is_from_dims = [](Dim size) { return LowerBound(size) >= -1; };
  if (is_idle ||
      (contents != nullptr &&
       std::all_of(contents->elements.begin(), contents->elements.end(), is_from_dims) &&
       s.host.MayAssume("before opset 14 Reshape has no allowzero, so sizes that are "
                        "computed from dims are taken not to be 0; `exact` tests them"))) {
    s.node.RemoveAttribute(Attr::kAllowzero);
    return kDone;
  }
  const Formula& f = s.f;
  if (const MaybeInts sizes = WithOneOpenSize(contents)) {
    return s.Replace({f(Op::kReshape, {s.x(), f.List(*sizes)})});
  }
  Value* has_none = f(Op::kEqual, {f(Op::kSize, {s.x()}), f.Int(0)});
  const Attribute empty = f.Body("empty", [&](Graph& graph) { graph.AddOutput(EmptyLike(s)); });
  const Attribute full = f.Body("not_empty", [&](Graph& graph) {
    graph.AddOutput(f(Op::kReshape, {s.x(), op.shape_input()}));
  });
  return s.Replace({f(Op::kIf, {has_none},
                      {full.WithName(Attr::kElseBranch), empty.WithName(Attr::kThenBranch)})});
}

Obstacle LowerDepthToSpace(Step& s) {
  const DepthToSpaceOp op(s);
  if (op.mode() == "DCR") return kDone;
  const Formula& f = s.f;
  const int64_t size = op.blocksize(0);
  // Reorders the channels from [channel, row, column] to [row, column, channel].
  if (size <= 0) return "its block size is not positive";
  Value* channels = f(Op::kDiv, {f(Op::kDiv, {f.Extent(s.x(), 1), f.Int(size)}), f.Int(size)});
  Value* blocks = f.ReshapeTail(
      s.x(), 1, f.Concat({channels, f.List({size, size}), f.Extent(s.x(), 2), f.Extent(s.x(), 3)}));
  Value* swapped = f.Transpose(blocks, {0, 2, 3, 1, 4, 5});
  s.node.RemoveAttribute(Attr::kMode);
  return s.Replace({s.Remake({f.Reshape(swapped, f(Op::kShape, {s.x()}))}).output()});
}

Obstacle LowerBroadcasting(Step& s) {
  const Results inputs = InputsOf(s.node);
  const auto is_like_first = [&](const Value* input) {
    return input == s.x() || ProvablySameShape(input->type(), s.x()->type());
  };
  if (std::all_of(inputs.begin(), inputs.end(), is_like_first)) return kDone;
  if (s.node.op() == Op::kMax || s.node.op() == Op::kMin) return "its inputs may broadcast";
  Value* sum = s.x();
  for (size_t i = 1; i < inputs.size(); ++i) sum = s.f(Op::kAdd, {sum, inputs[i]});
  if (s.node.op() == Op::kSum) return s.Replace({sum});
  return s.Replace({s.f(Op::kDiv, {sum, s.f.Like(sum, static_cast<double>(inputs.size()))})});
}

Obstacle LowerConstantOfShape(Step& s) {
  const Tensor* value = ConstantOfShapeOp(s).value();
  Value* filler = value != nullptr ? s.f.Regroup(s.f.builder().Constant(*value), {})
                                   : s.f.builder().Scalar(ElementType::kFloat, 0);
  return s.Replace({s.f(Op::kExpand, {filler, s.x()})});
}

Obstacle LowerTrilu(Step& s) {
  const TriluOp op(s);
  const Formula& f = s.f;
  const ElementType element = ElementOf(s.x());
  if (element == ElementType::kUndefined) return kUnknownElement;
  if (element == ElementType::kString) return "it holds strings";
  Value* diagonal = f.Unsqueeze(f.Iota(f.Extent(s.x(), -2)), {1});
  Value* columns = f.Iota(f.Extent(s.x(), -1));
  if (Value* k = op.k()) {
    constexpr int64_t kSafe = std::numeric_limits<int32_t>::max();
    if (const int64_t known = ConstantInt(k).value_or(kSafe); known > -kSafe && known < kSafe) {
      diagonal = f(Op::kAdd, {diagonal, k});
    } else {  // That sum might overflow.
      columns = f(Op::kSub, {columns, diagonal});
      diagonal = k;
    }
  }
  Value* is_cut = f(op.upper() ? Op::kLess : Op::kGreater, {columns, diagonal});
  if (element == ElementType::kBool)
    return s.Replace({f(Op::kAnd, {f(Op::kNot, {is_cut}), s.x()})});
  return s.Replace({f(Op::kWhere, {is_cut, f.Like(s.x(), 0), s.x()})});
}

// The rest.

Obstacle LowerArgExtreme(Step& s) {
  const ArgReduceOp op(s);
  if (!op.select_last_index()) return kDone;
  const Formula& f = s.f;
  const int64_t axis = op.axis();
  Value* reversed = f(Op::kSlice, {s.x(), f.List({-1}), f.List({-Formula::kToTheEnd}),
                                   f.List({axis}), f.List({-1})});
  Value* last = f(Op::kSub, {f.Squeeze(f.Extent(s.x(), axis), {0}), f.Int(1)});
  s.node.RemoveAttribute(Attr::kSelectLastIndex);
  return s.Replace({f(Op::kSub, {last, s.Remake({reversed}).output()})});
}

// Both kinds of 16-bit float hold it exactly.
bool IsSmallHalfInteger(std::optional<double> number) {
  return number && std::abs(*number) <= 64 && std::floor(2 * *number) == 2 * *number;
}

bool FitsFloat(const Value* value) {
  const ElementType element = ElementOf(value);
  if (element == ElementType::kUndefined) return false;
  if (element == ElementType::kFloat || BitsOf(element) <= 16) return true;
  const std::optional<NumberList> numbers = ConstantNumbers(value);
  return numbers && std::all_of(numbers->begin(), numbers->end(), [](double number) {
           return std::abs(number) <= std::numeric_limits<float>::max() &&
                  static_cast<float>(number) == number;
         });
}

// A rounded exponent may turn from odd to even, so the base is widened to a type that holds it.
Obstacle LowerPow(Step& s) {
  if (ElementOf(s.x()) == ElementType::kUndefined) return kUnknownElement;
  if (!IsFloat(ElementOf(s.x()))) return "its base is an integer";
  Value* exponent = LegacyBroadcastOp(s).b();
  const ElementType wide = FitsFloat(exponent) ? ElementType::kFloat : ElementType::kDouble;
  if (BitsOf(ElementOf(s.x())) < BitsOf(wide) && ElementOf(exponent) != ElementOf(s.x()) &&
      !IsSmallHalfInteger(ConstantNumber(exponent))) {
    Value* power = s.Remake({s.f.Cast(s.x(), wide), exponent}).output();
    return s.Replace({s.f.CastLike(power, s.x())});
  }
  s.node.SetInput(LegacyBroadcastOp::kB, s.f.CastLike(exponent, s.x()));
  return kDone;
}

Obstacle LowerScatterReduction(Step& s) {
  const std::string_view reduction = ScatterOp(s).reduction();
  return reduction == "max" || reduction == "min" ? "it reduces by max or min" : kDone;
}

// Since 18 these two also take what is not optional.
Obstacle LowerOptional(Step& s) {
  if (s.x() != nullptr && s.x()->type().is_unknown()) return "the type of its input is unknown";
  if (s.x() != nullptr && s.x()->type().kind() == Type::Kind::kOptional) return kDone;
  if (s.node.op() == Op::kOptionalGetElement) return s.Replace({s.x()});
  return s.Replace({s.f.builder().Scalar(ElementType::kBool, s.x() != nullptr ? 1 : 0)});
}

Obstacle LowerRange(Step& s) {
  if (BitsOf(ElementOf(s.x())) == 16 && IsFloat(ElementOf(s.x()))) return "it counts 16-bit floats";
  s.node.RemoveAttribute(Attr::kStashType);
  return kDone;
}

constexpr Change kChanges[] = {
    {kArgReduction, 12, nullptr, LowerArgExtreme},
    {Op::kConstantOfShape, 9, nullptr, LowerConstantOfShape},
    {Op::kDepthToSpace, 11, nullptr, LowerDepthToSpace},
    {Op::kMax, 8, nullptr, LowerBroadcasting},
    {Op::kMean, 8, nullptr, LowerBroadcasting},
    {Op::kMin, 8, nullptr, LowerBroadcasting},
    {Op::kOptionalGetElement, 18, nullptr, LowerOptional},
    {Op::kOptionalHasElement, 18, nullptr, LowerOptional},
    {Op::kPow, 12, nullptr, LowerPow},
    {Op::kRange, 27, nullptr, LowerRange},
    {Op::kReshape, 14, nullptr, LowerAllowZero},
    {Op::kScatterElements, 18, nullptr, LowerScatterReduction},
    {Op::kScatterND, 18, nullptr, LowerScatterReduction},
    {Op::kSum, 8, nullptr, LowerBroadcasting},
    {Op::kTrilu, 14, nullptr, LowerTrilu},
};

}  // namespace

absl::Span<const Change> MeaningChanges() { return kChanges; }

}  // namespace graft::internal
