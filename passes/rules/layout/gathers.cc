// Simplifies Gathers with constant indices. Each firing shortens a path, or makes a Gather into a
// Slice or a reshaping, which no rule turns back without removing a node.

#include <algorithm>
#include <cstdint>
#include <optional>

#include "graft/ops/views/operators.h"
#include "graft/passes/rules/common/growth.h"
#include "graft/passes/rules/common/reshaping.h"
#include "graft/passes/rules/common/slice_ranges.h"
#include "graft/passes/rules/families.h"
#include "graft/passes/rules/layout/sinking.h"

namespace graft {
namespace {

// Many Gathers may share their indices, and each reads them.
constexpr int64_t kMaxIndices = 4096;
constexpr int64_t kFirstOpsetWithNegativeIndices = 11;

std::optional<SliceRange> ContiguousRange(const IntList& indices, int axis, Dim dim) {
  const int64_t first = indices.front();
  const auto count = static_cast<int64_t>(indices.size());
  if (first >= kToTheEnd - count || (first < 0 && first + count > 0)) return std::nullopt;
  for (int64_t i = 0; i < count; ++i) {
    if (indices[i] != first + i) return std::nullopt;
  }
  if (dim.is_number() && (first < -dim.number() || first + count > dim.number())) {
    return std::nullopt;
  }
  return SliceRange{axis, first, first + count == 0 ? kToTheEnd : first + count};
}

Outcome GatherToSlice(Node& gather, Rewriter& rewriter) {
  Value* data = gather.input(0);
  const Tensor* indices = GatherOp(gather).indices()->constant();
  if (indices == nullptr || indices->rank() != 1 || indices->count() == 0 ||
      indices->count() > kMaxIndices || IsShapeVector(*data)) {
    return NoMatch();
  }
  const std::optional<int> axis = AxisOf(gather);
  const std::optional<IntList> list = IntsOf(*indices);
  if (!axis || !list) return NoMatch();
  const std::optional<SliceRange> range = ContiguousRange(*list, *axis, data->type().dim(*axis));
  if (!range) return Declined("the indices are not consecutive positions");
  // A Slice clamps where the Gather would fail, so less is known of its shape. The result inherits
  // that knowledge, but a later run over the saved model would not.
  const int64_t reach = range->start < 0 ? -std::max(range->start, -kToTheEnd) : range->end;
  if (LowerBound(data->type().dim(*axis)) < reach) return Declined("the axis may be too short");
  return rewriter.Replace(gather, Sliced(data, {*range}, rewriter));
}

Outcome GatherToSqueeze(Node& gather, Rewriter& rewriter) {
  Value* data = gather.input(0);
  const std::optional<int> axis = AxisOf(gather);
  if (!axis || !data->type().dim(*axis).Is(1) || GatherOp(gather).indices()->type().rank() != 0 ||
      IsShapeVector(*data)) {
    return NoMatch();
  }
  return rewriter.Replace(gather, rewriter.Squeeze(data, {*axis}));
}

Outcome GatherOfConcat(Node& gather, Rewriter& rewriter) {
  const Node* concat = gather.input(0)->ProducerIf(Op::kConcat);
  if (concat == nullptr || concat->num_inputs() > kMaxParts) return NoMatch();
  const std::optional<int> axis = AxisOf(gather);
  if (!axis || AxisOf(*concat) != axis) return NoMatch();
  std::optional<int64_t> index = OnlyIndexOf(gather, *axis);
  if (!index || *index < 0) return NoMatch();
  size_t part = 0;
  for (; part + 1 < concat->num_inputs(); ++part) {
    const Dim size = concat->input(part)->type().dim(*axis);
    if (*index < LowerBound(size)) break;
    if (!size.is_number()) return Declined("an earlier operand has an unknown size");
    *index -= size.number();
  }
  Value* indices =
      rewriter.Constant(TensorOfInts(rewriter.model(), ElementType::kInt64,
                                     GatherOp(gather).indices()->constant()->dims(), {*index}));
  return rewriter.Replace(gather, WithData(gather, {concat->input(part), indices}, rewriter));
}

// `reshaping` is the Squeeze or Unsqueeze `op` of just that axis, or does the same.
bool ActsOnAxis(const Node& reshaping, Op op, int axis) {
  if (reshaping.op() == op && SqueezeOp(reshaping).axes() == IntList{axis}) return true;
  const Type& longer = (op == Op::kSqueeze ? reshaping.input(0) : reshaping.output())->type();
  const Type& shorter = (op == Op::kSqueeze ? reshaping.output() : reshaping.input(0))->type();
  return shorter.has_rank() && longer.rank() == shorter.rank() + 1 && longer.dim(axis).Is(1) &&
         ProvablyEqual(longer.dims().first(axis), shorter.dims().first(axis)) &&
         ProvablyEqual(longer.dims().subspan(axis + 1), shorter.dims().subspan(axis));
}

Outcome UnsqueezeOfGather(Node& reshaping, Rewriter& rewriter) {
  const Node* gather = reshaping.input(0)->ProducerIf(Op::kGather);
  if (gather == nullptr || GatherOp(*gather).indices()->type().rank() != 0) return NoMatch();
  const std::optional<int64_t> index = ConstantInt(GatherOp(*gather).indices());
  const std::optional<int> axis = AxisOf(*gather);
  if (!index || !axis || !ActsOnAxis(reshaping, Op::kUnsqueeze, *axis)) return NoMatch();
  if (!DiesWith(*reshaping.input(0), reshaping)) return Declined("the Gather has other readers");
  return rewriter.Replace(
      reshaping, WithData(*gather, {gather->input(0), rewriter.Int64List({*index})}, rewriter));
}

Outcome SqueezeOfSlice(Node& reshaping, Rewriter& rewriter) {
  const Node* slice = reshaping.input(0)->ProducerIf(Op::kSlice);
  const std::optional<SliceRange> range = OnlyRangeOf(slice);
  if (!range || !ActsOnAxis(reshaping, Op::kSqueeze, static_cast<int>(range->axis))) {
    return NoMatch();
  }
  if (!DiesWith(*reshaping.input(0), reshaping)) return Declined("the Slice has other readers");
  if (range->start < (rewriter.opset() >= kFirstOpsetWithNegativeIndices ? -1 : 0)) {
    return Declined("the start may be clamped");
  }
  return rewriter.Replace(
      reshaping, rewriter.Add(Op::kGather, {slice->input(0), rewriter.Int64Scalar(range->start)},
                              {attr::Axis(range->axis)}));
}

// The one axis that `expand` repeats, if it does so a known number of times.
std::optional<int> RepeatedAxis(const Node& expand) {
  const Type& from = expand.input(0)->type();
  const Type& to = expand.output()->type();
  if (from.rank() != to.rank()) return std::nullopt;
  std::optional<int> repeated;
  for (int axis = 0; axis < to.rank(); ++axis) {
    if (ProvablyEqual(from.dim(axis), to.dim(axis))) continue;
    if (repeated || !from.dim(axis).Is(1) || !to.dim(axis).is_number()) return std::nullopt;
    repeated = axis;
  }
  return repeated;
}

// Exporters write repeat_interleave, as over the key heads of grouped attention, in three nodes.
Outcome RepeatToGather(Node& reshaping, Rewriter& rewriter) {
  const Node* expand = reshaping.input(0)->ProducerIf(Op::kExpand);
  const Node* unsqueeze = expand != nullptr ? ReshapingProducer(*expand->input(0)) : nullptr;
  if (unsqueeze == nullptr) return NoMatch();
  const std::optional<int> repeated = RepeatedAxis(*expand);
  if (!repeated || *repeated == 0 || !ActsOnAxis(*unsqueeze, Op::kUnsqueeze, *repeated)) {
    return NoMatch();
  }
  if (!DiesWith(*reshaping.input(0), reshaping)) return Declined("the Expand has other readers");
  const int axis = *repeated - 1;
  const Type& source = unsqueeze->input(0)->type();
  const Dim times = expand->output()->type().dim(*repeated);
  const Dim count = rewriter.math().Mul(source.dim(axis), times);
  if (!source.dim(axis).is_number() || !count.is_number() ||
      !GathersQuickly(source, axis, count.number())) {
    return Declined("a Gather would be slower");
  }
  DimList dims(source.dims().begin(), source.dims().end());
  dims[axis] = count;
  const std::optional<Reshaping> after =
      ReshapingInPlaceOf(reshaping, rewriter.types().Tensor(source.element(), dims), rewriter);
  if (!after) return Declined("the result's shape depends on the Expand's");
  IntList indices;
  for (int64_t i = 0; i < count.number(); ++i) indices.push_back(i / times.number());
  if (!Budget::Of(rewriter).TryToGrow(SizeOf(indices))) return Declined(kGrowsTooMuch);
  Value* gathered = rewriter.Add(Op::kGather, {unsqueeze->input(0), rewriter.Int64List(indices)},
                                 {attr::Axis(axis)});
  return rewriter.Replace(reshaping, after->Of(gathered, rewriter));
}

constexpr Rule kRules[] = {
    Rule("gather-of-concat", GatherOfConcat, "Gather(Concat(a, b), i) => Gather(b, j)")
        .At({Op::kGather}),
    Rule("gather-to-squeeze", GatherToSqueeze, "Gather(x, 0) => Squeeze(x) on an axis of size 1")
        .At({Op::kGather})
        .Creates({Op::kSqueeze}),
    Rule("gather-to-slice", GatherToSlice, "Gather(x, [2, 3, 4]) => Slice(x, 2, 5)")
        .At({Op::kGather})
        .Creates({Op::kSlice}),
    Rule("unsqueeze-of-gather", UnsqueezeOfGather, "Unsqueeze(Gather(x, i)) => Gather(x, [i])")
        .At({Op::kUnsqueeze, Op::kReshape}),
    Rule("squeeze-of-slice", SqueezeOfSlice, "Squeeze(Slice(x, i, i + 1)) => Gather(x, i)")
        .At({Op::kSqueeze, Op::kReshape})
        .Creates({Op::kGather}),
    Rule("repeat-to-gather", RepeatToGather,
         "Reshape(Expand(Unsqueeze(x))) => Gather(x, [0, 0, 1, 1])")
        .AtTraits(kReshaping)
        .Creates({Op::kGather})
        .In(Phase::kFuse),
};

}  // namespace

RuleFamily GatherRules() { return {"gathers", kRules}; }

}  // namespace graft
