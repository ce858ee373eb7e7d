#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/caffe2/conventions.h"
#include "graft/ir/limits.h"
#include "graft/ir/rider_contents.h"
#include "graft/serialization/caffe2/caffe2.h"
#include "graft/serialization/caffe2/fields.h"
#include "graft/serialization/caffe2/op_reader.h"
#include "graft/serialization/caffe2/weights.h"
#include "graft/serialization/wire/read_context.h"
#include "graft/serialization/wire/riders.h"

namespace graft::caffe2 {
namespace {

using wire::BytesTag;

// Resolves each read of a blob to its latest write.
class NetReader {
 public:
  NetReader(Model& model, const std::shared_ptr<const Image>& image)
      : model_(model), context_(model, image) {}

  absl::Status Read(const std::vector<Weight>& weights) {
    Graph& main = model_.graph();
    const NetFields net = Split(context_.OpenRoot(), main);
    model_.arena().Expect(net.ops.size() * 512);
    blobs_.reserve(net.ops.size() + net.inputs.size() + weights.size());
    for (const std::string_view name : net.inputs) {
      // A name that is listed again gets an input that nothing reads.
      const bool is_repeat = blobs_.contains(name);
      SetFlag(is_repeat ? main.AddInput(name) : Incoming(name), kIsListed);
    }
    for (const Weight& weight : weights) {
      Value& input = Incoming(weight.name);
      SetFlag(input, kIsWeight);
      input.set_declared_type(weight.type);
      if (weight.data != nullptr) main.SetInitializer(input, *weight.data);
    }
    ReadOps(net, main);
    for (const std::string_view name : net.outputs) main.AddOutput(&Latest(name), name);
    return context_.failed() ? context_.status() : absl::OkStatus();
  }

 private:
  struct NetFields {
    std::vector<std::string_view> ops;
    std::vector<std::string_view> inputs;
    std::vector<std::string_view> outputs;
  };
  struct Versions {
    Value* incoming = nullptr;
    Value* written = nullptr;  // The latest write that is in scope.
  };

  NetFields Split(wire::Reader reader, Graph& graph) {
    NetFields net;
    RiderBuilder rider(model_.arena());
    const bool is_main = graph.parent() == nullptr;
    while (const uint32_t tag = reader.Next()) {
      if (tag == BytesTag(NetField::kName)) {
        graph.set_name(reader.Bytes());
        rider.SetFlag(kHasEmptyName, graph.name().empty());
      } else if (tag == BytesTag(NetField::kOp)) {
        net.ops.push_back(reader.Bytes());
      } else if (is_main && tag == BytesTag(NetField::kExternalInput)) {
        net.inputs.push_back(reader.Bytes());
      } else if (is_main && tag == BytesTag(NetField::kExternalOutput)) {
        net.outputs.push_back(reader.Bytes());
      } else if (is_main && tag == BytesTag(NetField::kArg)) {
        NoteModelId(ReadArgument(reader.Message(), model_.arena()));
        rider.Add(reader.field());
      } else {
        rider.Add(reader.Skip(tag));
      }
    }
    graph.set_rider(rider.Build());
    return net;
  }

  void NoteModelId(const Attribute& argument) {
    if (argument.name() != kModelIdKey || !model_.info().metadata.empty()) return;
    std::optional<std::string_view> text;
    std::optional<int64_t> number;
    if (argument.kind() == Attribute::Kind::kString) text = argument.s();
    if (argument.kind() == Attribute::Kind::kInt) number = argument.i();
    wire::Reader mixed = context_.Open(RiderBytes(argument.rider()));
    while (const uint32_t tag = mixed.Next()) {
      if (tag == BytesTag(ArgField::kS)) {
        text = mixed.Bytes();
      } else if (tag == wire::VarintTag(ArgField::kI)) {
        number = mixed.Int64();
      } else {
        mixed.Skip(tag);
      }
    }
    if (!text && number) text = model_.arena().Copy(StrCat(*number));
    model_.info().metadata.push_back({kModelIdKey, text.value_or("")});
  }

  Value& Incoming(std::string_view name) {
    Value*& incoming = blobs_[name].incoming;
    if (incoming == nullptr) {
      incoming = &model_.graph().AddInput();
      incoming->set_name(Stable(name));
    }
    return *incoming;
  }

  // Null for a blob that nothing has mentioned so far.
  Value* Find(std::string_view name) const {
    const auto found = blobs_.find(name);
    if (found == blobs_.end()) return nullptr;
    return found->second.written != nullptr ? found->second.written : found->second.incoming;
  }

  Value& Latest(std::string_view name) {
    Value* found = Find(name);
    return found != nullptr ? *found : Incoming(name);
  }

  void Write(Node& node, size_t index, std::string_view name) {
    Value& value = node.NewOutput(index);
    value.set_name(Stable(name));
    Versions& versions = blobs_[name];
    if (node.graph().parent() != nullptr) overwritten_.emplace_back(name, versions.written);
    if (versions.incoming != nullptr && IsWeight(*versions.incoming))
      versions.incoming->set_pinned(true);
    versions.written = &value;
  }

  void ReadOps(const NetFields& net, Graph& graph) {
    OpFields op;
    for (const std::string_view bytes : net.ops) {
      ReadOp(context_.Open(bytes), model_.arena(), /*leave_floats_encoded=*/false, op);
      if (context_.failed()) return;
      AddNode(op, graph);
    }
  }

  void AddNode(OpFields& op, Graph& graph) {
    Node& node = graph.InsertNode(nullptr, model_.OpNameOf(kCaffe2Domain, op.type),
                                  op.inputs.size(), op.outputs.size());
    node.set_name(Stable(op.name));
    node.set_rider(op.rider);
    for (size_t i = 0; i < op.inputs.size(); ++i) node.SetInput(i, &Latest(op.inputs[i]));
    for (size_t i = 0; i < op.control_inputs.size(); ++i) {
      node.SetInput(op.inputs.size() + 1 + i, &Latest(op.control_inputs[i]));
    }
    // Other operators run their nets in workspaces of their own.
    if (op.type != "If" && op.type != "While") op.nets.clear();
    for (const OpFields::Net& net : op.nets) {
      Attribute& argument = op.arguments[net.argument];
      argument = Attribute::OfGraph(argument.name(), ReadNestedNet(net.bytes, graph));
    }
    node.ReserveAttributes(op.arguments.size());
    for (const Attribute& argument : op.arguments) node.AddStableAttribute(argument);

    const std::vector<std::string_view> unlisted = ReadEarlierValues(op, node);
    for (size_t i = 0; i < op.outputs.size(); ++i) Write(node, i, op.outputs[i]);
    for (size_t i = 0; i < unlisted.size(); ++i)
      Write(node, op.outputs.size() + 1 + i, unlisted[i]);
  }

  // A blob that control flow writes may also stay as it was. Returns those that it does not list.
  std::vector<std::string_view> ReadEarlierValues(const OpFields& op, Node& node) {
    std::vector<std::string_view> unlisted;
    if (!node.has_subgraphs()) return unlisted;
    absl::flat_hash_set<std::string_view> seen(op.outputs.begin(), op.outputs.end());
    node.ForEachSubgraph([&](const Graph& body) {
      for (size_t i = 0; i < body.num_outputs(); ++i) {
        if (seen.insert(body.port(i).name).second) unlisted.push_back(body.port(i).name);
      }
    });
    size_t next = op.inputs.size() + op.control_inputs.size() + 2;
    for (const std::vector<std::string_view>* names : {&op.outputs, &std::as_const(unlisted)}) {
      for (const std::string_view name : *names) {
        if (Value* earlier = Find(name)) node.SetInput(next++, earlier);
      }
    }
    return unlisted;
  }

  Graph& ReadNestedNet(std::string_view bytes, Graph& parent) {
    Graph& body = parent.NewSubgraph();
    if (body.depth() > kMaxGraphNesting) {
      context_.Fail("nets are nested more than ", kMaxGraphNesting, " deep");
      return body;
    }
    const size_t first = overwritten_.size();
    ReadOps(Split(context_.Open(bytes), body), body);
    absl::flat_hash_set<std::string_view> seen;
    for (size_t i = first; i < overwritten_.size(); ++i) {
      const std::string_view name = overwritten_[i].first;
      if (seen.insert(name).second) body.AddOutput(Find(name), name);
    }
    for (; overwritten_.size() > first; overwritten_.pop_back()) {
      blobs_[overwritten_.back().first].written = overwritten_.back().second;
    }
    return body;
  }

  Model& model_;
  ReadContext context_;
  absl::flat_hash_map<std::string_view, Versions> blobs_;
  // What each write within the open nested nets hid.
  std::vector<std::pair<std::string_view, Value*>> overwritten_;
};

}  // namespace

bool LooksLikeNet(std::string_view bytes) {
  wire::Fault fault;
  wire::Reader reader(bytes, fault);
  while (const uint32_t tag = reader.Next()) {
    if (tag != BytesTag(NetField::kOp)) {
      // A ModelProto starts with its IR version, where a NetDef has its name.
      if (tag == wire::VarintTag(NetField::kName)) return false;
      reader.Skip(tag);
      continue;
    }
    Arena scratch;
    OpFields op;
    ReadOp(reader.Message(), scratch, /*leave_floats_encoded=*/true, op);
    return !fault && !op.type.empty();
  }
  return false;
}

absl::StatusOr<std::unique_ptr<Model>> ReadModel(const NetFile& predict, const NetFile& init) {
  auto model = std::make_unique<Model>();
  StartEmptyNet(*model);
  std::vector<Weight> weights;
  if (init.image != nullptr) {
    absl::StatusOr<std::vector<Weight>> read = ReadWeights(init.image, *model);
    GRAFT_RETURN_IF_ERROR(Within(Printable(init.name), read.status()));
    weights = *std::move(read);
    model->info().rider = MakeRider(Stable(init.image->bytes()), kHasInitNet);
  }
  GRAFT_RETURN_IF_ERROR(
      Within(Printable(predict.name), NetReader(*model, predict.image).Read(weights)));
  return model;
}

}  // namespace graft::caffe2
