#include "graft/passes/engine/kept_nodes.h"

#include <algorithm>

#include "graft/ir/strings.h"

namespace graft {

KeptNodes::~KeptNodes() {
  for (const Handle<Value>& handle : pinned_) {
    if (Value* value = handle.get()) value->set_pinned(false);
  }
}

absl::Status KeptNodes::Check(const Model& model) const {
  if (entries_.empty()) return absl::OkStatus();
  absl::flat_hash_set<std::string_view> missing = names_;
  for (const std::string& spelling : KnownSpellings(model)) missing.erase(spelling);
  ForEachGraph(model, [&](const Graph& graph) {
    for (const Node& node : graph.nodes()) {
      if (!node.name().empty()) missing.erase(node.name());
      for (const Value* result : node.outputs()) {
        if (result != nullptr) missing.erase(result->name());
      }
    }
  });
  for (const std::string& entry : entries_) {
    if (!missing.contains(entry)) continue;
    return absl::NotFoundError(
        StrCat("`keep_nodes` has ", Quoted(entry), ", which names no node, result or operator"));
  }
  return absl::OkStatus();
}

bool KeptNodes::IsNamed(const Node& node) const {
  const auto is_listed = [&](std::string_view name) {
    return !name.empty() && names_.contains(name);
  };
  return is_listed(node.name()) ||
         std::any_of(node.outputs().begin(), node.outputs().end(), [&](const Value* result) {
           return result != nullptr && is_listed(result->name());
         });
}

bool KeptNodes::Contains(const Node& node) {
  return !entries_.empty() && (ops_.Contains(node.op_name()) || IsNamed(node));
}

absl::flat_hash_set<const Function*> KeptNodes::FunctionsToKeep(const Model& model) const {
  absl::flat_hash_set<const Function*> functions;
  if (entries_.empty()) return functions;
  for (const Function* function : model.functions()) {
    ForEachNode(function->body(), [&](const Node& node) {
      if (IsNamed(node)) functions.insert(function);
    });
  }
  return functions;
}

void KeptNodes::Pin(Graph& root) {
  if (entries_.empty()) return;
  ForEachNode(root, [&](const Node& node) {
    if (!Contains(node)) return;
    for (Value* result : node.outputs()) {
      if (result == nullptr || result->is_pinned()) continue;
      result->set_pinned(true);
      pinned_.emplace_back(*result);
    }
  });
}

}  // namespace graft
