#include "graft/passes/rules/layout/permutations.h"

#include <algorithm>

#include "graft/ops/views/movement.h"

namespace graft {

std::optional<IntList> PermOf(const Node* node) {
  if (node == nullptr || !node->Is(Op::kTranspose)) return std::nullopt;
  return PermutationOf(TransposeOp(*node), node->input(0)->type().rank());
}

bool IsIdentityPerm(Perm perm) { return std::is_sorted(perm.begin(), perm.end()); }

IntList InversePerm(Perm perm) {
  IntList inverse(perm.size());
  for (size_t axis = 0; axis < perm.size(); ++axis) {
    inverse[perm[axis]] = static_cast<int64_t>(axis);
  }
  return inverse;
}

IntList ComposedPerm(Perm first, Perm second) { return Permuted(first, second); }

bool MovesOnlyUnitDims(Dims dims, Perm perm) {
  if (dims.size() != perm.size()) return false;
  int64_t previous = -1;
  for (const int64_t axis : perm) {
    if (dims[axis].Is(1)) continue;
    if (axis < previous) return false;
    previous = axis;
  }
  return true;
}

Value* Transposed(Value* data, Perm perm, Rewriter& rewriter) {
  return IsIdentityPerm(perm) ? data : rewriter.Transpose(data, perm);
}

}  // namespace graft
