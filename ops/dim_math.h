// Arithmetic on symbolic dims.

#ifndef GRAFT_OPS_DIM_MATH_H_
#define GRAFT_OPS_DIM_MATH_H_

#include <cstdint>

#include "graft/ir/dim.h"
#include "graft/ir/type.h"

namespace graft {

// Builds expressions in one canonical form, a sum of products, so that equal polynomials are
// ProvablyEqual. A result is unknown if an operand is, if a number overflows, or if it would pass
// kMaxDimExprSize. It is as cheap to make as a pointer.
class DimMath {
 public:
  explicit DimMath(TypePool& pool) : pool_(&pool) {}

  Dim Add(Dim a, Dim b) const;
  Dim Sub(Dim a, Dim b) const;
  Dim Mul(Dim a, Dim b) const;
  // Rounds down. It holds in the runs where `b` is not 0.
  Dim FloorDiv(Dim a, Dim b) const;
  // The polynomial q with q * b == a in every run, or unknown if none is found.
  Dim ExactDiv(Dim a, Dim b) const;
  Dim Min(Dim a, Dim b) const;
  Dim Max(Dim a, Dim b) const;
  // The extent that two extents broadcast to, in the runs where they do. A number other than 1 is
  // the result even if the other is unknown.
  Dim Broadcast(Dim a, Dim b) const;
  Dim Product(Dims dims) const;

  bool ProvablyLessOrEqual(Dim a, Dim b) const;
  bool ProvablyLess(Dim a, Dim b) const;
  bool ProvablyDifferent(Dim a, Dim b) const;

 private:
  TypePool* pool_;
};

// INT64_MIN if there is none.
inline int64_t LowerBound(Dim dim) {
  if (dim.is_unknown()) return INT64_MIN;
  return dim.is_number() ? dim.number() : dim.expr()->lower_bound;
}
// INT64_MAX if there is none. O(size).
int64_t UpperBound(Dim dim);

}  // namespace graft

#endif  // GRAFT_OPS_DIM_MATH_H_
