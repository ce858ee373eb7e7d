// Applying a function to each element, a block at a time.

#ifndef GRAFT_OPS_EVAL_ELEMENTWISE_H_
#define GRAFT_OPS_EVAL_ELEMENTWISE_H_

#include <cstdint>

#include "graft/ops/eval_context.h"

namespace graft::eval {

// Computes `count` lanes. `out` may be `a`. False if one of them is undefined.
template <typename Lane>
using BinaryBlock = bool (*)(const Lane* a, const Lane* b, Lane* out, int64_t count);

// Fills `out` from `a` and `b`, which broadcast to it and convert to the lane, which is float,
// double or int64_t. `a` may be `out`. False if the function or Narrow refuses an element.
template <typename Lane>
bool MapPairs(const Array& a, const Array& b, const MutableArray& out, BinaryBlock<Lane> function);

// The block function that applies `kFunction` to each pair.
template <typename Lane, Lane (*kFunction)(Lane, Lane)>
bool EachPair(const Lane* a, const Lane* b, Lane* out, int64_t count) {
  for (int64_t i = 0; i < count; ++i) out[i] = kFunction(a[i], b[i]);
  return true;
}

// Two's complement arithmetic, as runtimes have it.
inline int64_t WrappingAdd(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}
inline int64_t WrappingSub(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
}
inline int64_t WrappingMul(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}

}  // namespace graft::eval

#endif  // GRAFT_OPS_EVAL_ELEMENTWISE_H_
