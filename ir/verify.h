// Checks of a model's structure.

#ifndef GRAFT_IR_VERIFY_H_
#define GRAFT_IR_VERIFY_H_

#include "absl/status/status.h"
#include "graft/ir/model.h"

namespace graft {

// Checks the IR's invariants: use-lists, order, visibility, captures, ownership of subgraphs, and
// CheckCalls. It knows nothing of what operators mean. The error names the node. Linear.
absl::Status Verify(const Model& model);

// Refuses a function that calls itself, directly or not, and calls nested past kMaxCallDepth.
// Linear in the functions' size.
absl::Status CheckCalls(const Model& model);

}  // namespace graft

#endif  // GRAFT_IR_VERIFY_H_
