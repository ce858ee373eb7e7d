// The `perm` of a Transpose: axis i of the result is axis perm[i] of the input.

#ifndef GRAFT_PASSES_RULES_LAYOUT_PERMUTATIONS_H_
#define GRAFT_PASSES_RULES_LAYOUT_PERMUTATIONS_H_

#include <cstdint>
#include <optional>

#include "absl/types/span.h"
#include "graft/passes/rewriter.h"

namespace graft {

using Perm = absl::Span<const int64_t>;

// Nothing unless `node` is a Transpose whose permutation is known and valid.
std::optional<IntList> PermOf(const Node* node);

bool IsIdentityPerm(Perm perm);
IntList InversePerm(Perm perm);
// Transposing by `first` and then by `second`, which is as long.
IntList ComposedPerm(Perm first, Perm second);

template <typename T>
absl::InlinedVector<T, 8> Permuted(absl::Span<const T> items, Perm perm) {
  absl::InlinedVector<T, 8> permuted;
  for (const int64_t axis : perm) permuted.push_back(items[axis]);
  return permuted;
}

// Transposing a tensor of `dims` keeps its elements in order. False if the ranks differ.
bool MovesOnlyUnitDims(Dims dims, Perm perm);

// A new Transpose of `data`, or `data` itself for the identity.
Value* Transposed(Value* data, Perm perm, Rewriter& rewriter);

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_LAYOUT_PERMUTATIONS_H_
