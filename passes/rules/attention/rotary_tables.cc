#include "graft/passes/rules/attention/rotary_tables.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "graft/ops/views/movement.h"
#include "graft/passes/rules/common/reshaping.h"
#include "graft/passes/rules/common/slice_ranges.h"

namespace graft {
namespace {

constexpr int kMaxSteps = 16;
constexpr int64_t kMaxTable = int64_t{1} << 25;

bool ScanForTwins(const Tensor& tensor, bool interleaved) {
  if (tensor.count() > kMaxTable) return false;
  const std::optional<NumberList> numbers = NumbersOf(tensor);
  if (!numbers) return false;
  const auto distance = static_cast<size_t>(interleaved ? 1 : tensor.dims().back() / 2);
  for (size_t i = 0; i < numbers->size(); ++i) {
    if (i / distance % 2 == 0 && (*numbers)[i] != (*numbers)[i + distance]) return false;
  }
  return true;
}

// All layers read one table, which is scanned once.
struct Verdicts {
  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, bool>, bool> by_value;
};

bool IsConstantWithTwins(const Value& value, bool interleaved, Rewriter& rewriter) {
  if (value.constant() == nullptr) return false;
  const auto [entry, is_new] = rewriter.State<Verdicts>().by_value.try_emplace(
      std::make_tuple(value.id(), value.generation(), interleaved), false);
  if (is_new) entry->second = ScanForTwins(*value.constant(), interleaved);
  return entry->second;
}

// The result of `node` is its input twice in a row along `axis`, which counts from the end.
bool Doubles(const Node* node, int axis) {
  if (node == nullptr || node->is_opaque() || node->input(0) == nullptr) return false;
  const Dim before = node->input(0)->type().dim(axis);
  const Type& after = node->output()->type();
  if (!before.is_number() || !after.dim(axis).is_number() ||
      after.dim(axis).number() - before.number() != before.number()) {
    return false;
  }
  if (node->Is(Op::kConcat)) return node->num_inputs() == 2 && node->input(0) == node->input(1);
  return node->Is(Op::kTile) || node->Is(Op::kExpand);
}

// The input whose elements along `axis` the result of `node` has in their order, or a function of
// them; else null. It sets `axis`, which counts from the end, to that input's.
Value* SourceAlong(const Node& node, int& axis) {
  if (const std::optional<WithScalar> factor = SplitFactor(node)) return node.input(factor->data);
  if (node.Is(Op::kCos) || node.Is(Op::kSin) || node.Is(Op::kCast)) return node.input(0);
  if (node.input(0) == nullptr || node.num_outputs() != 1) return nullptr;
  const Type& from = node.input(0)->type();
  const Type& to = node.output()->type();
  if (node.Is(Op::kTranspose)) {
    const MaybeInts perm = PermutationOf(TransposeOp(node), from.rank());
    if (!perm || !from.has_rank()) return nullptr;
    axis = static_cast<int>((*perm)[axis + to.rank()]) - to.rank();
    return node.input(0);
  }
  if (!ProvablyEqual(from.dim(axis), to.dim(axis))) return nullptr;
  const bool keeps_order =
      node.Is(Op::kSlice) || node.Is(Op::kExpand) || (IsReshaping(node) && axis == -1) ||
      (node.Is(Op::kGather) && AxisOf(node).value_or(from.rank()) < axis + from.rank());
  return keeps_order ? node.input(0) : nullptr;
}

}  // namespace

bool HoldsEachAngleTwice(Value& table, bool interleaved, Rewriter& rewriter) {
  const Value* value = &table;
  int axis = -1;
  for (int step = 0; step < kMaxSteps && value != nullptr; ++step) {
    if (value->constant() != nullptr) {
      return axis == -1 && IsConstantWithTwins(*value, interleaved, rewriter);
    }
    const Node* node = value->producer();
    if (node == nullptr || node->is_opaque()) return false;
    if (!interleaved && Doubles(node, axis)) return true;
    if (interleaved && axis == -1 && IsReshaping(*node) && node->input(0)->type().dim(-1).Is(2) &&
        Doubles(node->input(0)->producer(), -1)) {
      return true;
    }
    if (node->Is(Op::kGather) && GatherOp(*node).indices()->type().rank() == 1 &&
        AxisOf(*node) == axis + value->type().rank()) {
      return IsConstantWithTwins(*GatherOp(*node).indices(), interleaved, rewriter);
    }
    value = SourceAlong(*node, axis);
  }
  return false;
}

}  // namespace graft
