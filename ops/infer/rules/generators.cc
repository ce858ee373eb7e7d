// Operators that make a tensor from a description.

#include <algorithm>
#include <cmath>

#include "graft/ir/limits.h"
#include "graft/ops/infer/rules/rules.h"
#include "graft/ops/table/signature.h"

namespace graft::internal {
namespace {

using Kind = Attribute::Kind;

void SetList(ShapeContext& context, ElementType element, size_t count) {
  context.SetElement(0, element);
  context.SetShape(0, {static_cast<int64_t>(count)});
}

// The contents of a Constant are read on request, except for one that a call's attribute gives.
void SetConstant(ShapeContext& context, const Attribute& value, bool with_contents) {
  if (const Tensor* tensor = value.tensor()) {
    context.SetType(0, tensor->type());
    if (!with_contents || tensor->is_sparse() || tensor->count() > kMaxContents) return;
    if (const auto ints = IntsOf(*tensor))
      context.SetContents(0, DimList(ints->begin(), ints->end()));
    return;
  }
  switch (value.kind()) {
    case Kind::kInts:
      if (value.ints().size() <= kMaxContents) {
        context.SetContents(0, DimList(value.ints().begin(), value.ints().end()));
      }
      return SetList(context, ElementType::kInt64, value.ints().size());
    case Kind::kFloats:
      return SetList(context, ElementType::kFloat, value.floats().size());
    case Kind::kStrings:
      return SetList(context, ElementType::kString, value.strings().size());
    case Kind::kInt:
      context.SetElement(0, ElementType::kInt64);
      context.SetContents(0, {value.i()});
      break;
    default:
      context.SetElement(0,
                         value.kind() == Kind::kFloat ? ElementType::kFloat : ElementType::kString);
  }
  context.SetRank(0, 0);
}

void Constant(ShapeContext& context) {
  int num_values = 0;
  for (const Attribute& attribute : context.node().attributes()) {
    const Attribute* value = context.FindAttribute(attribute.key());
    if (value == nullptr || IsInternal(attribute)) continue;
    ++num_values;
    SetConstant(context, *value, attribute.is_reference());
  }
  if (num_values != 1) context.Conflict("it must have exactly one value, not ", num_values);
}

void ConstantOfShape(ShapeContext& context) {
  const Tensor* value = ConstantOfShapeOp(context).value();
  if (value != nullptr && value->count() != 1)
    return context.Conflict("value must have one element");
  context.SetElement(0, value != nullptr ? value->element() : ElementType::kFloat);
  const std::optional<DimList> dims = context.Elements(0);
  if (!dims) return;
  context.SetShape(0, *dims);
  if (value == nullptr || !SmallShape(*dims)) return;
  if (const std::optional<IntList> fill = IntsOf(*value)) {
    const auto count = static_cast<size_t>(context.math().Product(*dims).number());
    context.SetContents(0, DimList(count, (*fill)[0]));
  }
}

Dim FloatRangeLength(const ShapeContext& context) {
  double arguments[3];
  for (size_t i = 0; i < 3; ++i) {
    const std::optional<NumberList> numbers = context.Numbers(i);
    if (!numbers || numbers->size() != 1) return {};
    arguments[i] = (*numbers)[0];
  }
  const auto [start, limit, delta] = arguments;
  if (delta == 0) return {};
  const double length = std::ceil((limit - start) / delta);
  if (!(std::abs(length) < 1e9)) return {};
  return std::max<int64_t>(static_cast<int64_t>(length), 0);
}

void Range(ShapeContext& context) {
  if (IsFloat(context.input(0).element())) return context.SetShape(0, {FloatRangeLength(context)});
  const DimMath math = context.math();
  const Dim start = context.Element(RangeOp::kStart);
  const Dim limit = context.Element(RangeOp::kLimit);
  const Dim delta = context.Element(RangeOp::kDelta);
  if (delta.Is(0)) return context.Conflict("delta is 0");
  if (!delta.is_number() || delta.Is(INT64_MIN)) return context.SetRank(0, 1);
  const int64_t step = delta.number();
  const Dim span = step > 0 ? math.Sub(limit, start) : math.Sub(start, limit);
  const Dim length = AtLeastZero(context, CeilDiv(math, span, std::abs(step)));
  context.SetShape(0, {length});
  if (!SmallShape({length})) return;
  DimList elements;
  for (int64_t i = 0; i < length.number(); ++i)
    elements.push_back(math.Add(start, math.Mul(i, step)));
  context.SetContents(0, elements);
}

void LikeInput(ShapeContext& context) {
  context.SetElement(0, ElementAttr(context, Attr::kDtype, context.input(0).element()));
  SameShape(context);
}

void EyeLike(ShapeContext& context) {
  LikeInput(context);
  if (!context.RequireRank(0, 2)) context.SetRank(0, 2);
}

void RandomOfShape(ShapeContext& context) {
  const RandomNormalOp random(context);
  context.SetElement(0, ElementAttr(context, Attr::kDtype, random.dtype()));
  const IntSpan shape = random.shape();
  context.SetShape(0, DimList(shape.begin(), shape.end()));
}

void Multinomial(ShapeContext& context) {
  const MultinomialOp draw(context);
  context.SetElement(0, ElementAttr(context, Attr::kDtype, draw.dtype()));
  context.RequireRank(0, 2);
  context.SetShape(0, {context.input(0).dim(0), draw.sample_size()});
}

void OneHot(ShapeContext& context) {
  const Type& indices = context.input(0);
  if (!indices.has_rank()) return;
  const std::optional<int> axis = context.Axis(OneHotOp(context).axis(), indices.rank() + 1);
  if (!axis) return;
  Dim depth = context.Element(OneHotOp::kDepth);
  if (depth.is_unknown()) {
    const std::optional<NumberList> numbers = context.Numbers(OneHotOp::kDepth);
    if (numbers && numbers->size() == 1) depth = static_cast<int64_t>((*numbers)[0]);
  }
  DimList dims = DimsOf(indices);
  dims.insert(dims.begin() + *axis, depth);
  context.SetShape(0, dims);
}

void Window(ShapeContext& context) {
  context.SetElement(
      0, ElementAttr(context, Attr::kOutputDatatype, CosineWindowOp(context).output_datatype()));
  context.SetShape(0, {context.Element(0)});
}

// Of a real signal's transform, the bins that are not mirror images.
Dim OneSided(const DimMath& math, Dim length) { return math.Add(math.FloorDiv(length, 2), 1); }

void MelWeightMatrix(ShapeContext& context) {
  const MelWeightMatrixOp mel(context);
  context.SetElement(0, ElementAttr(context, Attr::kOutputDatatype, mel.output_datatype()));
  context.SetShape(0, {OneSided(context.math(), context.Element(MelWeightMatrixOp::kDftLength)),
                       context.Element(0)});
}

void Dft(ShapeContext& context) {
  const Type& input = context.input(0);
  if (input.rank() < 2) return;
  const DimMath math = context.math();
  const DFTOp dft(context);
  const bool is_one_sided = dft.onesided();
  const bool gives_real = is_one_sided && dft.inverse();
  const Dim listed = context.version() < 20            ? Dim(dft.axis_attribute())
                     : context.has_input(DFTOp::kAxis) ? context.Element(DFTOp::kAxis)
                                                       : Dim(-2);
  DimList dims = DimsOf(input);
  if (listed.is_number()) {
    const std::optional<int> axis = context.Axis(listed.number(), input.rank());
    if (!axis) return;
    Dim& length = dims[static_cast<size_t>(*axis)];
    if (gives_real) length = math.Mul(math.Sub(length, 1), 2);
    if (context.has_input(DFTOp::kDftLength)) length = context.Element(DFTOp::kDftLength);
    if (is_one_sided && !gives_real) length = OneSided(math, length);
  } else if (is_one_sided || context.has_input(DFTOp::kDftLength)) {
    dims = DimList(dims.size());
  }
  dims.back() = gives_real ? 1 : 2;
  context.SetShape(0, dims);
}

void Stft(ShapeContext& context) {
  const DimMath math = context.math();
  const Type& signal = context.input(0);
  const Dim length =
      context.Unify(context.input(STFTOp::kWindow).dim(0), context.Element(STFTOp::kFrameLength));
  const Dim room = math.Sub(signal.dim(1), length);
  const Dim frames = context.IsNonNegative(room)
                         ? math.Add(math.FloorDiv(room, context.Element(STFTOp::kFrameStep)), 1)
                         : Dim();
  const bool is_one_sided = STFTOp(context).onesided();
  context.SetShape(0, {signal.dim(0), frames, is_one_sided ? OneSided(math, length) : length, 2});
}

void ImageDecoder(ShapeContext& context) {
  const bool is_gray = ImageDecoderOp(context).pixel_format() == "Grayscale";
  context.SetShape(0, {Dim(), Dim(), is_gray ? 1 : 3});
}

}  // namespace

ShapeRule GeneratorRule(Op op) {
  switch (op) {
    case Op::kConstant:
      return Constant;
    case Op::kConstantOfShape:
      return ConstantOfShape;
    case Op::kRange:
      return Range;
    case Op::kEyeLike:
      return EyeLike;
    case Op::kBernoulli:
    case Op::kRandomNormalLike:
    case Op::kRandomUniformLike:
      return LikeInput;
    case Op::kRandomNormal:
    case Op::kRandomUniform:
      return RandomOfShape;
    case Op::kMultinomial:
      return Multinomial;
    case Op::kOneHot:
      return OneHot;
    case Op::kBlackmanWindow:
    case Op::kHammingWindow:
    case Op::kHannWindow:
      return Window;
    case Op::kMelWeightMatrix:
      return MelWeightMatrix;
    case Op::kDFT:
      return Dft;
    case Op::kSTFT:
      return Stft;
    case Op::kImageDecoder:
      return ImageDecoder;
    default:
      return nullptr;
  }
}

}  // namespace graft::internal
