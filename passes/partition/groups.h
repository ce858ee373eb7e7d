// Cutting a graph into groups of supported nodes.

#ifndef GRAFT_PASSES_PARTITION_GROUPS_H_
#define GRAFT_PASSES_PARTITION_GROUPS_H_

#include <cstddef>
#include <vector>

#include "absl/functional/function_ref.h"
#include "graft/ir/graph.h"

namespace graft {

// Nodes of one graph, in topological order.
using NodeGroup = std::vector<Node*>;

// The fewest groups of supported nodes that no path leaves and re-enters, in an order in which they
// can run. A group need not be connected. The graph is reordered so that each group is one run of
// nodes. `is_supported` is asked once about each node, in order. O(nodes + uses).
std::vector<NodeGroup> GatherGroups(Graph& graph, absl::FunctionRef<bool(Node&)> is_supported);

// What crosses the edge of a group, each value once, in order of first appearance.
struct Boundary {
  std::vector<Value*> inputs;   // Read inside, also by a subgraph, and made outside.
  std::vector<Value*> outputs;  // Made inside, and read outside or pinned.
};

// `group` is one run of nodes. O(its nodes + their uses).
Boundary BoundaryOf(const NodeGroup& group);

// Erases a group that nothing outside reads any more.
void EraseGroup(const NodeGroup& group);

}  // namespace graft

#endif  // GRAFT_PASSES_PARTITION_GROUPS_H_
