// Which units need the range or the digits of a float.

#ifndef GRAFT_PASSES_PRECISION_NEEDS_H_
#define GRAFT_PASSES_PRECISION_NEEDS_H_

#include "absl/status/status.h"
#include "graft/passes/precision/units.h"

namespace graft::precision {

// What a lower mask is raised to. A score may still be added without an overflow.
inline double LowestMask(ElementType type) {
  return type == ElementType::kFloat16 ? -40960 : -0x1p127;
}

// For a conversion from float. Keeps such units, and marks the masks to raise. It reads each float
// constant once, and is otherwise linear.
absl::Status KeepWhatNeedsFloat(Units& units, int threads);

}  // namespace graft::precision

#endif  // GRAFT_PASSES_PRECISION_NEEDS_H_
