// The Concats that append an attention's new keys and values to those of earlier steps.

#ifndef GRAFT_PASSES_RULES_ATTENTION_CACHE_H_
#define GRAFT_PASSES_RULES_ATTENTION_CACHE_H_

#include <optional>

#include "graft/passes/rewriter.h"
#include "graft/passes/rules/attention/recognize.h"

namespace graft {

// Each joins the past, its first input, and the new part, its second.
struct Cache {
  const Node* keys;
  const Node* values;
};

// The cache, if a node in the place of `matmul` could compute its results instead.
std::optional<Cache> CacheOf(const Attention& attention, const Node& matmul);

// Makes the readers of the result of `concat` read `present`, which is computed before `matmul`.
void HandOver(const Node& concat, Value& present, Node& matmul, Rewriter& rewriter);

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_ATTENTION_CACHE_H_
