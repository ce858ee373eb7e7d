#include "graft/ops/eval/lazy.h"

#include <optional>

#include "graft/ops/recipes/recipes.h"
#include "graft/ops/views/movement.h"
#include "graft/ops/views/operators.h"

namespace graft::eval {
namespace {

constexpr int64_t kLeastWeightElements = 2048;

const Tensor* Transposed(const Node& node, const Tensor& weight, uint64_t max_bytes) {
  const auto perm = PermutationOf(TransposeOp(node), weight.rank());
  if (!perm || weight.byte_size() > max_bytes) return nullptr;
  return recipes::Transposed(weight, *perm).value_or(nullptr);
}

const Tensor* Cast(const Tensor& weight, ElementType to, uint64_t max_bytes) {
  const ElementType from = weight.element();
  // From double to 16 bits some runtimes round twice, so the evaluator has to see the numbers.
  if (!recipes::CanCompute(from) || !recipes::CanCompute(to) || from == to ||
      (from == ElementType::kDouble && BitsOf(to) == 16) ||
      BytesOf(to, weight.count()) > max_bytes) {
    return nullptr;
  }
  return recipes::Cast(weight, to).value_or(nullptr);
}

}  // namespace

const Tensor* LazyResultOf(const Node& node, absl::Span<const Tensor* const> inputs,
                           uint64_t max_bytes) {
  if (inputs.empty() || inputs[0] == nullptr || inputs[0]->count() < kLeastWeightElements ||
      !recipes::CanRearrange(*inputs[0]) || node.num_outputs() != 1 || node.output() == nullptr) {
    return nullptr;
  }
  if (node.op() == Op::kTranspose) return Transposed(node, *inputs[0], max_bytes);
  if (node.op() == Op::kCast) return Cast(*inputs[0], CastOp(node).to(), max_bytes);
  if (node.op() == Op::kCastLike && inputs.size() == 2 && inputs[1] != nullptr) {
    return Cast(*inputs[0], inputs[1]->element(), max_bytes);
  }
  return nullptr;
}

}  // namespace graft::eval
