#include "graft/passes/rules/control/bodies.h"

namespace graft {

bool HasPinnedValue(const Node& owner) {
  bool found = false;
  owner.ForEachSubgraph([&](Graph& graph) {
    for (const Value* input : graph.inputs()) found |= input->is_pinned();
    for (const Value& initializer : graph.initializers()) found |= initializer.is_pinned();
    for (const Node& node : graph.nodes()) {
      for (const Value* result : node.outputs()) found |= result != nullptr && result->is_pinned();
      found = found || HasPinnedValue(node);
    }
  });
  return found;
}

void CopyBody(const Graph& body, Node& position, Cloner& cloner, Rewriter& rewriter) {
  const Node* before = position.previous();
  cloner.CloneBody(body, position);
  Node* clone = before != nullptr ? before->next() : position.graph().first_node();
  for (; clone != &position; clone = clone->next()) rewriter.inference().Infer(*clone);
}

}  // namespace graft
