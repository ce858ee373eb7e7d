// Brings the batch of all of a node's operands to axes that belong together.

#include <algorithm>

#include "graft/ops/views/operators.h"
#include "graft/ops/views/traits.h"
#include "graft/passes/rebatch/batch_sweep.h"

namespace graft::rebatch {
namespace {

int64_t BatchLabel(const Rows& rows, const AxisLabels::Operand& operand) {
  return operand.LabelOf(rows.place.axis - static_cast<int>(rows.old.size()));
}

bool IsIndexed(Op op) { return op == Op::kGatherND || op == Op::kScatterND; }

// Along an old batch of 1 it could only pick or repeat the one sample.
bool OnlyMoves(Op op) { return HasTrait(op, kCopying) || op == Op::kConcat || IsIndexed(op); }

// An exporter may drop a Transpose of two extents of 1.
bool HasUnitNeighbour(const Rows& rows) {
  const auto axis = static_cast<size_t>(rows.place.axis);
  return (axis > 0 && rows.old[axis - 1].Is(1)) ||
         (axis + 1 < rows.old.size() && rows.old[axis + 1].Is(1));
}

}  // namespace

void BatchSweep::Align(Node& node, const AxisLabels& labels) {
  if (WorksAcrossSamples(node, labels)) {
    const bool merges = node.op() == Op::kGather && KindOf(node.input(0)) == Kind::kRows &&
                        !mover_.IsAlone(RowsOf(node.input(0)));
    if ((merges || IsIndexed(node.op())) && KindOf(node.input(1)) == Kind::kSame) {
      return sweep_.Refuse(node, "its indices are made for a batch of ", old_size_);
    }
    return Mix(node, "mixes the samples of a batch");
  }
  const std::optional<Choice> choice = Choose(node, labels);
  if (!choice) {
    if (old_size_ == 1 && (GatherEach(node) || OnExtraAxis(node))) return;
    return Mix(node, "mixes the samples of a batch");
  }
  const Dim extent = *ExtentOf(node, labels, choice->label);
  for (size_t i = 0; i < node.num_inputs(); ++i) {
    if (node.input(i) == nullptr || labels.inputs[i].AxisOf(choice->label) == 0) continue;
    Value* aligned = Aligned(node, RowsOf(node.input(i)), labels.inputs[i], *choice, extent);
    sweep_.SetOperand(node, i, aligned);
  }
  RepairSizes(node, labels.results[0].AxisOf(choice->label));
  sweep_.Infer(node);
  for (size_t i = 0; i < node.num_outputs(); ++i) {
    Value* result = node.output(i);
    if (result == nullptr) continue;
    const int axis = sweep_.Old(*result).rank() + labels.results[i].AxisOf(choice->label);
    Expect(node, *result, {axis, choice->outer}, choice->is_chosen);
  }
}

// With an old batch of 1, only a place that is certain shows that. Any other is put right.
bool BatchSweep::WorksAcrossSamples(const Node& node, const AxisLabels& labels) const {
  std::optional<int64_t> shared;
  for (size_t i = 0; i < node.num_inputs(); ++i) {
    if (KindOf(node.input(i)) != Kind::kRows || labels.inputs[i].is_ignored) continue;
    const Rows rows = RowsOf(node.input(i));
    if (old_size_ == 1 && (rows.is_chosen || !mover_.IsAlone(rows) || OnlyMoves(node.op()))) {
      continue;
    }
    const int64_t label = BatchLabel(rows, labels.inputs[i]);
    if (labels.results[0].AxisOf(label) == 0) return true;
    if (old_size_ == 1 && HasUnitNeighbour(rows)) continue;
    if (shared.value_or(label) != label) return true;
    shared = label;
  }
  return false;
}

// The old extent, if the batch can lie along the label.
std::optional<Dim> BatchSweep::ExtentOf(const Node& node, const AxisLabels& labels,
                                        int64_t label) const {
  std::optional<Dim> extent;
  for (size_t i = 0; i < node.num_outputs(); ++i) {
    if (node.output(i) == nullptr) continue;
    const int axis = labels.results[i].AxisOf(label);
    if (axis == 0) return std::nullopt;
    extent = sweep_.Old(*node.output(i)).dim(axis);
  }
  for (size_t i = 0; extent && i < node.num_inputs(); ++i) {
    const AxisLabels::Operand& operand = labels.inputs[i];
    if (node.input(i) == nullptr || operand.is_ignored) continue;
    const int axis = operand.AxisOf(label);
    if (axis == 0) {
      const bool has_twice = std::count(operand.labels.begin(), operand.labels.end(), label) > 1;
      if (has_twice || KindOf(node.input(i)) == Kind::kRows) return std::nullopt;
      continue;
    }
    const Type& type = sweep_.Old(*node.input(i));
    const Dim own = -axis <= type.rank() ? type.dim(axis) : 1;
    if (!ProvablyEqual(own, *extent) && !own.Is(1)) return std::nullopt;
  }
  return extent;
}

// Best is where an input has it already, and then an axis that it would have to itself.
std::optional<BatchSweep::Choice> BatchSweep::Choose(const Node& node,
                                                     const AxisLabels& labels) const {
  const IntList& all = labels.results[0].labels;
  const bool has_several = !HasTrait(node.op(), kPerImage | kRecurrent | kPerExample);
  IntList tried;
  for (const bool is_chosen : {false, true}) {
    for (size_t i = 0; i < node.num_inputs(); ++i) {
      if (KindOf(node.input(i)) != Kind::kRows) continue;
      const Rows rows = RowsOf(node.input(i));
      const int64_t label = BatchLabel(rows, labels.inputs[i]);
      if (rows.is_chosen != is_chosen || std::count(tried.begin(), tried.end(), label) > 0)
        continue;
      const std::optional<Dim> extent = ExtentOf(node, labels, label);
      if (!extent) tried.push_back(label);
      if (!extent || !ProvablyEqual(*extent, rows.old[rows.place.axis])) continue;
      return Choice{label, rows.place.outer, is_chosen && (has_several || !mover_.IsAlone(rows))};
    }
  }
  if (old_size_ != 1) return std::nullopt;
  std::optional<Choice> first;
  for (const int64_t label : all) {
    const std::optional<Dim> extent = ExtentOf(node, labels, label);
    if (extent && extent->Is(1)) return Choice{label, 1, has_several};
    if (extent && !first) first = Choice{label, 1, true};
  }
  return first;
}

Value* BatchSweep::Aligned(const Node& node, const Rows& rows, const AxisLabels::Operand& operand,
                           const Choice& choice, Dim extent) {
  const int from_end = operand.AxisOf(choice.label);
  DimList old = rows.old;
  if (static_cast<int>(old.size()) < -from_end) old.insert(old.begin(), -from_end - old.size(), 1);
  const Place place = {static_cast<int>(old.size()) + from_end, choice.outer};
  const bool is_broadcast = !ProvablyEqual(old[place.axis], extent);
  if (!rows.has_batch()) {
    if (is_broadcast || (operand.broadcasts && old[place.axis].Is(1))) return rows.value;
    return Spread(node, rows, place, operand.broadcasts);
  }
  if (old_size_ != 1) {
    if (is_broadcast || rows.place.axis != place.axis ||
        !ProvablyEqual(rows.place.outer, place.outer)) {
      sweep_.Refuse(node, "its inputs have the samples of a batch in different orders");
    }
    return rows.value;
  }
  if (!is_broadcast) return mover_.Moved(rows, old, place);
  const Rows padded = {mover_.Moved(rows, old, {0}), old, {0}};
  old[place.axis] = extent;
  return mover_.Moved(mover_.Widened(padded, place.axis, extent), old, place);
}

Value* BatchSweep::Spread(const Node& node, const Rows& rows, Place place, bool broadcasts) {
  Value* spread = mover_.Spread(rows, place, broadcasts);
  if (spread != nullptr) return spread;
  sweep_.Refuse(node, "its input ", Quoted(rows.value->name()), " is made for a batch of ",
                old_size_, ", and is not known to be the same for each sample");
  return rows.value;
}

// Of an Expand or a Resize, whose data has the batch along this axis.
void BatchSweep::RepairSizes(Node& node, int axis_from_end) {
  const bool expands = node.op() == Op::kExpand;
  const size_t index = expands ? ExpandOp::kShape : ResizeOp::kSizes;
  if ((!expands && node.op() != Op::kResize) || node.input(index) == nullptr) return;
  if (node.input(index)->type().count() == 0) return;
  const Dims old = sweep_.Old(*node.output()).dims();
  const int rank = static_cast<int>(old.size());
  const DimList wanted = mover_.NewDims(old, rank + axis_from_end);
  DimList sizes = wanted;
  if (!expands && ResizeOp(node).has_axes()) {
    sizes.clear();
    for (const int64_t axis : ResizeOp(node).axes()) {
      sizes.push_back(wanted[NormalizeAxis(axis, rank).value_or(0)]);
    }
  }
  // An Expand's own list may be shorter, and have a 1 for what the data has already.
  if (const Contents* contents = sweep_.NewContents(*node.input(index))) {
    const Dims listed = contents->elements;
    const int count = static_cast<int>(std::min(listed.size(), sizes.size()));
    const bool is_same = KindOf(node.input(index)) == Kind::kSame;
    bool suits = true;
    for (int axis = -count; axis < 0; ++axis) {
      const Dim entry = listed.end()[axis];
      suits = suits && (ProvablyEqual(entry, sizes.end()[axis]) || (expands && entry.Is(1)) ||
                        (is_same && expands && axis != axis_from_end));
    }
    if (suits) return;
  }
  if (expands) sizes.end()[axis_from_end] = 1;
  sweep_.SetOperand(node, index, sweep_.List(sizes));
}

}  // namespace graft::rebatch
