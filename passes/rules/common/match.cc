#include "graft/passes/rules/common/match.h"

#include "graft/ir/constants.h"

namespace graft {

Node* SoleReader(const Value& value) {
  if (!value.has_one_use() || value.is_graph_output()) return nullptr;
  Node& reader = (*value.uses().begin()).user();
  return &reader.graph() == &value.graph() && !reader.is_opaque() ? &reader : nullptr;
}

Node* SoleReader(const Value& value, Op op) {
  Node* reader = SoleReader(value);
  return reader != nullptr && reader->op() == op ? reader : nullptr;
}

bool DiesWith(const Value& value, const Node& reader) {
  if (&value.graph() != &reader.graph()) return false;
  return value.has_one_use() || (reader.num_inputs() <= kMaxScanned && value.IsUsedOnlyBy(reader));
}

bool BroadcastsInto(const Type& operand, const Type& target) {
  if (operand.rank() == 0) return true;
  if (!operand.has_rank() || operand.rank() > target.rank()) return false;
  for (int axis = -operand.rank(); axis < 0; ++axis) {
    const Dim dim = operand.dim(axis);
    if (!dim.Is(1) && !ProvablyEqual(dim, target.dim(axis))) return false;
  }
  return true;
}

std::optional<WithScalar> SplitScalar(const Node& node) {
  if (node.num_inputs() != 2) return std::nullopt;
  for (size_t data = 0; data < 2; ++data) {
    const Value* other = node.input(1 - data);
    const std::optional<double> scalar = ConstantNumber(other);
    if (scalar && BroadcastsInto(other->type(), node.input(data)->type())) return {{data, *scalar}};
  }
  return std::nullopt;
}

std::optional<WithScalar> SplitFactor(const Node& node) {
  if (node.Is(Op::kNeg)) return {{0, -1}};
  if (node.Is(Op::kMul)) return SplitScalar(node);
  if (!node.Is(Op::kDiv)) return std::nullopt;
  const std::optional<WithScalar> split = SplitScalar(node);
  if (!split || split->data != 0 || split->scalar == 0) return std::nullopt;
  return {{0, 1 / split->scalar}};
}

bool IsPowerOf(const Node& node, double exponent) {
  const std::optional<WithScalar> split = node.Is(Op::kPow) ? SplitScalar(node) : std::nullopt;
  return split && split->data == 0 && split->scalar == exponent;
}

bool IsOneOver(const Node& node) {
  const std::optional<WithScalar> split = node.Is(Op::kDiv) ? SplitScalar(node) : std::nullopt;
  return split && split->data == 1 && split->scalar == 1;
}

}  // namespace graft
