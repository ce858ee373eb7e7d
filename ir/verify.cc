#include "graft/ir/verify.h"

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/limits.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

class Verifier {
 public:
  explicit Verifier(const Model& model) : model_(model), uses_seen_(model.value_capacity()) {}

  absl::Status VerifyGraph(const Graph& graph) {
    if (graph.is_erased()) return Invalid("graph ", Quoted(graph.name()), " is erased");
    if (graph.depth() > kMaxGraphNesting) {
      return Invalid("subgraphs are nested more than ", kMaxGraphNesting, " deep");
    }
    absl::flat_hash_set<const Value*> captured;
    size_t num_nodes = 0;
    for (const Node& node : graph.nodes()) {
      ++num_nodes;
      if (absl::Status status = VerifyNode(node, graph, captured); !status.ok()) {
        return Within(Describe(node), status);
      }
    }
    if (num_nodes != graph.num_nodes()) return Invalid("the count of nodes is wrong");
    for (size_t i = 0; i < graph.num_outputs(); ++i) {
      if (graph.output(i) == nullptr) {
        return Invalid("output ", i, " of graph ", Quoted(graph.name()), " has no value");
      }
    }
    GRAFT_RETURN_IF_ERROR(
        Within(Describe(graph.return_node()), VerifyNode(graph.return_node(), graph, captured)));
    GRAFT_RETURN_IF_ERROR(VerifyValues(graph));

    for (const Value& value : graph.captures()) {
      if (captured.erase(&value) == 0) return Invalid(Quoted(value.name()), " is a stale capture");
    }
    if (!captured.empty()) return Invalid("graph ", Quoted(graph.name()), " misses a capture");
    return absl::OkStatus();
  }

 private:
  absl::Status VerifyNode(const Node& node, const Graph& graph,
                          absl::flat_hash_set<const Value*>& captured) {
    if (node.is_erased() || &node.graph() != &graph) return Invalid("it is not of this graph");
    if (node.previous() != nullptr && !node.previous()->IsBefore(node)) {
      return Invalid("its order label is out of order");
    }
    for (const Use& use : node.operands()) {
      const Value* value = use.value();
      if (&use.user() != &node) return Invalid("an input belongs to another node");
      if (value == nullptr) continue;
      if (value->is_erased() || &value->model() != &model_) {
        return Invalid("input ", use.index(), " is erased or of another model");
      }
      if (!IsVisibleAt(*value, node)) {
        return Invalid("it reads ", Quoted(value->name()), ", which is later or out of scope");
      }
      ++uses_seen_[value->id()];
    }
    for (const Attribute& attribute : node.attributes()) {
      if (attribute.is_reference() && graph.function() == nullptr) {
        return Invalid("attribute ", Quoted(attribute.name()),
                       " is a reference outside a function");
      }
      for (const Graph* body : attribute.graphs()) {
        if (body->owner() != &node || body->parent() != &graph || !node.has_subgraphs()) {
          return Invalid("the graph in ", Quoted(attribute.name()), " belongs elsewhere");
        }
        GRAFT_RETURN_IF_ERROR(VerifyGraph(*body));
      }
    }
    ForEachDependency(node, [&](const Value& value) {
      if (&value.graph() != &graph) captured.insert(&value);
    });
    return absl::OkStatus();
  }

  // All uses of the graph's values have been seen by now.
  absl::Status VerifyValues(const Graph& graph) {
    for (size_t i = 0; i < graph.inputs().size(); ++i) {
      const Value& input = *graph.inputs()[i];
      GRAFT_RETURN_IF_ERROR(VerifyValue(input, graph, input.is_input() && input.index() == i));
    }
    for (const Value& value : graph.initializers()) {
      GRAFT_RETURN_IF_ERROR(VerifyValue(value, graph, value.initializer() != nullptr));
    }
    for (const Node& node : graph.nodes()) {
      for (size_t i = 0; i < node.num_outputs(); ++i) {
        const Value* result = node.output(i);
        if (result == nullptr) continue;
        GRAFT_RETURN_IF_ERROR(
            VerifyValue(*result, graph, result->producer() == &node && result->index() == i));
      }
    }
    return absl::OkStatus();
  }

  absl::Status VerifyValue(const Value& value, const Graph& graph, bool knows_its_place) {
    if (!knows_its_place || value.is_erased() || &value.graph() != &graph) {
      return Invalid(Quoted(value.name()), " is listed where it does not belong");
    }
    size_t listed = 0;
    for (const Use& use : value.uses()) listed += use.value() == &value ? 1 : 0;
    if (listed != value.num_uses() || listed != uses_seen_[value.id()]) {
      return Invalid(Quoted(value.name()), " has a use that is in no attached node");
    }
    return absl::OkStatus();
  }

  const Model& model_;
  std::vector<uint32_t> uses_seen_;
};

class CallChecker {
 public:
  // The length of the longest chain of calls that starts with `function`.
  absl::StatusOr<int> Height(const Function& function, int depth) {
    const auto [entry, is_new] = heights_.try_emplace(&function, kOnPath);
    if (!is_new && entry->second == kOnPath) {
      return Invalid("function ", NameOf(function), " is recursive: it ends up calling itself");
    }
    if (depth + (is_new ? 1 : entry->second) > kMaxCallDepth) {
      return Invalid("calls are nested more than ", kMaxCallDepth, " deep at function ",
                     NameOf(function));
    }
    if (!is_new) return entry->second;

    std::vector<const Function*> callees;
    const auto collect = [&](const Node& node) {
      if (node.callee() != nullptr) callees.push_back(node.callee());
    };
    ForEachNode(function.body(), collect);
    for (const Attribute& attribute : function.defaults()) {
      for (const Graph* graph : attribute.graphs()) ForEachNode(*graph, collect);
    }
    int height = 1;
    for (const Function* callee : callees) {
      GRAFT_ASSIGN_OR_RETURN(const int below, Height(*callee, depth + 1));
      height = std::max(height, below + 1);
    }
    return heights_[&function] = height;
  }

 private:
  static constexpr int kOnPath = -1;

  static std::string NameOf(const Function& function) {
    return Quoted(StrCat(function.name().domain, ":", function.name().type));
  }

  absl::flat_hash_map<const Function*, int> heights_;
};

}  // namespace

absl::Status Verify(const Model& model) {
  Verifier verifier(model);
  GRAFT_RETURN_IF_ERROR(verifier.VerifyGraph(model.graph()));
  for (const Function* function : model.functions()) {
    const std::string place = StrCat("function ", Quoted(function->name().type));
    for (const Attribute& attribute : function->defaults()) {
      for (const Graph* graph : attribute.graphs()) {
        GRAFT_RETURN_IF_ERROR(Within(place, verifier.VerifyGraph(*graph)));
      }
    }
    GRAFT_RETURN_IF_ERROR(Within(place, verifier.VerifyGraph(function->body())));
  }
  return CheckCalls(model);
}

absl::Status CheckCalls(const Model& model) {
  CallChecker checker;
  for (const Function* function : model.functions()) {
    GRAFT_RETURN_IF_ERROR(checker.Height(*function, 0).status());
  }
  return absl::OkStatus();
}

}  // namespace graft
