#include "graft/passes/partition/groups.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/model.h"

namespace graft {
namespace {

// A level for each node of one graph. Ids span the whole model, so a vector by id would make many
// small subgraphs quadratic.
class Levels {
 public:
  explicit Levels(const Graph& graph) {
    const size_t capacity = graph.model().node_capacity();
    if (graph.num_nodes() >= capacity / 16) dense_.resize(capacity);
  }
  uint32_t& operator[](const Node& node) {
    return dense_.empty() ? sparse_[node.id()] : dense_[node.id()];
  }

 private:
  std::vector<uint32_t> dense_;
  absl::flat_hash_map<uint32_t, uint32_t> sparse_;
};

bool IsInside(const Node* node, const NodeGroup& group) {
  const Graph& graph = group.front()->graph();
  while (node != nullptr && &node->graph() != &graph) node = node->graph().owner();
  return node != nullptr && !node->IsBefore(*group.front()) && !group.back()->IsBefore(*node);
}

}  // namespace

// A node's level is the least, not below any of its producers', that is odd if it is supported and
// even if not. Each odd level is a group. A path with k runs of supported nodes needs k groups, and
// reaches level 2k - 1 at most, so none has fewer.
std::vector<NodeGroup> GatherGroups(Graph& graph, absl::FunctionRef<bool(Node&)> is_supported) {
  Levels levels(graph);
  std::vector<NodeGroup> by_level;
  for (Node& node : graph.nodes()) {
    uint32_t level = 0;
    ForEachDependency(node, [&](const Value& value) {
      if (value.producer() != nullptr && &value.graph() == &graph) {
        level = std::max(level, levels[*value.producer()]);
      }
    });
    if ((level % 2 == 1) != is_supported(node)) ++level;
    levels[node] = level;
    if (level >= by_level.size()) by_level.resize(level + 1);
    by_level[level].push_back(&node);
  }

  std::vector<NodeGroup> groups;
  for (size_t level = 1; level < by_level.size(); ++level) {
    for (Node* node : by_level[level]) node->MoveBefore(nullptr);
    if (level % 2 == 1) groups.push_back(std::move(by_level[level]));
  }
  return groups;
}

Boundary BoundaryOf(const NodeGroup& group) {
  Boundary boundary;
  absl::flat_hash_set<const Value*> seen;
  for (const Node* node : group) {
    ForEachDependency(*node, [&](Value& value) {
      if (!IsInside(value.producer(), group) && seen.insert(&value).second)
        boundary.inputs.push_back(&value);
    });
    for (Value* result : node->outputs()) {
      if (result == nullptr) continue;
      bool leaves = result->is_pinned();
      for (const Use& use : result->uses()) leaves = leaves || !IsInside(&use.user(), group);
      if (leaves) boundary.outputs.push_back(result);
    }
  }
  return boundary;
}

void EraseGroup(const NodeGroup& group) {
  for (auto node = group.rbegin(); node != group.rend(); ++node) (*node)->Erase();
}

}  // namespace graft
