// Turns what happens to an attention's scores into one added bias.

#ifndef GRAFT_PASSES_RULES_ATTENTION_MASKS_H_
#define GRAFT_PASSES_RULES_ATTENTION_MASKS_H_

#include <cstdint>

#include "graft/passes/rewriter.h"
#include "graft/passes/rules/attention/recognize.h"

namespace graft {

// All broadcast against [batch, heads, queries, keys], have rank 4, and may be null. They depend on
// the masks alone, so layers that share those come to share these.
struct Masking {
  Value* bias = nullptr;
  // 0 for a row that is masked throughout, and else 1. Each has one column.
  Value* query_factor = nullptr;
  Value* result_factor = nullptr;
};

// `queries` are by heads. The factors that move from the scores to them are applied in place.
Masking BuildMasking(const Attention& attention, Value*& queries, Rewriter& rewriter);

// `x` with the leading axis [batch * heads] split in two.
Value* Unflatten(Value* x, int64_t heads, Rewriter& rewriter);

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_ATTENTION_MASKS_H_
