// SortTopologically, of graph.h.

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "graft/ir/graph.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

// Moves what `anchor` needs, directly or not, ahead of it. It is a depth-first search on a stack of
// its own, since a chain may be as long as the graph.
absl::Status HoistProducers(Node& anchor) {
  struct Step {
    Node* node;
    bool is_expanded;
  };
  const auto is_late = [&](const Node* node) {
    return node != nullptr && &node->graph() == &anchor.graph() && !node->IsBefore(anchor);
  };
  bool any_late = false;
  ForEachDependency(anchor, [&](Value& value) { any_late |= is_late(value.producer()); });
  if (!any_late) return absl::OkStatus();

  std::vector<Step> stack = {{&anchor, false}};
  absl::flat_hash_set<const Node*> expanded;
  while (!stack.empty()) {
    const Step step = stack.back();
    stack.pop_back();
    if (step.is_expanded) {
      step.node->MoveBefore(&anchor);
      continue;
    }
    if (!is_late(step.node)) continue;
    // One that was expanded and is still late is on the path to here.
    if (!expanded.insert(step.node).second) {
      return Invalid("the graph has a cycle through ", Describe(*step.node));
    }
    stack.push_back({step.node, true});
    const size_t first = stack.size();
    ForEachDependency(*step.node, [&](Value& value) {
      if (is_late(value.producer())) stack.push_back({value.producer(), false});
    });
    std::reverse(stack.begin() + static_cast<ptrdiff_t>(first), stack.end());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status SortTopologically(Graph& graph) {
  for (Node& node : graph.nodes()) GRAFT_RETURN_IF_ERROR(HoistProducers(node));
  return absl::OkStatus();
}

}  // namespace graft
