// The constant arguments of a Slice, in one form.

#ifndef GRAFT_PASSES_RULES_COMMON_SLICE_RANGES_H_
#define GRAFT_PASSES_RULES_COMMON_SLICE_RANGES_H_

#include <cstdint>
#include <limits>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "graft/passes/rewriter.h"

namespace graft {

inline constexpr int64_t kToTheEnd = std::numeric_limits<int64_t>::max();

// What a Slice takes along one axis. Where the dim is a number and the step is positive,
// 0 <= start <= end <= dim; elsewhere they are as the node has them.
struct SliceRange {
  int64_t axis = 0;  // Not negative.
  int64_t start = 0;
  int64_t end = kToTheEnd;
  int64_t step = 1;
};
using SliceRanges = absl::InlinedVector<SliceRange, 2>;

// By ascending axis, without those that take everything. Nothing unless `slice` is a Slice with
// valid constant arguments.
std::optional<SliceRanges> RangesOf(const Node& slice);

// The range of a Slice that takes consecutive elements along one axis and all along the others.
std::optional<SliceRange> OnlyRangeOf(const Node* slice);

// A new Slice of `data`, or `data` itself if the ranges take everything.
Value* Sliced(Value* data, absl::Span<const SliceRange> ranges, Rewriter& rewriter);

// The node's `axis`, counted from the front. Nothing if that needs a rank that is unknown.
std::optional<int> AxisOf(const Node& node);

// The index of a Gather that takes one constant position, counted from the front if the dim is a
// number. Nothing if it is then out of range.
std::optional<int64_t> OnlyIndexOf(const Node& gather, int axis);

// A Gather of `count` positions along `axis` copies long blocks, and its indices are small.
bool GathersQuickly(const Type& data, int axis, int64_t count);

// Rules look at no more inputs of a Concat, or readers of a value, than this for each of its
// readers, which keeps them linear.
inline constexpr size_t kMaxParts = 256;

// A shape, or a part of one. Other rules trace its elements, and rebuild it in their own form.
inline bool IsShapeVector(const Value& value) {
  return value.type().rank() == 1 && value.contents() != nullptr;
}

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_COMMON_SLICE_RANGES_H_
