#include "graft/ops/views/movement.h"

#include <algorithm>

#include "graft/ir/limits.h"

namespace graft {
namespace {

// False if `axis`, which is below kMaxRank, is in `seen` already.
bool Mark(uint64_t& seen, int64_t axis) {
  const uint64_t before = seen;
  seen |= uint64_t{1} << axis;
  return seen != before;
}

}  // namespace

std::optional<SliceEntries> EntriesOf(const SliceOp& slice) {
  const MaybeInts starts = slice.starts();
  const MaybeInts ends = starts ? slice.ends() : std::nullopt;
  if (!ends) return std::nullopt;
  const size_t count = starts->size();
  const MaybeInts axes = slice.axes();
  const MaybeInts steps = slice.steps() ? slice.IntsOf(SliceOp::kSteps) : IntList(count, 1);
  if (!axes || !steps || ends->size() != count || steps->size() != count ||
      (!axes->empty() && axes->size() != count)) {
    return std::nullopt;
  }
  SliceEntries entries;
  for (size_t i = 0; i < count; ++i) {
    if ((*steps)[i] == 0) return std::nullopt;
    const int64_t axis = axes->empty() ? static_cast<int64_t>(i) : (*axes)[i];
    entries.push_back({axis, (*starts)[i], (*ends)[i], (*steps)[i]});
  }
  return entries;
}

SliceEntry Clamped(SliceEntry entry, int64_t size) {
  const auto clamp = [size](int64_t position, int64_t low, int64_t high) {
    return std::clamp(position < 0 ? position + size : position, low, high);
  };
  if (entry.step > 0 || size == 0) {
    entry.start = clamp(entry.start, 0, size);
    entry.end = clamp(entry.end, entry.start, size);
  } else {
    entry.start = clamp(entry.start, 0, size - 1);
    entry.end = clamp(entry.end, -1, entry.start);
  }
  return entry;
}

MaybeInts PermutationOf(const TransposeOp& transpose, int rank) {
  const IntSpan given = transpose.perm();
  IntList perm(given.begin(), given.end());
  if (perm.empty()) {
    // Runtimes disagree on whether an empty list means the default.
    if (rank < 0 || (rank > 1 && transpose.has_perm())) return std::nullopt;
    for (int axis = rank - 1; axis >= 0; --axis) perm.push_back(axis);
  }
  const auto size = static_cast<int64_t>(perm.size());
  if (size > kMaxRank || (rank >= 0 && rank != size)) return std::nullopt;
  uint64_t seen = 0;
  for (const int64_t axis : perm) {
    if (axis < 0 || axis >= size || !Mark(seen, axis)) return std::nullopt;
  }
  return perm;
}

DimRange DimRangeOf(const ShapeOp& shape, int rank) {
  const SliceEntry taken = Clamped({0, shape.start(), shape.end(rank), 1}, rank);
  return {taken.start, taken.end - taken.start};
}

MaybeInts AmountsOf(const PadOp& pad, int rank) {
  MaybeInts amounts =
      pad.has_paddings() ? IntList(pad.paddings().begin(), pad.paddings().end()) : pad.pads();
  if (!amounts || pad.axes() == nullptr) return amounts;
  const MaybeInts axes = pad.IntsOf(PadOp::kAxes);
  if (!axes || rank < 0 || rank > kMaxRank || amounts->size() != 2 * axes->size()) {
    return std::nullopt;
  }
  IntList all(2 * static_cast<size_t>(rank));
  uint64_t seen = 0;
  for (size_t i = 0; i < axes->size(); ++i) {
    const std::optional<int> axis = NormalizeAxis((*axes)[i], rank);
    if (!axis || !Mark(seen, *axis)) return std::nullopt;
    all[*axis] = (*amounts)[i];
    all[*axis + rank] = (*amounts)[i + axes->size()];
  }
  return all;
}

std::optional<double> FillOf(const PadOp& pad) {
  if (pad.mode() != "constant") return std::nullopt;
  return pad.value_input() != nullptr ? ConstantNumber(pad.value_input()) : pad.value_attribute();
}

}  // namespace graft
