// What the arithmetic rules ask about a node's neighbours and constant operands.

#ifndef GRAFT_PASSES_RULES_COMMON_OPERANDS_H_
#define GRAFT_PASSES_RULES_COMMON_OPERANDS_H_

#include <cstddef>
#include <optional>
#include <string_view>

#include "graft/ops/views/operators.h"
#include "graft/passes/rewriter.h"
#include "graft/passes/rules/common/match.h"
#include "graft/passes/targets/standard.h"

namespace graft {

// Before this opset, attributes said how the arithmetic operators broadcast.
inline constexpr int kNumpyBroadcasting = 7;

// A rule that reads arithmetic operators, and one that fuses them.
constexpr Rule Arithmetic(std::string_view name, Rule::Apply apply, std::string_view summary) {
  return Rule(name, apply, summary).Since(kNumpyBroadcasting);
}
constexpr Rule InexactFusion(std::string_view name, Rule::Apply apply, std::string_view summary) {
  return Arithmetic(name, apply, summary).In(Phase::kFuse).Inexact();
}

inline constexpr char kNoKernel[] = "the target has no such operator of this type";

// A double would lose precision in a float attribute, or in a constant that is only about right.
inline bool CanFuseInto(Op op, ElementType type, const Rewriter& rewriter) {
  return type != ElementType::kDouble && rewriter.CanCreate(op, type);
}

// Why the layout of a Pow's operands must stay; else null. With another, floats may round
// differently, and integers overflow differently.
inline const char* WhyLayoutMatters(const Node& node, const Rewriter& rewriter) {
  const bool matters =
      node.op() == Op::kPow && (rewriter.options().exact || !IsFloat(ElementOf(node.input(0))));
  return matters ? Objection(rewriter.target(), Habit::kBroadcastPower, node) : nullptr;
}

// Why a broadcast operand must keep its shape; else null. Beyond WhyLayoutMatters, an integer 0 is
// a valid divisor only while it is broadcast to no elements.
const char* WhyOperandMustNotShrink(const Node& node, size_t index, Rewriter& rewriter);

// The largest finite and the smallest normal number of a float type of 16 to 64 bits.
double LargestOf(ElementType type);
double SmallestNormalOf(ElementType type);

// `number` is `wanted` as an exporter would write it in `type`.
bool IsAbout(double number, double wanted, ElementType type);

// The result of the broadcasting `node` has the shape of `value` in every run. O(inputs).
bool HasShapeOf(const Node& node, const Value& value);

// The number that every element of `value` is, be it a constant, a ConstantOfShape, an Expand of a
// constant or a tensor of known contents. Amortized O(1).
std::optional<double> FillOf(Value* value, Rewriter& rewriter);

// `value` is a number or a list, at any rank, that a few nodes compute from integers, as an image's
// new size is. Its last bit may decide what it is rounded to. O(1).
bool MayBeSize(const Value& value);

// No result but the first is present.
bool HasOneResult(const Node& node);

// Adds a node like `node` with `data` for its first inputs, and returns its first result.
Value* WithData(const Node& node, absl::Span<Value* const> data, Rewriter& rewriter,
                Builder::Attributes changes = {});

// The axes that a Reduce node lists, or the one of an ArgMax or an ArgMin.
MaybeInts ReducedAxes(const Node& node);

// The axes of a Reduce node that keeps its dims, if they are the last of an input of known rank:
// the first of them.
std::optional<int> FirstOfTrailingAxes(const Node& reduce);

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_COMMON_OPERANDS_H_
