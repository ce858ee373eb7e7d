// What exporters put between a query, key or value and the product that it enters.

#ifndef GRAFT_PASSES_RULES_ATTENTION_FACTORS_H_
#define GRAFT_PASSES_RULES_ATTENTION_FACTORS_H_

#include <cstddef>
#include <cstdint>

#include "graft/passes/rewriter.h"

namespace graft {

// An operand of a MatMul is `source`, scaled, perhaps transposed, and with each head repeated.
struct Factor {
  // `source` without the unit axis along which it was repeated. It may add a node.
  Value* Get(Rewriter& rewriter) const;
  // Along the last axis but one of `source`.
  Dim length() const { return source->type().dim(-2); }

  Value* source = nullptr;
  const Node* reader = nullptr;  // The node that reads `source` on the way to the MatMul.
  double scale = 1;
  int64_t repeats = 1;
  bool is_transposed = false;  // In the last two axes.
  bool has_unit_axis = false;  // `source` is [batch, heads, 1, length, size].
  bool dies = true;            // All that lies between `source` and the MatMul goes with it.
};

// What to look through: the scale of a query, the repeats of a value, or all for a key.
enum class Role : uint8_t { kQuery, kKey, kValue };

// O(1).
Factor FactorOf(const Node& matmul, size_t input, Role role);

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_ATTENTION_FACTORS_H_
