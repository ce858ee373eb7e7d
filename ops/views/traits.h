// The traits that only graft's own passes ask about. Each holds in all versions of an operator.

#ifndef GRAFT_OPS_VIEWS_TRAITS_H_
#define GRAFT_OPS_VIEWS_TRAITS_H_

#include "graft/ir/node.h"
#include "graft/ops/schema.h"

namespace graft {

// The result has the elements of the first input in their order, under another shape.
inline constexpr Traits kReshaping = 1 << 16;
// It picks, repeats or reorders the elements of its first input.
inline constexpr Traits kCopying = 1 << 17;
// Rows of zeros in the first input stay zeros.
inline constexpr Traits kKeepsZeros = 1 << 18;
// Each element depends on its own place in the first input alone, whatever the others say.
inline constexpr Traits kPointwise = 1 << 19;
// It works on each image of an NCHW input alone.
inline constexpr Traits kPerImage = 1 << 20;
// Every input that has the batch has it first, or broadcasts against one that does.
inline constexpr Traits kPerExample = 1 << 21;
// Elementwise for some values of its other inputs.
inline constexpr Traits kSometimesElementwise = 1 << 22;
// It sums products of its first two inputs: a convolution or a matrix product.
inline constexpr Traits kProduct = 1 << 23;
// The operators of QuantizeOp, RecurrentOp, ArgReduceOp, SoftmaxOp and LayerNormalizationOp.
inline constexpr Traits kQuantizing = 1 << 24;
inline constexpr Traits kRecurrent = 1 << 25;
inline constexpr Traits kArgReduction = 1 << 26;
inline constexpr Traits kSoftmaxLike = 1 << 27;
inline constexpr Traits kLayerNormalizing = 1 << 28;

// `op` has one of `traits`, which are from this file.
constexpr bool HasTrait(Op op, Traits traits) {
  switch (op) {
#include "graft/ops/views/traits.inc"
    default:
      return false;
  }
}

// Like Node::Is, false for an opaque node.
inline bool HasTrait(const Node& node, Traits traits) {
  return HasTrait(node.op(), traits) && !node.is_opaque();
}

}  // namespace graft

#endif  // GRAFT_OPS_VIEWS_TRAITS_H_
