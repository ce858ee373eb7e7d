// Keeping opset imports right as nodes move between a function and its callers.

#ifndef GRAFT_PASSES_INLINE_IMPORTS_H_
#define GRAFT_PASSES_INLINE_IMPORTS_H_

#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "absl/status/status.h"
#include "graft/ir/model.h"

namespace graft::internal {

// A node of `name` means at version `to` of its domain what it did at `from`. The operators of
// ai.onnx.ml have only gained attributes, with two exceptions; of other domains nothing is known.
bool KeepsMeaning(const OpName& name, int64_t from, int64_t to);

class Imports {
 public:
  // With `any_default_opset`, versions of the default domain need not agree.
  Imports(Model& model, bool any_default_opset);

  // Makes the imports of `root`, the main graph or a function's body, serve the nodes of `callee`
  // as well, or tells why none can. O(1) from the second time for a pair.
  absl::Status Merge(const Function& callee, const Graph& root);

  // Notes a node that is there once inlining is done.
  void Keep(const Node& node) {
    if (!node.op_name().domain.empty()) needed_.insert(node.op_name().domain);
  }
  // Removes the imports that only served calls or came with a function, and that no kept node
  // needs.
  void RemoveUnneeded();

 private:
  using Operators = absl::flat_hash_set<const OpName*>;

  // Finds a domain in O(1), in a list that only grows.
  class Index {
   public:
    explicit Index(Opsets& opsets) : opsets_(opsets) {}

    int64_t VersionOf(std::string_view domain);
    void AddMissing(const Opsets& others);

   private:
    Opsets& opsets_;
    absl::flat_hash_map<std::string, size_t> positions_;
    size_t num_indexed_ = 0;
  };

  Index& IndexOf(Opsets& opsets) { return indexes_.try_emplace(&opsets, opsets).first->second; }
  absl::Status MergeAnew(const Function& callee, const Graph& root);
  // Those outside the default domain that are not calls.
  Operators& OperatorsIn(const Graph& root);

  Model& model_;
  bool any_default_opset_;
  absl::flat_hash_set<std::string> to_keep_;  // Domains that the model imported for other reasons.
  absl::node_hash_map<const Opsets*, Index> indexes_;
  absl::flat_hash_set<std::string_view> needed_ = {kOnnxDomain};
  absl::node_hash_map<const Graph*, Operators> operators_;
  absl::flat_hash_map<std::pair<const Function*, const Graph*>, absl::Status> merged_;
};

}  // namespace graft::internal

#endif  // GRAFT_PASSES_INLINE_IMPORTS_H_
