// Reshapings: Reshape, Flatten, Squeeze and Unsqueeze, which keep the elements' order.

#ifndef GRAFT_PASSES_RULES_COMMON_RESHAPING_H_
#define GRAFT_PASSES_RULES_COMMON_RESHAPING_H_

#include <optional>

#include "absl/container/inlined_vector.h"
#include "graft/ops/views/traits.h"
#include "graft/passes/rewriter.h"
#include "graft/passes/rules/common/match.h"

namespace graft {

inline bool IsReshaping(const Node& node) { return HasTrait(node, kReshaping); }

// The reshaping that computes `value`, or null.
inline Node* ReshapingProducer(const Value& value) {
  Node* producer = value.producer();
  return producer != nullptr && IsReshaping(*producer) ? producer : nullptr;
}

// A reshaping that is yet to be added, so that a rule can count its nodes before it edits.
struct Reshaping {
  Op op = Op::kIdentity;    // Which needs no node.
  IntList argument;         // The target, the axes, or Flatten's axis.
  Value* target = nullptr;  // An existing target, in place of `argument`.
  bool allow_zero = false;

  int num_nodes() const { return op == Op::kIdentity ? 0 : 1; }
  Value* Of(Value* data, Rewriter& rewriter) const;
};

// A reshaping with constant arguments that gives a tensor of type `from` the dims `to` in every
// run. The caller knows that both have as many elements.
std::optional<Reshaping> ReshapingBetween(const Type& from, Dims to, const Rewriter& rewriter);

// A reshaping that gives the result of `reshaping` from the same elements in a tensor of type
// `from`. It may read the target of `reshaping`, so it must not come before that node.
std::optional<Reshaping> ReshapingInPlaceOf(const Node& reshaping, const Type& from,
                                            const Rewriter& rewriter);

// The only reader of `value` is a reshaping that could as well read its elements as a `from`.
bool ReaderAbsorbsReshaping(const Value& value, const Type& from, const Rewriter& rewriter);

// The reduction that could take the unit axes, were `value` to have more: it drops its axes, and is
// the only reader of `value` or of the rows that `value` looks up in a table. Else null.
Node* ReductionAbsorbingUnitAxes(const Value& value, const Rewriter& rewriter);

// Consecutive dims of one shape that hold the same elements as consecutive dims of another.
struct Run {
  int from_begin, from_end;
  int to_begin, to_end;
};
using Runs = absl::InlinedVector<Run, 6>;

// Splits two shapes of the same elements into the shortest runs with provably equal products. What
// cannot be split so is one run, whose products may differ if the tensor is empty.
Runs SplitIntoRuns(Dims from, Dims to, DimMath math);

// An axis of `from` that starts where `axis` of `to` does, so that the dims before them have equal
// products. Of several it is the last, since those before it are unit dims.
std::optional<int> AxisAtSameOffset(Dims from, Dims to, int axis, DimMath math);

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_COMMON_RESHAPING_H_
