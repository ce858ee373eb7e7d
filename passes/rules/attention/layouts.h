// Sizes and layouts of the tensors that attention works on. "By heads" is [batch, heads, length,
// size], and "packed" is [batch, length, heads * size].

#ifndef GRAFT_PASSES_RULES_ATTENTION_LAYOUTS_H_
#define GRAFT_PASSES_RULES_ATTENTION_LAYOUTS_H_

#include <cstdint>

#include "graft/passes/rewriter.h"

namespace graft {

// The axes of a tensor by heads.
inline constexpr int kBatchAxis = 0;
inline constexpr int kHeadAxis = 1;
inline constexpr int kLengthAxis = 2;
inline constexpr int kSizeAxis = 3;

// Broadcasting `dim` against `full` does not enlarge `full`.
bool StaysWithin(Dim dim, Dim full, DimMath math);

// One dim of `x`, whose rank is known, as a list of one. Other rules share it among the layers.
Value* Extent(Value* x, int axis, Rewriter& rewriter);

// `x`, of at most that rank, with leading unit axes up to `rank`.
Value* WithRank(Value* x, int rank, Rewriter& rewriter);

// The tensor [batch, length, heads, size] that a Transpose turns into `by_heads`, or null.
Value* BeforeHeadsMoved(const Value& by_heads);

// These leave it to other rules to cancel their nodes against those of the exporter.
Value* SwapLastAxes(Value* x, Rewriter& rewriter);
Value* SwapHeadsAndLength(Value* x, Rewriter& rewriter);
// Between [batch, length, heads, size] and packed.
Value* JoinHeads(Value* x, int64_t width, Rewriter& rewriter);
Value* SplitHeads(Value* packed, int64_t heads, int64_t size, Rewriter& rewriter);

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_ATTENTION_LAYOUTS_H_
