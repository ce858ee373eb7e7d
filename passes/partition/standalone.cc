#include "graft/passes/partition/standalone.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "graft/ir/clone.h"

namespace graft {
namespace {

// Leaves out the inner values' declared types, which the new inputs' may contradict, and notes the
// operators that it meets.
class PartCloner final : public Cloner {
 public:
  using Cloner::Cloner;

  void CloneCallees() {
    while (!pending_.empty()) {
      const Function& function = *pending_.back();
      pending_.pop_back();
      CloneFunction(function);
    }
  }

  void DropUnusedImports() {
    std::vector<Opsets::Import>& imports = target().opsets().imports;
    const auto is_unused = [&](const Opsets::Import& entry) {
      return !CanonicalDomain(entry.domain).empty() && !domains_.contains(entry.domain);
    };
    imports.erase(std::remove_if(imports.begin(), imports.end(), is_unused), imports.end());
  }

 private:
  const Type* CloneDeclaredType(const Value& /*value*/) override { return nullptr; }

  void Cloned(const Node& original, Node& /*clone*/) override {
    if (!seen_.insert(&original.op_name()).second) return;
    domains_.emplace(original.op_name().domain);
    if (original.callee() != nullptr) pending_.push_back(original.callee());
  }

  absl::flat_hash_set<const OpName*> seen_;
  absl::flat_hash_set<std::string> domains_;
  std::vector<const Function*> pending_;
};

}  // namespace

std::unique_ptr<Model> MakeStandalone(const Model& model, std::string_view name,
                                      const NodeGroup& nodes, const Boundary& boundary,
                                      absl::FunctionRef<bool(const Value&)> is_weight,
                                      absl::FunctionRef<const Type&(const Value&)> type_of) {
  auto part = std::make_unique<Model>();
  CopyVersions(model, *part);
  part->info().producer_name = "graft";
  Graph& graph = part->graph();
  graph.set_name(name);
  PartCloner cloner(model, *part);
  const auto port_type = [&](const Value& value) {
    const Type& type = type_of(value);
    return type.is_unknown() ? nullptr : cloner.CloneType(&type);
  };

  absl::flat_hash_set<const Value*> fed;
  for (Value* input : boundary.inputs) {
    if (!is_weight(*input)) {
      cloner.Map(*input, &graph.AddInput(input->name(), port_type(*input)));
      fed.insert(input);
      continue;
    }
    Value& weight = cloner.CloneInitializer(*input, graph);
    if (input->is_input() && input->constant() == nullptr) graph.AddInput(weight);
  }
  for (const Node* node : nodes) {
    // One result of a node may be fed while another is computed.
    std::vector<std::pair<const Value*, Value*>> kept;
    for (Value* result : node->outputs()) {
      if (fed.contains(result)) kept.emplace_back(result, cloner.Lookup(result));
    }
    cloner.CloneNode(*node, graph.return_node());
    for (const auto& [result, input] : kept) cloner.Map(*result, input);
  }
  for (Value* output : boundary.outputs) {
    graph.AddOutput(cloner.Lookup(output), output->name(), port_type(*output));
  }
  cloner.CloneCallees();
  cloner.DropUnusedImports();
  return part;
}

}  // namespace graft
