// Lets a Slice read from further up. Each firing shortens a path by one node.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "graft/passes/rules/common/slice_ranges.h"
#include "graft/passes/rules/families.h"

namespace graft {
namespace {

constexpr size_t kMaxOuterSlices = 8;
constexpr int64_t kMaxStep = std::numeric_limits<int32_t>::max();

// base + count * step for numbers that are not negative, or kToTheEnd if that is less.
int64_t Advanced(int64_t base, int64_t count, int64_t step) {
  return count > (kToTheEnd - base) / step ? kToTheEnd : base + count * step;
}

// `outer` of `inner` along one axis, whatever its size.
std::optional<SliceRange> Composed(const SliceRange& inner, const SliceRange& outer) {
  if (inner.start < 0 || outer.start < 0 || inner.step < 0 || outer.step < 0 ||
      inner.step > kMaxStep / outer.step) {
    return std::nullopt;
  }
  SliceRange range{inner.axis, Advanced(inner.start, outer.start, inner.step), inner.end,
                   inner.step * outer.step};
  if (outer.end == kToTheEnd) return range;
  if (inner.end >= 0 && outer.end >= 0) {
    range.end = std::min(inner.end, Advanced(inner.start, outer.end, inner.step));
    return range;
  }
  const int64_t cut = inner.end == kToTheEnd ? 0 : inner.end;
  const bool both_cut_the_end = outer.end < 0 && (inner.end < 0 || inner.end == kToTheEnd);
  if (!both_cut_the_end || inner.step != 1 || __builtin_add_overflow(cut, outer.end, &range.end)) {
    return std::nullopt;
  }
  return range;
}

bool IsReadOnlyBySlices(const Value& value) {
  if (value.num_uses() > kMaxOuterSlices) return false;
  for (const Use& use : value.uses()) {
    if (!use.user().Is(Op::kSlice)) return false;
  }
  return true;
}

Outcome MergeSlices(Node& outer, Rewriter& rewriter) {
  const Node* inner = outer.input(0)->ProducerIf(Op::kSlice);
  if (inner == nullptr) return NoMatch();
  if (!IsReadOnlyBySlices(*outer.input(0))) return Declined("the inner Slice has other readers");
  std::optional<SliceRanges> ranges = RangesOf(*inner);
  const std::optional<SliceRanges> outer_ranges = RangesOf(outer);
  if (!ranges || !outer_ranges) return Declined("the arguments are not constant");
  for (const SliceRange& range : *outer_ranges) {
    auto* place = std::find_if(ranges->begin(), ranges->end(),
                               [&](const SliceRange& other) { return other.axis >= range.axis; });
    if (place == ranges->end() || place->axis != range.axis) {
      ranges->insert(place, range);
    } else if (const std::optional<SliceRange> composed = Composed(*place, range)) {
      *place = *composed;
    } else {
      return Declined("two ranges of one axis do not compose");
    }
  }
  return rewriter.Replace(outer, Sliced(inner->input(0), *ranges, rewriter));
}

Outcome SliceOfConcat(Node& slice, Rewriter& rewriter) {
  const Node* concat = slice.input(0)->ProducerIf(Op::kConcat);
  if (concat == nullptr || concat->num_inputs() > kMaxParts) return NoMatch();
  const std::optional<int> axis = AxisOf(*concat);
  std::optional<SliceRanges> ranges = RangesOf(slice);
  if (!axis || !ranges) return NoMatch();
  SliceRange* range = std::find_if(ranges->begin(), ranges->end(),
                                   [&](const SliceRange& each) { return each.axis == *axis; });
  if (range == ranges->end()) return NoMatch();
  if (range->start < 0 || range->end <= range->start || range->step < 0) {
    return Declined("the range is empty, or counts from the end");
  }

  // Drops the operands before the range, and counts from the next one.
  const auto size_of = [&](size_t i) { return concat->input(i)->type().dim(*axis); };
  size_t first = 0;
  while (first + 1 < concat->num_inputs() && size_of(first).is_number() &&
         size_of(first).number() <= range->start) {
    const int64_t size = size_of(first++).number();
    range->start -= size;
    if (range->end != kToTheEnd) range->end -= size;
  }
  if (first + 1 == concat->num_inputs() || range->end <= LowerBound(size_of(first))) {
    return rewriter.Replace(slice, Sliced(concat->input(first), *ranges, rewriter));
  }

  std::vector<Value*> parts;
  Dim covered = 0;
  for (size_t i = first; i < concat->num_inputs() && !covered.Is(range->end); ++i) {
    parts.push_back(concat->input(i));
    covered = rewriter.math().Add(covered, size_of(i));
  }
  if (ranges->size() > 1 || range->start != 0 || range->step != 1 ||
      (range->end != kToTheEnd && !covered.Is(range->end))) {
    return Declined("the range may cut through several operands");
  }
  return rewriter.Replace(slice, rewriter.Concat(parts, *axis));
}

constexpr Rule kRules[] = {
    Rule("merge-slices", MergeSlices, "Slice(Slice(x)) => Slice(x)").At({Op::kSlice}),
    Rule("slice-of-concat", SliceOfConcat, "Slice(Concat(a, b)) => Slice(b), or fewer operands")
        .At({Op::kSlice}),
};

}  // namespace

RuleFamily SliceRules() { return {"slices", kRules}; }

}  // namespace graft
