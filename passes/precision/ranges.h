// Scanning many weights at once.

#ifndef GRAFT_PASSES_PRECISION_RANGES_H_
#define GRAFT_PASSES_PRECISION_RANGES_H_

#include <vector>

#include "absl/status/statusor.h"
#include "graft/ir/tensor.h"
#include "graft/ops/recipes/recipes.h"

namespace graft::precision {

// RangeOf each, on up to `threads` threads; 0 is as in SaveOptions. It starts with the last, so
// that a save finds the first still in the page cache even if the model is larger than memory.
absl::StatusOr<std::vector<recipes::Range>> RangesOf(const std::vector<const Tensor*>& tensors,
                                                     int threads);

}  // namespace graft::precision

#endif  // GRAFT_PASSES_PRECISION_RANGES_H_
