#include "graft/passes/edit.h"

#include <memory>
#include <optional>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/clone.h"
#include "graft/ir/settle.h"
#include "graft/ir/status.h"
#include "graft/ops/registry.h"
#include "graft/passes/edit/ports.h"
#include "graft/serialization/onnx/editing.h"

namespace graft {
namespace {

bool ChangesPorts(const EditOptions& options) {
  return !options.renames.empty() || !options.add_outputs.empty() ||
         !options.remove_outputs.empty() || !options.order_inputs.empty() ||
         !options.bindings.empty() || !options.port_types.empty();
}

void SetMetadata(Model& model, const EditOptions& options) {
  absl::flat_hash_map<std::string_view, std::string_view> values;
  for (const auto& [key, value] : options.metadata) values[key] = model.arena().Copy(value);
  absl::flat_hash_set<std::string_view> present;
  std::vector<Property>& entries = model.info().metadata;
  for (Property& entry : entries) {
    present.insert(entry.key);
    if (const auto set = values.find(entry.key); set != values.end()) entry.value = set->second;
  }
  for (const auto& [key, value] : options.metadata) {
    if (present.insert(key).second) entries.push_back({model.arena().Copy(key), values[key]});
  }
}

void NameNodes(Model& model) {
  absl::flat_hash_set<std::string_view> taken;
  std::vector<Node*> nameless;
  ForEachGraph(model, [&](const Graph& graph) {
    for (Node& node : graph.nodes()) {
      if (node.name().empty()) {
        nameless.push_back(&node);
      } else {
        taken.insert(node.name());
      }
    }
  });
  absl::flat_hash_map<std::string_view, uint64_t> counts;
  for (Node* node : nameless) {
    const std::string_view type = node->op_name().type;
    do {
      node->set_name(StrCat(type, "_", counts[type]++));
    } while (!taken.insert(node->name()).second);
  }
}

}  // namespace

absl::StatusOr<EditReport> Edit(Model& model, const EditOptions& options) {
  if (model.dialect() != Model::Dialect::kOnnx) {
    return Invalid("only an ONNX model can be edited; convert it first");
  }
  for (const auto& [key, value] : options.metadata) {
    if (key.empty()) return Invalid("the metadata ", Quoted(value), " needs a key");
  }
  EditReport report;
  if (ChangesPorts(options)) {
    std::optional<OpRegistry> own;
    const OpRegistry& registry =
        options.registry != nullptr ? *options.registry : own.emplace(DefaultRegistry());
    // A step may fail on what an earlier one did, so a copy goes first.
    GRAFT_RETURN_IF_ERROR(internal::EditPorts(*CloneModel(model), options, registry).status());
    GRAFT_ASSIGN_OR_RETURN(report, internal::EditPorts(model, options, registry));
  }
  SetMetadata(model, options);
  if (options.strip) onnx::StripDocumentation(model);
  if (options.name_nodes) {
    Settle(model);  // It may add nodes.
    NameNodes(model);
  }
  return report;
}

}  // namespace graft
