// Computing one operator on constant tensors.

#ifndef GRAFT_OPS_EVAL_EVALUATE_H_
#define GRAFT_OPS_EVAL_EVALUATE_H_

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "graft/ir/node.h"
#include "graft/ir/tensor.h"
#include "graft/ops/schema.h"

namespace graft {

struct EvalLimits {
  // The most that the results may take together, as StoredSize counts.
  uint64_t bytes = uint64_t{1} << 20;
  // The most steps, each about one arithmetic operation or one byte read from a file.
  uint64_t steps = uint64_t{1} << 27;
  // Declines unless IEEE 754 fixes every bit of the results.
  bool exact = false;
};

struct EvalOutcome {
  // Why there are no results, as a literal; null on success.
  const char* declined = nullptr;
  // One for each of the node's results; null for an absent one. They are in the node's model.
  absl::InlinedVector<const Tensor*, 2> results;
  uint64_t bytes = 0;
  uint64_t steps = 0;  // Also of an attempt that was declined.
};

inline constexpr char kResultTooLarge[] = "the result would grow the model past the fold limit";

// graft evaluates some version of this standard operator. O(1).
bool CanEvaluate(Op op);

// Applies the operator and attributes of `node`, whose schema is `schema`, to `inputs`, which are
// null where the node's are absent. It declines on invalid arguments, and where ONNX leaves the
// result undefined or runtimes disagree. A large result is external if an input is.
EvalOutcome Evaluate(const Node& node, const OpSchema& schema,
                     absl::Span<const Tensor* const> inputs, const EvalLimits& limits = {});

// About the bytes that a tensor's elements take in a file. O(1), but O(elements) for strings.
uint64_t StoredSize(const Tensor& tensor);

}  // namespace graft

#endif  // GRAFT_OPS_EVAL_EVALUATE_H_
