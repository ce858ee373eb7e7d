#include "graft/ops/eval/lazy.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "graft/ir/constants.h"
#include "graft/ops/recipes/recipes.h"
#include "graft/ops/views/movement.h"
#include "graft/ops/views/operators.h"

namespace graft::eval {
namespace {

constexpr int64_t kLeastWeightElements = 2048;
// With fewer, the factors would take as much memory as the result.
constexpr int64_t kLeastChannelElements = 8;
constexpr int kBroadcastingMul = 7;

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

// By one number, or by one for each position along an axis. In double, the product of two floats
// or two halves is exact, so it is rounded once, as the evaluator's is.
const Tensor* Scaled(const Tensor& weight, const Tensor& factors, uint64_t max_bytes) {
  const ElementType type = weight.element();
  if ((type != ElementType::kFloat && type != ElementType::kFloat16) || factors.element() != type ||
      factors.is_sparse() || factors.rank() > weight.rank() || factors.count() == 0 ||
      factors.count() > weight.count() / kLeastChannelElements || weight.byte_size() > max_bytes) {
    return nullptr;
  }
  recipes::ChannelLayout layout;
  if (factors.count() > 1) {
    const auto* found = std::find(factors.dims().begin(), factors.dims().end(), factors.count());
    if (found == factors.dims().end()) return nullptr;
    const auto axis = static_cast<size_t>(weight.rank() - (factors.dims().end() - found));
    if (weight.dims()[axis] != factors.count()) return nullptr;
    layout = {1, *CountElements(weight.dims().first(axis)), factors.count()};
  }
  const std::optional<NumberList> numbers = NumbersOf(factors);
  return numbers ? recipes::ScaledByChannel(weight, layout, *numbers).value_or(nullptr) : nullptr;
}

}  // namespace

const Tensor* LazyResultOf(const Node& node, int version, absl::Span<const Tensor* const> inputs,
                           uint64_t max_bytes) {
  const Tensor* weight = !inputs.empty() ? inputs[0] : nullptr;
  const Tensor* other = inputs.size() == 2 ? inputs[1] : nullptr;
  if (weight == nullptr || node.num_outputs() != 1 || node.output() == nullptr) return nullptr;
  const bool is_product = node.op() == Op::kMul && version >= kBroadcastingMul && other != nullptr;
  if (is_product && other->count() > weight->count()) std::swap(weight, other);
  if (weight->count() < kLeastWeightElements || !recipes::CanRearrange(*weight)) return nullptr;
  if (is_product) return Scaled(*weight, *other, max_bytes);
  if (node.op() == Op::kTranspose) return Transposed(node, *weight, max_bytes);
  if (node.op() == Op::kCast) return Cast(*weight, CastOp(node).to(), max_bytes);
  if (node.op() == Op::kCastLike && other != nullptr)
    return Cast(*weight, other->element(), max_bytes);
  return nullptr;
}

}  // namespace graft::eval
