// Sums of products of dims, of any length.

#ifndef GRAFT_PASSES_COST_FORMULA_H_
#define GRAFT_PASSES_COST_FORMULA_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graft/ir/dim.h"

namespace graft::cost {

// Unlike a Dim it holds a whole model's sum, and is spelled for people. It is unknown if it takes
// in a dim that the inputs' symbols do not express or grows past all reading, and then stays so.
class Formula {
 public:
  // Zero.
  Formula() = default;
  Formula(Dim dim);  // NOLINT(google-explicit-constructor)
  static Formula Product(Dims dims);

  bool is_known() const { return is_known_; }
  bool is_zero() const { return is_known_ && terms_.empty(); }
  std::optional<int64_t> number() const;
  // With each symbol at a typical size, for comparing.
  long double Estimate() const;
  // Lower degrees first, as Python reads it.
  std::string ToString() const;

  Formula& operator+=(const Formula& other);
  friend Formula operator+(Formula a, const Formula& b) { return a += b; }
  friend Formula operator*(const Formula& a, const Formula& b);
  Formula Scaled(long double factor) const;

 private:
  struct Term {
    long double coefficient;              // It may pass int64, or be a fraction of a byte.
    std::vector<const DimExpr*> factors;  // By id. None is a sum or a product.
  };

  void Add(Term term);

  std::vector<Term> terms_;
  bool is_known_ = true;
};

}  // namespace graft::cost

#endif  // GRAFT_PASSES_COST_FORMULA_H_
