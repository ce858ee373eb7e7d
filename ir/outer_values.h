// What the subgraph of an unknown operator declares about the outer values that it reads. A runtime
// may infer nothing across such an operator, and then learns their types only from there.
//
// The declaration is noted on the outer value, so that it follows renaming, replacing and cloning.

#ifndef GRAFT_IR_OUTER_VALUES_H_
#define GRAFT_IR_OUTER_VALUES_H_

#include <vector>

#include "graft/ir/graph.h"

namespace graft {

// The operator that holds `graph` may go by anything in it, even the names of inputs and outputs.
bool HasUnknownOwner(const Graph& graph);

// Its own graph has a declaration of `value`.
bool IsDeclaredLocally(const Value& value);
// The subgraph of an unknown operator has one.
bool IsDeclaredInSubgraph(const Value& value);

// For readers: `subgraph`, which is meant for the last node of its parent, declares `outer`.
// Nothing happens if that node's operator is a standard one.
void DeclareOuterValue(Graph& subgraph, Value& outer, const Type& type);

// `heir` takes the place of `value`, or is its clone.
void InheritSubgraphDeclaration(const Value& value, Value& heir);

struct OuterDeclaration {
  const Value* value;
  const Type* type;
};

// For writers: what `graph` has to declare. O(captures).
std::vector<OuterDeclaration> OuterDeclarationsOf(const Graph& graph);

}  // namespace graft

#endif  // GRAFT_IR_OUTER_VALUES_H_
