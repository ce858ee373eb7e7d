// Where two models meet: which ports, and what that says about their dims.

#ifndef GRAFT_PASSES_EDIT_JOINTS_H_
#define GRAFT_PASSES_EDIT_JOINTS_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "graft/ir/model.h"

namespace graft::internal {

struct Joint {
  Value* source;     // Of the first model.
  const Port* port;  // The output that it is, or null for an input that both models read.
  Value* input;      // Of the second model.
};

// Both models are settled. With no `connections`, equal names are joined.
absl::StatusOr<std::vector<Joint>> FindJoints(
    const Model& first, const Model& second,
    const std::vector<std::pair<std::string, std::string>>& connections);

// Checks the types at the joints, and rewrites the dims that `second` declares: a symbol at a joint
// becomes what the inferred `first` has there, and any other one differs from all of `first`'s.
absl::Status FitTypes(Model& first, Model& second, const std::vector<Joint>& joints,
                      std::vector<std::string>& notices);

}  // namespace graft::internal

#endif  // GRAFT_PASSES_EDIT_JOINTS_H_
