#include "graft/passes/cost/macs.h"

#include <utility>

#include "graft/ops/views/operators.h"
#include "graft/passes/cost/products.h"

namespace graft::cost {
namespace {

// Standard operators that sum products, and have no count.
bool MultipliesUncounted(const Node& node) {
  switch (node.op()) {
    case Op::kCausalConvWithState:
    case Op::kDFT:
    case Op::kDet:
    case Op::kLinearAttention:
    case Op::kLinearClassifier:
    case Op::kLinearRegressor:
    case Op::kSTFT:
    case Op::kSVMClassifier:
    case Op::kSVMRegressor:
      return true;
    default:
      return false;
  }
}

long double EstimateOf(const std::vector<NodeMacs>& nodes) {
  long double sum = 0;
  for (const NodeMacs& entry : nodes) sum += entry.macs.Estimate();
  return sum;
}

class MacCounter {
 public:
  explicit MacCounter(Inference& inference) : inference_(inference) {}

  std::vector<NodeMacs> Count(const Graph& graph) {
    std::vector<NodeMacs> found;
    for (const Node& node : graph.nodes()) {
      if (node.has_subgraphs()) {
        for (NodeMacs& inner : CountSubgraphs(node)) found.push_back(std::move(inner));
      } else if (std::optional<Formula> macs = ProductsOf(node)) {
        found.push_back(Entry(node, *std::move(macs), "its shapes are not known"));
      } else if (inference_.SchemaOf(node) == nullptr) {
        found.push_back({&node, {}, "graft does not know the operator"});
      } else if (MultipliesUncounted(node) || IsRegisteredByCaller(node)) {
        found.push_back({&node, {}, "graft has no count for the operator"});
      }
    }
    return found;
  }

 private:
  static NodeMacs Entry(const Node& node, Formula macs, std::string_view gap) {
    return macs.is_known() ? NodeMacs{&node, std::move(macs), {}} : NodeMacs{&node, {}, gap};
  }

  bool IsRegisteredByCaller(const Node& node) {
    return node.op() == Op::kOther && !inference_.SchemaOf(node)->Has(kElementwise) &&
           standard_.Find(node.op_name(), 1) == nullptr;
  }

  Dim ElementOf(Value* value) {
    const Contents* contents = value != nullptr ? inference_.ContentsOf(*value) : nullptr;
    return contents != nullptr && contents->elements.size() == 1 ? contents->elements[0] : Dim();
  }

  std::vector<NodeMacs> CountSubgraphs(const Node& node) {
    if (node.Is(Op::kIf)) return CountBranch(IfOp(node));
    const Formula trips = node.Is(Op::kLoop)   ? TripsOf(LoopOp(node))
                          : node.Is(Op::kScan) ? TripsOf(ScanOp(node))
                                               : Dim();
    std::vector<NodeMacs> found;
    node.ForEachSubgraph([&](const Graph& body) {
      for (const NodeMacs& once : Count(body)) {
        found.push_back(!once.gap.empty() ? once
                                          : Entry(*once.node, once.macs * trips,
                                                  "it is not known how often it runs"));
      }
    });
    return found;
  }

  std::vector<NodeMacs> CountBranch(const IfOp& branch) {
    const Dim condition = ElementOf(branch.cond());
    if (condition.is_number()) {
      return Count(condition.Is(0) ? *branch.else_branch() : *branch.then_branch());
    }
    std::vector<NodeMacs> larger = Count(*branch.then_branch());
    std::vector<NodeMacs> smaller = Count(*branch.else_branch());
    if (EstimateOf(larger) < EstimateOf(smaller)) larger.swap(smaller);
    for (const NodeMacs& entry : smaller) {
      larger.push_back({entry.node,
                        {},
                        !entry.gap.empty() ? entry.gap : "it is in the cheaper branch of an If"});
    }
    return larger;
  }

  Dim TripsOf(const LoopOp& loop) {
    const Graph& body = *loop.body();
    const Dim most = ElementOf(loop.trip_count());
    if (most.is_number() && most.number() <= 0) return 0;
    if (loop.cond() != nullptr && !ElementOf(loop.cond()).Is(1)) return {};
    Value* goes_on = body.output(0);
    while (goes_on != nullptr && goes_on->ProducerIf(Op::kIdentity) != nullptr) {
      goes_on = goes_on->producer()->input(0);
    }
    const bool is_passed_on = body.inputs().size() > 1 && goes_on == body.inputs()[1];
    return is_passed_on || ElementOf(goes_on).Is(1) ? most : Dim();
  }

  static Dim TripsOf(const ScanOp& scan) {
    const Value* first =
        scan.node().input(scan.node().num_inputs() - static_cast<size_t>(scan.num_scan_inputs()));
    if (first == nullptr || scan.version() < 9) return {};
    return first->type().dim(scan.scan_input_axes().empty() ? 0 : scan.scan_input_axes()[0]);
  }

  Inference& inference_;
  const OpRegistry standard_ = DefaultRegistry();
};

}  // namespace

std::vector<NodeMacs> MacsOf(const Graph& graph, Inference& inference) {
  return MacCounter(inference).Count(graph);
}

std::optional<int64_t> FixedMacsOf(const Graph& graph, Inference& inference) {
  Formula sum;
  for (const NodeMacs& entry : MacsOf(graph, inference)) {
    if (!entry.gap.empty()) return std::nullopt;
    sum += entry.macs;
  }
  return sum.number();
}

}  // namespace graft::cost
