// Removes operators whose arguments make them move nothing.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "graft/ops/views/constant_arguments.h"
#include "graft/passes/rules/common/reshaping.h"
#include "graft/passes/rules/common/slice_ranges.h"
#include "graft/passes/rules/families.h"
#include "graft/passes/rules/layout/permutations.h"
#include "graft/passes/rules/layout/sinking.h"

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
bool TargetRepeatsShape(const Node& reshaping) {
  const Type& from = reshaping.input(0)->type();
  if (reshaping.op() != Op::kReshape || from.rank() != reshaping.output()->type().rank())
    return false;
  const std::optional<IntList> target = ConstantInts(ReshapeOp(reshaping).shape_input());
  if (!target || static_cast<int>(target->size()) != from.rank()) return false;
  for (size_t i = 0; i < target->size(); ++i) {
    const int64_t entry = (*target)[i];
    const bool copies = entry == 0 && !ReshapeOp(reshaping).allowzero();
    if (entry != -1 && !copies && !from.dims()[i].Is(entry)) return false;
  }
  return true;
}

Outcome NoOpReshape(Node& reshaping, Rewriter& rewriter) {
  return RemoveIf(KeepsShape(reshaping) || TargetRepeatsShape(reshaping), reshaping, rewriter);
}

Outcome NoOpTranspose(Node& transpose, Rewriter& rewriter) {
  const std::optional<IntList> perm = PermOf(&transpose);
  return RemoveIf(perm && IsIdentityPerm(*perm), transpose, rewriter);
}

Outcome NoOpSlice(Node& slice, Rewriter& rewriter) {
  if (KeepsShape(slice) && AllAre(SliceOp(slice).IntsOf(SliceOp::kSteps), 1)) {
    return rewriter.Replace(slice, slice.input(0));
  }
  const std::optional<SliceRanges> ranges = RangesOf(slice);
  return RemoveIf(ranges && ranges->empty(), slice, rewriter);
}

Outcome NoOpPad(Node& pad, Rewriter& rewriter) {
  const std::optional<IntList> pads = PadOp(pad).pads();
  return RemoveIf(AllAre(pads, 0) && !pads->empty(), pad, rewriter);
}

Outcome NoOpTile(Node& tile, Rewriter& rewriter) {
  const TileOp op(tile);
  const Value* repeats = op.repeats() != nullptr ? op.repeats() : op.tiles();
  return RemoveIf(KeepsShape(tile) || AllAre(ConstantInts(repeats), 1), tile, rewriter);
}

Outcome NoOpExpand(Node& expand, Rewriter& rewriter) {
  return RemoveIf(KeepsShape(expand), expand, rewriter);
}

// An equal shape is not enough: a scale of 1.1 keeps a dim of 3, and samples between its elements.
Outcome NoOpResize(Node& resize, Rewriter& rewriter) {
  const ResizeOp op(resize);
  const std::string_view mode = op.coordinate_transformation_mode();
  if (mode == "tf_crop_and_resize" || mode == "tf_half_pixel_for_nn") return NoMatch();
  const std::optional<NumberList> scales = ScalesOf(op);
  if (scales && !scales->empty()) return RemoveIf(AllAre(scales, 1), resize, rewriter);
  const Value* sizes = op.sizes();
  return RemoveIf(sizes != nullptr && sizes->type().count() > 0 && KeepsShape(resize) &&
                      op.keep_aspect_ratio_policy() == "stretch",
                  resize, rewriter);
}

Outcome NoOpConcat(Node& concat, Rewriter& rewriter) {
  return RemoveIf(concat.num_inputs() == 1, concat, rewriter);
}

Outcome NoOpSplit(Node& split, Rewriter& rewriter) {
  return RemoveIf(split.num_outputs() == 1, split, rewriter);
}

// Many nodes may share their indices, and each reads them.
constexpr int64_t kMaxScannedIndices = 1 << 16;

// Each element of `indices` whose flat position is `first` plus a multiple of `stride` equals its
// own coordinate along `axis`.
bool ListsCoordinates(const Tensor& indices, int axis, int64_t first, int64_t stride) {
  const std::optional<IntList> list =
      indices.count() <= kMaxScannedIndices ? IntsOf(indices) : std::nullopt;
  if (!list) return false;
  const int64_t block = CountElements(indices.dims().subspan(axis + 1)).value_or(1);
  for (int64_t i = first; i < indices.count(); i += stride) {
    if ((*list)[i] != i / block % indices.dims()[axis]) return false;
  }
  return true;
}

// Each element of `indices` equals its own coordinate along `axis`.
bool CountsAlong(const Value* indices, int axis, DimMath math) {
  constexpr int kMaxSteps = 8;
  for (int step = 0; step < kMaxSteps && axis < indices->type().rank(); ++step) {
    if (indices->constant() != nullptr) return ListsCoordinates(*indices->constant(), axis, 0, 1);
    const Node* producer = indices->producer();
    if (producer == nullptr) return false;
    if (producer->Is(Op::kRange)) {
      return ConstantInt(RangeOp(*producer).start()) == 0 &&
             ConstantInt(RangeOp(*producer).delta()) == 1;
    }
    if (!IsReshaping(*producer) && !producer->Is(Op::kExpand)) return false;
    const Type& to = indices->type();
    indices = producer->input(0);
    const Type& from = indices->type();
    const int earlier =
        IsReshaping(*producer)
            ? SameAxisAfterReshaping(to.dims(), from.dims(), axis, math).value_or(-1)
            : axis - (to.rank() - from.rank());
    if (earlier < 0 || !ProvablyEqual(from.dim(earlier), to.dim(axis))) return false;
    axis = earlier;
  }
  return false;
}

// Exporters write an assignment to a slice, even to the whole tensor, as a ScatterND.
Outcome WholeScatter(Node& scatter, Rewriter& rewriter) {
  const ScatterOp op(scatter);
  const Type& data = op.data()->type();
  const Value& indices = *op.indices();
  const int depth = indices.type().rank() - 1;
  if (op.reduction() != "none" || depth < 1 || depth > data.rank() ||
      !indices.type().dim(-1).Is(depth) ||
      !ProvablyEqual(indices.type().dims().first(depth), data.dims().first(depth))) {
    return NoMatch();
  }
  const Node* concat = indices.ProducerIf(Op::kConcat);
  const bool is_stacked = concat != nullptr && AxisOf(*concat) == depth &&
                          concat->num_inputs() == static_cast<size_t>(depth);
  for (int axis = 0; axis < depth; ++axis) {
    bool counts = false;
    if (indices.constant() != nullptr) {
      counts = ListsCoordinates(*indices.constant(), axis, axis, depth);
    } else if (is_stacked || depth == 1) {
      const Value* part = is_stacked ? concat->input(axis) : &indices;
      // Along an axis of size 1, every valid index means the same.
      counts = part->type().dim(-1).Is(1) &&
               (data.dim(axis).Is(1) || CountsAlong(part, axis, rewriter.math()));
    }
    if (!counts) return Declined("the indices may not be every position in order");
  }
  return rewriter.Replace(scatter, op.updates());
}

constexpr Rule kRules[] = {
    Rule("no-op-reshape", NoOpReshape, "Reshape(x) => x if the shape stays").AtTraits(kReshaping),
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
    Rule("whole-scatter", WholeScatter, "ScatterND(x, every position, y) => y")
        .At({Op::kScatterND}),
};

}  // namespace

RuleFamily NoOpRules() { return {"no-ops", kRules}; }

}  // namespace graft
