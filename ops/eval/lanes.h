// Kernels compute in three types, the lanes: float, double and int64. This converts to and from
// them.

#ifndef GRAFT_OPS_EVAL_LANES_H_
#define GRAFT_OPS_EVAL_LANES_H_

#include <cstdint>
#include <type_traits>

#include "graft/ops/eval_context.h"

namespace graft::eval {

// Elements converted at a time, which keeps them in the first-level cache.
inline constexpr int64_t kBlock = 512;

// float, float16 or bfloat16. Adding, multiplying, dividing or taking a root in float and rounding
// again gives the same bits as doing it in the narrow type.
inline bool FitsFloat(ElementType type) {
  return type == ElementType::kFloat || type == ElementType::kFloat16 ||
         type == ElementType::kBfloat16;
}
// The floats that operators compute with.
inline bool IsReal(ElementType type) { return FitsFloat(type) || type == ElementType::kDouble; }
inline bool IsIntegral(ElementType type) { return type == ElementType::kBool || IsInteger(type); }
inline bool IsNumeric(ElementType type) { return IsIntegral(type) || IsFloat(type); }

// False for uint64 elements from 2^63 on, which int64 lanes would order wrongly.
bool FitsInt64(const Array& array);

// No infinity and no NaN.
bool AreFinite(const double* numbers, int64_t count);

// The range of an integral type, as far as int64 has it.
struct IntRange {
  explicit IntRange(ElementType type);
  bool Contains(int64_t number) const { return number >= least && number <= most; }

  int64_t least;
  int64_t most;
};

// Converts `count` elements from `start` on. The array must be FitsFloat, IsNumeric or IsIntegral.
void Widen(const Array& array, int64_t start, int64_t count, float* out);
void Widen(const Array& array, int64_t start, int64_t count, double* out);
void Widen(const Array& array, int64_t start, int64_t count, int64_t* out);

// Stores `count` elements from `start` on, as Cast does. An integer wraps. False if a float is
// outside an integer type's range, or if the lane has no conversion to the type.
bool Narrow(const float* in, int64_t count, const MutableArray& array, int64_t start);
bool Narrow(const double* in, int64_t count, const MutableArray& array, int64_t start);
bool Narrow(const int64_t* in, int64_t count, const MutableArray& array, int64_t start);

template <typename Lane>
inline constexpr ElementType kElementOf = std::is_same_v<Lane, float>    ? ElementType::kFloat
                                          : std::is_same_v<Lane, double> ? ElementType::kDouble
                                                                         : ElementType::kInt64;

// All of an array's elements, in scratch memory if they need converting. Null if the array is null
// or of the wrong kind (not IsReal, not IsIntegral), or the context refuses.
const double* RealsOf(EvalContext& context, const Array* array);
const int64_t* IntegersOf(EvalContext& context, const Array* array);

// Scratch memory for `count` lanes, each `initial`. Null if the context refuses.
template <typename Lane>
Lane* NewLanes(EvalContext& context, int64_t count, Lane initial = 0) {
  const MutableArray* scratch = context.NewScratch(kElementOf<Lane>, {count});
  if (scratch == nullptr) return nullptr;
  Lane* lanes = scratch->writable<Lane>();
  for (int64_t i = 0; i < count; ++i) lanes[i] = initial;
  return lanes;
}

// A result that a kernel computes in lanes, and rounds to its type at the end.
template <typename Lane>
class Staged {
 public:
  Staged(EvalContext& context, size_t index, ElementType element, absl::Span<const int64_t> dims,
         Lane initial = 0)
      : array_(context.NewResult(index, element, dims)),
        lanes_(array_ != nullptr ? NewLanes<Lane>(context, array_->count, initial) : nullptr) {}

  // False if the context refused.
  bool ok() const { return lanes_ != nullptr; }
  int64_t count() const { return array_->count; }
  Lane* data() const { return lanes_; }
  Lane& operator[](int64_t index) const { return lanes_[index]; }
  bool Store() const { return Narrow(lanes_, array_->count, *array_, 0); }

 private:
  const MutableArray* array_;
  Lane* lanes_;
};

}  // namespace graft::eval

#endif  // GRAFT_OPS_EVAL_LANES_H_
