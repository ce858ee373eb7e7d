#include "graft/python/edits.h"

#include <algorithm>

#include "graft/ir/access.h"
#include "graft/ir/caffe2/conventions.h"
#include "graft/ir/caffe2/edits.h"
#include "graft/ir/limits.h"
#include "graft/printer/parser.h"
#include "graft/python/walk.h"

namespace graft::python {
namespace {

// This is also what rules out a cycle.
void RequireVisible(const Value& value, const Node& reader) {
  if (IsVisibleAt(value, reader)) return;
  Check(Invalid(Describe(reader), " cannot read the value ", Quoted(value.name()),
                ", which is computed later or in another graph"));
}

std::vector<Value*> VisibleValues(const Session& session, const Keys& keys, const Node& reader) {
  std::vector<Value*> values;
  for (const Key key : keys) {
    values.push_back(session.optional_value(key));
    if (values.back() != nullptr) RequireVisible(*values.back(), reader);
  }
  return values;
}

void RequireUnused(const Value& value) {
  Require(value.is_unused(), "the value ", Quoted(value.name()), " is still in use");
}

// Inner names are made distinct on saving, but those of inputs and outputs must stay.
void RequireFreeInInterface(const Graph& graph, std::string_view name, const Value* holder) {
  Require(!name.empty(), "an input or an output needs a name");
  bool is_taken =
      std::any_of(graph.inputs().begin(), graph.inputs().end(),
                  [&](const Value* input) { return input != holder && input->name() == name; });
  for (size_t i = 0; i < graph.num_outputs(); ++i) is_taken |= graph.port(i).name == name;
  Require(!is_taken, "the graph already has an input or an output named ", Quoted(name));
}

void RequireOutputIndex(const Graph& graph, int64_t index) {
  Require(index >= 0 && static_cast<size_t>(index) < graph.num_outputs(), "there is no output ",
          index);
}

const Type* TypeNamed(Model& model, const Text& text) {
  return text.empty() ? nullptr : Check(ParseType(text, model));
}

// A file can spell numbers and named symbols only.
const Type* Declarable(const Type& type, TypePool& types) {
  if (type.kind() == Type::Kind::kSequence || type.kind() == Type::Kind::kOptional) {
    const Type* inner = Declarable(type.inner(), types);
    if (inner == nullptr) return nullptr;
    return type.kind() == Type::Kind::kSequence ? &types.Sequence(*inner) : &types.Optional(*inner);
  }
  if (!type.is_tensor() || type.element() == ElementType::kUndefined) return nullptr;
  if (!type.has_rank()) return &type.plain();
  std::vector<Dim> dims;
  for (const Dim dim : type.dims()) {
    dims.push_back(dim.is_symbolic() && dim.expr()->name.empty() ? Dim() : dim);
  }
  return &types.Tensor(type.element(), dims);
}

const Type* OutputType(const Value& value, const Text& text) {
  if (!text.empty()) return TypeNamed(value.model(), text);
  const Type& best = BestTypeOf(value);
  const Type* declared = value.declared_type();
  const bool declares_more = declared != nullptr && declared->has_rank() && !best.has_rank() &&
                             declared->element() == best.element();
  return Declarable(declares_more ? *declared : best, value.model().types());
}

const OpName& OperatorNamed(const Session& session, std::string_view domain, const Text& type,
                            std::string_view overload = {}) {
  Require(!type.empty(), "a node needs an operator");
  if (!session.is_caffe2()) return session.model().OpNameOf(domain, type, overload);
  Require((domain.empty() || domain == kCaffe2Domain) && overload.empty(),
          "a Caffe2 operator has no domain and no overload");
  return session.model().OpNameOf(kCaffe2Domain, type);
}

void RequireStoredData(const Session& session) {
  Require(!session.is_caffe2(),
          "the init net cannot be edited; a GivenTensorFill operator adds data to a Caffe2 net");
}

// All that it points to is in the arena.
Attribute NewAttribute(const Session& session, const AttributeParts& parts) {
  using Kind = Attribute::Kind;
  const auto& [text, number, ints, floats, texts, arrays] = parts;
  Require(!text.empty(), "an attribute needs a name");
  Require(arrays.empty() || !session.is_caffe2(), "the argument ", Quoted(text),
          " of a Caffe2 operator cannot be an array; give a list");
  const AttrName name(static_cast<std::string_view>(text));
  const std::vector<std::string_view> strings(texts.begin(), texts.end());
  std::vector<const Tensor*> tensors;
  for (const TensorParts& array : arrays) tensors.push_back(&session.NewTensor(array));
  const auto kind = static_cast<Kind>(number);
  std::optional<Attribute> attribute;
  if (kind == Kind::kInt && ints.size() == 1) attribute = Attribute::Int(name, ints[0]);
  if (kind == Kind::kFloat && floats.size() == 1) attribute = Attribute::Float(name, floats[0]);
  if (kind == Kind::kString && strings.size() == 1) attribute = Attribute::String(name, strings[0]);
  if (kind == Kind::kTensor && tensors.size() == 1)
    attribute = Attribute::OfTensor(name, *tensors[0]);
  if (kind == Kind::kInts) attribute = Attribute::Ints(name, ints);
  if (kind == Kind::kFloats) attribute = Attribute::Floats(name, floats);
  if (kind == Kind::kStrings) attribute = Attribute::Strings(name, strings);
  if (kind == Kind::kTensors) attribute = Attribute::OfTensors(name, tensors);
  if (!attribute)
    throw Failure{Invalid("the attribute ", Quoted(text), " has no value of its kind")};
  return attribute->CopyTo(session.model().arena());
}

}  // namespace

void SetImport(Session& session, Key graph, const Text& domain, int64_t version) {
  session.RequireOnnx();
  Require(version > 0, "an opset's version is positive");
  Function* function = session.graph(graph).function();
  (function != nullptr ? function->opsets : session.model().opsets()).Set(domain, version);
}

void SetGraphName(Session& session, Key graph, const Text& name) {
  session.graph(graph).set_name(name);
}

Key AddInput(Session& session, Key graph, const Text& name, const Text& type) {
  Graph& subject = session.graph(graph);
  Check(caffe2::RequireMainNet(subject));
  RequireFreeInInterface(subject, name, nullptr);
  Value& input = subject.AddInput(name, TypeNamed(session.model(), type));
  if (session.is_caffe2()) caffe2::SetFlag(input, caffe2::kIsListed);
  return session.KeyOf(&input);
}

Key AddInitializer(Session& session, Key graph, const Text& name, const TensorParts& tensor) {
  Graph& subject = session.graph(graph);
  RequireStoredData(session);
  return session.KeyOf(&subject.AddInitializer(session.NewTensor(tensor), name));
}

bool AddOutput(Session& session, Key graph, Key value, const Text& name, const Text& type) {
  Graph& subject = session.graph(graph);
  Value& result = session.value(value);
  Check(caffe2::RequireMainNet(subject));
  RequireVisible(result, subject.return_node());
  if (!name.empty()) RequireFreeInInterface(subject, name, &result);
  // A further output changes no type, so adding many infers once.
  if (session.is_caffe2() || &subject != &session.model().graph()) {
    session.NoteEdit();
    subject.AddOutput(&result, name, OutputType(result, type));
    return true;
  }
  if (type.empty()) session.UpdateTypes();
  const Type* declared = OutputType(result, type);
  subject.AddOutput(&result, name, declared);
  return declared != nullptr;
}

void SetOutput(Session& session, Key graph, int64_t index, Key value) {
  Graph& subject = session.graph(graph);
  Check(caffe2::RequireMainNet(subject));
  RequireOutputIndex(subject, index);
  RequireVisible(session.value(value), subject.return_node());
  subject.SetOutput(index, &session.value(value));
}

void RemoveOutputs(Session& session, Key graph, const std::vector<int64_t>& indices) {
  Graph& subject = session.graph(graph);
  Check(caffe2::RequireMainNet(subject));
  std::vector<bool> is_listed(subject.num_outputs());
  for (const int64_t index : indices) {
    RequireOutputIndex(subject, index);
    is_listed[index] = true;
  }
  subject.RemoveOutputsIf([&](size_t index) -> bool { return is_listed[index]; });
}

Key AddNode(Session& session, Key graph, Key before, const Texts& labels, const Keys& inputs,
            const std::vector<std::optional<Text>>& outputs,
            const std::vector<AttributeParts>& attributes) {
  Graph& subject = session.graph(graph);
  Node& position = before == kNoKey ? subject.return_node() : session.node(before);
  Require(&position.graph() == &subject, "the position is in another graph");
  Check(caffe2::RequireMainNet(subject));
  Require(labels.size() == 4, "a node has four labels");
  const OpName& op = OperatorNamed(session, labels[0], labels[1], labels[2]);
  const std::vector<Value*> values = VisibleValues(session, inputs, position);
  Require(!session.is_caffe2() || (std::count(inputs.begin(), inputs.end(), kNoKey) == 0 &&
                                   std::count(outputs.begin(), outputs.end(), std::nullopt) == 0),
          "a Caffe2 operator has no absent inputs or results");
  std::vector<Attribute> made;
  made.reserve(attributes.size());
  for (const AttributeParts& parts : attributes) made.push_back(NewAttribute(session, parts));
  Node& node = subject.InsertNode(&position, op, values.size(), outputs.size());
  node.SetInputs(values);
  node.set_name(labels[3]);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (const std::optional<Text>& name = outputs[i]) node.NewOutput(i).set_name(*name);
  }
  for (const Attribute& attribute : made) node.SetAttribute(attribute);
  return session.KeyOf(&node);
}

void EraseNode(Session& session, Key node) {
  Node& subject = session.node(node);
  Check(caffe2::RequireMainNet(subject.graph()));
  for (const Value* result : subject.outputs()) {
    if (result != nullptr) RequireUnused(*result);
  }
  subject.Erase();
}

void SetNodeName(Session& session, Key node, const Text& name) {
  session.node(node).set_name(name);
}

void SetOperator(Session& session, Key node, const Text& domain, const Text& type) {
  Node& subject = session.node(node);
  Check(caffe2::RequireNoNets(subject));
  subject.set_op_name(OperatorNamed(session, domain, type));
  if (session.is_caffe2()) caffe2::SetFlag(subject, caffe2::kHasNoType, false);
}

void SetInput(Session& session, Key node, int64_t index, Key value) {
  Node& subject = session.node(node);
  Require(index >= 0 && static_cast<size_t>(index) <= subject.num_inputs(), Describe(subject),
          " has no input ", index);
  Value* input = VisibleValues(session, {value}, subject)[0];
  Check(caffe2::RequireRewirable(subject, input));
  subject.SetInput(index, input);
}

void SetInputs(Session& session, Key node, const Keys& inputs) {
  Node& subject = session.node(node);
  const std::vector<Value*> values = VisibleValues(session, inputs, subject);
  Check(caffe2::RequireMainNet(subject.graph()));
  Check(caffe2::RequireNoNets(subject));
  for (const Value* value : values) Check(caffe2::RequireRewirable(subject, value));
  subject.SetInputs(values);
}

void SetAttribute(Session& session, Key node, const AttributeParts& attribute) {
  Node& subject = session.node(node);
  Check(caffe2::RequireNoNets(subject));
  subject.SetAttribute(NewAttribute(session, attribute));
}

void RemoveAttribute(Session& session, Key node, const Text& name) {
  Node& subject = session.node(node);
  Check(caffe2::RequireNoNets(subject));
  subject.RemoveAttribute(static_cast<std::string_view>(name));
}

Key AddSubgraph(Session& session, Key node, const Text& name) {
  Node& owner = session.node(node);
  session.RequireOnnx();
  Require(!name.empty(), "an attribute needs a name");
  Require(owner.graph().depth() < kMaxGraphNesting, "subgraphs nest at most ", kMaxGraphNesting,
          " deep");
  Graph& body = owner.graph().NewSubgraph();
  body.set_name(name);
  owner.SetAttribute(Attribute::OfGraph(static_cast<std::string_view>(name), body));
  return session.KeyOf(&body);
}

void EraseValue(Session& session, Key value) {
  Value& subject = session.value(value);
  Require(subject.producer() == nullptr, "a node's result is erased with the node");
  Check(caffe2::RequireNoWeight(subject));
  RequireUnused(subject);
  Graph& graph = subject.graph();
  const bool is_input = subject.is_input();
  if (subject.initializer() != nullptr) graph.RemoveInitializer(subject);
  if (is_input) graph.RemoveInputsIf([&](const Value& input) { return &input == &subject; });
}

void SetValueName(Session& session, Key value, const Text& name) {
  Value& subject = session.value(value);
  const std::string_view old = subject.name();
  if (name == old) return;
  Check(caffe2::RequireRenamable(subject));
  Require(!subject.is_pinned(), "the model's annotations refer to ", Quoted(old), " by name");
  const Graph& graph = subject.graph();
  if (subject.is_input() || subject.is_graph_output())
    RequireFreeInInterface(graph, name, &subject);
  subject.set_name(name);
  for (size_t i = 0; subject.is_graph_output() && i < graph.num_outputs(); ++i) {
    if (graph.output(i) == &subject && graph.port(i).name == old)
      graph.port(i).name = subject.name();
  }
}

void DeclareType(Session& session, Key value, const Text& type) {
  Value& subject = session.value(value);
  Check(caffe2::RequireNoWeight(subject));
  Require(!session.is_caffe2() || subject.is_input(), "in a Caffe2 net only an input has a type");
  const Type* declared = TypeNamed(session.model(), type);
  if (subject.is_input() || !subject.is_graph_output()) subject.set_declared_type(declared);
  if (subject.initializer() == nullptr || subject.is_input()) {
    Access::SetType(subject, session.model().types().Unknown());
  }
  for (const Use& use : subject.uses()) {
    if (use.is_graph_output()) use.user().graph().port(use.index()).declared_type = declared;
  }
}

void SetInitializer(Session& session, Key value, const TensorParts& tensor) {
  Value& subject = session.value(value);
  RequireStoredData(session);
  Require(subject.producer() == nullptr, "a node's result cannot have stored data");
  const Tensor* old = subject.initializer();
  const bool was_external = old != nullptr && old->is_external();
  const Tensor* data = &session.NewTensor(tensor);
  if (was_external && data->element() != ElementType::kString) {
    TensorSpec spec = data->spec();
    spec.is_external = true;
    subject.graph().SetInitializer(subject, *data);  // So that it is let go below.
    data = &session.model().NewTensor(spec);
  }
  subject.graph().SetInitializer(subject, *data);
  const bool is_constant = !subject.is_input() || session.model().ir_version() <= 3;
  if (is_constant && subject.declared_type() != nullptr) subject.set_declared_type(&data->type());
}

void ReplaceAllUses(Session& session, Key value, Key other) {
  const Value& old = session.value(value);
  Value& replacement = session.value(other);
  if (&old == &replacement) return;
  for (const Use& use : old.uses()) {
    if (&use.user() == replacement.producer()) continue;
    RequireVisible(replacement, use.user());
    Check(caffe2::RequireRewirable(use.user(), &replacement));
  }
  for (Use& use : old.uses()) {
    if (&use.user() != replacement.producer()) use.Set(&replacement);
  }
}

}  // namespace graft::python
