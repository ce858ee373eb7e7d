// Nodes that cut, join, repeat or index the axis that holds the batch.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "graft/ir/access.h"
#include "graft/ops/views/movement.h"
#include "graft/ops/views/operators.h"
#include "graft/ops/views/traits.h"
#include "graft/passes/rebatch/batch_sweep.h"

namespace graft::rebatch {
namespace {

constexpr int64_t kOpsetOfBatchDims = 12;

DimList WithUnit(Dims dims, bool in_front) {
  DimList longer(dims.begin(), dims.end());
  longer.insert(in_front ? longer.begin() : longer.end(), 1);
  return longer;
}

}  // namespace

// These keep the batch where it is, as long as they move whole batches.
bool BatchSweep::MoveAlongBatch(Node& node) {
  const auto is_ranked = [&](const Value* x) { return x != nullptr && sweep_.Old(*x).has_rank(); };
  if (!std::all_of(node.outputs().begin(), node.outputs().end(), is_ranked)) return false;
  if (node.Is(Op::kConcat)) return Concat(node);
  for (const Use& use : node.operands()) {
    if ((KindOf(use.value()) == Kind::kRows) != (use.index() == 0)) return false;
  }
  if (node.Is(Op::kSlice)) return Slice(node, RowsOf(node.input(0)));
  if (node.Is(Op::kSplit)) return Split(node, RowsOf(node.input(0)));
  return node.Is(Op::kTile) && Tile(node, RowsOf(node.input(0)));
}

bool BatchSweep::Slice(Node& node, const Rows& data) {
  AsItWas old{sweep_, node};
  const SliceOp slice(old);
  const std::optional<SliceEntries> entries = EntriesOf(slice);
  const int axis = data.place.axis;
  const Dim block = mover_.BlockOf(data);
  if (!entries || !data.old[axis].is_number() || !block.is_number()) return false;
  const int64_t extent = data.old[axis].number();
  const bool is_narrow = slice.starts_input() != nullptr &&
                         slice.starts_input()->type().element() != ElementType::kInt64;
  DimList starts;
  DimList ends;
  int64_t num_blocks = 0;
  bool starts_at_zero = false;
  for (const SliceEntry& entry : *entries) {
    starts.push_back(entry.start);
    ends.push_back(entry.end);
    if (NormalizeAxis(entry.axis, static_cast<int>(data.old.size())) != axis) continue;
    const auto [_, start, end, step] = Clamped(entry, extent);
    if (step != 1 || start % block.number() != 0 || end % block.number() != 0) return false;
    num_blocks = (end - start) / block.number();
    starts_at_zero = entry.start == 0;
    starts.back() = mover_.Scaled(start);
    ends.back() = end == extent ? Dim(is_narrow ? INT32_MAX : INT64_MAX) : mover_.Scaled(end);
  }
  if (num_blocks <= 0) return false;
  sweep_.Infer(node);
  const DimList wanted = mover_.NewDims(sweep_.Old(*node.output()).dims(), axis);
  if (!starts_at_zero || !ProvablyEqual(node.output()->type().dims(), wanted)) {
    for (const auto& [argument, list] :
         {std::pair(SliceOp::kStarts, starts), std::pair(SliceOp::kEnds, ends)}) {
      sweep_.SetList(node, argument, list);
      if (is_narrow)
        node.SetInput(argument, sweep_.Cast(node.input(argument), ElementType::kInt32));
    }
    sweep_.Infer(node);
  }
  Access::SetType(*node.output(), sweep_.types().Tensor(data.value->type().element(), wanted));
  SetRows(*node.output(), {axis, num_blocks}, data.is_chosen);
  return true;
}

bool BatchSweep::Split(Node& node, const Rows& data) {
  const SplitOp split(node);
  const int axis = data.place.axis;
  if (NormalizeAxis(split.axis(), static_cast<int>(data.old.size())) != axis) return false;
  DimList outers;
  DimList sizes;
  bool are_equal = true;
  for (const Value* result : node.outputs()) {
    const Dim extent = sweep_.Old(*result).dim(axis);
    outers.push_back(math_.ExactDiv(extent, mover_.BlockOf(data)));
    if (outers.back().is_unknown() || extent.Is(0)) return false;
    sizes.push_back(mover_.Scaled(extent));
    are_equal = are_equal && ProvablyEqual(sizes[0], sizes.back());
  }
  if (split.split_input() != nullptr) {
    const Contents* listed = sweep_.NewContents(*split.split_input());
    if (listed == nullptr || !ProvablyEqual(listed->elements, sizes)) {
      sweep_.SetList(node, SplitOp::kSplit, sizes);
    }
  } else if (!are_equal) {
    return false;
  } else if (split.has_split()) {
    sweep_.RemoveAttribute(node, SplitOp::kSplit.attribute);
  }
  sweep_.Infer(node);
  for (size_t i = 0; i < outers.size(); ++i) {
    Expect(node, *node.output(i), {axis, outers[i]}, data.is_chosen);
  }
  return true;
}

bool BatchSweep::Concat(Node& node) {
  const Type& result = sweep_.Old(*node.output());
  const int axis = NormalizeAxis(ConcatOp(node).axis(), result.rank()).value_or(0);
  Dim block;
  bool is_chosen = false;
  for (const Use& use : node.operands()) {
    if (KindOf(use.value()) == Kind::kSize) return false;
    const Rows part = RowsOf(use.value());
    if (!part.has_batch()) continue;
    if (block.is_unknown()) block = mover_.BlockOf(part);
    if (part.place.axis != axis || !ProvablyEqual(block, mover_.BlockOf(part))) return false;
    is_chosen = is_chosen || part.is_chosen;
  }
  const auto outer_of = [&](const Value& x) {
    return math_.ExactDiv(sweep_.Old(x).dim(axis), block);
  };
  for (const Use& use : node.operands()) {
    if (outer_of(*use.value()).is_unknown() || outer_of(*use.value()).Is(0)) return false;
  }
  for (size_t i = 0; i < node.num_inputs(); ++i) {
    const Rows part = RowsOf(node.input(i));
    if (part.has_batch()) continue;
    sweep_.SetOperand(node, i, Spread(node, part, {axis, outer_of(*part.value)}, false));
  }
  sweep_.Infer(node);
  Expect(node, *node.output(), {axis, outer_of(*node.output())}, is_chosen);
  return true;
}

bool BatchSweep::Tile(Node& node, const Rows& data) {
  const Dim extent = sweep_.Old(*node.output()).dim(data.place.axis);
  const Dim outer = math_.ExactDiv(extent, mover_.BlockOf(data));
  if (outer.is_unknown() || KindOf(TileOp(node).repeats()) != Kind::kSame) return false;
  sweep_.Infer(node);
  Expect(node, *node.output(), {data.place.axis, outer}, data.is_chosen);
  return true;
}

// Each sample has its own indices into its own data, as when it picks its last token.
bool BatchSweep::GatherEach(Node& node) {
  const bool is_plain = node.Is(Op::kGather);
  if ((!is_plain && !node.Is(Op::kGatherND)) || sweep_.opset() < kOpsetOfBatchDims) return false;
  const Rows data = RowsOf(node.input(GatherOp::kData));
  const Rows indices = RowsOf(node.input(GatherOp::kIndices));
  const Dims old = sweep_.Old(*node.output()).dims();
  if (!data.has_batch() || !indices.has_batch() || old.empty()) return false;
  Dims table = data.old;
  DimList tuples = WithUnit(indices.old, /*in_front=*/true);
  if (is_plain) {
    const int rank = static_cast<int>(table.size());
    const auto axis = static_cast<size_t>(NormalizeAxis(GatherOp(node).axis(), rank).value_or(0));
    if (!math_.Product(table.first(axis)).Is(1)) return false;
    table.remove_prefix(axis);
    tuples.push_back(1);
  }
  Value* picks = mover_.Moved(indices, tuples, {0});
  if (picks->type().element() != ElementType::kInt64) {
    picks = sweep_.Cast(picks, ElementType::kInt64);
  }
  Value* tables = mover_.Moved(data, WithUnit(table, /*in_front=*/true), {0});
  const int64_t batch_dims = is_plain ? 1 : GatherNDOp(node).batch_dims() + 1;
  Value* picked = sweep_.Add(Op::kGatherND, {tables, picks}, {attr::BatchDims(batch_dims)});
  Value* result = sweep_.Reshaped(picked, mover_.NewDims(old, 0));
  sweep_.Replace(node, {result});
  SetRows(*result, {0}, /*is_chosen=*/true);
  return true;
}

// The node works along all the axes that it has, so the batch gets a new one at the end.
bool BatchSweep::OnExtraAxis(Node& node) {
  const Op op = node.op();
  const bool has_axis = op == Op::kGather || op == Op::kConcat || op == Op::kSplit ||
                        op == Op::kTopK || HasTrait(op, kArgReduction) ||
                        (HasTrait(op, kSoftmaxLike) && sweep_.opset() >= 13);
  if (node.is_opaque()) return false;
  if (op == Op::kSlice) {
    AsItWas old{sweep_, node};
    const MaybeInts axes = SliceOp(old).axes();
    if (!axes || std::any_of(axes->begin(), axes->end(), [](int64_t x) { return x < 0; })) {
      return false;
    }
  } else if (!has_axis && op != Op::kGatherND && op != Op::kScatterND) {
    return false;
  }
  const auto is_data = [&](size_t i) {
    return i == 0 || op == Op::kConcat || (op == Op::kScatterND && i == ScatterOp::kUpdates);
  };
  for (const Use& use : node.operands()) {
    if (KindOf(use.value()) != Kind::kSame && !is_data(use.index())) return false;
  }
  for (const Value* result : node.outputs()) {
    if (result == nullptr || sweep_.Old(*result).rank() == 0) return false;
  }

  std::vector<Value*> inputs;
  for (const Use& use : node.operands()) {
    inputs.push_back(use.value());
    if (!is_data(use.index())) continue;
    const Rows rows = RowsOf(use.value());
    const DimList longer = WithUnit(rows.old, /*in_front=*/false);
    const Place last = {static_cast<int>(rows.old.size())};
    inputs.back() = rows.has_batch()
                        ? mover_.Moved(rows, longer, last)
                        : mover_.Spread({sweep_.Reshaped(rows.value, longer), longer}, last, false);
  }
  std::vector<Attribute> changes;
  if (has_axis) {
    const int rank = sweep_.Old(*node.input(0)).rank();
    changes.push_back(attr::Axis(NormalizeAxis(AxisOp(node).axis(), rank).value_or(0)));
  }
  const Node& copy = sweep_.AddLike(node, inputs, changes);
  std::vector<Value*> results;
  for (size_t i = 0; i < node.num_outputs(); ++i) {
    const Dims old = sweep_.Old(*node.output(i)).dims();
    const Rows rows = {copy.output(i), WithUnit(old, false), {static_cast<int>(old.size())}};
    results.push_back(mover_.Moved(rows, old, {0}));
    SetRows(*results.back(), {0}, /*is_chosen=*/true);
  }
  sweep_.Replace(node, results);
  return true;
}

}  // namespace graft::rebatch
