// What the steps that handle axes share.

#ifndef GRAFT_PASSES_OPSET_AXES_H_
#define GRAFT_PASSES_OPSET_AXES_H_

#include <algorithm>
#include <cstdint>

#include "graft/passes/opset/step.h"

namespace graft::internal {

inline constexpr Obstacle kUnknownAxes = "its axes are computed at run time";
inline constexpr Obstacle kBadAxis = "an axis is out of range";

inline bool HasNegative(absl::Span<const int64_t> numbers) {
  return std::any_of(numbers.begin(), numbers.end(), [](int64_t number) { return number < 0; });
}

inline Obstacle CountFromFront(IntList& axes, int rank) {
  if (HasNegative(axes) && rank < 0) return kUnknownRank;
  for (int64_t& axis : axes) axis += axis < 0 ? rank : 0;
  return HasNegative(axes) ? kBadAxis : kDone;
}

}  // namespace graft::internal

#endif  // GRAFT_PASSES_OPSET_AXES_H_
