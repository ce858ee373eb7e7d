// Copying some nodes into a model of their own.

#ifndef GRAFT_PASSES_PARTITION_STANDALONE_H_
#define GRAFT_PASSES_PARTITION_STANDALONE_H_

#include <memory>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "graft/ir/model.h"
#include "graft/passes/partition/groups.h"

namespace graft {

// A model of `nodes`, with the functions and imports that they need. Each of `boundary.inputs`
// becomes an input of the type that `type_of` gives, unless `is_weight`: then it keeps its data.
// `boundary.outputs` may be any of the inputs and results. Weights are shared.
std::unique_ptr<Model> MakeStandalone(const Model& model, std::string_view name,
                                      const NodeGroup& nodes, const Boundary& boundary,
                                      absl::FunctionRef<bool(const Value&)> is_weight,
                                      absl::FunctionRef<const Type&(const Value&)> type_of);

}  // namespace graft

#endif  // GRAFT_PASSES_PARTITION_STANDALONE_H_
