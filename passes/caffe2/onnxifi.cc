// LowerToOnnxifi.

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/passes/caffe2/caffe2.h"
#include "graft/passes/caffe2/payload.h"
#include "graft/passes/caffe2/shapes.h"
#include "graft/passes/partition/support.h"

namespace graft::caffe2 {
namespace {

std::string ModelIdOf(const Model& model, int64_t unnamed_index) {
  for (const Property& entry : model.info().metadata) {
    if (entry.key == kModelIdKey && !entry.value.empty()) return std::string(entry.value);
  }
  return StrCat("unnamed_", unnamed_index);
}

// Even in SSA form a few blobs are written twice: an input that is also an output, and what works
// in place. While this lives, each such writer reads a result of the old value's readers, so that
// grouping keeps it after them.
class OverwriteOrder {
 public:
  explicit OverwriteOrder(Graph& net) {
    absl::flat_hash_map<std::string_view, Value*> latest;
    for (Value* input : net.inputs()) latest.try_emplace(input->name(), input);
    std::vector<std::pair<Node*, Value*>> edges;
    const auto follow_readers = [&](Node& op, Value* old) {
      if (old == nullptr) return;
      num_inputs_.try_emplace(&op, op.num_inputs());
      if (old->producer() != &op) edges.emplace_back(&op, old);
      for (const Use& use : old->uses()) {
        Node* reader = &use.user();
        while (&reader->graph() != &net) reader = reader->graph().owner();
        if (reader->IsBefore(op)) edges.emplace_back(&op, &MarkerOf(*reader));
      }
    };
    for (Node& op : net.nodes()) {
      // A nested net may work in place on a blob that nothing reads afterwards.
      absl::flat_hash_set<std::string_view> nested_writes;
      op.ForEachSubgraph([&](const Graph& body) {
        ForEachNode(body, [&](const Node& inner) {
          for (const Value* result : inner.outputs()) {
            if (result != nullptr && nested_writes.insert(result->name()).second)
              follow_readers(op, latest[result->name()]);
          }
        });
      });
      for (Value* result : op.outputs()) {
        if (result != nullptr) follow_readers(op, std::exchange(latest[result->name()], result));
      }
    }
    for (const auto& [writer, value] : edges) writer->AddInput(value);
  }
  OverwriteOrder(const OverwriteOrder&) = delete;
  OverwriteOrder& operator=(const OverwriteOrder&) = delete;

  ~OverwriteOrder() {
    for (const auto& [writer, count] : num_inputs_) writer->ResizeInputs(count);
    for (Node* reader : given_a_result_) reader->ResizeOutputs(0);
  }

  bool Overwrites(const Node& op) const { return num_inputs_.contains(&op); }

 private:
  Value& MarkerOf(Node& reader) {
    if (reader.num_outputs() == 0) {
      given_a_result_.push_back(&reader);
      reader.NewOutput(0);
    }
    return *reader.outputs().back();
  }

  absl::flat_hash_map<Node*, size_t> num_inputs_;
  std::vector<Node*> given_a_result_;
};

class Lowering {
 public:
  Lowering(Model& model, const OnnxifiOptions& options, NetShapes& shapes, PartitionReport& report)
      : model_(model), options_(options), shapes_(shapes), report_(report) {
    for (const Value* input : model.graph().inputs()) names_.emplace(input->name());
    ForEachNode(model.graph(), [&](const Node& op) {
      for (const Value* result : op.outputs()) {
        if (result != nullptr) names_.emplace(result->name());
      }
    });
  }

  // Results are replaced only afterwards, since shapes are known by the original values.
  absl::Status Lower(const NodeGroup& group) {
    const auto id = static_cast<int64_t>(report_.parts.size());
    const Boundary boundary = BoundaryOf(group);
    Crossings crossings = {CrossingsOf(boundary.inputs), CrossingsOf(boundary.outputs)};
    if (options_.dump)
      GRAFT_RETURN_IF_ERROR(options_.dump("original", id, *MakeNet(group, crossings)));
    Node* before = group.front()->previous();
    Builder builder(*group.front());
    Value* real_size = nullptr;
    const std::vector<Value*> inputs = PadInputs(builder, crossings, real_size);
    for (Crossing& output : crossings.outputs) {
      if (!options_.cut.adjust_batch || output.bound.dim_type != DimType::kBatch) continue;
      output.name = NewName(output.name + "_pre_adjust_batch");
    }

    std::unique_ptr<Model> payload;
    if (options_.payload == Payload::kCaffe2) {
      payload = MakeNet(group, crossings);
    } else {
      GRAFT_ASSIGN_OR_RETURN(payload, MakeOnnx(group, crossings));
    }
    if (options_.dump) GRAFT_RETURN_IF_ERROR(options_.dump("onnxifi", id, *payload));
    GRAFT_ASSIGN_OR_RETURN(const std::string bytes, options_.serialize(*payload));
    Node& onnxifi = AddOnnxifi(builder, inputs, crossings, bytes, id);
    for (size_t i = 0; i < crossings.outputs.size(); ++i) {
      Value* result = onnxifi.output(i);
      Value* original = boundary.outputs[i];
      if (result->name() != original->name()) {
        result = builder.AddNode(Operator("AdjustBatch"), {result, real_size}, {}, 1).output();
        result->set_name(Stable(original->name()));
      }
      replacements_.emplace_back(original, result);
    }
    report_.lowered_nodes += group.size();
    report_.parts.push_back({id, StrCat("Onnxifi_", id), group.size(), PortsOf(crossings.inputs),
                             PortsOf(crossings.outputs)});
    return DumpReplacement(before != nullptr ? before->next() : model_.graph().first_node(),
                           *group.front(), id);
  }

  void Finish(const std::vector<NodeGroup>& groups) {
    for (const auto& [original, result] : replacements_) original->ReplaceAllUsesWith(*result);
    std::for_each(groups.begin(), groups.end(), EraseGroup);
    for (Value* weight : weights_)
      SetFlag(*weight, kIsListed, HasFlag(*weight, kIsListed) && weight->num_uses() > 0);
  }

 private:
  const OpName& Operator(std::string_view type) { return model_.OpNameOf(kCaffe2Domain, type); }

  std::string NewName(const std::string& base) {
    std::string name = base;
    while (!names_.insert(name).second) name = StrCat(base, "_", ++num_renamed_);
    return name;
  }

  // State is fed like any input, since the back end takes its weights once.
  static bool StaysInWorkspace(const Value& blob) { return IsWeight(blob) && !blob.is_pinned(); }

  std::vector<Crossing> CrossingsOf(const std::vector<Value*>& blobs) const {
    std::vector<Crossing> crossings;
    crossings.reserve(blobs.size());
    for (Value* blob : blobs)
      crossings.push_back({*shapes_.BoundOf(*blob), std::string(blob->name())});
    return crossings;
  }

  std::vector<Part::Port> PortsOf(const std::vector<Crossing>& crossings) const {
    std::vector<Part::Port> ports;
    for (const auto& [bound, name] : crossings) {
      if (StaysInWorkspace(*bound.value)) continue;
      ports.push_back({std::string(bound.value->name()), bound.element,
                       ToString(model_.types().StaticTensor(bound.element, *bound.dims))});
      if (name != bound.value->name()) ports.back().padded_axis = 0;
    }
    return ports;
  }

  // Returns the operator's inputs, and renames the crossings that are padded.
  std::vector<Value*> PadInputs(Builder& builder, Crossings& crossings, Value*& real_size) {
    std::vector<Value*> inputs;
    for (auto& [bound, name] : crossings.inputs) {
      if (StaysInWorkspace(*bound.value)) continue;
      inputs.push_back(bound.value);
      if (!options_.cut.adjust_batch || bound.dim_type == DimType::kConstant) continue;
      const bool is_seq = bound.dim_type == DimType::kSeq;
      const bool gives_size = is_seq || real_size == nullptr;
      Node& pad = builder.AddNode(Operator("AdjustBatch"), {bound.value},
                                  {Attribute::Int("max_batch_size", bound.dims->front())},
                                  gives_size ? 2 : 1);
      if (gives_size)
        pad.output(1)->set_name(NewName(is_seq ? name + "_real_seq_size" : "real_batch_size"));
      if (gives_size && !is_seq) real_size = pad.output(1);
      name = NewName(name + "_post_adjust_batch");
      pad.output()->set_name(name);
      inputs.back() = pad.output();
    }
    return inputs;
  }

  Node& AddOnnxifi(Builder& builder, const std::vector<Value*>& inputs, const Crossings& crossings,
                   std::string_view payload, int64_t id) {
    const bool is_onnx = options_.payload == Payload::kOnnx;
    std::vector<std::string_view> weights;
    std::vector<std::string_view> input_names;
    std::vector<std::string_view> output_names;
    for (const auto& [bound, name] : crossings.inputs) {
      if (StaysInWorkspace(*bound.value)) weights_.push_back(bound.value);
      if (is_onnx && IsArgument(*bound.value)) continue;
      (StaysInWorkspace(*bound.value) ? weights : input_names).push_back(name);
    }
    for (const Crossing& output : crossings.outputs) output_names.push_back(output.name);
    Node& op = builder.AddNode(
        Operator("Onnxifi"), inputs,
        {Attribute::String("onnx_model", payload), Attribute::Strings("initializers", weights),
         Attribute::Strings("input_names", input_names),
         Attribute::Strings("output_names", output_names)},
        crossings.outputs.size());
    const auto add = [&](const Attribute& argument) {
      op.AddStableAttribute(argument.CopyTo(model_.arena()));
    };
    for (size_t i = 0; i < crossings.outputs.size(); ++i) {
      const auto& [bound, name] = crossings.outputs[i];
      op.output(i)->set_name(name);
      IntList hint = {static_cast<int64_t>(bound.element)};
      hint.insert(hint.end(), bound.dims->begin(), bound.dims->end());
      add(Attribute::Ints(std::string_view(StrCat("output_shape_hint_", i)), hint));
    }
    add(Attribute::Int("use_onnx", is_onnx ? 1 : 0));
    add(Attribute::Int("backend_id", 0));
    add(Attribute::String("model_id", report_.model_id));
    add(Attribute::String("net_pos", StrCat(id)));
    return op;
  }

  absl::Status DumpReplacement(Node* first, const Node& end, int64_t id) const {
    if (!options_.dump) return absl::OkStatus();
    NodeGroup ops;
    for (Node* op = first; op != &end; op = op->next()) ops.push_back(op);
    return options_.dump("optimized", id, *MakeNet(ops, {CrossingsOf(BoundaryOf(ops).inputs), {}}));
  }

  Model& model_;
  const OnnxifiOptions& options_;
  NetShapes& shapes_;
  PartitionReport& report_;
  absl::flat_hash_set<std::string> names_;
  int64_t num_renamed_ = 0;
  std::vector<std::pair<Value*, Value*>> replacements_;
  std::vector<Value*> weights_;
};

std::vector<NodeGroup> ChooseGroups(Graph& net, const OnnxifiOptions& options, Support& support,
                                    NetShapes& shapes, KeptTally& kept) {
  const OverwriteOrder order(net);
  std::vector<NodeGroup> groups = GatherGroups(net, [&](const Node& op) {
    std::string objection(support.Objection(op));
    if (objection.empty() && order.Overwrites(op))
      objection = "it overwrites a blob that keeps its name";
    if (objection.empty()) objection = shapes.Objection(op, options.cut.adjust_batch);
    if (!objection.empty()) kept.Add(op, objection);
    return objection.empty();
  });
  const auto is_too_small = [&](const NodeGroup& group) {
    if (group.size() >= options.cut.min_ops) return false;
    for (const Node* op : group) kept.Add(*op, "its group is smaller than `min_ops`");
    return true;
  };
  groups.erase(std::remove_if(groups.begin(), groups.end(), is_too_small), groups.end());
  return groups;
}

}  // namespace

absl::StatusOr<PartitionReport> LowerToOnnxifi(Model& model, const OnnxifiOptions& options) {
  if (options.cut.max_batch_size.value_or(0) < 1 || options.max_seq_size.value_or(1) < 1) {
    return Invalid("lowering a Caffe2 net needs `max_batch_size`, and bounds of at least 1");
  }
  if (!options.serialize) return Invalid("the options have no way to serialize a payload");
  Graph& net = model.graph();
  if (net.num_outputs() == 0)
    return Invalid("the net lists no external_output, so nothing says which blobs must stay");
  Support support(options.cut);
  GRAFT_RETURN_IF_ERROR(support.ResolveBlockedNodes(model));
  GRAFT_RETURN_IF_ERROR(RewriteToSsa(model));
  int64_t position = 0;
  for (Node& op : net.nodes()) {
    if (TypeOf(op) != "Onnxifi") op.SetAttribute(Attribute::Int("net_pos", position));
    ++position;
  }
  NetShapes shapes(*options.cut.max_batch_size, options.max_seq_size);
  GRAFT_RETURN_IF_ERROR(shapes.Infer(net));

  PartitionReport report;
  report.model_id = ModelIdOf(model, options.unnamed_index);
  report.preparation.notices = support.Misspellings(model);
  KeptTally kept;
  const std::vector<NodeGroup> groups = ChooseGroups(net, options, support, shapes, kept);
  kept.AddTo(report);
  Lowering lowering(model, options, shapes, report);
  for (const NodeGroup& group : groups) GRAFT_RETURN_IF_ERROR(lowering.Lower(group));
  lowering.Finish(groups);
  return report;
}

}  // namespace graft::caffe2
