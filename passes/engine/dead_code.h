// Deciding what may be erased.

#ifndef GRAFT_PASSES_ENGINE_DEAD_CODE_H_
#define GRAFT_PASSES_ENGINE_DEAD_CODE_H_

#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/model.h"
#include "graft/ops/inference.h"

namespace graft {

class DeadCode {
 public:
  explicit DeadCode(Inference& inference) : inference_(inference) {}

  // Erases `node` if nothing reads its results and graft knows that it has no other effect.
  bool EraseIfDead(Node& node) {
    for (const Value* result : node.outputs()) {
      if (result != nullptr && !result->is_unused()) return false;
    }
    if (MayHaveEffects(node)) return false;
    node.Erase();
    ++num_erased_;
    return true;
  }

  // Likewise for an initializer that is no input.
  static bool EraseIfDead(Value& initializer);

  // Erases all dead nodes and initializers in one sweep from the outputs up, subgraphs included.
  void Sweep(Graph& graph);

  uint64_t num_erased() const { return num_erased_; }

 private:
  bool MayHaveEffects(const Node& node);
  bool MayHaveEffects(const Graph& graph);

  Inference& inference_;
  absl::flat_hash_map<const Graph*, bool> has_effects_;
  uint64_t num_erased_ = 0;
};

}  // namespace graft

#endif  // GRAFT_PASSES_ENGINE_DEAD_CODE_H_
