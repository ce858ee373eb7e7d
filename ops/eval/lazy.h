// Folds whose results are recipes, so that a weight is neither read nor held.

#ifndef GRAFT_OPS_EVAL_LAZY_H_
#define GRAFT_OPS_EVAL_LAZY_H_

#include <cstdint>

#include "absl/types/span.h"
#include "graft/ir/node.h"
#include "graft/ir/tensor.h"

namespace graft::eval {

// The result of a Transpose of a weight, a Cast between its float types or a Mul of its channels,
// if that takes no more than `max_bytes`. Null leaves the node to its evaluator.
const Tensor* LazyResultOf(const Node& node, int version, absl::Span<const Tensor* const> inputs,
                           uint64_t max_bytes);

}  // namespace graft::eval

#endif  // GRAFT_OPS_EVAL_LAZY_H_
