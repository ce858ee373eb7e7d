// How much the rules that create tensors may add to a model.

#ifndef GRAFT_PASSES_RULES_COMMON_GROWTH_H_
#define GRAFT_PASSES_RULES_COMMON_GROWTH_H_

#include <cstdint>

#include "graft/passes/rewriter.h"

namespace graft {

inline constexpr char kGrowsTooMuch[] = "the new constants would add too much to the model";

// What all the rewrites of a main graph or a function may still add and compute. It grows with the
// graph, so that a large one is simplified as far as a small one.
class Budget {
 public:
  // O(graph) at first, then O(1).
  static Budget& Of(Rewriter& rewriter);

  // The fold limit, and the part of it that the next rewrite may use.
  int64_t limit() const { return limit_; }
  int64_t room() const;
  // Notes that a rewrite added `bytes`, or freed them if that is negative.
  void Grow(int64_t bytes);
  // The same, unless there is no room.
  bool TryToGrow(int64_t bytes);

  // The steps of evaluation for a node that consumes `weight_bytes`.
  int64_t StepsFor(int64_t weight_bytes) const;
  void Work(int64_t steps);

 private:
  void Open(Graph& graph, uint64_t fold_limit);

  bool is_open_ = false;
  int64_t limit_ = 0;
  int64_t bytes_ = 0;
  int64_t steps_ = 0;
};

int64_t SizeOf(const Tensor& tensor);
inline int64_t SizeOf(const IntList& list) {
  return static_cast<int64_t>(list.size() * sizeof(int64_t));
}

// The size of the constants that only `node` reads.
int64_t DyingBytes(const Node& node);

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_COMMON_GROWTH_H_
