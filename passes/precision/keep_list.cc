#include "graft/passes/precision/keep_list.h"

#include "graft/ir/strings.h"

namespace graft::precision {

bool KeepList::Contains(const Node& node) const {
  if (names_.empty()) return false;
  for (const Value* result : node.outputs()) {
    if (result != nullptr && Contains(*result)) return true;
  }
  for (const Use& use : node.operands()) {
    const Value* input = use.value();
    if (input != nullptr && input->constant() != nullptr && Contains(*input)) return true;
  }
  return names_.contains(node.name()) || Contains(node.op_name());
}

absl::Status KeepList::Check(const Model& model) const {
  if (names_.empty()) return absl::OkStatus();
  absl::flat_hash_set<std::string_view> missing = names_;
  for (int op = 0; op < kNumOps; ++op) missing.erase(NameOf(static_cast<Op>(op)));
  ForEachGraph(model, [&](const Graph& graph) {
    for (const Value* input : graph.inputs()) missing.erase(input->name());
    for (const Value& value : graph.initializers()) missing.erase(value.name());
    for (const Node& node : graph.nodes()) {
      const OpName& op = node.op_name();
      missing.erase(node.name());
      missing.erase(op.type);
      for (const char* joint : {".", ":"}) missing.erase(StrCat(op.domain, joint, op.type));
      for (const Value* result : node.outputs()) {
        if (result != nullptr) missing.erase(result->name());
      }
    }
  });
  for (const std::string& entry : entries_) {
    if (!missing.contains(entry)) continue;
    return absl::NotFoundError(StrCat("`keep_float` has ", Quoted(entry),
                                      ", which is no operator, node or value of the model as the "
                                      "rules left it"));
  }
  return absl::OkStatus();
}

}  // namespace graft::precision
