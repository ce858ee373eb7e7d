// The places in an output that are left for computed weights, and filled last.

#ifndef GRAFT_SERIALIZATION_FILES_GAPS_H_
#define GRAFT_SERIALIZATION_FILES_GAPS_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "graft/ir/recipe/recipe.h"

namespace graft {

struct Gap {
  const RecipeBlob* blob;
  uint64_t position;
};

// Runs each recipe once, on the caller's thread and up to `threads` - 1 others, and stops at the
// first error. Any of them may call `write`. Only the caller's tells `on_filled` the bytes so far.
absl::Status FillGaps(const std::vector<Gap>& gaps, int threads,
                      absl::FunctionRef<absl::Status(uint64_t position, std::string_view)> write,
                      absl::FunctionRef<void(uint64_t bytes)> on_filled);

}  // namespace graft

#endif  // GRAFT_SERIALIZATION_FILES_GAPS_H_
