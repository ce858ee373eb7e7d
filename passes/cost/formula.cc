#include "graft/passes/cost/formula.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

#include "graft/ir/strings.h"
#include "graft/ir/type.h"

namespace graft::cost {
namespace {

using Kind = DimExpr::Kind;

constexpr size_t kMaxTerms = 256;
// At 1, the scores of an attention would look no larger than its input.
constexpr long double kTypicalSize = 256;

long double EstimateOf(Dim dim) {
  if (dim.is_number()) return static_cast<long double>(dim.number());
  const DimExpr& expr = *dim.expr();
  if (expr.kind == Kind::kSymbol) return kTypicalSize;
  long double result = EstimateOf(expr.operands[0]);
  for (const Dim operand : expr.operands.subspan(1)) {
    const long double next = EstimateOf(operand);
    result = expr.kind == Kind::kSum        ? result + next
             : expr.kind == Kind::kProduct  ? result * next
             : expr.kind == Kind::kFloorDiv ? std::floor(result / (next != 0 ? next : 1))
             : expr.kind == Kind::kMin      ? std::min(result, next)
                                            : std::max(result, next);
  }
  return result;
}

// Unless a tensor is empty, broadcast(a, min(a, b)) is a. A mask that is cut to length gives that.
std::optional<Dim> LargerOperand(const DimExpr& expr) {
  if (expr.kind != Kind::kBroadcast || expr.operands.size() != 2) return std::nullopt;
  for (const size_t i : {0, 1}) {
    const DimExpr* other = expr.operands[1 - i].expr();
    if (other == nullptr || other->kind != Kind::kMin) continue;
    for (const Dim operand : other->operands) {
      if (ProvablyEqual(operand, expr.operands[i])) return operand;
    }
  }
  return std::nullopt;
}

std::string TextOf(long double number) {
  char text[48];
  std::snprintf(text, sizeof text, "%.21Lg", number);
  return text;
}

}  // namespace

Formula::Formula(Dim dim) {
  const DimExpr* expr = dim.expr();
  if (dim.is_number()) {
    Add({static_cast<long double>(dim.number()), {}});
  } else if (expr == nullptr || expr->has_unnamed_symbol) {
    is_known_ = false;
  } else if (expr->kind == Kind::kProduct) {
    *this = Product(expr->operands);
  } else if (expr->kind == Kind::kSum) {
    for (const Dim operand : expr->operands) *this += operand;
  } else if (const std::optional<Dim> larger = LargerOperand(*expr)) {
    *this = *larger;
  } else {
    Add({1, {expr}});
  }
}

Formula Formula::Product(Dims dims) {
  long double numbers = 1;
  for (const Dim dim : dims)
    numbers *= dim.is_number() ? static_cast<long double>(dim.number()) : 1;
  Formula product;
  product.Add({numbers, {}});
  for (const Dim dim : dims) {
    if (!dim.is_number()) product = product * dim;
  }
  return product;
}

void Formula::Add(Term term) {
  const auto same = std::find_if(terms_.begin(), terms_.end(),
                                 [&](const Term& other) { return other.factors == term.factors; });
  if (same != terms_.end()) {
    same->coefficient += term.coefficient;
    if (same->coefficient == 0) terms_.erase(same);
  } else if (terms_.size() == kMaxTerms || !std::isfinite(term.coefficient)) {
    is_known_ = false;
  } else if (term.coefficient != 0) {
    terms_.push_back(std::move(term));
  }
}

Formula& Formula::operator+=(const Formula& other) {
  is_known_ = is_known_ && other.is_known_;
  for (size_t i = 0; is_known_ && i < other.terms_.size(); ++i) Add(other.terms_[i]);
  return *this;
}

Formula operator*(const Formula& a, const Formula& b) {
  Formula product;
  if (a.is_zero() || b.is_zero()) return product;
  product.is_known_ = a.is_known_ && b.is_known_;
  for (const Formula::Term& left : a.terms_) {
    for (const Formula::Term& right : b.terms_) {
      if (!product.is_known_) return product;
      Formula::Term term = {left.coefficient * right.coefficient, left.factors};
      term.factors.insert(term.factors.end(), right.factors.begin(), right.factors.end());
      std::sort(term.factors.begin(), term.factors.end(),
                [](const DimExpr* x, const DimExpr* y) { return x->id < y->id; });
      product.Add(std::move(term));
    }
  }
  return product;
}

Formula Formula::Scaled(long double factor) const {
  Formula scaled;
  scaled.is_known_ = is_known_;
  for (const Term& term : terms_) scaled.Add({term.coefficient * factor, term.factors});
  return scaled;
}

std::optional<int64_t> Formula::number() const {
  if (is_zero()) return 0;
  if (!is_known_ || terms_.size() > 1 || !terms_[0].factors.empty()) return std::nullopt;
  const long double whole = std::ceil(terms_[0].coefficient);
  return std::abs(whole) < 0x1p63L ? std::optional(static_cast<int64_t>(whole)) : std::nullopt;
}

long double Formula::Estimate() const {
  long double sum = 0;
  for (const Term& term : terms_) {
    long double product = term.coefficient;
    for (const DimExpr* factor : term.factors) product *= EstimateOf(Dim(*factor));
    sum += product;
  }
  return is_known_ ? sum : 0;
}

std::string Formula::ToString() const {
  if (!is_known_) return "?";
  if (const std::optional<int64_t> whole = number()) return StrCat(*whole);
  std::vector<std::pair<std::pair<size_t, std::string>, long double>> spelled;
  for (const Term& term : terms_) {
    std::vector<std::string> names;
    for (const DimExpr* factor : term.factors) {
      const std::string name = graft::ToString(Dim(*factor));
      const bool is_compound =
          factor->kind == Kind::kFloorDiv ||
          (factor->kind == Kind::kSymbol && name.find_first_of("+-/ ") != std::string::npos);
      names.push_back(is_compound ? StrCat("(", name, ")") : name);
    }
    std::sort(names.begin(), names.end());
    std::string product;
    for (const std::string& name : names) StrAppend(product, "*", name);
    spelled.push_back({{names.size(), product}, term.coefficient});
  }
  std::sort(spelled.begin(), spelled.end());
  std::string text;
  for (const auto& [key, coefficient] : spelled) {
    const std::string& product = key.second;
    const long double size = std::abs(coefficient);
    StrAppend(text, text.empty() ? (coefficient < 0 ? "-" : "") : (coefficient < 0 ? " - " : " + "),
              size == 1 && !product.empty() ? product.substr(1) : TextOf(size) + product);
  }
  return text;
}

}  // namespace graft::cost
