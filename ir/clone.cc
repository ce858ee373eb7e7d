#include "graft/ir/clone.h"

#include <algorithm>
#include <cassert>

#include "graft/ir/access.h"
#include "graft/ir/outer_values.h"

namespace graft {

void Cloner::Map(const Value& from, Value* to) {
  if (from.id() >= map_.size()) map_.resize(std::max<size_t>(from.id() + 1, 2 * map_.size()));
  map_[from.id()] = {to, from.generation() + 1};
  if (to != nullptr) InheritSubgraphDeclaration(from, *to);
}

Value* Cloner::Lookup(Value* from) const {
  if (from == nullptr) return nullptr;
  if (from->id() < map_.size() && map_[from->id()].generation == from->generation() + 1) {
    return map_[from->id()].to;
  }
  return crosses_models() ? nullptr : from;
}

Stable Cloner::CloneText(std::string_view text) {
  return Stable(crosses_models() ? target_.arena().Copy(text) : text);
}

Rider Cloner::CloneRider(const Rider& rider) {
  return crosses_models() ? rider.CopyTo(target_.arena()) : rider;
}

const Tensor& Cloner::CloneTensor(const Tensor& tensor) { return target_.ImportTensor(tensor); }

const Type* Cloner::CloneType(const Type* type) {
  return type != nullptr && crosses_models() ? &target_.types().Import(*type) : type;
}

void Cloner::CloneLabels(const Value& from, Value& to) {
  if (!from.name().empty()) to.set_name(CloneName(from.name()));
  to.set_declared_type(from.is_input() ? CloneType(from.declared_type()) : CloneDeclaredType(from));
  if (to.declared_type() != nullptr || from.declared_type() == nullptr) {
    to.set_rider(CloneRider(from.rider()));
  }
  Map(from, &to);
}

Attribute Cloner::CloneAttribute(const Attribute& attribute, Graph& graph) {
  using Kind = Attribute::Kind;
  if (!crosses_models() && attribute.graphs().empty()) return attribute;
  Arena& arena = target_.arena();
  const Attribute copy = attribute.CopyTo(arena);
  const Rider rider = CloneRider(attribute.rider());
  const Kind kind = attribute.kind();
  if (!attribute.graphs().empty()) {
    const absl::Span<Graph*> bodies = arena.Copy(attribute.graphs());
    for (Graph*& body : bodies) {
      const Graph& original = *std::exchange(body, &graph.NewSubgraph());
      CloneGraph(original, *body);
    }
    return (kind == Kind::kGraph ? Attribute::OfGraph(copy.name(), *bodies[0])
                                 : Attribute::OfGraphs(copy.name(), bodies))
        .WithRider(rider);
  }
  if (!attribute.tensors().empty()) {
    const absl::Span<const Tensor*> tensors = arena.Copy(attribute.tensors());
    for (const Tensor*& tensor : tensors) tensor = &CloneTensor(*tensor);
    return (attribute.tensor() != nullptr
                ? Attribute::OfTensor(copy.name(), *tensors[0])
                : Attribute::OfTensors(copy.name(), tensors, kind == Kind::kSparseTensors))
        .WithRider(rider);
  }
  if (!attribute.types().empty()) {
    const absl::Span<const Type*> types = arena.Copy(attribute.types());
    for (const Type*& type : types) type = CloneType(type);
    return (kind == Kind::kType ? Attribute::OfType(copy.name(), *types[0])
                                : Attribute::OfTypes(copy.name(), types))
        .WithRider(rider);
  }
  return copy.WithRider(rider);
}

Node& Cloner::CloneNode(const Node& node, Node& position) {
  Graph& graph = position.graph();
  const OpName& op = node.op_name();
  Node& clone = graph.InsertNode(
      &position, crosses_models() ? target_.OpNameOf(op.domain, op.type, op.overload) : op,
      node.num_inputs(), node.num_outputs());
  for (size_t i = 0; i < node.num_inputs(); ++i) clone.operands()[i].Set(Lookup(node.input(i)));
  for (size_t i = 0; i < node.num_outputs(); ++i) {
    if (node.output(i) != nullptr) CloneLabels(*node.output(i), clone.NewOutput(i));
  }
  clone.ReserveAttributes(node.attributes().size());
  for (const Attribute& attribute : node.attributes()) {
    if (!attribute.is_reference()) {
      clone.AddStableAttribute(CloneAttribute(attribute, graph));
    } else if (const std::optional<Attribute> bound = CloneReference(attribute, graph)) {
      clone.AddStableAttribute(*bound);
    }
  }
  if (!node.name().empty()) clone.set_name(CloneNodeName(node.name()));
  clone.set_rider(CloneRider(node.rider()));
  Cloned(node, clone);
  return clone;
}

Value& Cloner::CloneInitializer(const Value& value, Graph& graph) {
  Value& clone = graph.AddInitializer(CloneTensor(*value.initializer()));
  CloneLabels(value, clone);
  return clone;
}

void Cloner::CloneBody(const Graph& graph, Node& position) {
  assert(&position.graph() != &graph);
  for (const Value& value : graph.initializers()) {
    if (!value.is_input()) CloneInitializer(value, position.graph());
  }
  for (const Node& node : graph.nodes()) CloneNode(node, position);
}

void Cloner::CloneGraph(const Graph& from, Graph& to) {
  to.set_name(from.name());
  to.set_rider(CloneRider(from.rider()));
  for (const Value* input : from.inputs()) CloneLabels(*input, to.AddInput());
  for (Value& value : from.initializers()) {
    if (value.is_input()) {
      to.SetInitializer(*Lookup(&value), CloneTensor(*value.initializer()));
    } else {
      CloneInitializer(value, to);
    }
  }
  for (const Node& node : from.nodes()) CloneNode(node, to.return_node());
  for (size_t i = 0; i < from.num_outputs(); ++i) {
    const Port& port = from.port(i);
    to.AddOutput(Lookup(from.output(i)));
    to.port(i) = {port.name.empty() ? port.name : CloneName(port.name).text,
                  CloneType(port.declared_type), CloneRider(port.rider)};
  }
  if (!HasUnknownOwner(from)) return;
  for (Value* input : from.inputs()) Lookup(input)->set_name(CloneText(input->name()));
  for (size_t i = 0; i < from.num_outputs(); ++i)
    to.port(i).name = CloneText(from.port(i).name).text;
}

Function* Cloner::CloneFunction(const Function& function) {
  const OpName& name = function.name();
  Function* clone = target_.AddFunction(target_.OpNameOf(name.domain, name.type, name.overload));
  if (clone == nullptr) return nullptr;
  clone->opsets = function.opsets;
  for (Opsets::Import& entry : clone->opsets.imports) entry.rider = CloneRider(entry.rider);
  clone->attribute_names = function.attribute_names;
  clone->doc_string = function.doc_string;
  clone->rider = CloneRider(function.rider);
  CloneGraph(function.body(), clone->body());
  for (const Attribute& attribute : function.defaults()) {
    clone->AddDefault(CloneAttribute(attribute, clone->body()));
  }
  return clone;
}

void CopyVersions(const Model& from, Model& to) {
  to.set_dialect(from.dialect());
  to.set_ir_version(from.ir_version());
  Access::SetOrigin(to, Access::Origin(from));
  to.opsets() = from.opsets();
  for (Opsets::Import& entry : to.opsets().imports) entry.rider = entry.rider.CopyTo(to.arena());
}

std::unique_ptr<Model> CloneModel(const Model& model) {
  auto clone = std::make_unique<Model>();
  Arena& arena = clone->arena();
  CopyVersions(model, *clone);
  ModelInfo& info = clone->info() = model.info();
  info.rider = info.rider.CopyTo(arena);
  for (Property& entry : info.metadata) {
    entry = {arena.Copy(entry.key), arena.Copy(entry.value), entry.rider.CopyTo(arena)};
  }

  Cloner cloner(model, *clone);
  cloner.CloneGraph(model.graph(), clone->graph());
  for (const Function* function : model.functions()) cloner.CloneFunction(*function);
  const auto copy_pin = [&](Value* value) {
    if (value != nullptr && value->is_pinned()) cloner.Lookup(value)->set_pinned(true);
  };
  ForEachGraph(model, [&](Graph& graph) {
    for (Value* input : graph.inputs()) copy_pin(input);
    for (Value& value : graph.initializers()) copy_pin(&value);
    for (const Node& node : graph.nodes()) {
      for (Value* result : node.outputs()) copy_pin(result);
    }
  });
  Access::SetSettled(*clone, Access::IsSettled(model));
  Access::SetEdited(*clone, Access::WasEdited(model));
  return clone;
}

}  // namespace graft
