// Giving the chosen units their new type.

#ifndef GRAFT_PASSES_PRECISION_RETYPE_H_
#define GRAFT_PASSES_PRECISION_RETYPE_H_

#include "absl/status/status.h"
#include "graft/ir/model.h"
#include "graft/passes/precision/units.h"

namespace graft::precision {

// Converts the units that say so, with their constants. A value that is read in both types gets
// one Cast, right after its producer, and Casts that no longer do anything go. Linear.
absl::Status Retype(Model& model, const Units& units);

// Takes out the nodes with which Retype raised masks for `type`.
void RestoreMasks(Model& model, ElementType type);

}  // namespace graft::precision

#endif  // GRAFT_PASSES_PRECISION_RETYPE_H_
