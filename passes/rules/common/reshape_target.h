// Spelling a symbolic shape as a Reshape's constant target.

#ifndef GRAFT_PASSES_RULES_COMMON_RESHAPE_TARGET_H_
#define GRAFT_PASSES_RULES_COMMON_RESHAPE_TARGET_H_

#include <optional>

#include "graft/ir/constants.h"
#include "graft/ir/type.h"

namespace graft {

// A target of sizes, copying zeros and at most one -1, for a Reshape without `allowzero` that takes
// a tensor of type `from` to the shape `to` in every run, also one where a dim is 0. Nothing if
// there is none. The two must have the same number of elements.
std::optional<IntList> ConstantReshapeTarget(const Type& from, Dims to);

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_COMMON_RESHAPE_TARGET_H_
