// How rules find a pattern: single readers, commutative operands and constant scalars.

#ifndef GRAFT_PASSES_RULES_COMMON_MATCH_H_
#define GRAFT_PASSES_RULES_COMMON_MATCH_H_

#include <array>
#include <cstddef>
#include <optional>
#include <utility>

#include "graft/ir/model.h"

namespace graft {

// Looking at more readers or inputs than these for each visit would be quadratic.
inline constexpr size_t kMaxScanned = 8;

inline ElementType ElementOf(const Value* value) { return value->type().element(); }

// The node that has the only use of `value`, if it is in the same graph and not opaque.
Node* SoleReader(const Value& value);
Node* SoleReader(const Value& value, Op op);

// `value` comes from the graph of `reader`, and nothing else needs it.
bool DiesWith(const Value& value, const Node& reader);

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

// Each sole producer of a binary node's operand, with the other operand:
//
//   for (const auto& [gate, x] : EitherSide(mul, Op::kSigmoid)) ...
class EitherSide {
 public:
  using Match = std::pair<const Node*, Value*>;

  explicit EitherSide(const Node& node, std::optional<Op> op = std::nullopt) {
    for (size_t side = 0; side < 2 && node.num_inputs() == 2; ++side) {
      const Node* producer = op ? SoleProducer(node, side, *op) : SoleProducer(node, side);
      if (producer != nullptr) matches_[size_++] = {producer, node.input(1 - side)};
    }
  }

  const Match* begin() const { return matches_.data(); }
  const Match* end() const { return begin() + size_; }

 private:
  std::array<Match, 2> matches_;
  size_t size_ = 0;
};

inline std::array<std::pair<Value*, Value*>, 2> EitherOrder(Value* a, Value* b) {
  return {{{a, b}, {b, a}}};
}

// The other operand of a binary `node`, if it has `known`; else null.
inline Value* OperandBeside(const Node& node, const Value* known) {
  if (node.input(0) == known) return node.input(1);
  return node.input(1) == known ? node.input(0) : nullptr;
}

// Broadcasting `operand` against `target` gives the shape of `target` in every run.
bool BroadcastsInto(const Type& operand, const Type& target);

// A binary node with a constant of one element that leaves the other operand's shape as it is.
struct WithScalar {
  size_t data;  // The other operand's index.
  double scalar;
};
std::optional<WithScalar> SplitScalar(const Node& node);
// A Mul or Div by such a constant, or a Neg, as a factor.
std::optional<WithScalar> SplitFactor(const Node& node);
// `node` is Pow(x, exponent) or Div(1, x), with such a constant.
bool IsPowerOf(const Node& node, double exponent);
bool IsOneOver(const Node& node);

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_COMMON_MATCH_H_
