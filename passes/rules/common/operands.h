// What the arithmetic rules ask about a node's neighbours and constant operands.

#ifndef GRAFT_PASSES_RULES_COMMON_OPERANDS_H_
#define GRAFT_PASSES_RULES_COMMON_OPERANDS_H_

#include <cstddef>
#include <optional>

#include "graft/passes/rewriter.h"

namespace graft::operands {

// Before this opset, attributes said how the arithmetic operators broadcast.
inline constexpr int kNumpyBroadcasting = 7;

// The producer of `user`'s input, if it would die with `user`, is not opaque, and is in the same
// graph, so that a fusion does not move its work into a loop.
inline Node* SoleProducer(const Node& user, size_t input) {
  const Value* value = user.input(input);
  Node* producer = value != nullptr ? value->producer() : nullptr;
  const bool fits = producer != nullptr && !producer->is_opaque() &&
                    &producer->graph() == &user.graph() && value->IsUsedOnlyBy(user);
  return fits ? producer : nullptr;
}
inline Node* SoleProducer(const Node& user, size_t input, Op op) {
  const Value* value = user.input(input);
  return value != nullptr && value->ProducerIf(op) != nullptr ? SoleProducer(user, input) : nullptr;
}

// The node that has the only use of `value`, if it is in the same graph and not opaque.
Node* SoleReader(const Value& value);

inline ElementType ElementOf(const Value* value) { return value->type().element(); }

// The types for which runtimes have the fused operators. A double often has no kernel, and would
// lose precision in a float attribute.
inline bool IsSingleOrHalf(ElementType type) {
  return type == ElementType::kFloat || type == ElementType::kFloat16;
}

// The largest finite and the smallest normal number of a float type of 16 to 64 bits.
double LargestOf(ElementType type);
double SmallestNormalOf(ElementType type);

// `number` is `wanted` as an exporter would write it in `type`.
bool IsAbout(double number, double wanted, ElementType type);

// Broadcasting `operand` against `target` gives the shape of `target` in every run.
bool BroadcastsInto(const Type& operand, const Type& target);
// The result of the broadcasting `node` has the shape of `value` in every run. O(inputs).
bool HasShapeOf(const Node& node, const Value& value);

// The number that every element of `value` is, be it a constant, a ConstantOfShape, an Expand of a
// constant or a tensor of known contents. Amortized O(1).
std::optional<double> FillOf(Value* value, Rewriter& rewriter);

// A binary node with a constant of one element that leaves the other operand's shape as it is.
struct WithScalar {
  size_t data;  // The other operand's index.
  double scalar;
};
std::optional<WithScalar> SplitScalar(const Node& node);

// A Mul or Div by such a constant, or a Neg, as a factor.
std::optional<WithScalar> SplitFactor(const Node& node);

// Some input comes from a DequantizeLinear: a pattern that runtimes turn into integer kernels.
bool ReadsQuantized(const Node& node);

// `value` is a number or a list, at any rank, that a few nodes compute from integers, as an image's
// new size is. Its last bit may decide what it is rounded to. O(1).
bool MayBeSize(const Value& value);

// No result but the first is present.
bool HasOneResult(const Node& node);

// The axes of a Reduce node that keeps its dims, if they are the last of an input of known rank:
// the first of them.
std::optional<int> FirstOfTrailingAxes(const Node& reduce);

}  // namespace graft::operands

#endif  // GRAFT_PASSES_RULES_COMMON_OPERANDS_H_
