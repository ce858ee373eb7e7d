#include "graft/ir/caffe2/edits.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/caffe2/conventions.h"
#include "graft/ir/status.h"

namespace graft::caffe2 {
namespace {

using Names = absl::flat_hash_set<std::string_view>;

bool IsNet(const Graph& graph) { return graph.model().dialect() == Model::Dialect::kCaffe2; }

bool HoldsNets(const Node& op) {
  return op.has_subgraphs() ||
         std::any_of(op.attributes().begin(), op.attributes().end(),
                     [](const Attribute& argument) { return HasFlag(argument, kHoldsNet); });
}

// Those of its nested nets, and then its own.
void ForEachWrite(const Node& op, absl::FunctionRef<void(Value&)> visit) {
  op.ForEachSubgraph([&](const Graph& body) {
    for (const Node& inner : body.nodes()) ForEachWrite(inner, visit);
  });
  for (Value* result : op.outputs()) {
    if (result != nullptr) visit(*result);
  }
}

// A result takes its output's name if no operator from its own onwards mentions that blob.
void NameAfterOutputs(Graph& net) {
  Names mentioned = {""};
  absl::flat_hash_map<const Value*, std::string_view> wanted;
  for (size_t i = 0; i < net.num_outputs(); ++i) {
    mentioned.insert(net.output(i)->name());
    if (net.output(i)->name().empty()) wanted.try_emplace(net.output(i), net.port(i).name);
  }
  const auto mention = [&](const Value& blob) { mentioned.insert(blob.name()); };
  for (const Node* op = net.last_node(); op != nullptr; op = op->previous()) {
    ForEachDependency(*op, mention);
    ForEachWrite(*op, mention);
    for (Value* result : op->outputs()) {
      const auto name = wanted.find(result);
      if (name != wanted.end() && mentioned.insert(name->second).second)
        result->set_name(name->second);
    }
  }
}

void NameTheRest(Graph& net) {
  Names taken;
  for (const Value* input : net.inputs()) taken.insert(input->name());
  for (size_t i = 0; i < net.num_outputs(); ++i) taken.insert(net.port(i).name);
  for (const Node& op : net.nodes())
    ForEachWrite(op, [&](const Value& blob) { taken.insert(blob.name()); });
  size_t number = 0;
  for (const Node& op : net.nodes()) {
    for (Value* result : op.outputs()) {
      while (result != nullptr && result->name().empty()) {
        const std::string name = StrCat("blob_", number++);
        if (!taken.contains(name)) result->set_name(name);
      }
    }
  }
}

void CopyToOutputs(Graph& net) {
  absl::flat_hash_map<std::pair<const Value*, std::string_view>, Value*> copies;
  for (size_t i = 0; i < net.num_outputs(); ++i) {
    Value* source = net.output(i);
    std::string_view& name = net.port(i).name;
    if (name.empty()) name = source->name();
    if (name == source->name()) continue;
    Value*& copy = copies[{source, name}];
    if (copy == nullptr) {
      Node& op = net.InsertNode(nullptr, net.model().OpNameOf(kCaffe2Domain, "Copy"), 1, 1);
      op.SetInput(0, source);
      copy = &op.NewOutput(0);
      copy->set_name(name);
    }
    net.SetOutput(i, copy);
  }
}

}  // namespace

absl::Status RequireMainNet(const Graph& graph) {
  if (!IsNet(graph) || graph.parent() == nullptr) return absl::OkStatus();
  return Invalid(
      "in a nested Caffe2 net, only the types, names and arguments of operators can be edited");
}

absl::Status RequireNoNets(const Node& op) {
  if (!IsNet(op.graph()) || !HoldsNets(op)) return absl::OkStatus();
  return Invalid(Describe(op), " holds a net, so it and its blobs cannot be edited");
}

absl::Status RequireRewirable(const Node& op, const Value* value) {
  if (!IsNet(op.graph())) return absl::OkStatus();
  GRAFT_RETURN_IF_ERROR(RequireMainNet(op.graph()));
  GRAFT_RETURN_IF_ERROR(RequireNoNets(op));
  if (value == nullptr) return Invalid("a Caffe2 operator has no absent inputs");
  const auto is_namesake = [&](const Value* blob) {
    return blob != nullptr && !blob->name().empty() && blob->name() == value->name();
  };
  // Caffe2 lets only some operators work in place.
  if (std::none_of(op.outputs().begin(), op.outputs().end(), is_namesake) ||
      std::any_of(op.operands().begin(), op.operands().end(),
                  [&](const Use& use) { return is_namesake(use.value()); })) {
    return absl::OkStatus();
  }
  return Invalid(Describe(op), " would come to work in place on ", Quoted(value->name()),
                 "; rename one of the two values, or call ssa() first");
}

absl::Status RequireNoWeight(const Value& value) {
  if (!IsNet(value.graph()) || !IsWeight(value)) return absl::OkStatus();
  return Invalid("the init net writes ", Quoted(value.name()), ", and cannot be edited");
}

absl::Status RequireRenamable(const Value& value) {
  if (!IsNet(value.graph())) return absl::OkStatus();
  GRAFT_RETURN_IF_ERROR(RequireNoWeight(value));
  GRAFT_RETURN_IF_ERROR(RequireMainNet(value.graph()));
  if (value.producer() != nullptr) GRAFT_RETURN_IF_ERROR(RequireNoNets(*value.producer()));
  for (const Use& use : value.uses()) {
    const Node* owner = use.user().graph().owner();
    GRAFT_RETURN_IF_ERROR(RequireNoNets(owner != nullptr ? *owner : use.user()));
  }
  return absl::OkStatus();
}

void NameBlobs(Graph& net) {
  NameAfterOutputs(net);
  NameTheRest(net);
  CopyToOutputs(net);
}

absl::Status CheckBlobs(const Graph& net) {
  absl::flat_hash_map<std::string_view, Value*> latest;
  for (Value* input : net.inputs()) latest.try_emplace(input->name(), input);
  const auto check_reads = [&](const Node& op) {
    absl::Status status;
    ForEachDependency(op, [&](const Value& blob) {
      if (latest[blob.name()] == &blob) return;
      status.Update(
          Invalid(&op == &net.return_node() ? "an output" : Describe(op), " needs a value of ",
                  Quoted(blob.name()),
                  " that is overwritten by then; rename one of the two values, or call ssa()"));
    });
    return status;
  };
  for (const Node& op : net.nodes()) {
    GRAFT_RETURN_IF_ERROR(check_reads(op));
    ForEachWrite(op, [&](Value& blob) {
      Value* old = std::exchange(latest[blob.name()], &blob);
      if (old != nullptr && IsWeight(*old)) old->set_pinned(true);  // It is state now.
    });
  }
  return check_reads(net.return_node());
}

}  // namespace graft::caffe2
