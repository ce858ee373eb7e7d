// New weights from old ones.

#ifndef GRAFT_PASSES_RULES_FUSION_WEIGHTS_H_
#define GRAFT_PASSES_RULES_FUSION_WEIGHTS_H_

#include "absl/types/span.h"
#include "graft/ops/recipes/recipes.h"
#include "graft/passes/rewriter.h"

namespace graft {

using WeightLayout = recipes::ChannelLayout;

// A changed copy of the constant `weight` would add no more than the fold limit to the model, even
// if each of its users made one.
bool IsCheapToChange(const Value& weight, const Rewriter& rewriter);

// `weight`, a tensor of floats of 16 to 64 bits, with each output channel multiplied by its factor.
// Null if it cannot be read or the products do not fit its type. O(bytes).
const Tensor* ScaleChannels(const Tensor& weight, WeightLayout layout,
                            absl::Span<const double> factors);

// Matrices of one type and height, side by side; or vectors, end to end. Null if one cannot be
// read.
const Tensor* JoinColumns(absl::Span<const Tensor* const> parts);

// An initializer that takes over from `source`, which may be null, and so has its name.
Value* AddSuccessor(const Tensor& tensor, const Value* source, Rewriter& rewriter);

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_FUSION_WEIGHTS_H_
