// Repairing a model whose static input dims change. docs/dynamic-dims.md is the guide.

#ifndef GRAFT_PASSES_REBATCH_REBATCH_H_
#define GRAFT_PASSES_REBATCH_REBATCH_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/ir/model.h"

namespace graft {

class OpRegistry;

namespace rebatch {

// Repairs the nodes that have the old size of a static input dim built in, and returns what the
// user should hear. `types` has the new type of each input, which the caller declares afterwards.
// The error names a node, and leaves the model as it was. Linear.
absl::StatusOr<std::vector<std::string>> RepairBuiltInSizes(Model& model,
                                                            absl::Span<const Type* const> types,
                                                            const OpRegistry& registry);

}  // namespace rebatch
}  // namespace graft

#endif  // GRAFT_PASSES_REBATCH_REBATCH_H_
