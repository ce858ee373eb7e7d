// Changes in how an operator takes its arguments: mostly attributes that became inputs.

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string_view>

#include "graft/ops/dim_math.h"
#include "graft/ops/table/signature.h"
#include "graft/ops/views/constant_arguments.h"
#include "graft/passes/opset/axes.h"
#include "graft/passes/opset/step.h"

namespace graft::internal {
namespace {

// Lists of ints, between an attribute and an input.

bool IsRequired(const Step& s, size_t input) {
  return SignatureOf(s.node.op(), s.opset)->input(input)->presence ==
         Parameter::Presence::kRequired;
}

Obstacle MoveToInput(Step& s, Argument argument) {
  const auto [key, index] = argument;
  const Attribute* list = s.node.FindAttribute(key);
  if (list != nullptr && list->is_reference() && s.host.IsAlwaysBound(s.node, *list)) {
    const Attribute value = Attribute::Reference(Attr::kValueInts, list->kind(), list->reference());
    s.node.SetInput(index, s.f(Op::kConstant, {}, {value}));
  } else if (const IntSpan numbers = s.Find(key) != nullptr ? list->ints() : IntSpan();
             !numbers.empty() || IsRequired(s, index)) {
    s.node.SetInput(index, s.f.List(numbers));
  }
  s.node.RemoveAttribute(key);
  return kDone;
}

// False if the input is not known. The inputs after it go too.
bool MoveToAttribute(Step& s, Argument argument) {
  const auto [key, index] = argument;
  const Node* source = s.node.input(index) != nullptr ? s.node.input(index)->producer() : nullptr;
  const Attribute* value = source != nullptr && source->op() == Op::kConstant
                               ? source->FindAttribute(Attr::kValueInts)
                               : nullptr;
  if (value != nullptr && value->is_reference()) {
    s.Set(value->WithName(key));
  } else {
    const MaybeInts numbers = s.Known(index);
    if (!numbers) return false;
    if (!numbers->empty()) s.Set(Attribute::Ints(key, *numbers));
  }
  s.node.ResizeInputs(index);
  return true;
}

Obstacle RaiseAxes(Step& s) { return MoveToInput(s, SqueezeOp::kAxes); }
Obstacle RaiseReduction(Step& s) { return MoveToInput(s, ReduceOp::kAxes); }

Obstacle LowerAxes(Step& s) {
  const SqueezeOp op(s);
  if (op.axes_input() != nullptr && op.axes_input()->type().count() == 0) {
    if (s.node.op() == Op::kUnsqueeze) return s.Replace({s.x()});
    return "runtimes disagree on what an empty list of axes squeezes";
  }
  return MoveToAttribute(s, SqueezeOp::kAxes) ? kDone : kUnknownAxes;
}

Obstacle LowerReduction(Step& s) {
  const ReduceOp op(s);
  if (op.noop_with_empty_axes()) {
    const MaybeInts axes = op.axes();
    if (!axes) return kUnknownAxes;
    // A reduction over no axis still squares, or takes the logarithm.
    if (axes->empty()) {
      return s.Replace({s.f.Reduce(s.node.op(), s.f.Unsqueeze(s.x(), {0}), s.f.List({0}), false)});
    }
  }
  if (!MoveToAttribute(s, ReduceOp::kAxes)) return kUnknownAxes;
  s.node.RemoveAttribute(Attr::kNoopWithEmptyAxes);
  return kDone;
}

// Slice.

Obstacle RaiseSlice(Step& s) {
  MoveToInput(s, SliceOp::kStarts);
  MoveToInput(s, SliceOp::kEnds);
  return MoveToInput(s, SliceOp::kAxes);
}

Obstacle LowerSlice(Step& s) {
  const SliceOp op(s);
  const MaybeInts starts = op.starts();
  const MaybeInts ends = op.ends();
  const MaybeInts axes = op.axes();
  const MaybeInts steps = s.Known(SliceOp::kSteps);
  if (!starts || !ends || !axes || !steps) return "its bounds are computed at run time";
  if (!AreAll(*steps, 1)) return "it has a step other than 1";
  if (starts->empty()) return s.Replace({s.x()});
  if (!axes->empty()) s.Set(attr::Axes(*axes));
  s.Set(attr::Ends(*ends));
  s.Set(attr::Starts(*starts));
  s.node.ResizeInputs(1);
  return kDone;
}

// Split.

Obstacle RaiseSplitSizes(Step& s) { return MoveToInput(s, SplitOp::kSplit); }

Obstacle LowerSplitSizes(Step& s) {
  const SplitOp op(s);
  if (MoveToAttribute(s, SplitOp::kSplit)) return kDone;
  const Formula& f = s.f;
  Value* axis = f.List({op.axis()});
  Value* start = f.List({0});
  Results parts;
  for (int64_t i = 0; i < static_cast<int64_t>(s.node.num_outputs()); ++i) {
    Value* end = f(Op::kAdd, {start, f(Op::kGather, {op.split_input(), f.List({i})})});
    parts.push_back(f(Op::kSlice, {s.x(), start, end, axis}));
    start = end;
  }
  return s.Replace(parts);
}

constexpr std::string_view kSplitIsNotEmpty =
    "from opset 18 Split counts its parts, so an axis of unknown size is taken not to be empty; "
    "`exact` computes their sizes";

Obstacle CountParts(Step& s) {
  s.node.ResizeInputs(1);
  s.Set(attr::NumOutputs(static_cast<int64_t>(s.node.num_outputs())));
  return kDone;
}

// onnxruntime refuses `num_outputs` on an empty axis.
Obstacle RaiseEvenSplit(Step& s) {
  const SplitOp op(s);
  if (op.split_input() != nullptr) return kDone;
  const Formula& f = s.f;
  const auto count = static_cast<int64_t>(s.node.num_outputs());
  if (const Attribute* given = s.node.FindAttribute(Attr::kAxis);
      given != nullptr && given->is_reference() && s.host.MayAssume(kSplitIsNotEmpty)) {
    return CountParts(s);
  }
  const int64_t axis = op.axis();
  const Dim total = s.x()->type().dim(axis);
  if (LowerBound(total) > 0 || (!total.Is(0) && s.host.MayAssume(kSplitIsNotEmpty))) {
    return CountParts(s);
  }
  Value* part = f(Op::kDiv, {f.Extent(s.x(), axis), f.Int(count)});
  s.node.SetInput(SplitOp::kSplit, f.Concat(Results(count, part)));
  return kDone;
}

// From opset 18 on, the last part may be smaller.
Obstacle LowerEvenSplit(Step& s) {
  const SplitOp op(s);
  const Formula& f = s.f;
  const auto count = static_cast<int64_t>(s.node.num_outputs());
  if (op.split_input() == nullptr && count > 1) {
    const int64_t axis = op.axis();
    if (DimMath(s.node.model().types()).ExactDiv(s.x()->type().dim(axis), count).is_unknown()) {
      Value* total = f.Extent(s.x(), axis);
      Value* part = f(Op::kDiv, {f(Op::kAdd, {total, f.Int(count - 1)}), f.Int(count)});
      Results sizes(count - 1, part);
      sizes.push_back(f(Op::kSub, {total, f(Op::kMul, {part, f.Int(count - 1)})}));
      s.node.SetInput(SplitOp::kSplit, f.Concat(sizes));
    }
  }
  s.node.RemoveAttribute(Attr::kNumOutputs);
  return kDone;
}

// Pad.

// The one element of a constant, if a float attribute can hold it.
std::optional<float> AsFloat(const Value* value) {
  const std::optional<double> number = ConstantNumber(value);
  if (!number) return std::nullopt;
  const auto narrow = static_cast<float>(*number);
  return narrow == *number || std::isnan(*number) ? std::optional<float>(narrow) : std::nullopt;
}

Obstacle RaisePad(Step& s) {
  MoveToInput(s, PadOp::kPads);
  const float value = PadOp(s).value_attribute();
  if (value != 0 || std::signbit(value)) s.node.SetInput(PadOp::kValue, s.f.Like(s.x(), value));
  s.node.RemoveAttribute(Attr::kValue);
  return kDone;
}

Obstacle LowerPad(Step& s) {
  const PadOp op(s);
  const bool has_value = op.value_input() != nullptr && op.mode() == "constant";
  const std::optional<float> value = AsFloat(op.value_input());
  if (has_value && !value) return "its filler is not a constant that a float can hold";
  if (!MoveToAttribute(s, PadOp::kPads)) return "its pads are computed at run time";
  if (has_value) s.Set(attr::Value(*value));
  return kDone;
}

Obstacle LowerPadAxes(Step& s) {
  const PadOp op(s);
  if (op.axes() != nullptr) {
    const MaybeInts axes = s.Known(PadOp::kAxes);
    const int rank = s.x()->type().rank();
    if (!axes) return kUnknownAxes;
    if (rank < 0) return kUnknownRank;
    // Where each of the full pads is among the given ones, or the 0 after them.
    const auto count = static_cast<int64_t>(axes->size());
    IntList places(2 * static_cast<size_t>(rank), 2 * count);
    for (int64_t i = 0; i < count; ++i) {
      const std::optional<int> axis = NormalizeAxis((*axes)[i], rank);
      if (!axis) return kBadAxis;
      places[*axis] = i;
      places[rank + *axis] = count + i;
    }
    const Formula& f = s.f;
    s.node.SetInput(PadOp::kPads,
                    f(Op::kGather, {f.Concat({op.pads_input(), f.List({0})}), f.List(places)}));
  }
  s.node.ResizeInputs(op.value_input() != nullptr ? 3 : 2);
  return kDone;
}

Obstacle LowerPadMode(Step& s) {
  const PadOp op(s);
  if (op.mode() != "wrap") return kDone;
  const MaybeInts pads = op.pads();
  const MaybeInts axes = s.Known(PadOp::kAxes);
  if (!pads || !axes) return "it wraps around by pads that are computed at run time";
  const size_t count = pads->size() / 2;
  if (HasNegative(*pads) || (!axes->empty() && axes->size() != count)) return "its pads do not fit";
  const Formula& f = s.f;
  Value* y = s.x();
  for (size_t i = 0; i < count; ++i) {
    if ((*pads)[i] == 0 && (*pads)[count + i] == 0) continue;
    const int64_t axis = axes->empty() ? static_cast<int64_t>(i) : (*axes)[i];
    Value* size = f.Extent(y, axis);
    Value* before = f.Int((*pads)[i]);
    Value* padded = f(Op::kAdd, {f(Op::kAdd, {size, before}), f.Int((*pads)[count + i])});
    Value* places = f(Op::kMod, {f(Op::kSub, {f.Iota(padded), before}), size});
    y = f(Op::kGather, {y, places}, {attr::Axis(axis)});
  }
  return s.Replace({y});
}

// Clip. An absent attribute is the greatest float; an absent input, the greatest of the type.

constexpr float kGreatestFloat = std::numeric_limits<float>::max();

Obstacle RaiseClip(Step& s) {
  const ElementType element = ElementOf(s.x());
  for (const auto [key, index] : {ClipOp::kMin, ClipOp::kMax}) {
    if (const Attribute* bound = s.Find(key)) {
      s.node.SetInput(index, s.f.Like(s.x(), bound->f()));
    } else if (element == ElementType::kDouble || element == ElementType::kFloat16) {
      s.node.SetInput(index, s.f.Like(s.x(), key == Attr::kMin ? -kGreatestFloat : kGreatestFloat));
    }
    s.node.RemoveAttribute(key);
  }
  return kDone;
}

// The lower bound for a `sign` of -1, and the upper one for 1.
std::optional<float> ClipBound(const Step& s, float sign) {
  const Value* given = s.node.input(sign < 0 ? ClipOp::kMin : ClipOp::kMax);
  if (given == nullptr) {
    if (ElementOf(s.x()) == ElementType::kDouble) return std::nullopt;
    return sign * static_cast<float>(LargestFinite(ElementOf(s.x())));
  }
  const std::optional<float> bound = AsFloat(given);
  // In onnxruntime a NaN bounds nothing as an input, and is refused as an attribute.
  return bound && std::isnan(*bound) ? sign * std::numeric_limits<float>::infinity() : bound;
}

Obstacle LowerClip(Step& s) {
  const std::optional<float> low = ClipBound(s, -1);
  const std::optional<float> high = ClipBound(s, 1);
  if (IsInteger(ElementOf(s.x())) || !low || !high) return "its bounds are not constant floats";
  if (*high != kGreatestFloat) s.Set(attr::Max(*high));
  // Crossed bounds give the upper one, but onnxruntime refuses them as attributes.
  const float least = std::min(*low, *high);
  if (least != -kGreatestFloat) s.Set(attr::Min(least));
  s.node.ResizeInputs(1);
  return kDone;
}

// The rest.

Obstacle RaiseTopK(Step& s) {
  s.node.SetInput(TopKOp::kK, s.f.List({TopKOp(s).k_attribute(0)}));
  s.node.RemoveAttribute(Attr::kK);
  return kDone;
}

Obstacle LowerTopK(Step& s) {
  const MaybeInts k = s.Known(TopKOp::kK);
  if (!k || k->size() != 1) return "its k is computed at run time";
  if ((*k)[0] < 1) return "its k is not positive";
  s.Set(attr::K((*k)[0]));
  s.node.ResizeInputs(1);
  return kDone;
}

// onnxruntime takes a shape of any rank, and so does ONNX's checker from opset 13 on.
Obstacle LowerExpand(Step& s) {
  Value* shape = ExpandOp(s).shape();
  if (shape->type().has_rank() && shape->type().rank() != 1) {
    s.node.SetInput(ExpandOp::kShape, s.f.Reshape(shape, s.f.List({-1})));
  }
  return kDone;
}

void WarnOfMask(Step& s) {
  if (IsUsed(s.node.output(DropoutOp::kMaskResult))) {
    s.warning = "onnxruntime fills its mask with zeros before opset 12, and with ones from 12 on";
  }
}

// Only training reads the ratio, but as an input it must be in [0, 1).
Obstacle RaiseDropout(Step& s) {
  const DropoutOp op(s);
  WarnOfMask(s);
  if (const float ratio = op.ratio_attribute(); op.has_ratio() && ratio >= 0 && ratio < 1) {
    s.node.SetInput(DropoutOp::kRatio, s.f.builder().Scalar(ElementType::kFloat, ratio));
  }
  s.node.RemoveAttribute(Attr::kRatio);
  return kDone;
}

Obstacle LowerDropout(Step& s) {
  const DropoutOp op(s);
  if (!IsInference(op)) return "it may be in training mode";
  WarnOfMask(s);
  if (const std::optional<float> ratio = AsFloat(op.ratio_input())) {
    s.Set(attr::Ratio(*ratio));
  }
  s.node.RemoveAttribute(Attr::kSeed);
  s.node.ResizeInputs(1);
  return kDone;
}

Obstacle RaiseDft(Step& s) {
  s.node.SetInput(DFTOp::kAxis, s.f.Int(DFTOp(s).axis_attribute()));
  s.node.RemoveAttribute(Attr::kAxis);
  return kDone;
}

Obstacle LowerDft(Step& s) {
  const DFTOp op(s);
  MaybeInts axis = op.axis_input() != nullptr ? s.Known(DFTOp::kAxis) : IntList{-2};
  if (!axis || axis->size() != 1) return kUnknownAxes;
  if (const Obstacle obstacle = CountFromFront(*axis, s.x()->type().rank())) return obstacle;
  s.Set(attr::Axis((*axis)[0]));
  s.node.ResizeInputs(op.dft_length() != nullptr ? 2 : 1);
  return kDone;
}

Obstacle LowerGemm(Step& s) {
  if (GemmOp(s).c() != nullptr) return kDone;
  s.node.SetInput(GemmOp::kC, s.f.Like(s.x(), 0));
  s.node.RemoveAttribute(Attr::kBeta);
  return kDone;
}

Obstacle LowerShape(Step& s) {
  const ShapeOp op(s);
  if (op.start() == 0 && !op.has_end()) return kDone;
  const Formula& f = s.f;
  return s.Replace({f(Op::kSlice, {f(Op::kShape, {s.x()}), f.List({op.start()}),
                                   f.List({op.end(Formula::kToTheEnd)})})});
}

Obstacle LowerConstantSpelling(Step& s) {
  if (s.node.attributes().size() != 1) return "it must have exactly one attribute";
  const Attr key = s.node.attributes()[0].key();
  if (key == Attr::kValue || key == Attr::kSparseValue || s.Find(key) == nullptr) return kDone;
  const Tensor* tensor = s.node.output()->constant();
  if (tensor == nullptr) return "something outside the graph refers to its result";
  s.Set(attr::Value(*tensor));
  s.node.RemoveAttribute(key);
  return kDone;
}

// Before opset 9, only an initializer can hold anything but floats.
Obstacle LowerConstantType(Step& s) {
  const Tensor* tensor = s.node.output()->constant();
  if (tensor == nullptr || IsFloat(tensor->element())) return kDone;
  return s.Replace({s.f.builder().Constant(*tensor)});
}

constexpr Change kChanges[] = {
    {kReduction, 18, RaiseReduction, LowerReduction},
    {Op::kClip, 11, RaiseClip, LowerClip},
    {Op::kConstant, 9, nullptr, LowerConstantType},
    {Op::kConstant, 12, nullptr, LowerConstantSpelling},
    {Op::kDFT, 20, RaiseDft, LowerDft},
    {Op::kDropout, 12, RaiseDropout, LowerDropout},
    {Op::kExpand, 13, nullptr, LowerExpand},
    {Op::kGemm, 11, nullptr, LowerGemm},
    {Op::kPad, 11, RaisePad, LowerPad},
    {Op::kPad, 18, nullptr, LowerPadAxes},
    {Op::kPad, 19, nullptr, LowerPadMode},
    {Op::kReduceSum, 13, RaiseReduction, LowerReduction},
    {Op::kShape, 15, nullptr, LowerShape},
    {Op::kSlice, 10, RaiseSlice, LowerSlice},
    {Op::kSplit, 13, RaiseSplitSizes, LowerSplitSizes},
    {Op::kSplit, 18, RaiseEvenSplit, LowerEvenSplit},
    {Op::kSqueeze, 13, RaiseAxes, LowerAxes},
    {Op::kTopK, 10, RaiseTopK, LowerTopK},
    {Op::kUnsqueeze, 13, RaiseAxes, LowerAxes},
};

}  // namespace

absl::Span<const Change> ArgumentChanges() { return kChanges; }

}  // namespace graft::internal
