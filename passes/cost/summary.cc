#include "graft/passes/cost/summary.h"

#include <memory>

#include "graft/ir/clone.h"
#include "graft/ops/inference.h"
#include "graft/passes/cost/macs.h"
#include "graft/passes/cost/products.h"
#include "graft/passes/inline.h"

namespace graft::cost {
namespace {

bool HasFixedInputs(const Model& model) {
  for (const Value* input : model.graph().inputs()) {
    const Type* type = input->declared_type();
    if (input->constant() == nullptr && (type == nullptr || !type->count())) return false;
  }
  return true;
}

bool Multiplies(const Model& model) {
  bool multiplies = false;
  ForEachGraph(model, [&](Graph& graph) {
    for (Node* node = graph.first_node(); node != nullptr && !multiplies; node = node->next()) {
      multiplies = ProductsOf(*node).has_value();
    }
  });
  return multiplies;
}

std::optional<int64_t> Count(Model& model, const OpRegistry& registry, bool is_inferred) {
  Inference inference(model, registry);
  if (!is_inferred) inference.InferAll(model.graph());
  return FixedMacsOf(model.graph(), inference);
}

}  // namespace

std::optional<int64_t> MacsForSummary(Model& model, const OpRegistry* registry, bool is_inferred) {
  if (model.dialect() != Model::Dialect::kOnnx || !HasFixedInputs(model)) return std::nullopt;
  if (!is_inferred && !Multiplies(model)) return std::nullopt;
  const OpRegistry standard = DefaultRegistry();
  InlineOptions inlining;
  inlining.registry = registry != nullptr ? registry : &standard;
  if (model.functions().empty()) return Count(model, *inlining.registry, is_inferred);
  const std::unique_ptr<Model> copy = CloneModel(model);
  if (!Inline(*copy, inlining).ok()) return std::nullopt;
  return Count(*copy, *inlining.registry, /*is_inferred=*/false);
}

}  // namespace graft::cost
