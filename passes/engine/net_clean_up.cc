#include "graft/passes/engine/net_clean_up.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "graft/ops/caffe2/translation.h"

namespace graft::caffe2 {
namespace {

bool IsUnreadFrom(const Node& op, size_t first) {
  return std::all_of(op.outputs().begin() + first, op.outputs().end(),
                     [](const Value* result) { return result == nullptr || result->is_unused(); });
}

bool PassesOnInPlace(const Node& op) {
  const bool copies =
      TypeOf(op) == "StopGradient" || (TypeOf(op) == "Dropout" && op.Int("is_test") != 0);
  return copies && op.num_inputs() == 1 && op.output() != nullptr && op.input(0) != nullptr &&
         op.output()->name() == op.input(0)->name() && !op.output()->is_graph_output() &&
         IsUnreadFrom(op, 1);
}

}  // namespace

void CleanUp(Model& model, OptimizeReport& report) {
  Graph& net = model.graph();
  bool has_hidden_reads = false;
  ForEachNode(net, [&](const Node& op) {
    for (const Attribute& argument : op.attributes())
      has_hidden_reads |= HasFlag(argument, kHoldsNet);
    has_hidden_reads |= TypeOf(op) == "Onnxifi" || TypeOf(op) == "Alias";
  });
  if (net.num_outputs() == 0 || has_hidden_reads) {
    report.notices.emplace_back(
        "the net lists no external_output, or reads blobs unseen, so every operator stays");
    return;
  }
  // The next run may read what this one leaves in these.
  absl::flat_hash_set<std::string_view> state;
  for (const Value* input : net.inputs()) state.insert(input->name());
  const auto writes_state = [&](const Value* result) {
    return result != nullptr && state.contains(result->name());
  };

  for (Node* next = net.last_node(); next != nullptr;) {
    Node& op = *std::exchange(next, next->previous());
    if (PassesOnInPlace(op)) {
      op.output()->ReplaceAllUsesWith(*op.input(0));
    } else if (TranslatorOf(TypeOf(op)) == nullptr || !IsUnreadFrom(op, 0) ||
               std::any_of(op.outputs().begin(), op.outputs().end(), writes_state)) {
      continue;
    }
    op.Erase();
    ++report.dead_nodes;
  }
}

}  // namespace graft::caffe2
