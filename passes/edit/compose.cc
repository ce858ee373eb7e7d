#include "graft/passes/compose.h"

#include <optional>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/access.h"
#include "graft/ir/clone.h"
#include "graft/ir/settle.h"
#include "graft/ir/status.h"
#include "graft/ops/registry.h"
#include "graft/passes/common/constant_pool.h"
#include "graft/passes/common/names.h"
#include "graft/passes/edit/joints.h"
#include "graft/passes/edit/reconcile.h"
#include "graft/passes/edit/typing.h"
#include "graft/passes/shapes/declared_types.h"
#include "graft/passes/shapes/stale_types.h"
#include "graft/serialization/onnx/editing.h"

namespace graft {
namespace {

using internal::ForEachValue;
using internal::Joint;

absl::Status CheckComposable(const Model& model) {
  if (model.dialect() != Model::Dialect::kOnnx) {
    return Invalid("only an ONNX model can be joined; convert it first");
  }
  if (HasTraining(model)) return Invalid("its training information cannot be joined");
  return absl::OkStatus();
}

void RemoveConnectedOutputs(Graph& graph, const std::vector<Joint>& joints) {
  absl::flat_hash_set<std::string_view> connected;
  for (const Joint& joint : joints) {
    if (joint.port != nullptr) connected.insert(joint.port->name);
  }
  graph.RemoveOutputsIf([&](size_t index) {
    if (!connected.contains(graph.port(index).name)) return false;
    internal::InheritPortType(graph, index);
    return true;
  });
}

// The names that the ports of the second model get. Inner names are left to Settle.
class PortNamer {
 public:
  PortNamer(const Graph& first, const Graph& second, std::vector<std::string>& notices)
      : notices_(notices) {
    ForEachValue(first, [&](const Value& value) {
      if (value.is_input() || value.is_graph_output() || value.is_pinned()) {
        kept_.insert(std::string(value.name()));
      }
    });
    taken_ = kept_;
    for (const Value* input : second.inputs()) taken_.insert(std::string(input->name()));
    for (size_t i = 0; i < second.num_outputs(); ++i) {
      taken_.insert(std::string(second.port(i).name));
    }
  }

  std::string NameFor(std::string_view kind, std::string_view name) {
    if (!kept_.contains(std::string(name))) return std::string(name);
    std::string& given = given_[std::string(name)];
    if (given.empty()) {
      given = internal::FreeName(
          name, [&](std::string_view free) { return !taken_.insert(std::string(free)).second; });
      notices_.push_back(StrCat("the second model's ", kind, " ", Quoted(name), " is named ",
                                Quoted(given), ", since the first model has that name too"));
    }
    return given;
  }

 private:
  std::vector<std::string>& notices_;
  absl::flat_hash_set<std::string> kept_;
  absl::flat_hash_set<std::string> taken_;
  absl::flat_hash_map<std::string, std::string> given_;
};

void Append(Model& model, const Model& second, const std::vector<Joint>& joints,
            std::vector<std::string>& notices) {
  Graph& graph = model.graph();
  const Graph& from = second.graph();
  RemoveConnectedOutputs(graph, joints);
  PortNamer namer(graph, from, notices);
  Cloner cloner(second, model);
  for (const Joint& joint : joints) cloner.Map(*joint.input, joint.source);
  for (Value* input : from.inputs()) {
    if (cloner.Lookup(input) != nullptr) continue;
    Value& clone = graph.AddInput(namer.NameFor("input", input->name()),
                                  cloner.CloneType(input->declared_type()));
    clone.set_rider(input->rider().CopyTo(model.arena()));
    if (input->initializer() != nullptr) {
      graph.SetInitializer(clone, model.ImportTensor(*input->initializer()));
    }
    cloner.Map(*input, &clone);
  }
  cloner.CloneBody(from, graph.return_node());
  for (size_t i = 0; i < from.num_outputs(); ++i) {
    const Port& port = from.port(i);
    graph.AddOutput(cloner.Lookup(from.output(i)), namer.NameFor("output", port.name),
                    cloner.CloneType(port.declared_type));
    graph.port(graph.num_outputs() - 1).rider = port.rider.CopyTo(model.arena());
  }
  for (const Function* function : second.functions()) cloner.CloneFunction(*function);

  bool is_annotated = false;
  ForEachValue(from, [&](const Value& value) { is_annotated = is_annotated || value.is_pinned(); });
  if (is_annotated) notices.emplace_back("the second model's annotations of values are not kept");
}

void MergeMetadata(Model& model, const Model& second, std::vector<std::string>& notices) {
  absl::flat_hash_map<std::string_view, std::string_view> values;
  for (const Property& entry : model.info().metadata) values[entry.key] = entry.value;
  for (const Property& entry : second.info().metadata) {
    const auto [known, is_new] = values.emplace(entry.key, entry.value);
    if (is_new) {
      model.info().metadata.push_back(
          {model.arena().Copy(entry.key), model.arena().Copy(entry.value)});
    } else if (known->second != entry.value) {
      notices.push_back(
          StrCat("the models differ in the metadata ", Quoted(entry.key), "; the first's is kept"));
    }
  }
}

// Returns the bytes that this saves.
uint64_t ShareWeights(Graph& graph) {
  ConstantPool pool;
  std::vector<Value*> replaced;
  uint64_t bytes = 0;
  // Initializers come first and then nodes in their order, so a twin is visible where it is needed.
  ForEachValue(graph, [&](Value& value) {
    if (value.constant() == nullptr) return;
    Value* twin = pool.Intern(value, /*scope=*/0);
    if (twin == nullptr || value.is_graph_output()) return;
    bytes += value.constant()->byte_size();
    value.ReplaceAllUsesWith(*twin);
    replaced.push_back(&value);
  });
  for (Value* value : replaced) {
    if (value->producer() != nullptr) {
      value->producer()->Erase();
    } else {
      graph.RemoveInitializer(*value);
    }
  }
  return bytes;
}

// The outputs from `first` on say what the joints have shown.
void RedeclareOutputs(Model& model, size_t first) {
  const Graph& graph = model.graph();
  internal::TypeSpeller speller(model, /*invents_symbols=*/false);
  for (size_t i = first; i < graph.num_outputs(); ++i) {
    Port& port = graph.port(i);
    port.declared_type = speller.Declare(graph.output(i)->type(), port.declared_type);
  }
}

}  // namespace

absl::StatusOr<Composition> Compose(const Model& first, const Model& second,
                                    const ComposeOptions& options) {
  GRAFT_RETURN_IF_ERROR(Within("the first model", CheckComposable(first)));
  GRAFT_RETURN_IF_ERROR(Within("the second model", CheckComposable(second)));
  std::optional<OpRegistry> own;
  const OpRegistry& registry =
      options.registry != nullptr ? *options.registry : own.emplace(DefaultRegistry());
  Composition result;
  result.model = CloneModel(first);
  Model& model = *result.model;
  const std::unique_ptr<Model> tail = CloneModel(second);

  GRAFT_RETURN_IF_ERROR(internal::ReconcileVersions(model, *tail, registry, result.notices));
  internal::ReconcileFunctions(model, *tail);
  Settle(model);
  Settle(*tail);
  GRAFT_ASSIGN_OR_RETURN(const std::vector<Joint> joints,
                         internal::FindJoints(model, *tail, options.connections));
  const bool were_sound = internal::InferAndFindConflict(model, registry).ok() &&
                          internal::InferAndFindConflict(*tail, registry).ok();
  GRAFT_RETURN_IF_ERROR(internal::FitTypes(model, *tail, joints, result.notices));

  Append(model, *tail, joints, result.notices);
  MergeMetadata(model, *tail, result.notices);
  onnx::JoinOrigins(model, second);
  const absl::Status conflict = internal::InferAndFindConflict(model, registry);
  if (were_sound) GRAFT_RETURN_IF_ERROR(Within("the joined models do not fit", conflict));
  RedeclareOutputs(model, model.graph().num_outputs() - tail->graph().num_outputs());
  internal::MendDeclaredTypes(model.graph());
  result.shared_bytes = ShareWeights(model.graph());
  result.num_connections = joints.size();
  Settle(model);
  return result;
}

}  // namespace graft
