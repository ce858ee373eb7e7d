// Changes to the operators that resample: Upsample, Resize, RoiAlign and GridSample.

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "graft/ops/dim_math.h"
#include "graft/ops/views/constant_arguments.h"
#include "graft/passes/opset/step.h"

namespace graft::internal {
namespace {

Value* FloatList(const Formula& f, absl::Span<const double> numbers) {
  const auto count = static_cast<int64_t>(numbers.size());
  return f.builder().Constant(
      TensorOfNumbers(f.builder().model(), ElementType::kFloat, {count}, numbers));
}

bool IsGiven(const Value* input) { return input != nullptr && input->type().count() != 0; }

bool OnlyGrows(const std::optional<NumberList>& scales) {
  return scales && std::all_of(scales->begin(), scales->end(), [](double by) { return by >= 1; });
}

bool OnlyShrinks(const std::optional<NumberList>& scales) {
  return scales && std::all_of(scales->begin(), scales->end(), [](double by) { return by <= 1; });
}

Obstacle RaiseUpsampleScales(Step& s) {
  s.node.SetInput(ResizeOp(s, s.opset).scales_index(), FloatList(s.f, *ScalesOf(ResizeOp(s))));
  s.node.RemoveAttribute(Attr::kScales);
  return kDone;
}

Obstacle LowerUpsampleScales(Step& s) {
  const std::optional<NumberList> scales = ConstantNumbers(ResizeOp(s).scales_input());
  if (!scales) return "its scales are computed at run time";
  const std::vector<float> floats(scales->begin(), scales->end());
  s.Set(attr::Scales(floats));
  s.node.ResizeInputs(1);
  return kDone;
}

// Resize in opset 11 as opset 10 and Upsample did it. Null `rounding` is for linear interpolation.
Value* ResizeAsOfOld(Step& s, Value* x, Value* scales, const char* rounding) {
  s.Set(attr::CoordinateTransformationMode("asymmetric"));
  if (rounding != nullptr) s.Set(attr::NearestMode(rounding));
  return s.host.Remake(s.node, {x, FloatList(s.f, {}), scales}, 11).output();
}

Obstacle RaiseUpsample(Step& s) {
  const ResizeOp op(s);
  if (op.mode() == "bilinear") s.Set(attr::Mode("linear"));
  s.node.set_op_name(s.node.model().OpNameOf(Op::kResize));
  if (s.f.final_opset() == s.opset) return kDone;
  // Its scales are at least 1, which a Resize of opset 10 no longer tells.
  const bool is_nearest = op.mode() == "nearest";
  return s.Replace({ResizeAsOfOld(s, s.x(), op.scales_input(), is_nearest ? "floor" : nullptr)});
}

Obstacle LowerToUpsample(Step& s) {
  if (!OnlyGrows(ConstantNumbers(ResizeOp(s).scales_input()))) return "its scales may be below 1";
  s.node.set_op_name(s.node.model().OpNameOf(Op::kUpsample));
  return kDone;
}

// It holds for every tensor of `type` that has elements.
bool LengthensAnAxis(const Type& type, const NumberList& scales) {
  for (size_t axis = 0; axis < scales.size(); ++axis) {
    const int64_t least = std::max<int64_t>(LowerBound(type.dim(static_cast<int64_t>(axis))), 1);
    if ((scales[axis] - 1) * static_cast<double>(least) >= 1) return true;
  }
  return false;
}

// In opset 10 the nearest neighbour is the one below on an axis that grows, and the one above on an
// axis that shrinks.
Obstacle RaiseResizeModes(Step& s) {
  const ResizeOp op(s);
  const Formula& f = s.f;
  Value* scales = op.scales_input();
  if (op.mode() != "nearest") {
    return s.Replace({ResizeAsOfOld(s, s.x(), scales, nullptr)});
  }
  const std::optional<NumberList> known = ConstantNumbers(scales);
  if (OnlyGrows(known) || OnlyShrinks(known)) {
    return s.Replace({ResizeAsOfOld(s, s.x(), scales, OnlyGrows(known) ? "floor" : "ceil")});
  }
  // For each axis, one number if it shrinks and another if not. Nothing stands for its own scale.
  const auto choose = [&](std::optional<double> if_shrinks, std::optional<double> otherwise) {
    if (!known) {
      return f(Op::kWhere, {f(Op::kLess, {scales, FloatList(f, {1})}),
                            if_shrinks ? FloatList(f, {*if_shrinks}) : scales,
                            otherwise ? FloatList(f, {*otherwise}) : scales});
    }
    NumberList numbers = *known;
    for (double& by : numbers) by = (by < 1 ? if_shrinks : otherwise).value_or(by);
    return FloatList(f, numbers);
  };
  Value* shrunk = ResizeAsOfOld(s, s.x(), choose(std::nullopt, 1), "ceil");
  if (known && LengthensAnAxis(s.x()->type(), *known)) {
    return s.Replace({ResizeAsOfOld(s, shrunk, choose(1, std::nullopt), "floor")});
  }
  // onnxruntime skips a Resize that keeps its shape, though a scale of 1.2 moves pixels. Doubling
  // the shrunk axes for a moment has this one keep its shape only where the original does.
  Value* grown = ResizeAsOfOld(s, shrunk, choose(2, std::nullopt), "floor");
  return s.Replace({ResizeAsOfOld(s, grown, choose(0.5, 1), "floor")});
}

// The scales that lead from the input's shape to the result's.
std::optional<NumberList> ScalesOfSizes(const Node& node) {
  const Type& from = node.input(0)->type();
  if (!from.has_rank()) return std::nullopt;
  NumberList scales;
  for (int axis = 0; axis < from.rank(); ++axis) {
    const Dim in = from.dim(axis);
    const Dim out = node.output()->type().dim(axis);
    if (ProvablyEqual(in, out)) {
      scales.push_back(1);
      continue;
    }
    if (!in.is_number() || !out.is_number() || in.number() <= 0) return std::nullopt;
    const auto wanted = static_cast<double>(out.number());
    const double scale = static_cast<float>(wanted / static_cast<double>(in.number()));
    if (scale * static_cast<double>(in.number()) != wanted) return std::nullopt;
    scales.push_back(scale);
  }
  return scales;
}

bool SamplesAsOfOld(Step& s, const std::optional<NumberList>& scales) {
  const ResizeOp op(s);
  const std::string_view mode = op.mode();
  const std::string_view transformation = op.coordinate_transformation_mode();
  if (mode != "nearest") return mode == "linear" && transformation == "asymmetric";
  const std::string_view rounding = op.nearest_mode();
  if (transformation == "asymmetric") {
    return (rounding == "floor" && OnlyGrows(scales)) ||
           (rounding == "ceil" && OnlyShrinks(scales));
  }
  // With whole scales, rounding between pixel centers repeats each pixel too.
  return (transformation == "half_pixel" || transformation == "pytorch_half_pixel") &&
         rounding != "floor" && rounding != "ceil" && OnlyGrows(scales) &&
         std::all_of(scales->begin(), scales->end(),
                     [](double by) { return by == std::floor(by); });
}

Obstacle LowerResizeModes(Step& s) {
  const ResizeOp op(s);
  const bool has_sizes = IsGiven(op.sizes());
  const std::optional<NumberList> scales =
      has_sizes ? ScalesOfSizes(s.node) : ConstantNumbers(op.scales_input());
  if (has_sizes && !scales) return "no exact scales are known for its sizes";
  if (!SamplesAsOfOld(s, scales)) return "it may sample in a way that opset 10 cannot";
  s.node.SetInputs({s.x(), has_sizes ? FloatList(s.f, *scales) : op.scales_input()});
  for (const Attr key : {Attr::kCoordinateTransformationMode, Attr::kCubicCoeffA,
                         Attr::kExcludeOutside, Attr::kExtrapolationValue, Attr::kNearestMode}) {
    s.node.RemoveAttribute(key);
  }
  return kDone;
}

// What was an empty tensor is left out since opset 13.
Obstacle RaiseResizeInputs(Step& s) {
  const ResizeOp op(s);
  const std::string_view mode = op.coordinate_transformation_mode();
  if (mode == "tf_half_pixel_for_nn") return "tf_half_pixel_for_nn has no successor";
  if (mode != "tf_crop_and_resize") s.node.SetInput(op.roi_index(), nullptr);
  if (IsGiven(op.sizes())) {
    s.node.SetInput(op.scales_index(), nullptr);
  } else {
    s.node.ResizeInputs(ResizeOp::kSizes);
  }
  return kDone;
}

Obstacle LowerResizeInputs(Step& s) {
  const ResizeOp op(s);
  for (const size_t index : {op.roi_index(), op.scales_index()}) {
    if (s.node.input(index) == nullptr) s.node.SetInput(index, FloatList(s.f, {}));
  }
  return kDone;
}

// Spreads the arguments for some axes over all of them.
Obstacle SpreadOverAxes(Step& s, IntSpan axes) {
  const ResizeOp op(s);
  const Formula& f = s.f;
  const int rank = s.x()->type().rank();
  if (rank < 0) return kUnknownRank;
  // For each axis, its place in the given list followed by a full list of defaults.
  const auto count = static_cast<int64_t>(axes.size());
  IntList places;
  for (int axis = 0; axis < rank; ++axis) places.push_back(count + axis);
  for (int64_t i = 0; i < count; ++i) {
    const std::optional<int> axis = NormalizeAxis(axes[i], rank);
    if (!axis) return "an axis is out of range";
    places[*axis] = i;
  }
  const auto spread = [&](Value* given, Value* defaults) {
    return f(Op::kGather, {f.Concat({given, defaults}), f.List(places)});
  };
  const auto spread_floats = [&](Value* given, double fallback) {
    std::optional<NumberList> known = ConstantNumbers(given);
    if (!known || known->size() != axes.size() || ElementOf(given) != ElementType::kFloat) {
      return spread(given, f.CastLike(FloatList(f, NumberList(rank, fallback)), given));
    }
    NumberList numbers;
    for (const int64_t place : places)
      numbers.push_back(place < count ? (*known)[place] : fallback);
    return FloatList(f, numbers);
  };
  if (Value* roi = op.roi(); IsGiven(roi)) {
    Value* starts = spread_floats(f(Op::kSlice, {roi, f.List({0}), f.List({count})}), 0);
    Value* ends = spread_floats(f(Op::kSlice, {roi, f.List({count}), f.List({2 * count})}), 1);
    s.node.SetInput(op.roi_index(), f.Concat({starts, ends}));
  }
  if (IsGiven(op.sizes())) {
    s.node.SetInput(ResizeOp::kSizes, spread(op.sizes(), f(Op::kShape, {s.x()})));
  } else if (IsGiven(op.scales_input())) {
    s.node.SetInput(op.scales_index(), spread_floats(op.scales_input(), 1));
  }
  return kDone;
}

Obstacle LowerResizeAxes(Step& s) {
  const ResizeOp op(s);
  if (op.mode() == "nearest") s.node.RemoveAttribute(Attr::kAntialias);
  if (!IsGiven(op.sizes())) s.node.RemoveAttribute(Attr::kKeepAspectRatioPolicy);
  const IntSpan axes = op.axes();
  if (const Obstacle obstacle = axes.empty() ? kDone : SpreadOverAxes(s, axes)) return obstacle;
  s.node.RemoveAttribute(Attr::kAxes);
  return kDone;
}

Obstacle LowerResizeSymmetry(Step& s) {
  const std::string_view mode = ResizeOp(s).coordinate_transformation_mode();
  return mode == "half_pixel_symmetric" ? "it is half_pixel_symmetric" : kDone;
}

Obstacle RaiseRoiAlign(Step& s) {
  s.Set(attr::CoordinateTransformationMode("output_half_pixel"));
  return kDone;
}

Obstacle LowerRoiAlign(Step& s) {
  const std::string_view mode = RoiAlignOp(s).coordinate_transformation_mode();
  if (mode != "output_half_pixel") return "it is half_pixel";
  s.node.RemoveAttribute(Attr::kCoordinateTransformationMode);
  return kDone;
}

Obstacle RaiseGridSample(Step& s) {
  const GridSampleOp op(s);
  const std::string_view mode = op.Has(Attr::kMode) ? op.mode() : "";
  if (mode == "bilinear" || mode == "bicubic") s.Set(attr::Mode(mode.substr(2)));
  return kDone;
}

Obstacle LowerGridSample(Step& s) {
  const GridSampleOp op(s);
  if (s.x()->type().rank() != 4 && op.grid()->type().rank() != 4) {
    return "its input may not have 4 axes";
  }
  const std::string_view mode = op.Has(Attr::kMode) ? op.mode() : "";
  if (mode == "linear") s.Set(attr::Mode("bilinear"));
  if (mode == "cubic") s.Set(attr::Mode("bicubic"));
  return kDone;
}

constexpr Change kChanges[] = {
    {Op::kGridSample, 20, RaiseGridSample, LowerGridSample},
    {Op::kResize, 10, nullptr, LowerToUpsample},
    {Op::kResize, 11, RaiseResizeModes, LowerResizeModes},
    {Op::kResize, 13, RaiseResizeInputs, LowerResizeInputs},
    {Op::kResize, 18, nullptr, LowerResizeAxes},
    {Op::kResize, 19, nullptr, LowerResizeSymmetry},
    {Op::kRoiAlign, 16, RaiseRoiAlign, LowerRoiAlign},
    {Op::kUpsample, 9, RaiseUpsampleScales, LowerUpsampleScales},
    {Op::kUpsample, 10, RaiseUpsample, nullptr},
};

}  // namespace

absl::Span<const Change> ResizeChanges() { return kChanges; }

}  // namespace graft::internal
