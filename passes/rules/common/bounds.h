// Relu, Clip, and Min and Max with a constant, all seen as one operation.

#ifndef GRAFT_PASSES_RULES_COMMON_BOUNDS_H_
#define GRAFT_PASSES_RULES_COMMON_BOUNDS_H_

#include <cstddef>
#include <optional>

#include "graft/ir/model.h"

namespace graft {

// min(max(x, low), high), where low <= high.
struct Bounds {
  size_t data;  // The index of x among the inputs.
  double low;
  double high;
};

// A side without a bound is infinite, except that a Clip stops at the largest finite float.
std::optional<Bounds> BoundsOf(const Node& node);

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_COMMON_BOUNDS_H_
