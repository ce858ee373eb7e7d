#include "graft/serialization/onnx/graph_reader.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "graft/ir/limits.h"
#include "graft/ir/outer_values.h"
#include "graft/ir/rider_contents.h"
#include "graft/ir/strings.h"
#include "graft/serialization/onnx/fields.h"
#include "graft/serialization/onnx/schema.h"
#include "graft/serialization/wire/schema.h"

namespace graft::onnx {
namespace {

using Views = std::vector<std::string_view>;
using wire::BytesTag;
using wire::VarintTag;

// Nodes are scanned this many at a time, so that the cache misses of their names overlap.
constexpr size_t kBatchNodes = 8;

}  // namespace

struct GraphReader::NodeFields {
  std::vector<NameTable::Key> inputs;
  std::vector<NameTable::Key> outputs;
  Views attributes;
  std::string_view name;
  const OpName* op = nullptr;  // Null if the node names none.
  Rider rider;
};

// The fields of the graph that is being read at one depth.
struct GraphReader::Level {
  void AddNode(std::string_view field) {
    ++num_nodes;
    if (node_runs.empty() || node_runs.back().end() != field.begin())
      return node_runs.push_back(field);
    node_runs.back() = {node_runs.back().data(), node_runs.back().size() + field.size()};
  }

  Views node_runs;  // Of adjacent nodes, with their tags. There is nearly always one.
  size_t num_nodes = 0;
  Views initializers;
  Views sparse_initializers;
  Views inputs;
  Views outputs;
  Views value_infos;  // With their tags.
  Views defaults;
  std::vector<std::pair<std::string_view, const wire::MessageSchema*>> mentions;
  size_t first_forward = 0;
  std::array<NodeFields, kBatchNodes> batch;
};

struct GraphReader::ValueInfo {
  std::string_view name;
  const Type* type = nullptr;
  std::string_view rest;
};

GraphReader::GraphReader(ReadContext& context, DataFolder& folder)
    : context_(context),
      types_(context),
      tensors_(context, folder),
      attributes_(context, tensors_, types_) {}

GraphReader::~GraphReader() = default;

GraphReader::Level& GraphReader::EnterLevel(int depth) {
  if (levels_.size() == static_cast<size_t>(depth)) levels_.push_back(std::make_unique<Level>());
  Level& level = *levels_[depth];
  for (Views* views : {&level.node_runs, &level.initializers, &level.sparse_initializers,
                       &level.inputs, &level.outputs, &level.value_infos, &level.defaults}) {
    views->clear();
  }
  level.num_nodes = 0;
  level.mentions.clear();
  level.first_forward = forwards_.size();
  return level;
}

void GraphReader::ReadMainGraph(Parts parts) { ReadGraph(context_.model().graph(), parts); }

Graph* GraphReader::ReadSubgraph(Graph& parent, Parts parts) {
  if (parent.depth() >= kMaxGraphNesting) {
    context_.Fail("subgraphs are nested more than ", kMaxGraphNesting, " deep");
  }
  if (context_.failed()) return nullptr;
  const size_t scope = names_.mark();
  Graph& graph = parent.NewSubgraph();
  ReadGraph(graph, parts);
  names_.Unwind(scope);
  return &graph;
}

void GraphReader::ReadGraph(Graph& graph, Parts parts) {
  Level& level = EnterLevel(graph.depth());
  RiderBuilder rider(context_.arena());
  for (const std::string_view part : parts) ScanGraph(part, graph, level, rider);
  CountNodes(level);
  if (context_.failed()) return;
  names_.Reserve(level.initializers.size() + level.inputs.size() + level.num_nodes);
  for (const std::string_view tensor : level.initializers) ReadInitializer(graph, tensor, false);
  for (const std::string_view tensor : level.sparse_initializers) {
    ReadInitializer(graph, tensor, true);
  }
  for (const std::string_view input : level.inputs) ReadInput(graph, input);
  ReadNodes(graph, level);
  for (const std::string_view output : level.outputs) ReadOutput(graph, output);
  graph.set_rider(ReadValueInfos(graph, level, rider));
  FinishGraph(graph, level);
}

void GraphReader::ScanGraph(std::string_view message, Graph& graph, Level& level,
                            RiderBuilder& rider) {
  for (wire::Reader reader = context_.Open(message); const uint32_t tag = reader.Next();) {
    switch (tag) {
      case BytesTag(GraphField::kNode):
        wire::Prefetch(reader.Bytes().data(), kTypicalNodeBytes);
        level.AddNode(reader.field());
        break;
      case BytesTag(GraphField::kName):
        graph.set_name(reader.Bytes());
        rider.SetFlag(kEmptyName, graph.name().empty());
        break;
      case BytesTag(GraphField::kInitializer):
        level.initializers.push_back(reader.Bytes());
        break;
      case BytesTag(GraphField::kSparseInitializer):
        level.sparse_initializers.push_back(reader.Bytes());
        break;
      case BytesTag(GraphField::kInput):
        level.inputs.push_back(reader.Bytes());
        break;
      case BytesTag(GraphField::kOutput):
        level.outputs.push_back(reader.Bytes());
        break;
      case BytesTag(GraphField::kValueInfo):
        level.value_infos.push_back(reader.Skip(tag));
        break;
      case BytesTag(GraphField::kQuantization):
        level.mentions.emplace_back(
            reader.Bytes(), wire::OnnxGraphSchema().Find(GraphField::kQuantization)->message);
        rider.Add(reader.field());
        break;
      default:
        rider.Add(wire::SkipChecked(reader, tag, wire::OnnxGraphSchema()));
    }
  }
}

void GraphReader::ReadInitializer(Graph& graph, std::string_view message, bool sparse) {
  if (context_.failed()) return;
  std::string_view name;
  const Tensor* tensor =
      sparse ? tensors_.ReadSparse({&message, 1}, &name) : tensors_.Read({&message, 1}, &name);
  if (tensor == nullptr) return;
  if (name.empty()) return context_.Fail("initializer ", graph.num_initializers(), " has no name");
  Define(graph.AddInitializer(*tensor), names_.KeyOf(name));
}

void GraphReader::ReadInput(Graph& graph, std::string_view message) {
  const ValueInfo info = ReadValueInfo(message);
  if (info.name.empty()) context_.Fail("input ", graph.inputs().size(), " has no name");
  if (context_.failed()) return;
  Value* value = names_.Find(info.name);
  if (value != nullptr && &value->graph() == &graph && !value->is_input()) {
    graph.AddInput(*value);
  } else {
    value = &graph.AddInput();
    Define(*value, names_.KeyOf(info.name));
  }
  value->set_declared_type(info.type);
  value->set_rider(MakeRider(Stable(info.rest), 0));
}

void GraphReader::ReadOutput(Graph& graph, std::string_view message) {
  const ValueInfo info = ReadValueInfo(message);
  const size_t index = graph.num_outputs();
  if (info.name.empty()) context_.Fail("output ", index, " has no name");
  if (context_.failed()) return;
  graph.AddOutput(nullptr, info.name, info.type);
  graph.port(index).rider = MakeRider(Stable(info.rest), 0);
  Connect(graph.return_node(), index, names_.KeyOf(info.name));
}

void GraphReader::CountNodes(const Level& level) {
  num_nodes_ += level.num_nodes;
  if (num_nodes_ > kMaxNodes) context_.Fail("the model has more than ", kMaxNodes, " nodes");
}

void GraphReader::ReadNodes(Graph& graph, Level& level) {
  if (context_.failed()) return;
  if (&graph == &context_.model().graph()) {
    context_.arena().Expect(level.num_nodes * kTypicalNodeArenaBytes);
  }
  for (const std::string_view run : level.node_runs) {
    for (wire::Reader reader = context_.Open(run); !reader.done();) {
      size_t count = 0;
      while (count < kBatchNodes && reader.Next() != 0) {
        ScanNode(reader.Bytes(), level.batch[count++], level);
      }
      for (size_t i = 0; i < count && !context_.failed(); ++i) BuildNode(graph, level.batch[i]);
    }
  }
}

void GraphReader::BuildNode(Graph& graph, const NodeFields& fields) {
  if (fields.op == nullptr) {
    return context_.Fail("node ",
                         fields.name.empty() ? StrCat(graph.num_nodes()) : Quoted(fields.name),
                         " has no operator");
  }
  Node& node = graph.InsertNode(nullptr, *fields.op, fields.inputs.size(), fields.outputs.size());
  node.set_name(Stable(fields.name));
  node.set_rider(fields.rider);
  for (size_t index = 0; index < fields.inputs.size(); ++index) {
    Connect(node, index, fields.inputs[index]);
  }
  if (!fields.attributes.empty()) node.ReserveAttributes(fields.attributes.size());
  for (const std::string_view attribute : fields.attributes) {
    node.AddStableAttribute(
        attributes_.Read(attribute, [&](Parts parts) { return ReadSubgraph(graph, parts); }));
    if (context_.failed()) break;
  }
  // Results come into scope last, since the node's subgraphs may use the same names.
  for (size_t index = 0; index < fields.outputs.size(); ++index) {
    if (!fields.outputs[index].name.empty()) Define(node.NewOutput(index), fields.outputs[index]);
  }
  if (context_.failed()) context_.AddPlace(Describe(node));
}

void GraphReader::ScanNode(std::string_view message, NodeFields& fields, Level& level) {
  fields.inputs.clear();
  fields.outputs.clear();
  fields.attributes.clear();
  fields.name = {};
  wire::Prefetch(message.data(), kTypicalNodeBytes);
  std::string_view op_type;
  std::string_view domain;
  std::string_view overload;
  RiderBuilder rider(context_.arena());
  for (wire::Reader reader = context_.Open(message); const uint32_t tag = reader.Next();) {
    switch (tag) {
      case BytesTag(NodeField::kInput):
        fields.inputs.push_back(names_.KeyOf(reader.Bytes()));
        break;
      case BytesTag(NodeField::kOutput):
        fields.outputs.push_back(names_.KeyOf(reader.Bytes()));
        break;
      case BytesTag(NodeField::kName):
        fields.name = reader.Bytes();
        rider.SetFlag(kEmptyName, fields.name.empty());
        break;
      case BytesTag(NodeField::kOpType):
        op_type = reader.Bytes();
        break;
      case BytesTag(NodeField::kAttribute):
        fields.attributes.push_back(reader.Bytes());
        break;
      case BytesTag(NodeField::kDomain):
        domain = reader.Bytes();
        rider.SetFlag(kEmptyDomain, domain.empty());
        rider.SetFlag(kNamedDomain, domain != CanonicalDomain(domain));
        break;
      case BytesTag(NodeField::kOverload):
        overload = reader.Bytes();
        rider.SetFlag(kEmptyOverload, overload.empty());
        break;
      case BytesTag(NodeField::kDevices):
        level.mentions.emplace_back(reader.Bytes(),
                                    wire::OnnxNodeSchema().Find(NodeField::kDevices)->message);
        rider.Add(reader.field());
        break;
      default:
        rider.Add(wire::SkipChecked(reader, tag, wire::OnnxNodeSchema()));
    }
  }
  fields.op = op_type.empty() ? nullptr : &context_.model().OpNameOf(domain, op_type, overload);
  fields.rider = rider.Build();
}

GraphReader::ValueInfo GraphReader::ReadValueInfo(std::string_view message) {
  ValueInfo info;
  if (context_.failed()) return info;
  absl::InlinedVector<std::string_view, 1> type;
  RiderBuilder rest(context_.arena());
  for (wire::Reader reader = context_.Open(message); const uint32_t tag = reader.Next();) {
    if (tag == BytesTag(ValueInfoField::kName)) {
      info.name = reader.Bytes();
    } else if (tag == BytesTag(ValueInfoField::kType)) {
      type.push_back(reader.Bytes());
    } else {
      rest.Add(wire::SkipChecked(reader, tag, wire::OnnxValueInfoSchema()));
    }
  }
  if (!type.empty()) info.type = &types_.Read(type);
  info.rest = rest.bytes();
  if (context_.failed()) context_.AddPlace(StrCat("value ", Quoted(info.name)));
  return info;
}

Rider GraphReader::ReadValueInfos(Graph& graph, const Level& level, const RiderBuilder& rider) {
  const bool inputs_are_typed = graph.parent() != nullptr || graph.function() == nullptr;
  RiderBuilder strays(context_.arena());
  uint32_t place = 0;
  for (const std::string_view field : level.value_infos) {
    wire::Reader reader = context_.Open(field);
    if (reader.Next() == 0) break;
    const ValueInfo info = ReadValueInfo(reader.Bytes());
    Value* value = names_.Find(info.name);
    ++place;
    if (value != nullptr && &value->graph() != &graph && graph.parent() != nullptr &&
        info.type != nullptr) {
      DeclareOuterValue(graph, *value, *info.type);
    }
    if (value == nullptr || &value->graph() != &graph || IsDeclaredLocally(*value) ||
        (value->is_input() && inputs_are_typed)) {
      strays.Add(field);
      continue;
    }
    value->set_declared_type(info.type != nullptr ? info.type : &graph.model().types().Unknown());
    value->set_rider(
        MakeRider(Stable(info.rest), place | (RiderFlags(value->rider()) & kDeclaredInSubgraph)));
  }
  if (!rider.bytes().empty()) strays.Add(rider.bytes());
  strays.SetFlag(RiderFlags(rider.Build()) | RiderFlags(graph.rider()));
  return strays.Build();
}

void GraphReader::FinishGraph(Graph& graph, const Level& level) {
  if (context_.failed()) return;
  for (const auto& [message, schema] : level.mentions) PinMentioned(message, *schema);
  size_t num_left = level.first_forward;
  for (size_t index = level.first_forward; index < forwards_.size(); ++index) {
    const Forward forward = forwards_[index];
    if (Value* value = names_.Find(forward.name)) {
      forward.user->SetInput(forward.index, value);
    } else if (graph.parent() == nullptr) {
      return FailUndefined(forward);
    } else {
      forwards_[num_left++] = forward;  // An enclosing graph may yet define it.
    }
  }
  if (num_left == forwards_.size()) return;
  forwards_.resize(num_left);
  context_.Update(SortTopologically(graph));
}

void GraphReader::ReadFunction(std::string_view message) {
  Level& level = EnterLevel(0);
  RiderBuilder rider(context_.arena());
  Function* function = ScanFunction(message, level, rider);
  if (function == nullptr) return;
  Graph& body = function->body();
  const size_t scope = names_.mark();
  for (const std::string_view name : level.inputs) {
    Value& input = body.AddInput();
    if (!name.empty()) Define(input, names_.KeyOf(name));
  }
  CountNodes(level);
  ReadNodes(body, level);
  for (const std::string_view name : level.outputs) {
    if (name.empty()) context_.Fail("output ", body.num_outputs(), " has no name");
    body.AddOutput(nullptr, name);
    Connect(body.return_node(), body.num_outputs() - 1, names_.KeyOf(name));
  }
  for (const std::string_view attribute : level.defaults) {
    if (context_.failed()) break;
    function->AddDefault(
        attributes_.Read(attribute, [&](Parts parts) { return ReadSubgraph(body, parts); }));
  }
  function->rider = ReadValueInfos(body, level, rider);
  FinishGraph(body, level);
  names_.Unwind(scope);
  if (context_.failed()) context_.AddPlace(StrCat("function ", Quoted(function->name().type)));
}

Function* GraphReader::ScanFunction(std::string_view message, Level& level, RiderBuilder& rider) {
  std::string_view name;
  std::string_view domain;
  std::string_view overload;
  std::optional<std::string> doc_string;
  std::vector<std::string> attribute_names;
  Opsets opsets;
  rider.SetFlag(kNoKey);
  for (wire::Reader reader = context_.Open(message); const uint32_t tag = reader.Next();) {
    switch (tag) {
      case BytesTag(FunctionField::kName):
        name = reader.Bytes();
        break;
      case BytesTag(FunctionField::kInput):
        level.inputs.push_back(reader.Bytes());
        break;
      case BytesTag(FunctionField::kOutput):
        level.outputs.push_back(reader.Bytes());
        break;
      case BytesTag(FunctionField::kAttribute):
        attribute_names.emplace_back(reader.Bytes());
        break;
      case BytesTag(FunctionField::kNode):
        level.AddNode(reader.Skip(tag));
        break;
      case BytesTag(FunctionField::kDocString):
        doc_string = reader.Bytes();
        break;
      case BytesTag(FunctionField::kOpsetImport):
        opsets.imports.push_back(ReadOpsetImport(context_, reader.Bytes()));
        break;
      case BytesTag(FunctionField::kDomain):
        domain = reader.Bytes();
        rider.SetFlag(kNoKey, false);
        rider.SetFlag(kNamedDomain, domain != CanonicalDomain(domain));
        break;
      case BytesTag(FunctionField::kDefault):
        level.defaults.push_back(reader.Bytes());
        break;
      case BytesTag(FunctionField::kValueInfo):
        level.value_infos.push_back(reader.Skip(tag));
        break;
      case BytesTag(FunctionField::kOverload):
        overload = reader.Bytes();
        rider.SetFlag(kEmptyOverload, overload.empty());
        break;
      default:
        rider.Add(wire::SkipChecked(reader, tag, wire::OnnxFunctionSchema()));
    }
  }
  Model& model = context_.model();
  if (name.empty()) context_.Fail("function ", model.functions().size(), " has no name");
  if (context_.failed()) return nullptr;
  Function* function = model.AddFunction(model.OpNameOf(domain, name, overload));
  if (function == nullptr) {
    context_.Fail("function ", Quoted(name), " of domain ", Quoted(domain), " is defined twice");
    return nullptr;
  }
  function->doc_string = std::move(doc_string);
  function->attribute_names = std::move(attribute_names);
  function->opsets = std::move(opsets);
  return function;
}

void GraphReader::Define(Value& value, const NameTable::Key& key) {
  value.set_name(Stable(key.name));
  const Value* hidden = names_.Bind(key, value);
  if (hidden != nullptr && &hidden->graph() == &value.graph()) {
    context_.Fail("the name ", Quoted(key.name), " is defined twice");
  }
}

void GraphReader::Connect(Node& user, size_t index, const NameTable::Key& key) {
  if (key.name.empty()) return;
  if (Value* value = names_.Find(key)) {
    user.SetInput(index, value);
  } else {
    forwards_.push_back({&user, index, key.name});
  }
}

void GraphReader::FailUndefined(const Forward& forward) {
  const Node& user = *forward.user;
  if (user.op() == Op::kReturn) {
    context_.Fail("the output ", Quoted(forward.name), " is not defined");
  } else {
    context_.Fail(Describe(user), ": its input ", Quoted(forward.name), " is not defined");
  }
  if (const Node* owner = user.graph().owner()) {
    context_.AddPlace(StrCat("in a subgraph of ", Describe(*owner)));
  }
}

bool GraphReader::PinMentioned(std::string_view message, const wire::MessageSchema& schema) {
  return PinMentioned(context_.Open(message), schema);
}

// Any string counts as a mention: a value that is pinned by mistake costs only a rewrite.
bool GraphReader::PinMentioned(wire::Reader reader, const wire::MessageSchema& schema) {
  bool has_external = false;
  while (const uint32_t tag = reader.Next()) {
    const wire::FieldSchema* field = schema.Find(wire::FieldOf(tag));
    if (field == nullptr || wire::TypeOf(tag) != field->wire_type()) {
      reader.Skip(tag);
    } else if (field->kind == wire::Kind::kMessage) {
      has_external |= PinMentioned(reader.Message(), *field->message);
    } else if (field->kind == wire::Kind::kString) {
      if (Value* value = names_.Find(reader.Bytes())) value->set_pinned(true);
    } else if (field->name == "data_location") {
      has_external |= reader.Int64() == kExternalLocation;
    } else {
      reader.Skip(tag);
    }
  }
  return has_external;
}

Opsets::Import ReadOpsetImport(ReadContext& context, std::string_view message) {
  Opsets::Import import;
  RiderBuilder rider(context.arena());
  rider.SetFlag(kNoKey | kNoValue);
  for (wire::Reader reader = context.Open(message); const uint32_t tag = reader.Next();) {
    if (tag == BytesTag(PairField::kKey)) {
      import.domain = reader.Bytes();
      rider.SetFlag(kNoKey, false);
    } else if (tag == VarintTag(PairField::kValue)) {
      import.version = reader.Int64();
      rider.SetFlag(kNoValue, false);
    } else {
      rider.Add(reader.Skip(tag));
    }
  }
  import.rider = rider.Build();
  return import;
}

}  // namespace graft::onnx
