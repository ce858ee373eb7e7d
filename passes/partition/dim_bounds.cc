#include "graft/passes/partition/dim_bounds.h"

#include <algorithm>

namespace graft {
namespace {

std::optional<int64_t> Times(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? std::nullopt : std::optional(product);
}

// `b` is positive.
std::optional<int64_t> FloorOver(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

}  // namespace

Value* BatchInput(const Graph& main) {
  for (Value* input : main.inputs()) {
    if (input->initializer() == nullptr && input->type().dim(0).is_symbolic()) return input;
  }
  return nullptr;
}

DimBounds::DimBounds(const Graph& main, int64_t max_batch_size, std::optional<int64_t> max_seq_size)
    : max_batch_size_(max_batch_size), max_seq_size_(max_seq_size) {
  for (const Value* input : main.inputs()) {
    for (const Dim dim : input->type().dims()) input_symbols_.insert(dim.expr());
  }
  if (const Value* input = BatchInput(main)) batch_ = input->type().dim(0);
}

// A symbol that the caller chooses, other than the batch. Inference names none of its own.
bool DimBounds::IsSequence(Dim dim) const {
  return dim.is_symbolic() && dim.expr()->kind == DimExpr::Kind::kSymbol &&
         !dim.IdenticalTo(batch_) &&
         (!dim.expr()->has_unnamed_symbol || input_symbols_.contains(dim.expr()));
}

std::optional<DimBounds::Range> DimBounds::Combine(DimExpr::Kind kind, Range a, Range b) {
  using Kind = DimExpr::Kind;
  if (kind == Kind::kMin) return Range{std::min(a.least, b.least), std::min(a.largest, b.largest)};
  if (kind == Kind::kMax) return Range{std::max(a.least, b.least), std::max(a.largest, b.largest)};
  if (kind == Kind::kBroadcast)
    return Range{std::min(a.least, b.least), std::max(a.largest, b.largest)};
  if (kind == Kind::kSum) {
    const bool overflows = __builtin_add_overflow(a.least, b.least, &a.least) ||
                           __builtin_add_overflow(a.largest, b.largest, &a.largest);
    return overflows ? std::nullopt : std::optional(a);
  }
  if (kind == Kind::kFloorDiv) {
    if (b.least < 0 || b.largest < 1) return std::nullopt;
    b.least = std::max<int64_t>(b.least, 1);  // A run that divides by 0 fails.
  }
  Range range = {INT64_MAX, INT64_MIN};
  for (const int64_t x : {a.least, a.largest}) {
    for (const int64_t y : {b.least, b.largest}) {
      const std::optional<int64_t> corner = kind == Kind::kProduct ? Times(x, y) : FloorOver(x, y);
      if (!corner) return std::nullopt;
      range = {std::min(range.least, *corner), std::max(range.largest, *corner)};
    }
  }
  return range;
}

std::optional<DimBounds::Range> DimBounds::RangeOf(Dim dim) const {
  if (dim.is_unknown()) return std::nullopt;
  if (dim.is_number()) return Range{dim.number(), dim.number()};
  const DimExpr& expr = *dim.expr();
  if (dim.IdenticalTo(batch_)) return Range{0, max_batch_size_};
  if (IsSequence(dim) && max_seq_size_) return Range{0, *max_seq_size_};
  if (expr.kind == DimExpr::Kind::kSymbol) return std::nullopt;
  std::optional<Range> range = RangeOf(expr.operands[0]);
  for (const Dim operand : expr.operands.subspan(1)) {
    const std::optional<Range> next = RangeOf(operand);
    range = range && next ? Combine(expr.kind, *range, *next) : std::nullopt;
  }
  return range;
}

std::optional<int64_t> DimBounds::Largest(Dim dim) const {
  if (const std::optional<Range> range = RangeOf(dim)) return std::max<int64_t>(range->largest, 0);
  // One bounded operand bounds a minimum.
  std::optional<int64_t> least;
  if (dim.is_symbolic() && dim.expr()->kind == DimExpr::Kind::kMin) {
    for (const Dim operand : dim.expr()->operands) {
      if (const std::optional<int64_t> bound = Largest(operand))
        least = std::min(least.value_or(*bound), *bound);
    }
  }
  return least;
}

DimType DimBounds::DimTypeOf(const Value& value) const {
  const Type& type = value.type();
  if (type.is_static()) return DimType::kConstant;
  if (ProvablyEqual(type.dim(0), batch_)) return DimType::kBatch;
  return IsSequence(type.dim(0)) ? DimType::kSeq : DimType::kUnknown;
}

BoundShape DimBounds::BoundOf(Value& value) const {
  BoundShape bound;
  bound.value = &value;
  if (!value.type().is_tensor()) return bound;
  bound.element = value.type().element();
  bound.dim_type = DimTypeOf(value);
  if (value.type().has_rank()) {
    bound.dims.emplace();
    for (const Dim dim : value.type().dims()) bound.dims->push_back(Largest(dim).value_or(-1));
  }
  return bound;
}

}  // namespace graft
