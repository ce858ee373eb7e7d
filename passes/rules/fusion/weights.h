// New weights from old ones.

#ifndef GRAFT_PASSES_RULES_FUSION_WEIGHTS_H_
#define GRAFT_PASSES_RULES_FUSION_WEIGHTS_H_

#include <cstdint>

#include "absl/types/span.h"
#include "graft/passes/rewriter.h"

namespace graft {

// A weight seen as [groups, rows, channels, inner], where inner is whatever is left. The output
// channel of an element is its group * channels + its channel.
struct WeightLayout {
  int64_t groups = 1;
  int64_t rows = 1;
  int64_t channels = 1;
};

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
