#include "graft/passes/rules/common/slice_ranges.h"

#include <algorithm>

#include "graft/ir/limits.h"
#include "graft/ops/views/movement.h"

namespace graft {
namespace {

std::optional<int> AxisFromFront(int64_t axis, const Type& type) {
  if (type.has_rank()) return NormalizeAxis(axis, type.rank());
  return axis >= 0 && axis < kMaxRank ? std::optional(static_cast<int>(axis)) : std::nullopt;
}

bool TakesEverything(const SliceRange& range, Dim dim) {
  return range.start == 0 && range.step == 1 && (range.end == kToTheEnd || dim.Is(range.end));
}

}  // namespace

std::optional<SliceRanges> RangesOf(const Node& slice) {
  if (!slice.Is(Op::kSlice)) return std::nullopt;
  const std::optional<SliceEntries> entries = EntriesOf(SliceOp(slice));
  if (!entries) return std::nullopt;
  const Type& data = slice.input(0)->type();
  SliceRanges ranges;
  uint64_t seen = 0;
  for (SliceEntry entry : *entries) {
    const auto axis = AxisFromFront(entry.axis, data);
    if (!axis || *axis >= kMaxRank || (seen >> *axis & 1) != 0) return std::nullopt;
    seen |= uint64_t{1} << *axis;
    const Dim dim = data.dim(*axis);
    if (dim.is_number() && entry.step > 0) entry = Clamped(entry, dim.number());
    const SliceRange range = {*axis, entry.start, entry.end, entry.step};
    if (!TakesEverything(range, dim)) ranges.push_back(range);
  }
  std::sort(ranges.begin(), ranges.end(),
            [](const SliceRange& a, const SliceRange& b) { return a.axis < b.axis; });
  return ranges;
}

std::optional<SliceRange> OnlyRangeOf(const Node* slice) {
  const std::optional<SliceRanges> ranges = slice != nullptr ? RangesOf(*slice) : std::nullopt;
  if (!ranges || ranges->size() != 1 || ranges->front().step != 1) return std::nullopt;
  return ranges->front();
}

Value* Sliced(Value* data, absl::Span<const SliceRange> ranges, Rewriter& rewriter) {
  IntList starts;
  IntList ends;
  IntList axes;
  IntList steps;
  for (const SliceRange& range : ranges) {
    if (TakesEverything(range, data->type().dim(range.axis))) continue;
    starts.push_back(range.start);
    ends.push_back(range.end);
    axes.push_back(range.axis);
    steps.push_back(range.step);
  }
  if (axes.empty()) return data;
  if (steps == IntList(steps.size(), 1)) steps.clear();
  return rewriter.Slice(data, starts, ends, axes, steps);
}

std::optional<int> AxisOf(const Node& node) {
  if (node.input(0) == nullptr) return std::nullopt;
  return AxisFromFront(AxisOp(node).axis(), node.input(0)->type());
}

bool GathersQuickly(const Type& data, int axis, int64_t count) {
  constexpr int64_t kMinBlock = 16;
  constexpr int64_t kMaxCount = 1024;
  constexpr int64_t kUsualDynamicDim = 4;
  int64_t block = 1;
  for (const Dim dim : data.dims().subspan(axis + 1)) {
    const int64_t size = dim.is_number() ? std::min(dim.number(), kMinBlock) : kUsualDynamicDim;
    block = std::min(kMinBlock, block * size);
  }
  return block == kMinBlock && count <= kMaxCount;
}

std::optional<int64_t> OnlyIndexOf(const Node& gather, int axis) {
  const std::optional<int64_t> index = ConstantInt(GatherOp(gather).indices());
  const Dim dim = gather.input(0)->type().dim(axis);
  if (!index || !dim.is_number()) return index;
  if (*index < -dim.number() || *index >= dim.number()) return std::nullopt;
  return *index < 0 ? *index + dim.number() : *index;
}

}  // namespace graft
