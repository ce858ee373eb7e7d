#include "graft/passes/edit/reconcile.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/clone.h"
#include "graft/ir/settle.h"
#include "graft/ir/status.h"
#include "graft/passes/convert_opset.h"
#include "graft/passes/inline/imports.h"
#include "graft/passes/ir_version.h"
#include "graft/passes/opset/converter.h"
#include "graft/printer/printer.h"

namespace graft::internal {
namespace {

constexpr int64_t kWeightsAreNoInputsSince = 4;

// The operators that a model uses and does not define.
std::vector<const OpName*> UndefinedOperators(const Model& model) {
  std::vector<const OpName*> operators;
  absl::flat_hash_set<const OpName*> seen;
  ForEachGraph(model, [&](const Graph& graph) {
    for (const Node& node : graph.nodes()) {
      const OpName& op = node.op_name();
      if (op.function == nullptr && seen.insert(&op).second) operators.push_back(&op);
    }
  });
  return operators;
}

absl::Status ReconcileDefaultDomain(Model& first, Model& second, const OpRegistry& registry,
                                    std::vector<std::string>& notices) {
  const auto [lower, higher] = std::minmax({first.graph().opset(), second.graph().opset()});
  if (lower == 0 || lower == higher) return absl::OkStatus();
  const int64_t opset = std::max(higher, kOldestOpset);
  ConvertOpsetOptions options;
  options.registry = &registry;
  for (Model* model : {&first, &second}) {
    if (model->graph().opset() == opset) continue;
    const std::string_view place = model == &first ? "the first model" : "the second model";
    const absl::StatusOr<ConvertOpsetReport> report = ConvertOpset(*model, opset, options);
    if (!report.ok()) return Invalid(place, ": ", MessageOf(report.status()));
    for (const std::string& notice : report->notices)
      notices.push_back(StrCat(place, ": ", notice));
  }
  return absl::OkStatus();
}

// What one model asks of the domains.
struct DomainNeeds {
  explicit DomainNeeds(const Model& model) {
    for (const Opsets::Import& import : model.opsets().imports) {
      versions[std::string(CanonicalDomain(import.domain))] = import.version;
    }
    for (const OpName* op : UndefinedOperators(model))
      operators[std::string(op->domain)].push_back(op);
  }

  // An operator whose meaning might change at `version`, or null.
  const OpName* ObstacleTo(const std::string& domain, int64_t version) {
    for (const OpName* op : operators[domain]) {
      if (!KeepsMeaning(*op, versions[domain], version)) return op;
    }
    return nullptr;
  }

  absl::flat_hash_map<std::string, int64_t> versions;
  absl::flat_hash_map<std::string, std::vector<const OpName*>> operators;
};

absl::Status ReconcileOtherDomains(Model& first, Model& second) {
  DomainNeeds ours(first);
  DomainNeeds theirs(second);
  absl::flat_hash_map<std::string, int64_t> agreed;
  for (const Opsets::Import& import : second.opsets().imports) {
    const std::string domain(CanonicalDomain(import.domain));
    const int64_t version = theirs.versions[domain];
    const auto [known, is_new] = ours.versions.emplace(domain, version);
    if (is_new) first.opsets().imports.push_back({domain, version});
    const int64_t own = known->second;
    if (own == version) continue;
    const auto obstacle_to = [&](int64_t candidate) {
      const OpName* op = ours.ObstacleTo(domain, candidate);
      return op != nullptr ? op : theirs.ObstacleTo(domain, candidate);
    };
    const OpName* obstacle = obstacle_to(std::max(own, version));
    if (obstacle != nullptr && obstacle_to(std::min(own, version)) != nullptr) {
      return Invalid("the first model imports version ", own, " of ", Quoted(domain),
                     " and the second version ", version, ", and graft cannot convert ",
                     Quoted(obstacle->type));
    }
    agreed[domain] = obstacle == nullptr ? std::max(own, version) : std::min(own, version);
  }
  const auto adopt = [&](Opsets& opsets) {
    for (Opsets::Import& import : opsets.imports) {
      const auto found = agreed.find(import.domain);
      if (found != agreed.end()) import.version = found->second;
    }
  };
  for (Model* model : {&first, &second}) {
    adopt(model->opsets());
    for (Function* function : model->functions()) adopt(function->opsets);
  }
  return absl::OkStatus();
}

const OpName& NameIn(Model& model, const OpName& name) {
  return model.OpNameOf(name.domain, name.type, name.overload);
}

// Nothing if a constant in it cannot be read.
std::optional<std::string> TextOf(const Function& function) {
  std::string text;
  PrintOptions options;
  options.embed_external_data = true;
  options.node_names = false;
  const auto append = [&](std::string_view piece) {
    text += piece;
    return absl::OkStatus();
  };
  return Print(function, append, options).ok() ? std::optional(std::move(text)) : std::nullopt;
}

// Tells whether functions mean in another model what they do in their own.
class Twins {
 public:
  explicit Twins(Model& other) : other_(other) {}

  // The other model has one of this name and text, and the same holds of all that it calls.
  bool HasTwin(const Function& function) {
    if (const auto known = answers_.find(&function); known != answers_.end()) return known->second;
    const Function* twin = NameIn(other_, function.name()).function;
    const std::optional<std::string> text = twin != nullptr ? TextOf(function) : std::nullopt;
    bool is_same = text && text == TextOf(*twin);
    const auto compare_callee = [&](const Node& node) {
      is_same = is_same &&
                (node.callee() != nullptr ? HasTwin(*node.callee())
                                          : NameIn(other_, node.op_name()).function == nullptr);
    };
    ForEachNode(function.body(), compare_callee);
    for (const Attribute& attribute : function.defaults()) {
      for (const Graph* graph : attribute.graphs()) ForEachNode(*graph, compare_callee);
    }
    return answers_[&function] = is_same;
  }

 private:
  Model& other_;
  absl::flat_hash_map<const Function*, bool> answers_;
};

void RenameFunctions(Model& model, const std::vector<const Function*>& functions,
                     absl::flat_hash_set<std::string>& taken) {
  if (functions.empty()) return;
  absl::flat_hash_map<const Function*, const OpName*> heirs;
  Cloner cloner(model, model);
  for (const Function* old : functions) {
    const OpName& name = old->name();
    const std::string type = FreeName(
        name.type, [&](std::string_view free) { return !taken.insert(std::string(free)).second; });
    Function& heir = *model.AddFunction(model.OpNameOf(name.domain, type, name.overload));
    heir.opsets = old->opsets;
    heir.attribute_names = old->attribute_names;
    heir.doc_string = old->doc_string;
    heir.rider = old->rider;
    cloner.CloneGraph(old->body(), heir.body());
    for (const Attribute& attribute : old->defaults()) {
      heir.AddDefault(cloner.CloneAttribute(attribute, heir.body()));
    }
    heirs[old] = &heir.name();
  }
  ForEachGraph(model, [&](const Graph& graph) {
    for (Node& node : graph.nodes()) {
      if (const auto heir = heirs.find(node.callee()); heir != heirs.end()) {
        node.set_op_name(*heir->second);
      }
    }
  });
  model.RemoveFunctionsIf([&](const Function& function) { return heirs.contains(&function); });
}

}  // namespace

std::string FreeName(std::string_view name, absl::FunctionRef<bool(std::string_view)> is_taken) {
  for (int number = 2;; ++number) {
    std::string candidate = StrCat(name, "_", number);
    if (!is_taken(candidate)) return candidate;
  }
}

absl::Status ReconcileVersions(Model& first, Model& second, const OpRegistry& registry,
                               std::vector<std::string>& notices) {
  for (Model* model : {&first, &second}) {
    if (model->ir_version() >= kWeightsAreNoInputsSince) continue;
    GRAFT_RETURN_IF_ERROR(SetIrVersion(*model, kWeightsAreNoInputsSince));
  }
  GRAFT_RETURN_IF_ERROR(ReconcileDefaultDomain(first, second, registry, notices));
  const int64_t version = std::max(first.ir_version(), second.ir_version());
  first.set_ir_version(version);
  second.set_ir_version(version);
  return ReconcileOtherDomains(first, second);
}

void ReconcileFunctions(Model& first, Model& second) {
  absl::flat_hash_set<std::string> taken;
  // A function must not take over an operator of the other model's runtime.
  absl::flat_hash_set<const Function*> in_the_way;
  for (const auto& [model, other] : {std::pair(&first, &second), std::pair(&second, &first)}) {
    Settle(*model);
    for (const Function* function : model->functions())
      taken.insert(std::string(function->name().type));
    for (const OpName* op : UndefinedOperators(*model)) {
      taken.insert(std::string(op->type));
      in_the_way.insert(NameIn(*other, *op).function);
    }
  }
  std::vector<const Function*> renamed;
  for (const Function* function : first.functions()) {
    if (in_the_way.contains(function)) renamed.push_back(function);
  }
  RenameFunctions(first, renamed, taken);

  renamed.clear();
  Twins twins(first);
  for (const Function* function : second.functions()) {
    const bool has_namesake = NameIn(first, function->name()).function != nullptr;
    if (in_the_way.contains(function) || (has_namesake && !twins.HasTwin(*function))) {
      renamed.push_back(function);
    }
  }
  RenameFunctions(second, renamed, taken);
}

}  // namespace graft::internal
