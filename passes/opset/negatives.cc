// Negative axes and indices, which came with opset 11.

#include <algorithm>

#include "graft/ops/dim_math.h"
#include "graft/passes/opset/axes.h"
#include "graft/passes/opset/step.h"

namespace graft::internal {
namespace {

IntList ListOf(IntSpan numbers) { return {numbers.begin(), numbers.end()}; }

Obstacle LowerNegativeAxes(Step& s) {
  const Op op = s.node.op();
  const bool counts_in_result = op == Op::kUnsqueeze || op == Op::kOneHot || op == Op::kConcat;
  const int rank = (counts_in_result ? s.node.output() : s.x())->type().rank();
  const Attr key = s.node.FindAttribute(Attr::kAxis) != nullptr ? Attr::kAxis : Attr::kAxes;
  IntList axes =
      key == Attr::kAxis ? IntList{AxisOp(s).axis()} : ListOf(ReduceOp(s).axes_attribute());
  if (!HasNegative(axes)) return kDone;
  if (axes[0] == -1 && (op == Op::kTopK || op == Op::kOneHot)) {
    s.node.RemoveAttribute(key);  // That has always been their default.
    return kDone;
  }
  if (const Obstacle obstacle = CountFromFront(axes, rank)) return obstacle;
  s.Set(key == Attr::kAxis ? attr::Axis(axes[0]) : attr::Axes(axes));
  return kDone;
}

// Opset 11 also began to check the axes, and a scalar has none.
Obstacle DropAxesOfScalar(Step& s) {
  if (s.x()->type().rank() == 0) s.node.RemoveAttribute(Attr::kAxes);
  return kDone;
}

bool MayBeNegative(Step& s, Value& indices) {
  if (const std::optional<NumberList> numbers = ConstantNumbers(&indices)) {
    return std::any_of(numbers->begin(), numbers->end(), [](double index) { return index < 0; });
  }
  const Contents* contents = s.host.ContentsOf(indices);
  if (contents == nullptr) return !IsUnsignedInteger(ElementOf(&indices));
  return std::any_of(contents->elements.begin(), contents->elements.end(),
                     [](Dim index) { return LowerBound(index) < 0; });
}

Obstacle LowerNegativeIndices(Step& s) {
  const GatherOp op(s);
  constexpr int64_t kModSince = 10;
  const Formula& f = s.f;
  if (!MayBeNegative(s, *op.indices())) return kDone;
  if (s.x()->type().dim(op.axis()).Is(0)) return kDone;  // No index is valid.
  Value* indices = f.Cast(op.indices(), ElementType::kInt64);
  Value* size = f.Squeeze(f.Extent(s.x(), op.axis()), {0});
  // onnxruntime refuses a divisor of 0 even if there are no indices.
  const bool may_be_empty = LowerBound(s.x()->type().dim(op.axis())) < 1;
  if (!may_be_empty && f.final_opset() >= kModSince) {
    indices = f(Op::kMod, {indices, size});
  } else {
    // It is 1 for a negative index and else 0. Older opsets cannot compare integers.
    Value* wraps = f(Op::kDiv, {f(Op::kSub, {size, indices}), f(Op::kAdd, {size, f.Int(1)})});
    indices = f(Op::kAdd, {indices, f(Op::kMul, {wraps, size})});
  }
  s.node.SetInput(GatherOp::kIndices, indices);
  return kDone;
}

Obstacle RaiseScatter(Step& s) {
  s.node.set_op_name(s.node.model().OpNameOf(Op::kScatterElements));
  return kDone;
}

Obstacle LowerScatterElements(Step& s) {
  s.node.set_op_name(s.node.model().OpNameOf(Op::kScatter));
  return LowerNegativeIndices(s);
}

Obstacle LowerOneHot(Step& s) {
  const Formula& f = s.f;
  if (MayBeNegative(s, *s.x())) {
    Value* indices = f.Cast(s.x(), ElementType::kInt64);
    Value* depth = f.Cast(OneHotOp(s).depth(), ElementType::kInt64);
    if (depth->type().rank() != 0) depth = f.Regroup(depth, {});
    indices =
        f(Op::kWhere, {f(Op::kLess, {indices, f.Int(0)}), f(Op::kAdd, {indices, depth}), indices});
    // onnxruntime would count what is still negative from the end once more.
    indices = f(Op::kWhere, {f(Op::kLess, {indices, f.Int(0)}), depth, indices});
    s.node.SetInput(OneHotOp::kIndices, indices);
    s.node.SetInput(OneHotOp::kDepth, depth);
  }
  return LowerNegativeAxes(s);
}

Obstacle LowerScanAxes(Step& s) {
  const ScanOp op(s);
  IntList in = ListOf(op.scan_input_axes());
  IntList out = ListOf(op.scan_output_axes());
  if (in.size() > s.node.num_inputs() || out.size() > s.node.num_outputs()) return kBadAxis;
  const auto normalize = [](int64_t& axis, const Value* value) {
    if (axis < 0 && value != nullptr && value->type().has_rank()) axis += value->type().rank();
  };
  for (size_t i = 0; i < in.size(); ++i) {
    normalize(in[i], s.node.input(s.node.num_inputs() - in.size() + i));
  }
  for (size_t i = 0; i < out.size(); ++i) {
    normalize(out[i], s.node.output(s.node.num_outputs() - out.size() + i));
  }
  if (HasNegative(in) || HasNegative(out)) return kUnknownRank;
  if (!in.empty()) s.Set(attr::ScanInputAxes(in));
  if (!out.empty()) s.Set(attr::ScanOutputAxes(out));
  return kDone;
}

Obstacle LowerSliceAxes(Step& s) {
  const SliceOp op(s);
  MaybeInts axes = op.axes();
  if (!axes) return kUnknownAxes;
  if (!HasNegative(*axes)) return kDone;
  if (const Obstacle obstacle = CountFromFront(*axes, s.x()->type().rank())) return obstacle;
  s.node.SetInput(SliceOp::kAxes, s.f.CastLike(s.f.List(*axes), op.axes_input()));
  return kDone;
}

Obstacle LowerTopKOrder(Step& s) {
  const TopKOp op(s);
  if (!op.largest()) {
    if (!IsFloat(ElementOf(s.x()))) return "it takes the smallest of what may not be floats";
    s.node.RemoveAttribute(Attr::kLargest);
    const Node& top = s.Remake({s.f(Op::kNeg, {s.x()}), op.k_input()});
    return s.Replace({s.f(Op::kNeg, {top.output(0)}), top.output(TopKOp::kIndicesResult)});
  }
  s.node.RemoveAttribute(Attr::kSorted);  // Sorted is one of the orders that unsorted allows.
  return LowerNegativeAxes(s);
}

constexpr Change kChanges[] = {
    {kReduction, 11, DropAxesOfScalar, LowerNegativeAxes},
    {kArgReduction | kSoftmaxLike, 11, nullptr, LowerNegativeAxes},
    {Op::kCompress, 11, nullptr, LowerNegativeAxes},
    {Op::kConcat, 11, nullptr, LowerNegativeAxes},
    {Op::kFlatten, 11, nullptr, LowerNegativeAxes},
    {Op::kGather, 11, nullptr, LowerNegativeIndices},
    {Op::kOneHot, 11, nullptr, LowerOneHot},
    {Op::kScan, 11, nullptr, LowerScanAxes},
    {Op::kScatter, 11, RaiseScatter, nullptr},
    {Op::kScatterElements, 11, nullptr, LowerScatterElements},
    {Op::kSlice, 11, nullptr, LowerSliceAxes},
    {Op::kSplit, 11, nullptr, LowerNegativeAxes},
    {Op::kSqueeze, 11, nullptr, LowerNegativeAxes},
    {Op::kTopK, 11, nullptr, LowerTopKOrder},
    {Op::kUnsqueeze, 11, nullptr, LowerNegativeAxes},
};

}  // namespace

absl::Span<const Change> NegativeChanges() { return kChanges; }

}  // namespace graft::internal
