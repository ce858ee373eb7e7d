#include "graft/passes/engine/dead_code.h"

namespace graft {

bool DeadCode::EraseIfDead(Value& initializer) {
  if (!initializer.is_unused() || initializer.is_input()) return false;
  initializer.graph().RemoveInitializer(initializer);
  return true;
}

void DeadCode::Sweep(Graph& graph) {
  for (Node* next = graph.last_node(); next != nullptr;) {
    Node& node = *std::exchange(next, next->previous());
    if (!EraseIfDead(node)) node.ForEachSubgraph([this](Graph& body) { Sweep(body); });
  }
  for (Value& initializer : graph.initializers()) EraseIfDead(initializer);
}

bool DeadCode::MayHaveEffects(const Node& node) {
  bool has_effects = false;
  if (const Function* callee = node.callee()) {
    has_effects = MayHaveEffects(callee->body());
    for (const Attribute& attribute : callee->defaults())
      has_effects |= !attribute.graphs().empty();
  } else {
    const OpSchema* schema = inference_.SchemaOf(node);
    has_effects = schema == nullptr || schema->Has(kSideEffects);
  }
  node.ForEachSubgraph(
      [&](const Graph& body) { has_effects = has_effects || MayHaveEffects(body); });
  return has_effects;
}

// Rules add no effects, so an answer stays right.
bool DeadCode::MayHaveEffects(const Graph& graph) {
  const auto [known, is_new] = has_effects_.try_emplace(&graph, true);
  if (!is_new) return known->second;
  for (const Node& node : graph.nodes()) {
    if (MayHaveEffects(node)) return true;
  }
  return has_effects_[&graph] = false;
}

}  // namespace graft
