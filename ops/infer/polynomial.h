// The working form of a dim expression, and bounds on it.

#ifndef GRAFT_OPS_INFER_POLYNOMIAL_H_
#define GRAFT_OPS_INFER_POLYNOMIAL_H_

#include <cstdint>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "graft/ir/dim.h"
#include "graft/ir/type.h"

namespace graft::internal {

// The ends of int64 stand for no bound.
struct Interval {
  int64_t low = INT64_MIN;
  int64_t high = INT64_MAX;
};
Interval BoundsOf(Dim dim);
// Of an operation on these operands.
Interval BoundsOf(DimExpr::Kind kind, Dims operands);

// `b` is not 0, and the quotient fits.
inline int64_t FloorDivide(int64_t a, int64_t b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

// A sum of terms. Each is a number times atoms, and an atom is any expression but a sum or a
// product. Overflow and excess size make it invalid, and it stays so.
class Polynomial {
 public:
  using Atoms = absl::InlinedVector<const DimExpr*, 3>;  // By id.
  struct Term {
    int64_t coefficient;
    Atoms atoms;
  };

  // Zero.
  Polynomial() = default;
  // Invalid if `dim` is unknown.
  explicit Polynomial(Dim dim) { Add(dim, 1); }

  bool is_valid() const { return is_valid_; }
  // None is zero. Higher degrees come first, so a constant is last.
  absl::Span<const Term> terms() const { return terms_; }
  int64_t constant() const {
    return !terms_.empty() && terms_.back().atoms.empty() ? terms_.back().coefficient : 0;
  }

  // Each adds `factor` times its first argument.
  void Add(Dim dim, int64_t factor);
  void Add(const Term& term, int64_t factor);
  void Add(const Polynomial& other, int64_t factor);
  void Add(const Polynomial& other, const Term& factor);

  Polynomial Times(const Polynomial& other) const;
  // Nothing if there is a remainder.
  std::optional<Polynomial> DividedBy(const Polynomial& divisor) const;

  Interval Bounds() const;
  Dim ToDim(TypePool& pool) const;

 private:
  absl::InlinedVector<Term, 4> terms_;
  bool is_valid_ = true;
};

// Interns an operation with its lower bound. Unknown if it is too large.
Dim MakeOperation(TypePool& pool, DimExpr::Kind kind, Dims operands);

}  // namespace graft::internal

#endif  // GRAFT_OPS_INFER_POLYNOMIAL_H_
