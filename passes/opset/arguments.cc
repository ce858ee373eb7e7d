// Changes in how an operator takes its arguments: mostly attributes that became inputs.

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string_view>

#include "graft/ops/dim_math.h"
#include "graft/ops/table/signature.h"
#include "graft/passes/opset/axes.h"
#include "graft/passes/opset/step.h"

namespace graft::internal {
namespace {

// Lists of ints, between an attribute and an input.

bool IsRequired(const Step& s, size_t input) {
  return SignatureOf(s.node.op(), s.opset)->input(input)->presence ==
         Parameter::Presence::kRequired;
}

Obstacle MoveToInput(Step& s, Attr key, size_t index) {
  const Attribute* list = s.node.FindAttribute(key);
  if (list != nullptr && list->is_reference() && s.host.IsAlwaysBound(s.node, *list)) {
    const Attribute value = Attribute::Reference(Attr::kValueInts, list->kind(), list->reference());
    s.node.SetInput(index, s.f(Op::kConstant, {}, {value}));
  } else if (const IntList numbers = s.Ints(key); !numbers.empty() || IsRequired(s, index)) {
    s.node.SetInput(index, s.f.List(numbers));
  }
  s.node.RemoveAttribute(key);
  return kDone;
}

// False if the second input is not known.
bool MoveToAttribute(Step& s, Attr key) {
  const Node* source = s.node.input(1) != nullptr ? s.node.input(1)->producer() : nullptr;
  const Attribute* value = source != nullptr && source->op() == Op::kConstant
                               ? source->FindAttribute(Attr::kValueInts)
                               : nullptr;
  if (value != nullptr && value->is_reference()) {
    s.node.SetAttribute(value->WithName(key));
  } else {
    const std::optional<IntList> numbers = s.Known(1);
    if (!numbers) return false;
    if (!numbers->empty()) s.node.SetAttribute(Attribute::Ints(key, *numbers));
  }
  s.node.ResizeInputs(1);
  return true;
}

Obstacle RaiseAxes(Step& s) { return MoveToInput(s, Attr::kAxes, 1); }

Obstacle LowerAxes(Step& s) {
  if (s.node.input(1) != nullptr && s.node.input(1)->type().count() == 0) {
    if (s.node.op() == Op::kUnsqueeze) return s.Replace({s.x()});
    return "runtimes disagree on what an empty list of axes squeezes";
  }
  return MoveToAttribute(s, Attr::kAxes) ? kDone : kUnknownAxes;
}

Obstacle LowerReduction(Step& s) {
  if (s.Int(Attr::kNoopWithEmptyAxes) != 0) {
    const std::optional<IntList> axes = s.Known(1);
    if (!axes) return kUnknownAxes;
    // A reduction over no axis still squares, or takes the logarithm.
    if (axes->empty()) {
      return s.Replace({s.f.Reduce(s.node.op(), s.f.Unsqueeze(s.x(), {0}), s.f.List({0}), false)});
    }
  }
  if (!MoveToAttribute(s, Attr::kAxes)) return kUnknownAxes;
  s.node.RemoveAttribute(Attr::kNoopWithEmptyAxes);
  return kDone;
}

// Slice.

Obstacle RaiseSlice(Step& s) {
  MoveToInput(s, Attr::kStarts, 1);
  MoveToInput(s, Attr::kEnds, 2);
  return MoveToInput(s, Attr::kAxes, 3);
}

Obstacle LowerSlice(Step& s) {
  const std::optional<IntList> starts = s.Known(1);
  const std::optional<IntList> ends = s.Known(2);
  const std::optional<IntList> axes = s.Known(3);
  const std::optional<IntList> steps = s.Known(4);
  if (!starts || !ends || !axes || !steps) return "its bounds are computed at run time";
  if (std::any_of(steps->begin(), steps->end(), [](int64_t step) { return step != 1; })) {
    return "it has a step other than 1";
  }
  if (starts->empty()) return s.Replace({s.x()});
  if (!axes->empty()) s.node.SetAttribute(Attribute::Ints(Attr::kAxes, *axes));
  s.node.SetAttribute(Attribute::Ints(Attr::kEnds, *ends));
  s.node.SetAttribute(Attribute::Ints(Attr::kStarts, *starts));
  s.node.ResizeInputs(1);
  return kDone;
}

// Split.

Obstacle RaiseSplitSizes(Step& s) { return MoveToInput(s, Attr::kSplit, 1); }

Obstacle LowerSplitSizes(Step& s) {
  if (MoveToAttribute(s, Attr::kSplit)) return kDone;
  const Formula& f = s.f;
  Value* axis = f.List({s.Int(Attr::kAxis)});
  Value* start = f.List({0});
  Results parts;
  for (int64_t i = 0; i < static_cast<int64_t>(s.node.num_outputs()); ++i) {
    Value* end = f(Op::kAdd, {start, f(Op::kGather, {s.node.input(1), f.List({i})})});
    parts.push_back(f(Op::kSlice, {s.x(), start, end, axis}));
    start = end;
  }
  return s.Replace(parts);
}

constexpr std::string_view kSplitIsNotEmpty =
    "from opset 18 Split counts its parts, so an axis of unknown size is taken not to be empty; "
    "--exact computes their sizes";

Obstacle CountParts(Step& s) {
  s.node.ResizeInputs(1);
  s.SetInt(Attr::kNumOutputs, static_cast<int64_t>(s.node.num_outputs()));
  return kDone;
}

// onnxruntime refuses `num_outputs` on an empty axis.
Obstacle RaiseEvenSplit(Step& s) {
  if (s.node.input(1) != nullptr) return kDone;
  const Formula& f = s.f;
  const auto count = static_cast<int64_t>(s.node.num_outputs());
  if (const Attribute* given = s.node.FindAttribute(Attr::kAxis);
      given != nullptr && given->is_reference() && s.host.MayAssume(kSplitIsNotEmpty)) {
    return CountParts(s);
  }
  const int64_t axis = s.Int(Attr::kAxis);
  const Dim total = s.x()->type().dim(axis);
  if (LowerBound(total) > 0 || (!total.Is(0) && s.host.MayAssume(kSplitIsNotEmpty))) {
    return CountParts(s);
  }
  Value* part = f(Op::kDiv, {f.Extent(s.x(), axis), f.Int(count)});
  s.node.SetInput(1, f.Concat(Results(count, part)));
  return kDone;
}

// From opset 18 on, the last part may be smaller.
Obstacle LowerEvenSplit(Step& s) {
  const Formula& f = s.f;
  const auto count = static_cast<int64_t>(s.node.num_outputs());
  if (s.node.input(1) == nullptr && count > 1) {
    const int64_t axis = s.Int(Attr::kAxis);
    if (DimMath(s.node.model().types()).ExactDiv(s.x()->type().dim(axis), count).is_unknown()) {
      Value* total = f.Extent(s.x(), axis);
      Value* part = f(Op::kDiv, {f(Op::kAdd, {total, f.Int(count - 1)}), f.Int(count)});
      Results sizes(count - 1, part);
      sizes.push_back(f(Op::kSub, {total, f(Op::kMul, {part, f.Int(count - 1)})}));
      s.node.SetInput(1, f.Concat(sizes));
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
  MoveToInput(s, Attr::kPads, 1);
  const Attribute* value = s.Find(Attr::kValue);
  if (value != nullptr && (value->f() != 0 || std::signbit(value->f()))) {
    s.node.SetInput(2, s.f.Like(s.x(), value->f()));
  }
  s.node.RemoveAttribute(Attr::kValue);
  return kDone;
}

Obstacle LowerPad(Step& s) {
  const bool has_value =
      s.node.input(2) != nullptr && s.String(Attr::kMode, "constant") == "constant";
  const std::optional<float> value = AsFloat(s.node.input(2));
  if (has_value && !value) return "its filler is not a constant that a float can hold";
  if (!MoveToAttribute(s, Attr::kPads)) return "its pads are computed at run time";
  if (has_value) s.node.SetAttribute(Attribute::Float(Attr::kValue, *value));
  return kDone;
}

Obstacle LowerPadAxes(Step& s) {
  if (s.node.input(3) != nullptr) {
    const std::optional<IntList> axes = s.Known(3);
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
    s.node.SetInput(1, f(Op::kGather, {f.Concat({s.node.input(1), f.List({0})}), f.List(places)}));
  }
  s.node.ResizeInputs(s.node.input(2) != nullptr ? 3 : 2);
  return kDone;
}

Obstacle LowerPadMode(Step& s) {
  if (s.String(Attr::kMode, "constant") != "wrap") return kDone;
  const std::optional<IntList> pads = s.Known(1);
  const std::optional<IntList> axes = s.Known(3);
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
    y = f(Op::kGather, {y, places}, {Attribute::Int(Attr::kAxis, axis)});
  }
  return s.Replace({y});
}

// Clip. An absent attribute is the greatest float; an absent input, the greatest of the type.

constexpr float kGreatestFloat = std::numeric_limits<float>::max();

Obstacle RaiseClip(Step& s) {
  const ElementType element = ElementOf(s.x());
  for (const size_t index : {1, 2}) {
    const Attr key = index == 1 ? Attr::kMin : Attr::kMax;
    if (const Attribute* bound = s.Find(key)) {
      s.node.SetInput(index, s.f.Like(s.x(), bound->f()));
    } else if (element == ElementType::kDouble || element == ElementType::kFloat16) {
      s.node.SetInput(index, s.f.Like(s.x(), index == 1 ? -kGreatestFloat : kGreatestFloat));
    }
    s.node.RemoveAttribute(key);
  }
  return kDone;
}

// The lower bound for a `sign` of -1, and the upper one for 1.
std::optional<float> ClipBound(const Step& s, float sign) {
  const Value* given = s.node.input(sign < 0 ? 1 : 2);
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
  if (*high != kGreatestFloat) s.node.SetAttribute(Attribute::Float(Attr::kMax, *high));
  // Crossed bounds give the upper one, but onnxruntime refuses them as attributes.
  const float least = std::min(*low, *high);
  if (least != -kGreatestFloat) s.node.SetAttribute(Attribute::Float(Attr::kMin, least));
  s.node.ResizeInputs(1);
  return kDone;
}

// The rest.

Obstacle RaiseTopK(Step& s) {
  s.node.SetInput(1, s.f.List({s.Int(Attr::kK)}));
  s.node.RemoveAttribute(Attr::kK);
  return kDone;
}

Obstacle LowerTopK(Step& s) {
  const std::optional<IntList> k = s.Known(1);
  if (!k || k->size() != 1) return "its k is computed at run time";
  if ((*k)[0] < 1) return "its k is not positive";
  s.SetInt(Attr::kK, (*k)[0]);
  s.node.ResizeInputs(1);
  return kDone;
}

void WarnOfMask(Step& s) {
  if (s.node.output(1) != nullptr && !s.node.output(1)->is_unused()) {
    s.warning = "onnxruntime fills its mask with zeros before opset 12, and with ones from 12 on";
  }
}

// Only training reads the ratio, but as an input it must be in [0, 1).
Obstacle RaiseDropout(Step& s) {
  WarnOfMask(s);
  const Attribute* ratio = s.Find(Attr::kRatio);
  if (ratio != nullptr && ratio->f() >= 0 && ratio->f() < 1) {
    s.node.SetInput(1, s.f.builder().Scalar(ElementType::kFloat, ratio->f()));
  }
  s.node.RemoveAttribute(Attr::kRatio);
  return kDone;
}

Obstacle LowerDropout(Step& s) {
  if (s.node.input(2) != nullptr && ConstantInt(s.node.input(2)) != 0) {
    return "it may be in training mode";
  }
  WarnOfMask(s);
  if (const std::optional<float> ratio = AsFloat(s.node.input(1))) {
    s.node.SetAttribute(Attribute::Float(Attr::kRatio, *ratio));
  }
  s.node.RemoveAttribute(Attr::kSeed);
  s.node.ResizeInputs(1);
  return kDone;
}

Obstacle RaiseDft(Step& s) {
  s.node.SetInput(2, s.f.Int(s.Int(Attr::kAxis, 1)));
  s.node.RemoveAttribute(Attr::kAxis);
  return kDone;
}

Obstacle LowerDft(Step& s) {
  std::optional<IntList> axis = s.node.input(2) != nullptr ? s.Known(2) : IntList{-2};
  if (!axis || axis->size() != 1) return kUnknownAxes;
  if (const Obstacle obstacle = CountFromFront(*axis, s.x()->type().rank())) return obstacle;
  s.SetInt(Attr::kAxis, (*axis)[0]);
  s.node.ResizeInputs(s.node.input(1) != nullptr ? 2 : 1);
  return kDone;
}

Obstacle LowerGemm(Step& s) {
  if (s.node.input(2) != nullptr) return kDone;
  s.node.SetInput(2, s.f.Like(s.x(), 0));
  s.node.RemoveAttribute(Attr::kBeta);
  return kDone;
}

Obstacle LowerShape(Step& s) {
  const int64_t start = s.Int(Attr::kStart);
  if (start == 0 && s.Find(Attr::kEnd) == nullptr) return kDone;
  const Formula& f = s.f;
  return s.Replace({f(Op::kSlice, {f(Op::kShape, {s.x()}), f.List({start}),
                                   f.List({s.Int(Attr::kEnd, Formula::kToTheEnd)})})});
}

Obstacle LowerConstantSpelling(Step& s) {
  if (s.node.attributes().size() != 1) return "it must have exactly one attribute";
  const Attr key = s.node.attributes()[0].key();
  if (key == Attr::kValue || key == Attr::kSparseValue || s.Find(key) == nullptr) return kDone;
  const Tensor* tensor = s.node.output()->constant();
  if (tensor == nullptr) return "something outside the graph refers to its result";
  s.node.SetAttribute(Attribute::OfTensor(Attr::kValue, *tensor));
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
    {Op::kClip, 11, RaiseClip, LowerClip},
    {Op::kConstant, 9, nullptr, LowerConstantType},
    {Op::kConstant, 12, nullptr, LowerConstantSpelling},
    {Op::kDFT, 20, RaiseDft, LowerDft},
    {Op::kDropout, 12, RaiseDropout, LowerDropout},
    {Op::kGemm, 11, nullptr, LowerGemm},
    {Op::kPad, 11, RaisePad, LowerPad},
    {Op::kPad, 18, nullptr, LowerPadAxes},
    {Op::kPad, 19, nullptr, LowerPadMode},
    {Op::kReduceL1, 18, RaiseAxes, LowerReduction},
    {Op::kReduceL2, 18, RaiseAxes, LowerReduction},
    {Op::kReduceLogSum, 18, RaiseAxes, LowerReduction},
    {Op::kReduceLogSumExp, 18, RaiseAxes, LowerReduction},
    {Op::kReduceMax, 18, RaiseAxes, LowerReduction},
    {Op::kReduceMean, 18, RaiseAxes, LowerReduction},
    {Op::kReduceMin, 18, RaiseAxes, LowerReduction},
    {Op::kReduceProd, 18, RaiseAxes, LowerReduction},
    {Op::kReduceSum, 13, RaiseAxes, LowerReduction},
    {Op::kReduceSumSquare, 18, RaiseAxes, LowerReduction},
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
