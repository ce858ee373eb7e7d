// Making two models agree on what one model has only once.

#ifndef GRAFT_PASSES_EDIT_RECONCILE_H_
#define GRAFT_PASSES_EDIT_RECONCILE_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "graft/ir/model.h"
#include "graft/ops/registry.h"

namespace graft::internal {

// Brings both to the same IR version, of at least 4, and to the same opsets. `first` gets all the
// imports.
absl::Status ReconcileVersions(Model& first, Model& second, const OpRegistry& registry,
                               std::vector<std::string>& notices);

// Renames functions until a name that both models have means the same in both.
void ReconcileFunctions(Model& first, Model& second);

// "name_2", or the first later one that is free.
std::string FreeName(std::string_view name, absl::FunctionRef<bool(std::string_view)> is_taken);

}  // namespace graft::internal

#endif  // GRAFT_PASSES_EDIT_RECONCILE_H_
