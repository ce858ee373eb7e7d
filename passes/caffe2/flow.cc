#include "graft/passes/caffe2/flow.h"

#include <utility>

#include "absl/container/flat_hash_set.h"
#include "graft/ir/caffe2/conventions.h"

namespace graft::caffe2 {
namespace {

using Names = absl::flat_hash_set<std::string_view>;

// Those of `blobs` that the control flow `op` may leave as they were.
Names MayBeSpared(const Node& op, Names blobs) {
  const ByName else_writes = WritesByName(op.Subgraph("else_net"));
  for (const auto& [blob, value] : WritesByName(op.Subgraph("then_net"))) {
    if (else_writes.contains(blob)) blobs.erase(blob);
  }
  return blobs;
}

// Where the reads that `op` does not list begin.
size_t FirstUnlistedInput(const Node& op) {
  size_t end = NumListedInputs(op) + 1;
  while (op.input(end) != nullptr) ++end;
  return end + 1;
}

struct Reads {
  absl::flat_hash_set<const Value*> values;
  Names unwritten;  // Blobs that may be read before anything in the net has mentioned them.
};

// Adds what the operators of `graph` may really see, looking through control flow.
void CollectReads(const Graph& graph, Reads& reads) {
  for (const Node* op = graph.last_node(); op != nullptr; op = op->previous()) {
    const size_t first_unlisted = FirstUnlistedInput(*op);
    for (size_t i = 0; i < first_unlisted; ++i) {
      if (op->input(i) != nullptr) reads.values.insert(op->input(i));
    }
    if (!op->has_subgraphs()) continue;
    Names wanted;
    for (const Value* result : op->outputs()) {
      if (reads.values.contains(result)) wanted.insert(result->name());
    }
    op->ForEachSubgraph([&](const Graph& body) {
      for (size_t i = 0; i < body.num_outputs(); ++i) {
        if (wanted.contains(body.port(i).name)) reads.values.insert(body.output(i));
      }
      CollectReads(body, reads);
    });
    const ByName earlier = InputsByName(*op);
    for (const std::string_view blob : MayBeSpared(*op, std::move(wanted))) {
      if (const Value* before = Find(earlier, blob)) {
        reads.values.insert(before);
      } else {
        reads.unwritten.insert(blob);
      }
    }
  }
}

// The results of a While that are read after it or in a later round.
std::vector<Value*> CarriedBy(const Node& loop) {
  Reads reads;
  if (loop.input(0) != nullptr) reads.values.insert(loop.input(0));
  loop.ForEachSubgraph([&](const Graph& body) { CollectReads(body, reads); });
  const ByName earlier = InputsByName(loop);
  std::vector<Value*> carried;
  for (Value* result : loop.outputs()) {
    if (result != nullptr && (!result->is_unused() || reads.unwritten.contains(result->name()) ||
                              reads.values.contains(Find(earlier, result->name())))) {
      carried.push_back(result);
    }
  }
  return carried;
}

}  // namespace

ByName InputsByName(const Node& op) {
  ByName inputs;
  for (const Use& use : op.operands()) {
    if (use.value() != nullptr) inputs[use.value()->name()] = use.value();
  }
  return inputs;
}

ByName WritesByName(const Graph* body) {
  ByName writes;
  for (size_t i = 0; body != nullptr && i < body->num_outputs(); ++i)
    writes[body->port(i).name] = body->output(i);
  return writes;
}

Value* Find(const ByName& values, std::string_view name) {
  const auto found = values.find(name);
  return found != values.end() ? found->second : nullptr;
}

std::vector<Value*> SharedBy(const Node& op) {
  if (TypeOf(op) != "If") return CarriedBy(op);
  std::vector<Value*> shared;
  for (Value* result : op.outputs()) {
    if (result != nullptr && !result->is_unused()) shared.push_back(result);
  }
  return shared;
}

void DropNeedlessFlow(Graph& graph) {
  for (Node* op = graph.last_node(); op != nullptr; op = op->previous()) {
    if (!op->has_subgraphs()) continue;
    Names shared;
    for (const Value* result : SharedBy(*op)) shared.insert(result->name());
    const Names spared = MayBeSpared(*op, shared);
    const size_t first_unlisted = FirstUnlistedInput(*op);
    std::vector<Value*> inputs;
    for (size_t i = 0; i < op->num_inputs(); ++i) {
      Value* input = op->input(i);
      if (i < first_unlisted || (input != nullptr && spared.contains(input->name())))
        inputs.push_back(input);
    }
    while (!inputs.empty() && inputs.back() == nullptr) inputs.pop_back();
    op->SetInputs(inputs);
    op->ForEachSubgraph([&](Graph& body) {
      body.RemoveOutputsIf([&](size_t i) { return !shared.contains(body.port(i).name); });
      DropNeedlessFlow(body);
    });
  }
}

}  // namespace graft::caffe2
