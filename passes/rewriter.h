// What a rule works with.

#ifndef GRAFT_PASSES_REWRITER_H_
#define GRAFT_PASSES_REWRITER_H_

#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/ir/builder.h"
#include "graft/ir/constants.h"
#include "graft/ir/model.h"
#include "graft/ops/dim_math.h"
#include "graft/ops/inference.h"
#include "graft/passes/options.h"
#include "graft/passes/rule.h"

namespace graft {
namespace internal {
struct RewriterAccess;
}  // namespace internal

// A builder that inserts before the rule's node and infers each new node at once.
//
// A rule may also edit nodes directly: the driver hears of every edit, revisits the neighbours, and
// erases what has become dead once the rule returns. But a value never changes its meaning, since
// facts about it are kept. An edit in place must leave the node's results as they were; to compute
// something else, add a node.
class Rewriter final : public Builder {
 public:
  // Makes all readers of `old` read `replacement`, which has the same value in every run and is
  // visible to them. A new replacement inherits the name and the facts. O(uses).
  void Replace(Value& old, Value& replacement);
  // The same for the first result of `node`, as a rule's last word.
  Outcome Replace(Node& node, Value* replacement) {
    Replace(*node.output(), *replacement);
    return Rewritten();
  }

  // The scope's opset has `op`, and the target takes it. Before adding an operator that the matched
  // nodes do not already have, ask this or declare it with Rule::Creates.
  bool CanCreate(Op op) const;
  // The same, and both take `element` for its first input.
  bool CanCreate(Op op, ElementType element) const;
  // The target has such a kernel outside the standard. The rule sees to the domain's import.
  bool CanCreate(std::string_view domain, std::string_view op, ElementType element) const;
  const Target& target() const { return target_; }

  // Null for an opaque node.
  const OpSchema* SchemaOf(const Node& node) const {
    return node.is_opaque() ? nullptr : inference_.SchemaOf(node);
  }
  bool HasTraits(const Node& node, Traits traits) const {
    const OpSchema* schema = SchemaOf(node);
    return schema != nullptr && schema->Has(traits);
  }
  // Its results depend on its inputs and captures alone, and running it has no other effect.
  // O(size of its subgraphs).
  bool IsPure(const Node& node) const;

  // The symbolic elements of a small integer tensor, constant or not. Null if there are none.
  const Contents* ContentsOf(Value* value) const {
    return value != nullptr ? inference_.ContentsOf(*value) : nullptr;
  }
  DimMath math() const { return DimMath(types()); }
  Inference& inference() const { return inference_; }
  const OptimizeOptions& options() const { return options_; }

  // An object that lasts while one main graph or function is rewritten, for a rule's caches. Keep
  // nodes and values in it as Handles.
  template <typename T>
  T& State() {
    return Find<T>(states_);
  }
  // Likewise, but one for the whole run: a table by id for each function would be quadratic.
  template <typename T>
  T& SharedState() {
    return Find<T>(shared_states_);
  }

 private:
  friend struct internal::RewriterAccess;
  using States = std::vector<std::pair<const void*, std::shared_ptr<void>>>;

  Rewriter(Graph& graph, Inference& inference, const OptimizeOptions& options, const Target& target,
           OpSet allowed, States& shared_states)
      : Builder(graph),
        inference_(inference),
        options_(options),
        target_(target),
        allowed_(allowed),
        shared_states_(shared_states) {}

  template <typename T>
  static T& Find(States& states) {
    static constexpr char kKey = 0;
    for (const auto& [key, state] : states) {
      if (key == &kKey) return *static_cast<T*>(state.get());
    }
    return *static_cast<T*>(states.emplace_back(&kKey, std::make_shared<T>()).second.get());
  }

  void Added(Node& node) override;

  Inference& inference_;
  const OptimizeOptions& options_;
  const Target& target_;
  OpSet allowed_;
  States states_;
  States& shared_states_;
};

}  // namespace graft

#endif  // GRAFT_PASSES_REWRITER_H_
