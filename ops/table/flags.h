// The integer attributes that are meant as booleans.

#ifndef GRAFT_OPS_TABLE_FLAGS_H_
#define GRAFT_OPS_TABLE_FLAGS_H_

#include <algorithm>
#include <cstdint>
#include <iterator>

#include "graft/ir/attribute.h"

namespace graft::internal {

// Given anything but 0 and 1, runtimes differ on whether such an attribute is set.
inline bool IsAmbiguousFlag(Attr key, int64_t value) {
  if (value == 0 || value == 1) return false;
  constexpr Attr kFlags[] = {Attr::kAlignCorners,
                             Attr::kAllowzero,
                             Attr::kAntialias,
                             Attr::kCeilMode,
                             Attr::kCountIncludePad,
                             Attr::kExcludeOutside,
                             Attr::kExclusive,
                             Attr::kFmod,
                             Attr::kInterleaved,
                             Attr::kInverse,
                             Attr::kIsCausal,
                             Attr::kKeepdims,
                             Attr::kLargest,
                             Attr::kNewAxis,
                             Attr::kNoopWithEmptyAxes,
                             Attr::kOnesided,
                             Attr::kPeriodic,
                             Attr::kReverse,
                             Attr::kSaturate,
                             Attr::kSelectLastIndex,
                             Attr::kSorted,
                             Attr::kSpatial,
                             Attr::kTrainingMode,
                             Attr::kUpper};
  return std::find(std::begin(kFlags), std::end(kFlags), key) != std::end(kFlags);
}

}  // namespace graft::internal

#endif  // GRAFT_OPS_TABLE_FLAGS_H_
