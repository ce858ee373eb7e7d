// The edits that change the main graph's inputs and outputs.

#ifndef GRAFT_PASSES_EDIT_PORTS_H_
#define GRAFT_PASSES_EDIT_PORTS_H_

#include "absl/status/statusor.h"
#include "graft/ir/model.h"

namespace graft {
class OpRegistry;
struct EditOptions;
struct EditReport;
}  // namespace graft

namespace graft::internal {

// An error leaves the model half edited.
absl::StatusOr<EditReport> EditPorts(Model& model, const EditOptions& options,
                                     const OpRegistry& registry);

}  // namespace graft::internal

#endif  // GRAFT_PASSES_EDIT_PORTS_H_
