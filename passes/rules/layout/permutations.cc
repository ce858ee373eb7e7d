#include "graft/passes/rules/layout/permutations.h"

#include <algorithm>

#include "graft/ir/limits.h"

namespace graft {

std::optional<IntList> PermOf(const Node* node) {
  if (node == nullptr || !node->Is(Op::kTranspose)) return std::nullopt;
  const int input_rank = node->input(0)->type().rank();
  const Perm given = node->Ints(Attr::kPerm);
  IntList perm(given.begin(), given.end());
  if (perm.empty()) {
    // Runtimes disagree on whether an empty list means the default.
    if (input_rank < 0 || (input_rank > 1 && node->FindAttribute(Attr::kPerm) != nullptr)) {
      return std::nullopt;
    }
    for (int axis = input_rank - 1; axis >= 0; --axis) perm.push_back(axis);
  }
  const auto rank = static_cast<int64_t>(perm.size());
  if (rank > kMaxRank || (input_rank >= 0 && input_rank != rank)) return std::nullopt;
  uint64_t seen = 0;
  for (const int64_t axis : perm) {
    if (axis < 0 || axis >= rank || (seen >> axis & 1) != 0) return std::nullopt;
    seen |= uint64_t{1} << axis;
  }
  return perm;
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
