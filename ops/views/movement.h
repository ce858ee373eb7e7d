// What the arguments of Slice, Transpose, Shape and Pad amount to.

#ifndef GRAFT_OPS_VIEWS_MOVEMENT_H_
#define GRAFT_OPS_VIEWS_MOVEMENT_H_

#include <cstdint>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "graft/ops/views/operators.h"

namespace graft {

// What a Slice takes along one axis, as the node has it: the axis and the ends may be negative.
struct SliceEntry {
  int64_t axis;
  int64_t start;
  int64_t end;
  int64_t step;  // Not 0.
};
using SliceEntries = absl::InlinedVector<SliceEntry, 2>;
// Nothing unless the lists are known and equally long.
std::optional<SliceEntries> EntriesOf(const SliceOp& slice);

// `entry` on an axis of `size`, with its ends counted from the front and clamped. The end of a
// negative step may be -1, and one that lies behind the start becomes the start.
SliceEntry Clamped(SliceEntry entry, int64_t size);

// A valid permutation, with the default spelled out. `rank` is the input's, or -1.
MaybeInts PermutationOf(const TransposeOp& transpose, int rank);

// The dims that a Shape gives of an input of `rank`: 0 <= start <= start + count <= rank.
struct DimRange {
  int64_t start;
  int64_t count;
};
DimRange DimRangeOf(const ShapeOp& shape, int rank);

// The amounts before each axis and then after each. Without `axes` it is the node's own list, of
// any length. `rank` is the input's, or -1.
MaybeInts AmountsOf(const PadOp& pad, int rank);
// What a Pad in the mode "constant" fills with, if the graph has that as a constant.
std::optional<double> FillOf(const PadOp& pad);

}  // namespace graft

#endif  // GRAFT_OPS_VIEWS_MOVEMENT_H_
