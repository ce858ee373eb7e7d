// Taking the nodes of a subgraph out of it.

#ifndef GRAFT_PASSES_RULES_CONTROL_BODIES_H_
#define GRAFT_PASSES_RULES_CONTROL_BODIES_H_

#include "graft/ir/clone.h"
#include "graft/passes/rewriter.h"

namespace graft {

inline constexpr char kHasPinnedValue[] =
    "a subgraph has a kept node, or a value that is named outside the graph";

// O(size of its subgraphs).
bool HasPinnedValue(const Node& owner);

// A subgraph returns an outer value or its own input through an Identity.
inline Value* SourceOf(Value* output) {
  const Node* identity = output->ProducerIf(Op::kIdentity);
  return identity != nullptr ? identity->input(0) : output;
}

// Clones `body` before `position`, and infers the new nodes.
void CopyBody(const Graph& body, Node& position, Cloner& cloner, Rewriter& rewriter);

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_CONTROL_BODIES_H_
