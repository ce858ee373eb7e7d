// The nodes that OptimizeOptions::keep_nodes protects.

#ifndef GRAFT_PASSES_ENGINE_KEPT_NODES_H_
#define GRAFT_PASSES_ENGINE_KEPT_NODES_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "graft/ir/model.h"
#include "graft/passes/targets/op_list.h"

namespace graft {

// It serves one model, and borrows its entries.
class KeptNodes {
 public:
  explicit KeptNodes(const std::vector<std::string>& entries)
      : entries_(entries), names_(entries.begin(), entries.end()), ops_(entries) {}
  KeptNodes(const KeptNodes&) = delete;
  KeptNodes& operator=(const KeptNodes&) = delete;
  // Undoes Pin.
  ~KeptNodes();

  // NotFound for an entry that is neither in the model nor a standard operator.
  absl::Status Check(const Model& model) const;

  bool Contains(const Node& node);
  // Inlining renames a function's nodes, so one that has a node of a kept name has to stay.
  absl::flat_hash_set<const Function*> FunctionsToKeep(const Model& model) const;

  // Pins the results of the kept nodes in `root`, which makes those nodes opaque to rules.
  void Pin(Graph& root);

 private:
  bool IsNamed(const Node& node) const;

  const std::vector<std::string>& entries_;
  absl::flat_hash_set<std::string_view> names_;
  OpList ops_;
  std::vector<Handle<Value>> pinned_;
};

}  // namespace graft

#endif  // GRAFT_PASSES_ENGINE_KEPT_NODES_H_
