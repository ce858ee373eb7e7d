#include "graft/python/walk.h"

#include "graft/printer/printer.h"

namespace graft::python {
namespace {

template <typename Subject>
Text TextOf(const Subject& subject, const PrintOptions& options = {}) {
  Text text;
  const auto append = [&](std::string_view piece) {
    text += piece;
    return absl::OkStatus();
  };
  Check(Print(subject, append, options));
  return text;
}

const Function& FunctionOf(const Session& session, Key body) {
  const Function* function = session.graph(body).function();
  Require(function != nullptr, "the graph is in no function");
  return *function;
}

template <typename Range>
Keys KeysOfReferences(Session& session, const Range& range) {
  Keys keys;
  for (auto& item : range) keys.push_back(session.KeyOf(&item));
  return keys;
}

template <typename T>
Keys KeysOf(Session& session, absl::Span<T* const> items) {
  Keys keys;
  for (T* item : items) keys.push_back(session.KeyOf(item));
  return keys;
}

std::optional<TensorView> ViewOf(Session& session, const Tensor* tensor) {
  if (tensor == nullptr) return std::nullopt;
  return session.View(*tensor);
}

}  // namespace

Key MainGraph(Session& session) { return session.KeyOf(&session.model().graph()); }

Keys Functions(Session& session) {
  Keys keys;
  for (const Function* function : session.model().functions()) {
    keys.push_back(session.KeyOf(&function->body()));
  }
  return keys;
}

Texts FunctionName(Session& session, Key body) {
  const OpName& name = FunctionOf(session, body).name();
  return {name.domain, name.type, name.overload};
}

Text FunctionText(Session& session, Key body) { return TextOf(FunctionOf(session, body)); }

Imports ImportsOf(Session& session, Key graph) {
  const Function* function = session.graph(graph).function();
  const Opsets& opsets = function != nullptr ? function->opsets : session.model().opsets();
  Imports imports;
  for (const Opsets::Import& import : opsets.imports) {
    imports.emplace_back(CanonicalDomain(import.domain), import.version);
  }
  return imports;
}

Text GraphName(Session& session, Key graph) { return session.graph(graph).name(); }
Text GraphText(Session& session, Key graph) { return TextOf(session.graph(graph)); }
Key GraphOwner(Session& session, Key graph) { return session.KeyOf(session.graph(graph).owner()); }

Keys GraphNodes(Session& session, Key graph) {
  return KeysOfReferences(session, session.graph(graph).nodes());
}

Keys GraphInputs(Session& session, Key graph) {
  return KeysOf(session, session.graph(graph).inputs());
}

Keys GraphOutputs(Session& session, Key graph) {
  Keys keys;
  for (const Use& use : session.graph(graph).return_node().operands()) {
    keys.push_back(session.KeyOf(use.value()));
  }
  return keys;
}

Texts GraphOutputNames(Session& session, Key graph) {
  const Graph& subject = session.graph(graph);
  Texts names;
  for (size_t i = 0; i < subject.num_outputs(); ++i) names.emplace_back(subject.port(i).name);
  return names;
}

Keys GraphInitializers(Session& session, Key graph) {
  return KeysOfReferences(session, session.graph(graph).initializers());
}

Key FindValue(Session& session, Key graph, const Text& name) {
  const Graph& subject = session.graph(graph);
  for (size_t i = 0; i < subject.num_outputs(); ++i) {
    if (subject.port(i).name == name) return session.KeyOf(subject.output(i));
  }
  for (Value* value : subject.inputs()) {
    if (value->name() == name) return session.KeyOf(value);
  }
  for (Value& value : subject.initializers()) {
    if (value.name() == name) return session.KeyOf(&value);
  }
  for (const Node& node : subject.nodes()) {
    for (Value* value : node.outputs()) {
      if (value != nullptr && value->name() == name) return session.KeyOf(value);
    }
  }
  return kNoKey;
}

Text NodeName(Session& session, Key node) { return session.node(node).name(); }
Text NodeText(Session& session, Key node) { return TextOf(session.node(node)); }

Texts NodeOperator(Session& session, Key node) {
  const OpName& name = session.node(node).op_name();
  return {name.domain, name.type, name.overload};
}

Key NodeGraph(Session& session, Key node) { return session.KeyOf(&session.node(node).graph()); }

Keys NodeInputs(Session& session, Key node) {
  Keys keys;
  for (const Use& use : session.node(node).operands()) keys.push_back(session.KeyOf(use.value()));
  return keys;
}

Keys NodeOutputs(Session& session, Key node) {
  return KeysOf(session, session.node(node).outputs());
}

Keys NodeSubgraphs(Session& session, Key node) {
  Keys keys;
  session.node(node).ForEachSubgraph([&](Graph& body) { keys.push_back(session.KeyOf(&body)); });
  return keys;
}

Texts AttributeNames(Session& session, Key node) {
  Texts names;
  for (const Attribute& attribute : session.node(node).attributes()) {
    names.emplace_back(attribute.name());
  }
  return names;
}

std::optional<AttributeView> AttributeOf(Session& session, Key node, const Text& name) {
  const Attribute* attribute = session.node(node).FindAttribute(name);
  if (attribute == nullptr) return std::nullopt;
  AttributeView view;
  auto& [kind, reference, ints, floats, texts, tensors] = view;
  kind = static_cast<int>(attribute->kind());
  if (attribute->is_reference()) reference = attribute->reference();
  ints.assign(attribute->ints().begin(), attribute->ints().end());
  floats.assign(attribute->floats().begin(), attribute->floats().end());
  texts.assign(attribute->strings().begin(), attribute->strings().end());
  if (attribute->kind() == Attribute::Kind::kInt) ints.push_back(attribute->i());
  if (attribute->kind() == Attribute::Kind::kFloat) floats.push_back(attribute->f());
  if (attribute->kind() == Attribute::Kind::kString) texts.emplace_back(attribute->s());
  for (Graph* graph : attribute->graphs()) ints.push_back(session.KeyOf(graph));
  for (const Type* type : attribute->types()) texts.push_back(TextOf(*type));
  for (const Tensor* tensor : attribute->tensors()) tensors.push_back(session.View(*tensor));
  return view;
}

Text ValueName(Session& session, Key value) { return session.value(value).name(); }
Key ValueGraph(Session& session, Key value) { return session.KeyOf(&session.value(value).graph()); }

Key ValueProducer(Session& session, Key value) {
  return session.KeyOf(session.value(value).producer());
}

Keys ValueUses(Session& session, Key value) {
  Keys keys;
  for (const Use& use : session.value(value).uses()) {
    keys.push_back(use.is_graph_output() ? kNoKey : session.KeyOf(&use.user()));
    keys.push_back(session.KeyOf(&use.user().graph()));
    keys.push_back(static_cast<Key>(use.index()));
  }
  return keys;
}

const Type& BestTypeOf(const Value& value) {
  if (!value.type().is_unknown()) return value.type();
  if (value.declared_type() != nullptr) return *value.declared_type();
  if (value.initializer() != nullptr) return value.initializer()->type();
  if (!value.is_graph_output()) return value.type();
  for (const Use& use : value.uses()) {
    if (!use.is_graph_output()) continue;
    if (const Type* type = use.user().graph().port(use.index()).declared_type) return *type;
  }
  return value.type();
}

TypeParts ValueType(Session& session, Key value) {
  const Type& type = BestTypeOf(session.value(value));
  TypeParts parts;
  auto& [text, element, dims] = parts;
  if (!type.is_unknown()) text = ToString(type);
  if (type.is_tensor()) element = static_cast<int>(type.element());
  if (!type.has_rank()) return parts;
  auto& list = dims.emplace();
  for (const Dim dim : type.dims()) {
    if (dim.is_number() && dim.number() >= 0) {
      list.emplace_back(dim.number());
    } else if (!dim.is_symbolic() || dim.expr()->has_unnamed_symbol) {
      list.emplace_back(Text());
    } else {
      list.emplace_back(dim.expr()->name.empty() ? Text(ToString(dim)) : Text(dim.expr()->name));
    }
  }
  return parts;
}

std::optional<TensorView> ValueInitializer(Session& session, Key value) {
  return ViewOf(session, session.value(value).initializer());
}

std::optional<TensorView> ValueConstant(Session& session, Key value) {
  return ViewOf(session, session.value(value).constant());
}

}  // namespace graft::python
