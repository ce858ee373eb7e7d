// Makes one Split of the readers that take a tensor apart, and simplifies what a Split reads.

#include <algorithm>
#include <cstdint>
#include <optional>

#include "graft/ops/views/operators.h"
#include "graft/passes/rules/common/reshaping.h"
#include "graft/passes/rules/common/slice_ranges.h"
#include "graft/passes/rules/families.h"
#include "graft/passes/rules/layout/sinking.h"

namespace graft {
namespace {

// A node that takes consecutive elements of its first input along one axis.
struct Part {
  Node* reader;
  SliceRange range;
};
using Parts = absl::InlinedVector<Part, 4>;

// A Gather counts if its index is a scalar, though it also drops the axis.
std::optional<SliceRange> RangeTakenBy(const Node& reader) {
  if (!reader.Is(Op::kGather)) return OnlyRangeOf(&reader);
  const std::optional<int> axis = AxisOf(reader);
  if (!axis || GatherOp(reader).indices()->type().rank() != 0) return std::nullopt;
  const std::optional<int64_t> index = OnlyIndexOf(reader, *axis);
  if (!index || *index == kToTheEnd) return std::nullopt;
  return SliceRange{*axis, *index, *index + 1};
}

// `first`, which starts at 0, and the siblings of its kind that tile the rest of the axis.
std::optional<Parts> Tiling(const Part& first) {
  const Value& data = *first.reader->input(0);
  Parts candidates;
  for (const Use& use : data.uses()) {
    Node& sibling = use.user();
    if (sibling.op() != first.reader->op() || use.index() != 0 ||
        &sibling.graph() != &first.reader->graph()) {
      continue;
    }
    const std::optional<SliceRange> range = RangeTakenBy(sibling);
    if (range && range->axis == first.range.axis && range->start < range->end) {
      candidates.push_back({&sibling, *range});
    }
  }
  std::sort(candidates.begin(), candidates.end(), [](const Part& a, const Part& b) {
    if (a.range.start != b.range.start) return a.range.start < b.range.start;
    return a.range.end != b.range.end ? a.range.end < b.range.end : a.reader->IsBefore(*b.reader);
  });
  Parts parts = {first};
  for (const Part& candidate : candidates) {
    if (candidate.range.start == parts.back().range.end) parts.push_back(candidate);
  }
  if (parts.size() < 2 || !data.type().dim(first.range.axis).Is(parts.back().range.end)) {
    return std::nullopt;
  }
  return parts;
}

const Type& WithDim(const Type& type, int64_t axis, Dim dim, Rewriter& rewriter) {
  DimList dims(type.dims().begin(), type.dims().end());
  dims[axis] = dim;
  return rewriter.types().Tensor(type.element(), dims);
}

// Each Gather leaves a Squeeze behind, unless a reshaping or a reduction follows it.
bool SplitSavesNodes(const Parts& gathers, Rewriter& rewriter) {
  const Part& first = gathers.front();
  const Type& part = WithDim(first.reader->input(0)->type(), first.range.axis, 1, rewriter);
  return std::count_if(gathers.begin(), gathers.end(), [&](const Part& gather) {
           const Value& result = *gather.reader->output();
           return ReaderAbsorbsReshaping(result, part, rewriter) ||
                  ReductionAbsorbingUnitAxes(result, rewriter) != nullptr;
         }) >= 2;
}

Outcome SiblingsToSplit(Node& node, Rewriter& rewriter) {
  Value* data = node.input(0);
  if (data->num_uses() < 2 || data->num_uses() > kMaxParts || IsShapeVector(*data)) {
    return NoMatch();
  }
  const std::optional<SliceRange> range = RangeTakenBy(node);
  if (!range || range->start != 0 || range->end <= 0 ||
      !data->type().dim(range->axis).is_number()) {
    return NoMatch();
  }
  const std::optional<Parts> parts = Tiling({&node, *range});
  if (!parts) return Declined("the readers do not tile the axis");
  const bool drops_axis = node.op() == Op::kGather;
  if (drops_axis && !(rewriter.CanCreate(Op::kSqueeze) && SplitSavesNodes(*parts, rewriter))) {
    return Declined("the parts would need Squeezes");
  }

  IntList sizes;
  Node* earliest = &node;
  for (const Part& part : *parts) {
    sizes.push_back(part.range.end - part.range.start);
    if (part.reader->IsBefore(*earliest)) earliest = part.reader;
  }
  rewriter.InsertBefore(*earliest);
  const Node& split = rewriter.Split(data, range->axis, sizes);
  for (size_t i = 0; i < parts->size(); ++i) {
    Value* result = split.output(i);
    rewriter.Replace(*(*parts)[i].reader,
                     drops_axis ? rewriter.Squeeze(result, {range->axis}) : result);
  }
  return Rewritten();
}

Outcome SplitOfConcat(Node& split, Rewriter& rewriter) {
  const Node* concat = split.input(0)->ProducerIf(Op::kConcat);
  const std::optional<int> axis = AxisOf(split);
  if (concat == nullptr || !axis || AxisOf(*concat) != axis) return NoMatch();
  bool same_parts = concat->num_inputs() == split.num_outputs();
  for (size_t i = 0; same_parts && i < split.num_outputs(); ++i) {
    same_parts = split.output(i) != nullptr && ProvablyEqual(split.output(i)->type().dim(*axis),
                                                             concat->input(i)->type().dim(*axis));
  }
  if (!same_parts) return Declined("the parts are not the operands");
  for (size_t i = 0; i < split.num_outputs(); ++i) {
    rewriter.Replace(*split.output(i), *concat->input(i));
  }
  return Rewritten();
}

Outcome SplitOfReshape(Node& split, Rewriter& rewriter) {
  const Node* reshaping = ReshapingProducer(*split.input(0));
  if (reshaping == nullptr) return NoMatch();
  if (!DiesWith(*split.input(0), split)) return Declined("the reshaping has other readers");
  const Type& from = reshaping->input(0)->type();
  const Type& to = reshaping->output()->type();
  const std::optional<int> axis = AxisOf(split);
  if (!axis || !to.has_rank()) return NoMatch();
  const DimMath math = rewriter.math();
  const std::optional<int> source_axis = AxisAtSameOffset(from.dims(), to.dims(), *axis, math);
  if (!source_axis) return Declined("the reshaping moves the start of the axis");
  const Dim block = math.Product(to.dims().subspan(*axis + 1));
  const Dim source_block = math.Product(from.dims().subspan(*source_axis + 1));

  IntList sizes;
  absl::InlinedVector<Reshaping, 3> reshapings;
  Dim total = 0;
  for (const Value* part : split.outputs()) {
    const Node* reader = part != nullptr ? SoleReader(*part) : nullptr;
    if (reader == nullptr || !IsReshaping(*reader) || reader->input(0) != part) {
      return Declined("no reshaping follows a part");
    }
    const Dim size = math.ExactDiv(math.Mul(part->type().dim(*axis), block), source_block);
    if (!size.is_number()) return Declined("a part is not whole rows of the reshaping's input");
    std::optional<Reshaping> merged =
        ReshapingInPlaceOf(*reader, WithDim(from, *source_axis, size, rewriter), rewriter);
    if (!merged) return Declined("no reshaping follows a part");
    sizes.push_back(size.number());
    reshapings.push_back(*std::move(merged));
    total = math.Add(total, size);
  }
  if (!ProvablyEqual(total, from.dim(*source_axis))) {
    return Declined("a part is not whole rows of the reshaping's input");
  }
  const Node& earlier = rewriter.Split(reshaping->input(0), *source_axis, sizes);
  for (size_t i = 0; i < reshapings.size(); ++i) {
    Node& reader = *SoleReader(*split.output(i));
    rewriter.InsertBefore(reader);
    rewriter.Replace(reader, reshapings[i].Of(earlier.output(i), rewriter));
  }
  return Rewritten();
}

// A fused projection is split into queries, keys and values, and each of those into heads.
Outcome ReshapeBeforeSplit(Node& split, Rewriter& rewriter) {
  const Type& input = split.input(0)->type();
  const std::optional<int> axis = AxisOf(split);
  if (!axis || !input.has_rank() || split.num_outputs() < 2) return NoMatch();
  absl::InlinedVector<Node*, 3> reshapings;
  for (const Value* part : split.outputs()) {
    Node* reader = part != nullptr ? SoleReader(*part) : nullptr;
    if (reader == nullptr || !IsReshaping(*reader) || reader->input(0) != part) return NoMatch();
    reshapings.push_back(reader);
  }
  const Dims first = reshapings.front()->output()->type().dims();
  IntList sizes;
  Dim total = 0;
  for (const Node* reshaping : reshapings) {
    const Type& result = reshaping->output()->type();
    if (!result.dim(*axis).is_number() ||
        !ProvablyEqual(result.dims().first(*axis), input.dims().first(*axis)) ||
        !ProvablyEqual(result.dims().subspan(*axis + 1), first.subspan(*axis + 1))) {
      return Declined("the reshapings differ in more than the size of the axis");
    }
    sizes.push_back(result.dim(*axis).number());
    total = rewriter.math().Add(total, sizes.back());
  }
  DimList dims(first.begin(), first.end());
  dims[*axis] = total;
  const std::optional<Reshaping> whole = ReshapingBetween(input, dims, rewriter);
  if (!whole) return Declined("no constant target gives the shape");
  const Node& later = rewriter.Split(whole->Of(split.input(0), rewriter), *axis, sizes);
  for (size_t i = 0; i < reshapings.size(); ++i) rewriter.Replace(*reshapings[i], later.output(i));
  return Rewritten();
}

constexpr Rule kRules[] = {
    Rule("split-of-concat", SplitOfConcat, "Split(Concat(a, b)) => a, b").At({Op::kSplit}),
    Rule("split-of-reshape", SplitOfReshape,
         "Reshape(Split(Reshape(x)))... => Reshape(Split(x))...")
        .At({Op::kSplit})
        .In(Phase::kSink),
    Rule("reshape-before-split", ReshapeBeforeSplit, "Reshape(Split(x))... => Split(Reshape(x))")
        .At({Op::kSplit})
        .In(Phase::kCleanUp),
    Rule("gathers-to-split", SiblingsToSplit,
         "Reshape(Gather(x, 0)), Reshape(Gather(x, 1)) => Reshape(Split(x))...")
        .At({Op::kGather})
        .Creates({Op::kSplit})
        .In(Phase::kSink),
    // It comes last, since a Split hides its parts from the rules about Slices.
    Rule("slices-to-split", SiblingsToSplit, "Slice(x, 0, 2), Slice(x, 2, 5) => Split(x)")
        .At({Op::kSlice})
        .Creates({Op::kSplit})
        .In(Phase::kCleanUp),
};

}  // namespace

RuleFamily SplitRules() { return {"splits", kRules}; }

}  // namespace graft
