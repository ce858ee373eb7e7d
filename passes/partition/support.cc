#include "graft/passes/partition/support.h"

#include <algorithm>
#include <charconv>

#include "graft/ir/status.h"
#include "graft/ops/table/disputed.h"
#include "graft/ops/views/microsoft.h"

namespace graft {
namespace {

// Where the lengths are numbers, onnxruntime 1.26 infers its present a shape and no element type.
bool HasCacheOfMultiHead(const Node& node) {
  return node.num_outputs() > 1 && node.op_name().domain == kMicrosoftDomain &&
         node.op_name().type == MultiHeadAttentionOp::kName;
}

}  // namespace

absl::Status Support::ResolveBlockedNodes(const Model& model) {
  if (options_.block_nodes.empty()) return absl::OkStatus();
  absl::flat_hash_map<std::string_view, bool> is_found;
  for (const std::string& entry : options_.block_nodes) is_found[entry] = false;
  ForEachGraph(model, [&](const Graph& graph) {
    for (const Node& node : graph.nodes()) {
      const auto entry = is_found.find(node.name());
      if (entry == is_found.end()) continue;
      entry->second = true;
      blocked_[&node] = Handle<const Node>(node);
      if (graph.function() != nullptr) blocked_functions_.insert(graph.function());
    }
  });

  std::vector<const Node*> by_position;
  for (const Node& node : model.graph().nodes()) by_position.push_back(&node);
  for (const std::string& entry : options_.block_nodes) {
    if (is_found[entry]) continue;
    size_t position = 0;
    const char* end = entry.data() + entry.size();
    const std::from_chars_result parsed = std::from_chars(entry.data(), end, position);
    if (parsed.ec != std::errc() || parsed.ptr != end || position >= by_position.size()) {
      return absl::NotFoundError(StrCat("the blocked node ", Quoted(entry),
                                        " is neither a node's name nor a position below ",
                                        by_position.size()));
    }
    blocked_[by_position[position]] = Handle<const Node>(*by_position[position]);
  }
  return absl::OkStatus();
}

std::vector<std::string> Support::Misspellings(const Model& model) const {
  std::vector<std::string> notices;
  NoteMisspeltOps(options_.ops, model, notices);
  NoteMisspeltOps(options_.block_ops, model, notices);
  return notices;
}

bool Support::IsBlocked(const Node& node) {
  const auto entry = blocked_.find(&node);
  return (entry != blocked_.end() && entry->second.get() != nullptr) ||
         block_ops_.Contains(node.op_name()) || blocked_functions_.contains(node.callee());
}

std::string_view Support::Objection(const Node& node) {
  if (IsBlocked(node)) return "it is blocked";
  if (!ops_.Contains(node.op_name())) {
    if (!ops_.empty()) return "it is not in the list of operators";
    if (node.is_opaque() && !options_.is_supported) {
      return Dispute(node, node.graph().opset()).empty()
                 ? "graft does not know it; list it to lower it"
                 : "runtimes disagree on it; list it to lower it";
    }
    if (HasCacheOfMultiHead(node) && !options_.is_supported) {
      return "onnxruntime may not load its cache inside a function; list it to lower it";
    }
  }
  for (const Value* result : node.outputs()) {
    if (result != nullptr && result->is_pinned())
      return "something outside the graph names its result";
  }
  if (options_.is_supported && !options_.is_supported(node)) return "the back end refuses it";
  bool is_body_supported = true;
  node.ForEachSubgraph([&](const Graph& body) {
    for (const Node& inner : body.nodes())
      is_body_supported = is_body_supported && Objection(inner).empty();
  });
  return is_body_supported ? "" : "a node in its subgraphs is not supported";
}

void KeptTally::Add(const Node& node, std::string_view reason) {
  Row& row = rows_[node.op_name().id];
  row.op = &node.op_name();
  auto entry = row.counts.find(reason);
  if (entry == row.counts.end()) entry = row.counts.emplace(reason, 0).first;
  ++entry->second;
}

void KeptTally::AddTo(PartitionReport& report) const {
  for (const auto& [id, row] : rows_) {
    for (const auto& [reason, count] : row.counts) {
      report.kept.push_back({LabelOf(*row.op), reason, count});
      report.host_nodes += count;
    }
  }
  std::stable_sort(report.kept.begin(), report.kept.end(),
                   [](const auto& a, const auto& b) { return a.count > b.count; });
}

}  // namespace graft
