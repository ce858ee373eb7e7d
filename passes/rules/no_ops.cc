// Removes operators whose arguments make them move nothing.

#include "graft/passes/rules/no_ops.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "graft/passes/rules/permutations.h"
#include "graft/passes/rules/slice_ranges.h"
#include "graft/passes/rules/views.h"

namespace graft {
namespace {

bool KeepsShape(const Node& node) {
  return ProvablySameShape(node.input(0)->type(), node.output()->type());
}

template <typename List>
bool AllAre(const std::optional<List>& list, int wanted) {
  return list && std::all_of(list->begin(), list->end(), [&](auto item) { return item == wanted; });
}

Outcome RemoveIf(bool is_no_op, Node& node, Rewriter& rewriter) {
  return is_no_op ? rewriter.Replace(node, node.input(0)) : NoMatch();
}

// The facts may know the result's dims by other symbols than the input's.
bool TargetRepeatsShape(const Node& view) {
  const Type& from = view.input(0)->type();
  if (view.op() != Op::kReshape || from.rank() != view.output()->type().rank()) return false;
  const std::optional<IntList> target = ConstantInts(view.input(1));
  if (!target || static_cast<int>(target->size()) != from.rank()) return false;
  for (size_t i = 0; i < target->size(); ++i) {
    const int64_t entry = (*target)[i];
    const bool copies = entry == 0 && view.Int(Attr::kAllowzero) == 0;
    if (entry != -1 && !copies && !from.dims()[i].Is(entry)) return false;
  }
  return true;
}

Outcome NoOpReshape(Node& view, Rewriter& rewriter) {
  return RemoveIf(KeepsShape(view) || TargetRepeatsShape(view), view, rewriter);
}

Outcome NoOpTranspose(Node& transpose, Rewriter& rewriter) {
  const std::optional<IntList> perm = PermOf(&transpose);
  return RemoveIf(perm && IsIdentityPerm(*perm), transpose, rewriter);
}

Outcome NoOpSlice(Node& slice, Rewriter& rewriter) {
  if (KeepsShape(slice) && (slice.input(4) == nullptr || AllAre(ConstantInts(slice.input(4)), 1))) {
    return rewriter.Replace(slice, slice.input(0));
  }
  const std::optional<SliceRanges> ranges = RangesOf(slice);
  return RemoveIf(ranges && ranges->empty(), slice, rewriter);
}

Outcome NoOpPad(Node& pad, Rewriter& rewriter) {
  const std::optional<IntList> pads = IntsArgument(pad, Attr::kPads, 1);
  return RemoveIf(AllAre(pads, 0) && !pads->empty(), pad, rewriter);
}

Outcome NoOpTile(Node& tile, Rewriter& rewriter) {
  return RemoveIf(KeepsShape(tile) || AllAre(ConstantInts(tile.input(1)), 1), tile, rewriter);
}

Outcome NoOpExpand(Node& expand, Rewriter& rewriter) {
  return RemoveIf(KeepsShape(expand), expand, rewriter);
}

// An equal shape is not enough: a scale of 1.1 keeps a dim of 3, and samples between its elements.
Outcome NoOpResize(Node& resize, Rewriter& rewriter) {
  const std::string_view mode = resize.String(Attr::kCoordinateTransformationMode);
  if (mode == "tf_crop_and_resize" || mode == "tf_half_pixel_for_nn") return NoMatch();
  const bool has_roi = resize.op() == Op::kResize && rewriter.opset() >= 11;
  std::optional<NumberList> scales = ConstantNumbers(resize.input(has_roi ? 2 : 1));
  if (const auto listed = resize.Floats(Attr::kScales); !listed.empty()) {
    scales.emplace(listed.begin(), listed.end());
  }
  if (scales && !scales->empty()) return RemoveIf(AllAre(scales, 1), resize, rewriter);
  const Value* sizes = resize.input(3);
  return RemoveIf(sizes != nullptr && sizes->type().count() > 0 && KeepsShape(resize) &&
                      resize.String(Attr::kKeepAspectRatioPolicy, "stretch") == "stretch",
                  resize, rewriter);
}

Outcome NoOpConcat(Node& concat, Rewriter& rewriter) {
  return RemoveIf(concat.num_inputs() == 1, concat, rewriter);
}

Outcome NoOpSplit(Node& split, Rewriter& rewriter) {
  return RemoveIf(split.num_outputs() == 1, split, rewriter);
}

// The operands broadcast to the node's shape also with `replacement` for the one at `index`.
bool KeepsShapeWith(const Node& node, size_t index, const Value& replacement, DimMath math) {
  const Type& result = node.output()->type();
  DimList dims(result.dims().size(), 1);
  int rank = 0;
  for (size_t i = 0; i < node.num_inputs(); ++i) {
    const Value* operand = i == index ? &replacement : node.input(i);
    if (operand == nullptr) return false;
    const Type& type = operand->type();
    if (!type.has_rank() || type.rank() > result.rank()) return false;
    rank = std::max(rank, type.rank());
    for (int back = 1; back <= type.rank(); ++back) {
      Dim& dim = dims[dims.size() - back];
      dim = math.Broadcast(dim, type.dim(-back));
    }
  }
  return rank == result.rank() && ProvablyEqual(dims, result.dims());
}

Outcome AbsorbExpand(Node& node, Rewriter& rewriter) {
  constexpr size_t kMaxOperands = 8;  // The time is quadratic in them.
  if (node.num_inputs() > kMaxOperands) return NoMatch();
  Outcome outcome = NoMatch();
  for (size_t i = 0; i < node.num_inputs(); ++i) {
    const Node* expand =
        node.input(i) != nullptr ? node.input(i)->ProducerIf(Op::kExpand) : nullptr;
    if (expand == nullptr) continue;
    if (KeepsShapeWith(node, i, *expand->input(0), rewriter.math())) {
      node.SetInput(i, expand->input(0));
      outcome = Rewritten();
    } else if (!outcome.rewritten) {
      outcome = Declined("the other operands do not give the same shape");
    }
  }
  return outcome;
}

constexpr Rule kRules[] = {
    Rule("no-op-reshape", NoOpReshape, "Reshape(x) => x if the shape stays").At(kViewOps),
    Rule("no-op-transpose", NoOpTranspose, "Transpose(x) => x if no axis moves")
        .At({Op::kTranspose}),
    Rule("no-op-slice", NoOpSlice, "Slice(x) => x if it takes everything").At({Op::kSlice}),
    Rule("no-op-pad", NoOpPad, "Pad(x, zeros) => x").At({Op::kPad}),
    Rule("no-op-tile", NoOpTile, "Tile(x, ones) => x").At({Op::kTile}),
    Rule("no-op-expand", NoOpExpand, "Expand(x) => x if the shape stays").At({Op::kExpand}),
    Rule("no-op-resize", NoOpResize, "Resize(x) => x if every scale is 1")
        .At({Op::kResize, Op::kUpsample}),
    Rule("no-op-concat", NoOpConcat, "Concat(x) => x").At({Op::kConcat}),
    Rule("no-op-split", NoOpSplit, "Split(x) => x if there is one part").At({Op::kSplit}),
    Rule("absorb-expand", AbsorbExpand, "Add(Expand(x), y) => Add(x, y) if y broadcasts x as far")
        .AtTraits(kBroadcasting),
};

}  // namespace

RuleFamily NoOpRules() { return {"no-ops", kRules}; }

}  // namespace graft
