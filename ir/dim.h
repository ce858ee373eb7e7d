// One extent of a shape, or one element of a small integer tensor.

#ifndef GRAFT_IR_DIM_H_
#define GRAFT_IR_DIM_H_

#include <cassert>
#include <cstdint>
#include <string_view>

#include "absl/types/span.h"

namespace graft {

struct DimExpr;

// A number, an interned expression over symbols, or unknown. Pass it by value.
//
// There is no operator==, since two unknowns must never pass for equal: ask ProvablyEqual.
class Dim {
 public:
  // Unknown.
  constexpr Dim() : kind_(Kind::kUnknown), number_(0) {}
  constexpr Dim(int64_t number)  // NOLINT(google-explicit-constructor)
      : kind_(Kind::kNumber), number_(number) {}
  explicit constexpr Dim(const DimExpr& expr) : kind_(Kind::kSymbolic), expr_(&expr) {}

  bool is_unknown() const { return kind_ == Kind::kUnknown; }
  bool is_number() const { return kind_ == Kind::kNumber; }
  bool is_symbolic() const { return kind_ == Kind::kSymbolic; }
  bool Is(int64_t number) const { return is_number() && number_ == number; }

  int64_t number() const {
    assert(is_number());
    return number_;
  }
  // Null unless symbolic.
  const DimExpr* expr() const { return is_symbolic() ? expr_ : nullptr; }

  // The same representation, which two unknowns have too. For interning, not for proofs.
  bool IdenticalTo(Dim other) const {
    return kind_ == other.kind_ &&
           (is_symbolic() ? expr_ == other.expr_ : number_ == other.number_);
  }
  // Agrees with IdenticalTo, and is the same in every run.
  uint64_t Hash() const;

 private:
  enum class Kind : uint8_t { kUnknown, kNumber, kSymbolic };

  Kind kind_;
  union {
    int64_t number_;
    const DimExpr* expr_;
  };
};

using Dims = absl::Span<const Dim>;

// A symbol, or an operation on dims. TypePool interns them, so equal forms share an address, and
// ops/dim_math.h builds the canonical forms. A declared type holds named symbols only.
struct DimExpr {
  enum class Kind : uint8_t { kSymbol, kSum, kProduct, kFloorDiv, kMin, kMax, kBroadcast };

  Kind kind;
  bool has_unnamed_symbol;  // It holds a symbol that inference made for an extent it cannot know.
  uint32_t size;            // Symbols, numbers and operations in the whole tree.
  uint32_t id;              // Dense, in order of creation.
  int64_t lower_bound;      // INT64_MIN if there is none.
  std::string_view name;    // Of a named symbol.
  Dims operands;
};

inline uint64_t Dim::Hash() const {
  return is_symbolic() ? (uint64_t{expr_->id} << 32) + 0x9e3779b9 : static_cast<uint64_t>(number_);
}

// True if both are the same in every run.
inline bool ProvablyEqual(Dim a, Dim b) { return !a.is_unknown() && a.IdenticalTo(b); }
bool ProvablyEqual(Dims a, Dims b);

}  // namespace graft

#endif  // GRAFT_IR_DIM_H_
