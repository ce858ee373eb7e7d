#include "graft/ops/dim_math.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "graft/ops/infer/polynomial.h"

namespace graft {
namespace {

using internal::MakeOperation;
using internal::Polynomial;
using Kind = DimExpr::Kind;
using Term = Polynomial::Term;
using Operands = absl::InlinedVector<Dim, 4>;

// How many polynomials one proof may look at.
constexpr int kProofSteps = 48;

bool IsKind(Dim dim, Kind kind) { return dim.is_symbolic() && dim.expr()->kind == kind; }

// `whole` with one atom of `term` replaced by `replacement`, and its other terms times `scale`.
Polynomial Replaced(const Polynomial& whole, const Term& term, size_t atom,
                    const Polynomial& replacement, int64_t scale) {
  Polynomial result;
  for (const Term& other : whole.terms()) {
    if (&other != &term) result.Add(other, scale);
  }
  Term rest = term;
  rest.atoms.erase(rest.atoms.begin() + atom);
  result.Add(replacement, rest);
  return result;
}

bool ProveNonNegative(const Polynomial& value, int& steps);

// Bounds one atom by its operands. The term's other atoms are not negative.
bool ProveThroughAtom(const Polynomial& value, const Term& term, size_t index, int& steps) {
  const DimExpr& atom = *term.atoms[index];
  const bool is_added = term.coefficient > 0;
  if (atom.kind == Kind::kFloorDiv) {
    // x-n+1 <= n*(x//n) <= x, and an integer is not negative if n times it is above -n.
    const int64_t n = atom.operands[1].number();
    Polynomial bound(atom.operands[0]);
    if (is_added) bound.Add(Dim(1 - n), 1);
    Polynomial scaled = Replaced(value, term, index, bound, n);
    scaled.Add(Dim(n - 1), 1);
    return ProveNonNegative(scaled, steps);
  }
  const auto holds_for = [&](size_t operand) {
    return ProveNonNegative(Replaced(value, term, index, Polynomial(atom.operands[operand]), 1),
                            steps);
  };
  const bool either_suffices = atom.kind == (is_added ? Kind::kMax : Kind::kMin);
  return either_suffices ? holds_for(0) || holds_for(1) : holds_for(0) && holds_for(1);
}

bool CanOpen(const Term& term, size_t index) {
  const DimExpr& atom = *term.atoms[index];
  if (atom.kind == Kind::kSymbol) return false;
  if (atom.kind == Kind::kFloorDiv && !atom.operands[1].is_number()) return false;
  for (size_t i = 0; i < term.atoms.size(); ++i) {
    if (i != index && term.atoms[i]->lower_bound < 0) return false;
  }
  return true;
}

bool ProveNonNegative(const Polynomial& value, int& steps) {
  if (--steps < 0 || !value.is_valid()) return false;
  const internal::Interval bounds = value.Bounds();
  if (bounds.low >= 0) return true;
  if (bounds.high < 0) return false;
  // Splitting into cases loses nothing, so it goes before choosing an operand.
  const Term* chosen = nullptr;
  size_t chosen_index = 0;
  for (const Term& term : value.terms()) {
    for (size_t i = 0; i < term.atoms.size(); ++i) {
      if (!CanOpen(term, i)) continue;
      if (term.atoms[i]->kind == (term.coefficient > 0 ? Kind::kMin : Kind::kMax)) {
        return ProveThroughAtom(value, term, i, steps);
      }
      if (chosen == nullptr || term.atoms[i]->size > chosen->atoms[chosen_index]->size) {
        chosen = &term;
        chosen_index = i;
      }
    }
  }
  return chosen != nullptr && ProveThroughAtom(value, *chosen, chosen_index, steps);
}

// b - a >= gap
bool ProveGap(Dim a, Dim b, int64_t gap) {
  if (a.is_unknown() || b.is_unknown()) return false;
  if (a.IdenticalTo(b)) return gap == 0;
  if (a.is_number()) {
    if (a.number() < LowerBound(b) || (gap == 0 && a.number() == LowerBound(b))) return true;
    if (b.is_number() || IsKind(b, Kind::kSymbol)) return false;
  }
  if (b.is_number() && IsKind(a, Kind::kSymbol)) return false;
  Polynomial difference(b);
  difference.Add(a, -1);
  difference.Add(Dim(gap), -1);
  int steps = kProofSteps;
  return ProveNonNegative(difference, steps);
}

// No integers make `value` zero, since all its terms but the constant share a divisor.
bool IsNeverZeroByDivisibility(const Polynomial& value) {
  if (!value.is_valid()) return false;
  int64_t divisor = 0;
  for (const Term& term : value.terms()) {
    if (term.coefficient == INT64_MIN) return false;
    if (!term.atoms.empty()) divisor = std::gcd(divisor, term.coefficient);
  }
  return divisor != 0 && value.constant() % divisor != 0;
}

void Flatten(Kind kind, Dim dim, Operands& out) {
  if (!IsKind(dim, kind)) return out.push_back(dim);
  for (const Dim operand : dim.expr()->operands) Flatten(kind, operand, out);
}

// An associative, commutative and idempotent operation, as a chain of binary ones in a fixed order.
// `absorbs(x, y)` says that the operation on x and y is x.
template <typename Absorbs>
Dim Chain(TypePool& pool, Kind kind, Dim a, Dim b, const Absorbs& absorbs) {
  if (absorbs(a, b)) return a;
  if (absorbs(b, a)) return b;
  Operands kept;
  Operands added;
  Flatten(kind, a, kept);
  Flatten(kind, b, added);
  if (kept.size() + added.size() == 2) kept.push_back(std::exchange(added, {})[0]);
  for (const Dim item : added) {
    if (std::any_of(kept.begin(), kept.end(), [&](Dim x) { return absorbs(x, item); })) continue;
    kept.erase(std::remove_if(kept.begin(), kept.end(), [&](Dim x) { return absorbs(item, x); }),
               kept.end());
    kept.push_back(item);
  }
  const auto order = [](Dim x) { return x.is_symbolic() ? x.expr()->id : UINT32_MAX; };
  std::sort(kept.begin(), kept.end(), [&](Dim x, Dim y) { return order(x) < order(y); });
  Dim chain = kept[0];
  for (size_t i = 1; i < kept.size(); ++i) chain = MakeOperation(pool, kind, {chain, kept[i]});
  return chain;
}

// Values that some expressions are assumed to have.
using Assumptions = absl::InlinedVector<std::pair<const DimExpr*, int64_t>, 4>;

// `dim` under the assumptions, or unknown.
Dim Assuming(const DimMath& math, const Assumptions& assumptions, Dim dim) {
  if (!dim.is_symbolic()) return dim;
  const DimExpr& expr = *dim.expr();
  for (const auto& [assumed, number] : assumptions) {
    if (assumed == &expr) return number;
  }
  Operands operands;
  for (const Dim operand : expr.operands) operands.push_back(Assuming(math, assumptions, operand));
  if (ProvablyEqual(operands, expr.operands)) return dim;
  switch (expr.kind) {
    case Kind::kSum:
      return std::accumulate(operands.begin(), operands.end(), Dim(0),
                             [&](Dim sum, Dim term) { return math.Add(sum, term); });
    case Kind::kProduct:
      return math.Product(operands);
    case Kind::kFloorDiv:
      return math.FloorDiv(operands[0], operands[1]);
    case Kind::kMin:
      return math.Min(operands[0], operands[1]);
    case Kind::kMax:
      return math.Max(operands[0], operands[1]);
    default:  // Broadcast would come back here.
      return operands[0].Is(1) ? operands[1] : operands[1].Is(1) ? operands[0] : Dim();
  }
}

// Adds what follows from `dim` being 1.
void AssumeOne(Dim dim, Assumptions& assumptions) {
  if (!dim.is_symbolic()) return;
  const DimExpr& expr = *dim.expr();
  assumptions.emplace_back(&expr, 1);
  const Dims operands = expr.operands;
  const bool has_negative =
      std::any_of(operands.begin(), operands.end(), [](Dim x) { return LowerBound(x) < 0; });
  if (expr.kind == Kind::kBroadcast || (expr.kind == Kind::kProduct && !has_negative)) {
    for (const Dim operand : operands) AssumeOne(operand, assumptions);
  } else if (expr.kind == Kind::kSum && operands.size() == 2 && operands[1].is_number() &&
             operands[1].number() > INT64_MIN + 1) {
    assumptions.emplace_back(operands[0].expr(), 1 - operands[1].number());
  }
}

// Broadcasting `a` with `b` gives `a` unless `a` is 1 and `b` is not.
bool BroadcastAbsorbs(const DimMath& math, Dim a, Dim b) {
  if (a.IdenticalTo(b) || b.Is(1)) return true;
  if (a.is_number()) return a.number() != 1;
  if (b.is_number()) return false;
  if (math.ProvablyDifferent(a, 1)) return true;
  Assumptions assumptions;
  AssumeOne(a, assumptions);
  if (Assuming(math, assumptions, b).Is(1)) return true;
  if (IsKind(b, Kind::kSymbol)) return false;
  return math.ProvablyLessOrEqual(b, a) && math.ProvablyLessOrEqual(math.Min(a, 1), b);
}

// value // n, for n > 1. Multiples of n leave the quotient, and nested quotients merge.
Dim FloorDivByNumber(TypePool& pool, const Polynomial& value, int64_t n) {
  Polynomial whole;
  Polynomial rest;
  int64_t common = n;
  for (const Term& term : value.terms()) {
    if (term.coefficient == INT64_MIN) return {};
    if (term.atoms.empty() || term.coefficient % n == 0) {
      whole.Add(Term{internal::FloorDivide(term.coefficient, n), term.atoms}, 1);
    } else {
      common = std::gcd(common, term.coefficient);
    }
  }
  for (const Term& term : value.terms()) {
    if (term.atoms.empty()) {
      const int64_t remainder = term.coefficient % n;
      rest.Add(Dim((remainder < 0 ? remainder + n : remainder) / common), 1);
    } else if (term.coefficient % n != 0) {
      rest.Add(Term{term.coefficient / common, term.atoms}, 1);
    }
  }
  n /= common;
  if (n == 1) return whole.ToDim(pool);
  const Term& first = rest.terms()[0];
  const DimExpr& inner = *first.atoms[0];
  int64_t both = 0;
  if (first.coefficient == 1 && first.atoms.size() == 1 && inner.kind == Kind::kFloorDiv &&
      inner.operands[1].is_number() &&
      !__builtin_mul_overflow(inner.operands[1].number(), n, &both)) {
    const Polynomial merged =
        Replaced(rest, first, 0, Polynomial(inner.operands[0]), inner.operands[1].number());
    whole.Add(merged.is_valid() ? FloorDivByNumber(pool, merged, both) : Dim(), 1);
    return whole.ToDim(pool);
  }
  const Dim quotient = MakeOperation(pool, Kind::kFloorDiv, {rest.ToDim(pool), n});
  const internal::Interval bounds = internal::BoundsOf(quotient);
  whole.Add(bounds.low == bounds.high ? Dim(bounds.low) : quotient, 1);
  return whole.ToDim(pool);
}

}  // namespace

int64_t UpperBound(Dim dim) { return internal::BoundsOf(dim).high; }

Dim DimMath::Add(Dim a, Dim b) const {
  if (a.Is(0)) return b;
  if (b.Is(0)) return a;
  if (int64_t sum = 0; a.is_number() && b.is_number()) {
    return __builtin_add_overflow(a.number(), b.number(), &sum) ? Dim() : Dim(sum);
  }
  Polynomial sum(a);
  sum.Add(b, 1);
  return sum.ToDim(*pool_);
}

Dim DimMath::Sub(Dim a, Dim b) const {
  if (b.Is(0)) return a;
  if (int64_t difference = 0; a.is_number() && b.is_number()) {
    return __builtin_sub_overflow(a.number(), b.number(), &difference) ? Dim() : Dim(difference);
  }
  Polynomial difference(a);
  difference.Add(b, -1);
  return difference.ToDim(*pool_);
}

Dim DimMath::Mul(Dim a, Dim b) const {
  if (a.Is(1)) return b;
  if (b.Is(1)) return a;
  if (int64_t product = 0; a.is_number() && b.is_number()) {
    return __builtin_mul_overflow(a.number(), b.number(), &product) ? Dim() : Dim(product);
  }
  return Polynomial(a).Times(Polynomial(b)).ToDim(*pool_);
}

Dim DimMath::Product(Dims dims) const {
  Dim number = 1;
  Dim rest = 1;
  for (const Dim dim : dims) {
    Dim& part = dim.is_number() ? number : rest;
    part = Mul(part, dim);
  }
  return Mul(rest, number);
}

Dim DimMath::FloorDiv(Dim a, Dim b) const {
  if (a.is_unknown() || b.is_unknown() || b.Is(0)) return {};
  if (b.Is(1)) return a;
  if (!b.is_number()) {
    const Dim exact = ExactDiv(a, b);
    return exact.is_unknown() ? MakeOperation(*pool_, Kind::kFloorDiv, {a, b}) : exact;
  }
  if (b.number() < 0) return FloorDiv(Sub(0, a), Sub(0, b));
  if (a.is_number()) return internal::FloorDivide(a.number(), b.number());
  return FloorDivByNumber(*pool_, Polynomial(a), b.number());
}

Dim DimMath::ExactDiv(Dim a, Dim b) const {
  if (b.Is(1)) return a;
  if (a.is_number() && b.is_number() && b.number() > 0) {
    return a.number() % b.number() == 0 ? Dim(a.number() / b.number()) : Dim();
  }
  const std::optional<Polynomial> quotient = Polynomial(a).DividedBy(Polynomial(b));
  return quotient ? quotient->ToDim(*pool_) : Dim();
}

Dim DimMath::Min(Dim a, Dim b) const {
  if (a.is_unknown() || b.is_unknown()) return {};
  return Chain(*pool_, Kind::kMin, a, b, [](Dim x, Dim y) { return ProveGap(x, y, 0); });
}

Dim DimMath::Max(Dim a, Dim b) const {
  if (a.is_unknown() || b.is_unknown()) return {};
  return Chain(*pool_, Kind::kMax, a, b, [](Dim x, Dim y) { return ProveGap(y, x, 0); });
}

Dim DimMath::Broadcast(Dim a, Dim b) const {
  if (a.is_number() && a.number() != 1) return a;
  if (b.is_number() && b.number() != 1) return b;
  if (a.is_unknown() || b.is_unknown()) return {};
  return Chain(*pool_, Kind::kBroadcast, a, b,
               [this](Dim x, Dim y) { return BroadcastAbsorbs(*this, x, y); });
}

bool DimMath::ProvablyLessOrEqual(Dim a, Dim b) const { return ProveGap(a, b, 0); }

bool DimMath::ProvablyLess(Dim a, Dim b) const { return ProveGap(a, b, 1); }

bool DimMath::ProvablyDifferent(Dim a, Dim b) const {
  if (a.is_unknown() || b.is_unknown() || a.IdenticalTo(b)) return false;
  if (ProveGap(b, a, 1) || ProveGap(a, b, 1)) return true;
  Polynomial difference(a);
  difference.Add(b, -1);
  return IsNeverZeroByDivisibility(difference);
}

}  // namespace graft
