// The multiply-adds of nodes and graphs, from the facts that inference has left on their values.

#ifndef GRAFT_PASSES_COST_MACS_H_
#define GRAFT_PASSES_COST_MACS_H_

#include <optional>
#include <string_view>
#include <vector>

#include "graft/ir/model.h"
#include "graft/ops/inference.h"
#include "graft/passes/cost/formula.h"

namespace graft::cost {

struct NodeMacs {
  const Node* node;
  Formula macs;          // For all the times that it runs.
  std::string_view gap;  // Why they are not counted, or empty.
};

// Those of its nodes, subgraphs included, that multiply or may. Linear, times the nesting.
std::vector<NodeMacs> MacsOf(const Graph& graph, Inference& inference);

// Their sum, if all are counted and it is a number.
std::optional<int64_t> FixedMacsOf(const Graph& graph, Inference& inference);

}  // namespace graft::cost

#endif  // GRAFT_PASSES_COST_MACS_H_
