// One walk over the main graph that carries new input dims through it and edits on the way.

#ifndef GRAFT_PASSES_REBATCH_SWEEP_H_
#define GRAFT_PASSES_REBATCH_SWEEP_H_

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "graft/ir/builder.h"
#include "graft/ir/model.h"
#include "graft/ir/strings.h"
#include "graft/ops/dim_math.h"
#include "graft/ops/inference.h"
#include "graft/ops/views/view.h"

namespace graft::rebatch {

// A static dim of an input that gets another size.
struct Change {
  size_t input;
  int axis;
  int64_t from;
  Dim to;
};

inline DimList DimsOf(const Type& type) { return {type.dims().begin(), type.dims().end()}; }
inline bool IsUnnamed(Dim dim) {
  return dim.is_unknown() || (dim.is_symbolic() && dim.expr()->has_unnamed_symbol);
}

// It remembers every value's facts from before the changes. Values behind the current node have
// their new facts, and so has each node that it adds. New nodes go before the current one.
class Sweep : public Builder {
 public:
  // The inputs still declare the old sizes.
  Sweep(Model& model, const OpRegistry& registry, absl::Span<const Change> changes);

  // Visits the original nodes and then the return node, until one is refused.
  absl::Status Run(absl::FunctionRef<void(Node&)> visit);
  // Likewise for a subgraph of the current node, without its return node.
  void RunBody(Graph& body, absl::FunctionRef<void(Node&)> visit);
  // Until `act` returns, new nodes go to the end of a subgraph of the current node.
  void AtEndOf(Graph& body, absl::FunctionRef<void()> act);

  const Type& Old(const Value& value) const;
  const Contents* OldContents(Value& value);
  const Contents* NewContents(Value& value) { return inference_.ContentsOf(value); }
  // Every element is known, and is what it was.
  bool HasOldContents(Value& value);
  const OpSchema* SchemaOf(const Node& node) { return inference_.SchemaOf(node); }
  DimMath math() const { return DimMath(types()); }

  // Replaces the facts of the node's results and subgraphs.
  void Infer(Node& node);

  // Only the first refusal counts. After it, edits are harmless but need not make sense.
  template <typename... Parts>
  void Refuse(const Node& node, const Parts&... cause) {
    Fail(node, StrCat(cause...));
  }
  bool has_refused() const { return !status_.ok(); }
  bool has_edited() const { return has_edited_; }

  // An int64 list, computed at run time as far as need be.
  Value* List(Dims elements);
  Value* Reshaped(Value* data, Dims dims);
  // Repeats an axis whose extent is 1.
  Value* Expanded(Value* data, int axis, Dim extent);
  // Makes `node`, which reshapes, give `dims`. Returns the result, which may be another node's.
  Value* Retarget(Node& node, Dims dims);
  // Also drops a constant that nothing else reads.
  void SetOperand(Node& node, size_t index, Value* value);
  void SetList(Node& node, Argument argument, Dims elements);
  void RemoveAttribute(Node& node, Attr attribute);
  // Erases `node`. The new `results` take over the readers, names and old facts of its own.
  void Replace(Node& node, absl::Span<Value* const> results);

 private:
  struct Facts {
    const Type* type = nullptr;
    const Contents* contents = nullptr;
  };

  void Added(Node& node) override;
  void Walk(Graph& graph, absl::FunctionRef<void(Node&)> visit);
  void Fail(const Node& node, std::string_view cause);
  void Remember(Value& value);
  void NoteExtents(Value& value);
  void NoteEdit(int64_t least_opset);
  Value* Extent(Dim dim);
  Value* Computed(const DimExpr& expr);
  Value* Target(const Type& input, Dims dims);

  Inference inference_;
  std::vector<Facts> old_;  // By value id.
  // By DimExpr::id: an axis that has this extent, and a list of one that holds it.
  absl::flat_hash_map<uint32_t, std::pair<Value*, int64_t>> sources_;
  absl::flat_hash_map<uint32_t, Value*> extents_;
  // The keys of those two in the order of their entry, since a subgraph's are not visible after it.
  std::vector<uint32_t> source_keys_;
  std::vector<uint32_t> extent_keys_;
  Node* current_ = nullptr;
  absl::Status status_;
  bool has_edited_ = false;
};

// For views: a node with the lists that its inputs held before the changes.
struct AsItWas {
  Sweep& sweep;
  const Node& node;
};
ViewSource ViewSourceOf(AsItWas& subject);

}  // namespace graft::rebatch

#endif  // GRAFT_PASSES_REBATCH_SWEEP_H_
