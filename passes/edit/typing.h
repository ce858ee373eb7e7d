// Keeping types known and true while ports change.

#ifndef GRAFT_PASSES_EDIT_TYPING_H_
#define GRAFT_PASSES_EDIT_TYPING_H_

#include <cstddef>

#include "absl/status/status.h"
#include "graft/ir/model.h"
#include "graft/ir/status.h"
#include "graft/ops/inference.h"

namespace graft::internal {

// Infers the main graph. The error names its first node that cannot suit its inputs.
inline absl::Status InferAndFindConflict(Model& model, const OpRegistry& registry) {
  Inference inference(model, registry);
  inference.InferAll(model.graph());
  for (const Node& node : model.graph().nodes()) {
    const absl::Status conflict = inference.ConflictAt(node);
    if (!conflict.ok()) return Within(Describe(node), conflict);
  }
  return absl::OkStatus();
}

// For a value that leaves its port: nothing else may tell the type of a custom operator's result.
inline void InheritPortType(const Graph& graph, size_t index) {
  Value* value = graph.output(index);
  if (value != nullptr && value->producer() != nullptr && value->declared_type() == nullptr) {
    value->set_declared_type(graph.port(index).declared_type);
  }
}

}  // namespace graft::internal

#endif  // GRAFT_PASSES_EDIT_TYPING_H_
