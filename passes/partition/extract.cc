#include "graft/passes/partition/extract.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/status.h"
#include "graft/passes/common/names.h"
#include "graft/passes/partition/inferred.h"
#include "graft/passes/partition/standalone.h"
#include "graft/passes/shapes/declared_types.h"

namespace graft {
namespace {

using internal::ForEachValue;

std::string NamesOf(const std::vector<Value*>& values) {
  std::string names;
  for (const Value* value : values)
    StrAppend(names, names.empty() ? "" : ", ", Quoted(value->name()));
  return names;
}

absl::StatusOr<std::vector<Value*>> ValuesNamed(Graph& main,
                                                const std::vector<std::string>& names) {
  absl::flat_hash_map<std::string_view, Value*> found;
  for (const std::string& name : names) {
    if (!found.emplace(name, nullptr).second) return Invalid(Quoted(name), " is named twice");
  }
  ForEachValue(main, [&](Value& value) {
    if (const auto entry = found.find(value.name()); entry != found.end()) entry->second = &value;
  });
  std::vector<Value*> values;
  for (const std::string& name : names) {
    if (values.emplace_back(found[name]) == nullptr) return internal::NoSuchValue(main, name);
  }
  return values;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Model>> Extract(Model& model, const ExtractOptions& options) {
  if (model.dialect() != Model::Dialect::kOnnx)
    return Invalid("only an ONNX model can be cut; convert it first");
  const Inferred inferred(model, options.registry);
  Graph& main = model.graph();
  Boundary boundary;
  GRAFT_ASSIGN_OR_RETURN(boundary.inputs, ValuesNamed(main, options.inputs));
  GRAFT_ASSIGN_OR_RETURN(boundary.outputs, ValuesNamed(main, options.outputs));
  absl::flat_hash_map<const Value*, const Type*> port_types;
  for (size_t i = 0; i < main.num_outputs(); ++i) {
    if (options.outputs.empty()) boundary.outputs.push_back(main.output(i));
    if (main.port(i).declared_type != nullptr)
      port_types[main.output(i)] = main.port(i).declared_type;
  }

  const absl::flat_hash_set<const Value*> fed(boundary.inputs.begin(), boundary.inputs.end());
  std::vector<bool> is_needed(model.value_capacity());
  const auto need = [&](const Value& value) { is_needed[value.id()] = !fed.contains(&value); };
  for (const Value* output : boundary.outputs) need(*output);
  NodeGroup nodes;
  for (Node* node = main.last_node(); node != nullptr; node = node->previous()) {
    const auto is_wanted = [&](const Value* result) {
      return result != nullptr && is_needed[result->id()];
    };
    if (std::none_of(node->outputs().begin(), node->outputs().end(), is_wanted)) continue;
    nodes.push_back(node);
    ForEachDependency(*node, need);
  }
  std::reverse(nodes.begin(), nodes.end());

  std::vector<Value*> missing;
  ForEachValue(main, [&](Value& value) {
    if (value.producer() != nullptr || !is_needed[value.id()]) return;
    const bool may_join = value.initializer() != nullptr || options.inputs.empty();
    (may_join ? boundary.inputs : missing).push_back(&value);
  });
  if (!missing.empty()) {
    return Invalid("the cut is incomplete: the outputs also need the model's ",
                   missing.size() == 1 ? "input " : "inputs ", NamesOf(missing),
                   "; add that, or the values computed from it, to the inputs");
  }

  internal::TypeSpeller speller(model, /*invents_symbols=*/false);
  const auto type_of = [&](const Value& value) -> const Type& {
    const auto port = port_types.find(&value);
    return port != port_types.end() ? *port->second : speller.PortType(value);
  };
  for (const std::vector<Value*>* ports : {&boundary.inputs, &boundary.outputs}) {
    for (const Value* value : *ports) {
      const Type& type = type_of(*value);
      if (type.is_unknown() || (type.is_tensor() && type.element() == ElementType::kUndefined)) {
        return Invalid("the type of ", Quoted(value->name()),
                       " is neither declared nor can it be inferred");
      }
    }
  }
  const auto is_weight = [&](const Value& value) {
    return value.initializer() != nullptr && !fed.contains(&value);
  };
  return MakeStandalone(model, main.name().empty() ? "extracted" : main.name(), nodes, boundary,
                        is_weight, type_of);
}

}  // namespace graft
