// The guard of every rule that merges the constants of two sums.

#ifndef GRAFT_PASSES_RULES_COMMON_SUMS_H_
#define GRAFT_PASSES_RULES_COMMON_SUMS_H_

#include "absl/types/span.h"
#include "graft/ir/element_type.h"

namespace graft {

inline constexpr char kRoundingMatters[] = "the rounding between the sums matters";

// Whether x + (first + second) may stand for (x + first) + second. Some sums are written for their
// rounding: (x + 2^23) - 2^23 is an integer, and (1 - x) + 1e-12 is never 0. A list of one element
// broadcasts.
bool SumsMayMerge(absl::Span<const double> first, absl::Span<const double> second,
                  ElementType type);

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_COMMON_SUMS_H_
