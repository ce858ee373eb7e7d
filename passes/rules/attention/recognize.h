// Finds an attention by what it computes: Softmax(scale * Q K' + bias) V.

#ifndef GRAFT_PASSES_RULES_ATTENTION_RECOGNIZE_H_
#define GRAFT_PASSES_RULES_ATTENTION_RECOGNIZE_H_

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "graft/passes/rewriter.h"
#include "graft/passes/rules/attention/factors.h"

namespace graft {

// How the leading axes of the scores hold the batch, the heads and the queries.
enum class Frame : uint8_t {
  kByHeads,  // [batch, heads, queries, keys]
  kFlat,     // [batch * heads, queries, keys]
  kGrouped,  // [batch, key heads, heads / key heads * queries, keys]
  kWindows,  // [batch / windows, windows, heads, queries, keys]
};

// One thing that happens to the scores between their product and the Softmax.
struct ScoreStep {
  enum class Kind : uint8_t {
    kScale,      // By `number`.
    kMultiply,   // By `operand`, which is alike for all keys.
    kDivide,     // Likewise.
    kAdd,        // `operand`.
    kSubtract,   // `operand`.
    kKeepWhere,  // They become `number` where `operand` is false.
    kFillWhere,  // They become `number` where `operand` is true.
    kFloor,      // They are raised to `number`, which only masked ones are below.
  };

  Kind kind;
  Value* operand = nullptr;
  double number = 0;
  Frame frame = Frame::kByHeads;  // That `operand` broadcasts against.
};

struct Attention {
  ElementType element = ElementType::kUndefined;
  ElementType softmax_element = ElementType::kUndefined;
  Factor query, key, value;
  Frame frame = Frame::kByHeads;  // Of the two products.
  Dim batch, num_queries, num_keys;
  int64_t heads = 0, key_heads = 0, key_size = 0, value_size = 0;

  double scale = 1;  // Of the product, all steps included.
  double cap = 0;    // The product goes through cap * Tanh(x / cap), unless this is 0.
  absl::InlinedVector<ScoreStep, 4> steps;  // In the order in which they run.
  bool has_mask = false;                    // A step adds or selects.
  bool has_nan_guard = false;               // A row that is -inf throughout gives zeros.
  // The only mask selects a number that a score would change if the two were added.
  bool has_weak_fill = false;
  // The queries may be broadcast to the batch or the rows of another operand, or the keys to
  // theirs.
  bool may_broadcast = false;
};

// `weights` come from a Softmax, perhaps through Casts, reshapings and a NaN guard. O(1).
bool IsSoftmaxResult(const Value& weights);

// Describes the attention that ends in `matmul`, whose left operand IsSoftmaxResult. Returns null,
// or why it is none. O(1).
const char* Recognize(const Node& matmul, const Rewriter& rewriter, Attention& attention);

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_ATTENTION_RECOGNIZE_H_
