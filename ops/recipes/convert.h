// Runs of floats from one type to another.

#ifndef GRAFT_OPS_RECIPES_CONVERT_H_
#define GRAFT_OPS_RECIPES_CONVERT_H_

#include <cstdint>

#include "graft/ir/element_type.h"

namespace graft::recipes {

// So many doubles fit on the stack, and in the first cache.
inline constexpr int64_t kRun = 1024;

// Between the types that CanCompute. It rounds once, to nearest even.
void Convert(ElementType from, const void* in, int64_t count, ElementType to, void* out);

}  // namespace graft::recipes

#endif  // GRAFT_OPS_RECIPES_CONVERT_H_
