// Changes to a network's layers: softmax, normalizations, pools, recurrences, dropout, attention.

#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

#include "graft/ops/dim_math.h"
#include "graft/ops/views/constant_arguments.h"
#include "graft/ops/views/windows.h"
#include "graft/passes/opset/step.h"

namespace graft::internal {
namespace {

// Softmax, LogSoftmax and Hardmax worked on all axes from `axis` on, and since 13 on that one.

bool IsFollowedByOnes(const Type& type, int64_t axis) {
  if (axis == -1) return true;
  const std::optional<int> index = NormalizeAxis(axis, type.rank());
  return index && std::all_of(type.dims().begin() + *index + 1, type.dims().end(),
                              [](Dim dim) { return dim.Is(1); });
}

Obstacle RaiseSoftmax(Step& s) {
  const Formula& f = s.f;
  const int64_t axis = SoftmaxOp(s).axis();
  if (IsFollowedByOnes(s.x()->type(), axis)) {
    s.Set(attr::Axis(axis));
    return kDone;
  }
  s.Set(attr::Axis(-1));
  Value* rows = s.Remake({f(Op::kFlatten, {s.x()}, {attr::Axis(axis)})}).output();
  return s.Replace({f.Reshape(rows, f(Op::kShape, {s.x()}))});
}

Obstacle LowerSoftmax(Step& s) {
  const Type& type = s.x()->type();
  const int64_t axis = SoftmaxOp(s).axis();
  if (IsFollowedByOnes(type, axis)) {
    s.Set(attr::Axis(axis));
    return kDone;
  }
  const std::optional<int> index = NormalizeAxis(axis, type.rank());
  if (!index) return kUnknownRank;
  IntList swap(type.rank());
  std::iota(swap.begin(), swap.end(), 0);
  std::swap(swap[*index], swap.back());
  s.Set(attr::Axis(-1));
  return s.Replace({s.f.Transpose(s.Remake({s.f.Transpose(s.x(), swap)}).output(), swap)});
}

// Normalizations.

Obstacle RaiseSpatialNormalization(Step& s) {
  const bool is_spatial = BatchNormalizationOp(s).spatial();
  if (!is_spatial && !IsInference(BatchNormalizationOp(s))) return "it trains with spatial = 0";
  s.node.RemoveAttribute(Attr::kSpatial);
  if (is_spatial) return kDone;
  Results inputs = {s.f.Regroup(s.x(), {0, -1})};
  for (size_t i = 1; i < s.node.num_inputs(); ++i) {
    inputs.push_back(s.f.Regroup(s.node.input(i), {-1}));
  }
  Value* y = s.Remake(inputs).output();
  return s.Replace({s.f.Reshape(y, s.f(Op::kShape, {s.x()}))});
}

// More results than one used to mean training.
Obstacle RaiseTrainingMode(Step& s) {
  if (IsUsed(s.node.output(BatchNormalizationOp::kSavedMeanResult)) ||
      IsUsed(s.node.output(BatchNormalizationOp::kSavedVarResult)))
    return "its saved statistics are used";
  const bool trains = !IsInference(BatchNormalizationOp(s));
  if (trains) s.Set(attr::TrainingMode(true));
  SetNumResults(s.node, trains ? 3 : 1);
  return kDone;
}

// Opsets 14 and 15 let the parameters have other types than the input.
Obstacle LowerNormalizationTypes(Step& s) {
  Results inputs = InputsOf(s.node);
  ElementType wide = ElementType::kFloat;
  bool differ = false;
  for (const Value* input : inputs) {
    if (ElementOf(input) == ElementType::kUndefined) return kUnknownElement;
    if (ElementOf(input) == ElementType::kDouble) wide = ElementType::kDouble;
    differ = differ || ElementOf(input) != ElementOf(s.x());
  }
  if (!differ) return kDone;
  for (Value*& input : inputs) input = s.f.Cast(input, wide);
  return s.ReplaceEach(s.Remake(inputs), [&](Value* result, size_t i) {
    return s.f.CastLike(result, i == 0 ? s.x() : BatchNormalizationOp(s).mean());
  });
}

Obstacle LowerTrainingMode(Step& s) {
  if (const Obstacle obstacle = LowerNormalizationTypes(s)) return obstacle;
  if (!s.replacement.empty() || !BatchNormalizationOp(s).training_mode()) return kDone;
  s.node.RemoveAttribute(Attr::kTrainingMode);
  SetNumResults(s.node, 5);
  return kDone;
}

// The scale and the bias were given for each group, and since 21 for each channel.
Obstacle RaiseGroupNormalization(Step& s) {
  const Formula& f = s.f;
  const int64_t groups = GroupNormalizationOp(s).num_groups(0);
  if (groups <= 0) return "its number of groups is not positive";
  Value* shape = f.Concat({f.List({groups}), f(Op::kDiv, {f.Extent(s.x(), 1), f.Int(groups)})});
  for (const size_t i : {GroupNormalizationOp::kScale, GroupNormalizationOp::kBias}) {
    s.node.SetInput(i, f.Regroup(f(Op::kExpand, {f.Unsqueeze(s.node.input(i), {1}), shape}), {-1}));
  }
  return kDone;
}

Obstacle LowerGroupNormalization(Step&) { return "ONNX has withdrawn the older version"; }

// Pools.

// Rounding the number of windows down gives the result's shape too.
bool CeilingIsIdle(Step& s) {
  const WindowOp op(s);
  const IntSpan kernel = op.kernel_shape();
  if (AreAll(op.strides(), 1)) return true;
  if (op.auto_pad() != "NOTSET") return false;
  const DimMath math(s.node.model().types());
  for (size_t i = 0; i < kernel.size(); ++i) {
    const std::optional<WindowAxis> window = WindowAxisOf(op, i, kernel.size());
    if (!window) return false;
    const auto axis = static_cast<int64_t>(i) + 2;
    const Dim padded =
        math.Add(s.x()->type().dim(axis), math.Add(window->pad_before, window->pad_after));
    const Dim reach = math.Add(math.Mul(math.Sub(kernel[i], 1), window->dilation), 1);
    const Dim windows = math.Add(math.FloorDiv(math.Sub(padded, reach), window->stride), 1);
    if (!ProvablyEqual(windows, s.node.output()->type().dim(axis))) return false;
  }
  return true;
}

// Also for opset 22, which says that no window starts in the padding.
Obstacle DropIdleCeiling(Step& s) {
  if (PoolOp(s.node).ceil_mode() && CeilingIsIdle(s)) s.node.RemoveAttribute(Attr::kCeilMode);
  return kDone;
}

Obstacle LowerPoolWindows(Step& s) {
  if (AreAll(PoolOp(s).dilations(), 1)) s.node.RemoveAttribute(Attr::kDilations);
  return s.opset == 19 ? kDone : DropIdleCeiling(s);
}

Obstacle LowerMaxPoolIndices(Step& s) {
  if (IsUsed(s.node.output(PoolOp::kIndicesResult))) return "its indices are used";
  s.node.ResizeOutputs(1);
  s.node.RemoveAttribute(Attr::kStorageOrder);
  return kDone;
}

// Recurrences.

Obstacle LowerLayout(Step& s) {
  if (RecurrentOp(s).layout() == 0) return kDone;
  s.node.RemoveAttribute(Attr::kLayout);
  Results inputs = InputsOf(s.node);
  for (const size_t i : {RecurrentOp::kData, RecurrentOp::kInitialH, RecurrentOp::kInitialC}) {
    if (s.node.input(i) != nullptr) inputs[i] = s.f.Transpose(inputs[i], {1, 0, 2});
  }
  return s.ReplaceEach(s.Remake(inputs), [&](Value* result, size_t i) {
    return s.f.Transpose(result, i == 0 ? IntList{2, 0, 1, 3} : IntList{1, 0, 2});
  });
}

// Dropout's mask had the type of the data, and since 10 is bool.
Obstacle ConvertMask(Step& s, int64_t to_opset) {
  if (!IsUsed(s.node.output(DropoutOp::kMaskResult))) {
    s.node.ResizeOutputs(1);
    return kDone;
  }
  const Node& dropout = s.host.Remake(s.node, {s.x()}, to_opset);
  Value* mask = dropout.output(DropoutOp::kMaskResult);
  mask = to_opset == s.opset ? s.f.CastLike(mask, s.x()) : s.f.Cast(mask, ElementType::kBool);
  return s.Replace({dropout.output(0), mask});
}

Obstacle RaiseMask(Step& s) { return ConvertMask(s, s.opset); }
Obstacle LowerMask(Step& s) { return ConvertMask(s, s.opset - 1); }

// Since 24 a mask may be shorter than the keys.
Obstacle LowerAttention(Step& s) {
  const AttentionOp op(s);
  if (op.nonpad_kv_seqlen() != nullptr) return "it has nonpad_kv_seqlen";
  s.node.ResizeInputs(std::min<size_t>(s.node.num_inputs(), AttentionOp::kNonpadKvSeqlen));
  Value* mask = op.attn_mask();
  if (mask == nullptr) return kDone;
  const ElementType element = ElementOf(mask);
  if (element != ElementType::kBool && !IsFloat(element)) return "its mask may need padding";
  Value* length = s.f.Extent(op.key(), -2);
  if (op.past_key() != nullptr) length = s.f(Op::kAdd, {length, s.f.Extent(op.past_key(), -2)});
  const double filler = IsFloat(element) ? -std::numeric_limits<double>::infinity() : 0;
  s.node.SetInput(AttentionOp::kAttnMask, s.f.PadTo(mask, length, filler));
  return kDone;
}

constexpr Change kChanges[] = {
    {kRecurrent, 14, nullptr, LowerLayout},
    {kSoftmaxLike, 13, RaiseSoftmax, LowerSoftmax},
    {Op::kAttention, 24, nullptr, LowerAttention},
    {Op::kAveragePool, 10, nullptr, DropIdleCeiling},
    {Op::kAveragePool, 19, nullptr, LowerPoolWindows},
    {Op::kAveragePool, 22, nullptr, DropIdleCeiling},
    {Op::kBatchNormalization, 9, RaiseSpatialNormalization, nullptr},
    {Op::kBatchNormalization, 14, RaiseTrainingMode, LowerTrainingMode},
    {Op::kBatchNormalization, 15, nullptr, LowerNormalizationTypes},
    {Op::kDropout, 10, RaiseMask, LowerMask},
    {Op::kGroupNormalization, 21, RaiseGroupNormalization, LowerGroupNormalization},
    {Op::kLpPool, 18, nullptr, LowerPoolWindows},
    {Op::kMaxPool, 8, nullptr, LowerMaxPoolIndices},
    {Op::kMaxPool, 10, nullptr, LowerPoolWindows},
    {Op::kMaxPool, 22, nullptr, DropIdleCeiling},
};

}  // namespace

absl::Span<const Change> LayerChanges() { return kChanges; }

}  // namespace graft::internal
