// Editing a graph whose nodes are spelled in different opsets.

#ifndef GRAFT_PASSES_OPSET_WORKBENCH_H_
#define GRAFT_PASSES_OPSET_WORKBENCH_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "graft/ir/builder.h"
#include "graft/ir/clone.h"
#include "graft/ops/inference.h"
#include "graft/passes/inline/bindings.h"
#include "graft/passes/inline/splicer.h"
#include "graft/passes/opset/step.h"

namespace graft::internal {

class Workbench final : public StepHost, private Builder {
 public:
  Workbench(Model& model, const OpRegistry& registry, bool exact);

  // Of the default domain. Unless it was set, that of the node's scope.
  int64_t OpsetOf(const Node& node) const;
  void SetOpset(const Node& node, int64_t opset);

  void InferAll(Graph& root) { inference_.InferAll(root); }
  // New nodes are named after this one from now on.
  void NameAfter(const Node& origin) { names_.Begin(origin); }

  // Runs `edit`, which may add nodes before `node` and change its inputs. If that returns results,
  // they take the place of the node, which is erased. What is left without a use goes too. Returns
  // the new nodes in order, those of a subgraph before its owner.
  std::vector<Node*> Edit(Node& node, absl::FunctionRef<Results(const Formula&)> edit);
  // Adds the Identity nodes that writing `graph` would add, where `opset` has none for their type.
  void SpellOutCopies(Graph& graph, int64_t opset);
  // One of its optional inputs is an input of its function, and some call may leave that out.
  bool MayLackInput(const Node& node);
  // Edit erased it because nothing used it any more.
  bool WasDropped(const Node& node) const { return dropped_.contains(&node); }
  // Removes the constants that edits have left without a use. Linear in the model.
  void RemoveSpareConstants();

  const std::vector<std::string>& notices() const { return notices_; }

  Node& Remake(const Node& original, Inputs inputs, int64_t opset) override;
  const Contents* ContentsOf(Value& value) override { return inference_.ContentsOf(value); }
  bool IsAlwaysBound(const Node& node, const Attribute& reference) override;
  bool MayAssume(std::string_view notice) override;

 private:
  void Added(Node& node) override;
  void Replace(Node& node, const Results& results);
  void Release(std::vector<Value*> values);

  Model& model_;
  const bool exact_;
  std::vector<int64_t> opsets_;      // By node id; 0 where it is the scope's.
  int64_t spelling_ = kNewestOpset;  // Of the nodes that are being added.
  Inference inference_;
  Cloner cloner_;
  NamePrefix names_;
  std::optional<Bindings> bindings_;
  std::vector<Node*> added_;
  absl::flat_hash_set<const Node*> dropped_;
  absl::flat_hash_set<const Value*> released_constants_;
  std::vector<std::string> notices_;
};

}  // namespace graft::internal

#endif  // GRAFT_PASSES_OPSET_WORKBENCH_H_
