#include "graft/passes/text_rules/sample.h"

#include <optional>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/clone.h"
#include "graft/ir/status.h"
#include "graft/ops/table/signature.h"

namespace graft::internal {
namespace {

class Sampler final : public Cloner {
 public:
  Sampler(const TextRule& rule, Model& target) : Cloner(*rule.file, target), rule_(rule) {}

 private:
  std::optional<Attribute> CloneReference(const Attribute& reference, Graph& graph) override {
    for (const Attribute& given : rule_.match->defaults()) {
      if (given.name() != reference.reference() || !given.graphs().empty()) continue;
      return CloneAttribute(given.WithName(reference.name()), graph);
    }
    if (reference.kind() != Attribute::Kind::kFloat) return std::nullopt;
    // No two are equal, and none is a usual default.
    const float next = 0.37F + 0.23F * static_cast<float>(floats_.size());
    const float number = floats_.try_emplace(reference.reference(), next).first->second;
    return CloneAttribute(Attribute::Float(reference.name(), number), graph);
  }

  const TextRule& rule_;
  absl::flat_hash_map<std::string_view, float> floats_;
};

// Imports what `function` does, and copies the functions that it calls.
void AddNeedsOf(const Function& function, Cloner& cloner, Model& model) {
  for (const Opsets::Import& import : function.opsets.imports) {
    if (model.opsets().VersionOf(CanonicalDomain(import.domain)) != 0) continue;
    model.opsets().Set(CanonicalDomain(import.domain), import.version);
  }
  ForEachNode(function.body(), [&](const Node& node) {
    const Function* callee = node.callee();
    if (callee != nullptr && cloner.CloneFunction(*callee) != nullptr) {
      AddNeedsOf(*callee, cloner, model);
    }
  });
}

}  // namespace

absl::StatusOr<std::unique_ptr<Model>> SampleOf(const TextRule& rule) {
  auto model = std::make_unique<Model>();
  Cloner cloner(*rule.file, *model);
  AddNeedsOf(*rule.match, cloner, *model);
  AddNeedsOf(*rule.replace, cloner, *model);
  Graph& graph = model->graph();
  Sampler(rule, *model).CloneGraph(rule.match->body(), graph);
  graph.set_name(rule.name());
  for (const Node& node : graph.nodes()) {
    if (node.op() == Op::kOther) continue;
    const bool lacks_value = node.op() == Op::kConstant && node.attributes().empty();
    const Signature* signature = SignatureOf(node.op(), graph.opset(node.op_name().domain));
    if (!lacks_value && signature->Check(node).ok()) continue;
    return Invalid("an attribute of ", Describe(node),
                   " needs a value in the pattern's header, as in <axis = 1>");
  }
  return model;
}

}  // namespace graft::internal
