#include "graft/passes/partition/bounds.h"

#include "graft/ir/status.h"
#include "graft/passes/partition/dim_bounds.h"
#include "graft/passes/partition/inferred.h"

namespace graft {

std::string_view NameOf(DimType type) {
  static constexpr std::string_view kNames[] = {"UNKNOWN", "CONSTANT", "BATCH", "SEQ"};
  return kNames[static_cast<size_t>(type)];
}

absl::StatusOr<std::vector<BoundShape>> InferBounds(Model& model, const BoundOptions& options) {
  if (options.max_batch_size < 1 || options.max_seq_size.value_or(1) < 1) {
    return Invalid("a bound must be at least 1");
  }
  const Inferred inferred(model, options.registry);
  Graph& graph = model.graph();
  const DimBounds dim_bounds(graph, options.max_batch_size, options.max_seq_size);
  std::vector<BoundShape> bounds;
  for (Value* input : graph.inputs()) bounds.push_back(dim_bounds.BoundOf(*input));
  for (Value& value : graph.initializers()) {
    if (!value.is_input()) bounds.push_back(dim_bounds.BoundOf(value));
  }
  for (const Node& node : graph.nodes()) {
    for (Value* result : node.outputs()) {
      if (result != nullptr) bounds.push_back(dim_bounds.BoundOf(*result));
    }
  }
  return bounds;
}

}  // namespace graft
