// What sinking a reshaping and sinking a Transpose have in common.

#ifndef GRAFT_PASSES_RULES_LAYOUT_SINKING_H_
#define GRAFT_PASSES_RULES_LAYOUT_SINKING_H_

#include <optional>

#include "graft/ops/views/traits.h"
#include "graft/passes/rewriter.h"
#include "graft/passes/rules/common/operands.h"

namespace graft {

inline bool IsQuantizer(const Node& node) { return HasTrait(node, kQuantizing); }

// How many of the first inputs of `node` broadcast to its result element by element; the others are
// its arguments. 0 if it is not elementwise.
size_t NumElementwiseInputs(const Node& node, const Rewriter& rewriter);

// Why the reshaping or Transpose `mover` must stay ahead of `reader` whatever the operands; else
// null.
const char* ObstacleToSinking(const Node& mover, const Node& reader, const Rewriter& rewriter);

// The axis along which a QuantizeLinear or DequantizeLinear has its scales, or kOneScale. Nothing
// if it is blocked or too little is known.
inline constexpr int kOneScale = -1;
std::optional<int> ScaleAxisOf(const Node& quantizer);
// Adds a node like `quantizer` that reads `data` and has its scales along such an axis.
Value* QuantizerAlong(int axis, const Node& quantizer, Value* data, Rewriter& rewriter);

// The axis of `to` that is a run by itself with `axis` of `from`.
std::optional<int> SameAxisAfterReshaping(Dims from, Dims to, int axis, DimMath math);

// A change to an operand: a Reshape, a Transpose, both in that order, or neither.
struct Rearrangement {
  std::optional<IntList> dims;
  IntList perm;

  bool is_needed() const { return dims.has_value() || !perm.empty(); }
};

// The Reshape of a static `type` to `dims`, left out where both broadcast alike up to that rank.
Rearrangement BroadcastingAs(const Type& type, const IntList& dims);

// False for a dequantized constant whose scales would no longer lie along one axis.
bool CanRearrange(const Value& constant, const Rearrangement& change, const Rewriter& rewriter);

// Adds the nodes before `reader`, for folding to remove, or finds those added for another. Of a
// dequantized constant it changes the quantized data, which so stays quantized.
Value* Rearranged(Value& constant, const Rearrangement& change, const Node& reader,
                  Rewriter& rewriter);

}  // namespace graft

#endif  // GRAFT_PASSES_RULES_LAYOUT_SINKING_H_
