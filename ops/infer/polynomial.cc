#include "graft/ops/infer/polynomial.h"

#include <algorithm>
#include <iterator>

#include "graft/ir/limits.h"

namespace graft::internal {
namespace {

using Kind = DimExpr::Kind;
using Atoms = Polynomial::Atoms;
using Term = Polynomial::Term;

bool ById(const DimExpr* a, const DimExpr* b) { return a->id < b->id; }

// Graded lexicographic order, which multiplication preserves, as long division needs.
bool Precedes(const Atoms& a, const Atoms& b) {
  if (a.size() != b.size()) return a.size() > b.size();
  return std::lexicographical_compare(a.begin(), a.end(), b.begin(), b.end(), ById);
}

Interval Sum(Interval a, Interval b) {
  Interval sum;
  if (a.low == INT64_MIN || b.low == INT64_MIN || __builtin_add_overflow(a.low, b.low, &sum.low)) {
    sum.low = INT64_MIN;
  }
  if (a.high == INT64_MAX || b.high == INT64_MAX ||
      __builtin_add_overflow(a.high, b.high, &sum.high)) {
    sum.high = INT64_MAX;
  }
  return sum;
}

int64_t SaturatedProduct(int64_t a, int64_t b) {
  if (a == 0 || b == 0) return 0;
  const auto is_end = [](int64_t x) { return x == INT64_MIN || x == INT64_MAX; };
  int64_t product = 0;
  if (!is_end(a) && !is_end(b) && !__builtin_mul_overflow(a, b, &product)) return product;
  return (a < 0) == (b < 0) ? INT64_MAX : INT64_MIN;
}

Interval Product(Interval a, Interval b) {
  const auto [low, high] =
      std::minmax({SaturatedProduct(a.low, b.low), SaturatedProduct(a.low, b.high),
                   SaturatedProduct(a.high, b.low), SaturatedProduct(a.high, b.high)});
  return {low, high};
}

// In the runs where the divisor is not 0.
Interval Quotient(Interval a, Interval b) {
  if (b.low < 0) return {};
  const int64_t least = std::max<int64_t>(b.low, 1);
  const int64_t most = std::max<int64_t>(b.high, 1);
  Interval quotient;
  if (a.low != INT64_MIN) quotient.low = FloorDivide(a.low, a.low < 0 ? least : most);
  if (a.high != INT64_MAX) quotient.high = FloorDivide(a.high, a.high < 0 ? most : least);
  return quotient;
}

Interval Combine(Kind kind, Interval a, Interval b) {
  switch (kind) {
    case Kind::kSum:
      return Sum(a, b);
    case Kind::kProduct:
      return Product(a, b);
    case Kind::kFloorDiv:
      return Quotient(a, b);
    case Kind::kMin:
      return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Kind::kMax:
      return {std::max(a.low, b.low), std::max(a.high, b.high)};
    default:  // A broadcast is one of its operands.
      return {std::min(a.low, b.low), std::max(a.high, b.high)};
  }
}

Dim TermToDim(TypePool& pool, const Term& term) {
  if (term.atoms.empty()) return term.coefficient;
  if (term.coefficient == 1 && term.atoms.size() == 1) return Dim(*term.atoms[0]);
  absl::InlinedVector<Dim, 6> factors;
  if (term.coefficient != 1) factors.emplace_back(term.coefficient);
  for (const DimExpr* atom : term.atoms) factors.emplace_back(*atom);
  return MakeOperation(pool, Kind::kProduct, factors);
}

}  // namespace

Interval BoundsOf(Dim dim) {
  if (dim.is_unknown()) return {};
  if (dim.is_number()) return {dim.number(), dim.number()};
  const DimExpr& expr = *dim.expr();
  if (expr.kind == Kind::kSymbol) return {expr.lower_bound, INT64_MAX};
  return BoundsOf(expr.kind, expr.operands);
}

Interval BoundsOf(Kind kind, Dims operands) {
  Interval bounds = BoundsOf(operands[0]);
  for (const Dim operand : operands.subspan(1)) bounds = Combine(kind, bounds, BoundsOf(operand));
  return bounds;
}

Dim MakeOperation(TypePool& pool, Kind kind, Dims operands) {
  size_t size = 1;
  for (const Dim operand : operands) {
    if (operand.is_unknown()) return {};
    size += operand.is_symbolic() ? operand.expr()->size : 1;
  }
  if (size > kMaxDimExprSize) return {};
  return pool.Operation(kind, operands, BoundsOf(kind, operands).low);
}

void Polynomial::Add(Dim dim, int64_t factor) {
  if (dim.is_unknown()) {
    is_valid_ = false;
  } else if (dim.is_number()) {
    Add(Term{dim.number(), {}}, factor);
  } else if (dim.expr()->kind == Kind::kSum) {
    for (const Dim operand : dim.expr()->operands) Add(operand, factor);
  } else if (dim.expr()->kind == Kind::kProduct) {
    Term term{1, {}};
    for (const Dim operand : dim.expr()->operands) {
      if (operand.is_number()) {
        term.coefficient = operand.number();
      } else {
        term.atoms.push_back(operand.expr());
      }
    }
    Add(term, factor);
  } else {
    Add(Term{1, {dim.expr()}}, factor);
  }
}

void Polynomial::Add(const Term& term, int64_t factor) {
  int64_t coefficient = 0;
  if (__builtin_mul_overflow(term.coefficient, factor, &coefficient)) is_valid_ = false;
  if (!is_valid_ || coefficient == 0) return;
  auto* place = terms_.begin();
  while (place != terms_.end() && Precedes(place->atoms, term.atoms)) ++place;
  if (place == terms_.end() || place->atoms != term.atoms) {
    terms_.insert(place, Term{coefficient, term.atoms});
    is_valid_ = terms_.size() <= kMaxDimExprSize && term.atoms.size() <= kMaxDimExprSize;
  } else if (__builtin_add_overflow(place->coefficient, coefficient, &place->coefficient)) {
    is_valid_ = false;
  } else if (place->coefficient == 0) {
    terms_.erase(place);
  }
}

void Polynomial::Add(const Polynomial& other, int64_t factor) {
  is_valid_ = is_valid_ && other.is_valid_;
  for (const Term& term : other.terms_) Add(term, factor);
}

void Polynomial::Add(const Polynomial& other, const Term& factor) {
  is_valid_ = is_valid_ && other.is_valid_;
  for (const Term& term : other.terms_) {
    Term product{term.coefficient, {}};
    std::merge(term.atoms.begin(), term.atoms.end(), factor.atoms.begin(), factor.atoms.end(),
               std::back_inserter(product.atoms), ById);
    Add(product, factor.coefficient);
  }
}

Polynomial Polynomial::Times(const Polynomial& other) const {
  Polynomial product;
  product.is_valid_ = is_valid_ && other.is_valid_;
  for (const Term& term : terms_) product.Add(other, term);
  return product;
}

std::optional<Polynomial> Polynomial::DividedBy(const Polynomial& divisor) const {
  if (!divisor.is_valid_ || divisor.terms_.empty()) return std::nullopt;
  const Term& lead = divisor.terms_[0];
  Polynomial rest = *this;
  Polynomial quotient;
  while (rest.is_valid_ && quotient.is_valid_ && !rest.terms_.empty()) {
    const Term& top = rest.terms_[0];
    if (top.coefficient == INT64_MIN || top.coefficient % lead.coefficient != 0)
      return std::nullopt;
    Term step{-(top.coefficient / lead.coefficient), {}};
    std::set_difference(top.atoms.begin(), top.atoms.end(), lead.atoms.begin(), lead.atoms.end(),
                        std::back_inserter(step.atoms), ById);
    if (step.atoms.size() + lead.atoms.size() != top.atoms.size()) return std::nullopt;
    quotient.Add(step, -1);
    rest.Add(divisor, step);
  }
  if (!rest.is_valid_ || !quotient.is_valid_) return std::nullopt;
  return quotient;
}

Interval Polynomial::Bounds() const {
  if (!is_valid_) return {};
  Interval sum{0, 0};
  for (const Term& term : terms_) {
    Interval product{term.coefficient, term.coefficient};
    for (const DimExpr* atom : term.atoms) product = Product(product, BoundsOf(Dim(*atom)));
    sum = Sum(sum, product);
  }
  return sum;
}

Dim Polynomial::ToDim(TypePool& pool) const {
  if (!is_valid_) return {};
  if (terms_.empty()) return 0;
  if (terms_.size() == 1) return TermToDim(pool, terms_[0]);
  absl::InlinedVector<Dim, 6> operands;
  for (const Term& term : terms_) operands.push_back(TermToDim(pool, term));
  return MakeOperation(pool, Kind::kSum, operands);
}

}  // namespace graft::internal
