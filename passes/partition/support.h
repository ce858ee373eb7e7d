// Which nodes a back end takes, by the user's lists and callback.

#ifndef GRAFT_PASSES_PARTITION_SUPPORT_H_
#define GRAFT_PASSES_PARTITION_SUPPORT_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "graft/ir/model.h"
#include "graft/passes/partition/partition.h"
#include "graft/passes/targets/op_list.h"

namespace graft {

class Support {
 public:
  explicit Support(const PartitionOptions& options)
      : options_(options), ops_(options.ops), block_ops_(options.block_ops) {}

  // Finds the nodes that `block_nodes` names, before any rewrite. A name comes before a position,
  // and an entry that is neither is an error.
  absl::Status ResolveBlockedNodes(const Model& model);

  // Notices of misspelt operators in the lists. Ask before any rewrite.
  std::vector<std::string> Misspellings(const Model& model) const;

  // The user named this node, its operator, or a node of the function that it calls.
  bool IsBlocked(const Node& node);

  // Why the node, or one in its subgraphs, stays on the host; empty if nothing says so.
  std::string_view Objection(const Node& node);

 private:
  const PartitionOptions& options_;
  OpList ops_;
  OpList block_ops_;
  absl::flat_hash_map<const Node*, Handle<const Node>> blocked_;
  absl::flat_hash_set<const Function*> blocked_functions_;
};

// Counts the nodes that stay, by operator and reason.
class KeptTally {
 public:
  void Add(const Node& node, std::string_view reason);
  void AddTo(PartitionReport& report) const;

 private:
  struct Row {
    const OpName* op = nullptr;
    std::map<std::string, uint64_t, std::less<>> counts;
  };
  std::map<uint32_t, Row> rows_;
};

}  // namespace graft

#endif  // GRAFT_PASSES_PARTITION_SUPPORT_H_
