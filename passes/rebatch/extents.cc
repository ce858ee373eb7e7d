#include "graft/passes/rebatch/extents.h"

#include <algorithm>

#include "graft/ops/views/movement.h"
#include "graft/ops/views/operators.h"
#include "graft/ops/views/traits.h"
#include "graft/passes/rebatch/factors.h"

namespace graft::rebatch {
namespace {

bool IsLiteral(Dim entry) { return entry.is_number() && entry.number() > 0; }

DimList ElementsOf(const Contents* contents) {
  return contents != nullptr ? DimList(contents->elements.begin(), contents->elements.end())
                             : DimList();
}

DimList TargetOf(Sweep& sweep, const ReshapeOp& reshape) {
  if (reshape.shape_input() != nullptr)
    return ElementsOf(sweep.NewContents(*reshape.shape_input()));
  return {reshape.shape_attribute().begin(), reshape.shape_attribute().end()};
}

}  // namespace

void ExtentRepairer::Repair(Node& node) {
  if (node.op() == Op::kReturn || !IsReached(node)) return;
  sweep_.Infer(node);
  Visit(node, /*may_edit=*/true);
}

void ExtentRepairer::Check(Node& node) {
  sweep_.Infer(node);
  Visit(node, /*may_edit=*/false);
}

bool ExtentRepairer::IsReached(const Node& node) const {
  bool is_reached = false;
  ForEachDependency(node, [&](const Value& value) {
    is_reached = is_reached || resized_.contains(&value) || sizes_.contains(&value);
  });
  return is_reached;
}

bool ExtentRepairer::HasChanged(const Value& value, int axis) const {
  const Dim old = sweep_.Old(value).dim(axis);
  return !IsUnnamed(old) && !ProvablyEqual(old, value.type().dim(axis));
}

void ExtentRepairer::Visit(Node& node, bool may_edit) {
  node.ForEachSubgraph([&](const Graph& body) {
    for (const Value* input : body.inputs()) {
      if (&input->type() != &sweep_.Old(*input) || !input->type().has_rank()) NoteResized(*input);
    }
    for (Node& inner : body.nodes()) {
      if (IsReached(inner)) Visit(inner, /*may_edit=*/false);
    }
  });
  may_edit_ = may_edit;
  const bool has_data = node.input(0) != nullptr && node.output() != nullptr;
  if (has_data && resized_.contains(node.input(0))) {
    if (node.op() == Op::kSqueeze) Squeeze(node);
    if (HasTrait(node.op(), kReshaping)) Reshape(node);
    if (node.op() == Op::kExpand) Expand(node);
    if (node.op() == Op::kResize) Resize(node);
    if (node.op() == Op::kSlice) Slice(node);
    if (node.op() == Op::kSplit) Split(node);
  }
  if (node.op() == Op::kScan) Scan(node);
  if (const std::optional<AxisLabels> labels = LabelsOf(sweep_, node)) MatchOperands(node, *labels);
  NoteResults(node);
}

void ExtentRepairer::NoteResults(const Node& node) {
  bool reads_size = node.op() == Op::kShape || node.op() == Op::kSize;
  ForEachDependency(node, [&](const Value& x) { reads_size = reads_size || sizes_.contains(&x); });
  for (Value* result : node.outputs()) {
    if (result == nullptr) continue;
    if (&result->type() != &sweep_.Old(*result) || !result->type().has_rank()) {
      NoteResized(*result);
    } else if (reads_size && !sweep_.HasOldContents(*result)) {
      NoteSize(*result);
    }
  }
}

void ExtentRepairer::RefuseSize(const Node& node, Dim size) {
  sweep_.Refuse(node, "it has the old size ", ToString(size),
                " built in, and graft cannot tell what that should become");
}

bool ExtentRepairer::MayRepair(const Node& node, Dim size) {
  if (!may_edit_) RefuseSize(node, size);
  return may_edit_;
}

ExtentRepairer::Factors ExtentRepairer::FactorsOf(const Value& value) const {
  const Dims old = sweep_.Old(value).dims();
  Factors factors;
  for (int axis = 0; axis < static_cast<int>(old.size()); ++axis) {
    if (!HasChanged(value, axis)) continue;
    const Dim offset = OffsetOf(math_, old, {axis});
    const Dim now = value.type().dim(axis);
    const auto merged = merged_.find(std::pair(old[axis].Hash(), now.Hash()));
    if (merged == merged_.end() || merged->second.empty()) {
      factors.push_back({offset, old[axis], now});
      continue;
    }
    for (const Factor& part : merged->second) {
      factors.push_back({math_.Mul(offset, part.offset), part.from, part.to});
    }
  }
  return factors;
}

void ExtentRepairer::NoteMerged(Dim from, Dim to, const Factors& factors) {
  if (factors.empty() || ProvablyEqual(factors[0].from, from)) return;
  const auto [entry, is_new] = merged_.try_emplace(std::pair(from.Hash(), to.Hash()), factors);
  const auto is_same = [](const Factor& a, const Factor& b) {
    return ProvablyEqual({a.offset, a.from, a.to}, {b.offset, b.from, b.to});
  };
  Factors& known = entry->second;
  if (!std::equal(known.begin(), known.end(), factors.begin(), factors.end(), is_same)) {
    known.clear();
  }
}

// An old extent of 1 fits several places. -1 if nothing speaks for one of them.
int ExtentRepairer::AxisOfUnit(const Node& node, const Factor& factor, int old_axis,
                               Dims target) const {
  const Dims dims = sweep_.Old(*node.output()).dims();
  IntList units;
  IntList open;
  for (const Place& place : PlacesAt(math_, dims, factor.offset, 1)) {
    if (dims[place.axis].Is(1)) units.push_back(place.axis);
    if (!IsLiteral(target[place.axis])) open.push_back(place.axis);
  }
  for (const int64_t axis : units) {
    if (!IsLiteral(target[axis])) return static_cast<int>(axis);
  }
  if (std::count(units.begin(), units.end(), old_axis) > 0) return old_axis;
  const IntList& choices = units.empty() ? open : units;
  return choices.size() == 1 ? static_cast<int>(choices[0]) : -1;
}

void ExtentRepairer::Reshape(Node& node) {
  const Value& data = *node.input(0);
  const Dims old = sweep_.Old(*node.output()).dims();
  const bool has_target = node.op() == Op::kReshape;
  if (!data.type().has_rank() || !sweep_.Old(data).has_rank() ||
      !sweep_.Old(*node.output()).has_rank()) {
    if (has_target) ReshapeOfUnknown(node);
    return;
  }
  DimList target = has_target ? TargetOf(sweep_, ReshapeOp(node)) : DimList();
  target.resize(old.size());
  DimList wanted(old.begin(), old.end());
  std::vector<Factors> parts(old.size());
  for (const Factor& factor : FactorsOf(data)) {
    const Places places = PlacesAt(math_, old, factor.offset, factor.from);
    int axis = places.empty() ? -1 : places[0].axis;
    if (places.size() > 1) {
      int old_axis = -1;
      for (const Place& place : PlacesAt(math_, sweep_.Old(data).dims(), factor.offset, 1)) {
        if (ProvablyEqual(data.type().dim(place.axis), factor.to)) old_axis = place.axis;
      }
      axis = AxisOfUnit(node, factor, old_axis, target);
    }
    if (axis >= 0) {
      wanted[axis] = math_.Mul(math_.ExactDiv(wanted[axis], factor.from), factor.to);
      const Dim offset = math_.ExactDiv(factor.offset, OffsetOf(math_, old, {axis}));
      parts[axis].push_back({offset, factor.from, factor.to});
      continue;
    }
    // It is split over several axes, and only the target can say which of them grows.
    const Dim end = math_.Mul(factor.offset, factor.from);
    bool is_open = false;
    for (int i = 0; i < static_cast<int>(old.size()); ++i) {
      const Dim first = OffsetOf(math_, old, {i});
      if (IsLiteral(target[i]) || math_.ProvablyLessOrEqual(end, first) ||
          math_.ProvablyLessOrEqual(math_.Mul(first, old[i]), factor.offset)) {
        continue;
      }
      is_open = true;
      wanted[i] = Dim();
    }
    if (!is_open && has_target) return RefuseSize(node, factor.from);
  }
  std::optional<Dim> built_in;
  for (size_t i = 0; i < old.size(); ++i) {
    NoteMerged(old[i], wanted[i], parts[i]);
    if (IsLiteral(target[i]) && !ProvablyEqual(target[i], wanted[i])) built_in = target[i];
  }
  if (!built_in || !MayRepair(node, *built_in)) return;
  if (std::any_of(wanted.begin(), wanted.end(), [](Dim dim) { return dim.is_unknown(); })) {
    return RefuseSize(node, *built_in);
  }
  sweep_.Retarget(node, wanted);
}

// After an unknown operator there is only the target to go by.
void ExtentRepairer::ReshapeOfUnknown(const Node& node) {
  const DimList target = TargetOf(sweep_, ReshapeOp(node));
  if (target.empty() || !IsLiteral(target[0])) return;
  bool starts_with_old_size = false;
  for (const Value* input : sweep_.model().graph().inputs()) {
    if (!resized_.contains(input)) continue;
    starts_with_old_size =
        HasChanged(*input, 0) && ProvablyEqual(sweep_.Old(*input).dim(0), target[0]);
    break;
  }
  if (starts_with_old_size || std::all_of(target.begin(), target.end(), IsLiteral)) {
    sweep_.Refuse(node, "its target has the old sizes built in, and its input's shape is unknown");
  }
}

void ExtentRepairer::Squeeze(const Node& node) {
  AsItWas old{sweep_, node};
  const SqueezeOp squeeze(old);
  const Type& type = sweep_.Old(*squeeze.data());
  MaybeInts axes = squeeze.axes();
  for (int axis = 0; !squeeze.has_axes() && axis < type.rank(); ++axis) {
    if (type.dim(axis).Is(1)) axes->push_back(axis);
  }
  for (const int64_t axis : axes.value_or(IntList())) {
    if (HasChanged(*squeeze.data(), static_cast<int>(axis))) RefuseSize(node, 1);
  }
}

void ExtentRepairer::Expand(Node& node) {
  const ExpandOp expand(node);
  if (expand.shape() == nullptr) return;
  DimList target = ElementsOf(sweep_.NewContents(*expand.shape()));
  bool is_repaired = false;
  for (int axis = -static_cast<int>(target.size()); axis < 0; ++axis) {
    Dim& entry = target.end()[axis];
    if (!IsLiteral(entry) || entry.Is(1) || !HasChanged(*expand.data(), axis)) continue;
    if (ProvablyEqual(entry, expand.data()->type().dim(axis))) continue;
    if (sweep_.Old(*expand.data()).dim(axis).Is(1)) return RefuseSize(node, 1);
    if (!MayRepair(node, entry)) return;
    entry = 1;
    is_repaired = true;
  }
  if (!is_repaired) return;
  sweep_.SetOperand(node, ExpandOp::kShape, sweep_.List(target));
  sweep_.Infer(node);
}

// Any other size may be meant for all inputs. If it is not, a later node has two that differ.
void ExtentRepairer::Resize(Node& node) {
  const ResizeOp resize(node);
  if (resize.sizes() == nullptr || resize.has_axes()) return;
  DimList sizes = ElementsOf(sweep_.NewContents(*resize.sizes()));
  const Dims old = sweep_.Old(*resize.data()).dims();
  // An export for the size that it resizes to, as in preprocessing, says nothing of other sizes.
  if (sizes.size() != old.size() || ProvablyEqual(sizes, old)) return;
  bool is_repaired = false;
  for (int axis = 0; axis < static_cast<int>(sizes.size()); ++axis) {
    if (!HasChanged(*resize.data(), axis) || !ProvablyEqual(sizes[axis], old[axis])) continue;
    if (!MayRepair(node, sizes[axis])) return;
    sizes[axis] = resize.data()->type().dim(axis);
    is_repaired = true;
  }
  if (!is_repaired) return;
  sweep_.SetOperand(node, ResizeOp::kSizes, sweep_.List(sizes));
  sweep_.Infer(node);
}

void ExtentRepairer::Slice(Node& node) {
  AsItWas old{sweep_, node};
  const SliceOp slice(old);
  const std::optional<SliceEntries> entries = EntriesOf(slice);
  if (!entries || sizes_.contains(slice.ends_input())) return;
  DimList ends;
  bool is_repaired = false;
  for (const SliceEntry& entry : *entries) {
    ends.push_back(entry.end);
    if (!sweep_.Old(*slice.data()).dim(entry.axis).Is(entry.end) || entry.step < 0 ||
        !HasChanged(*slice.data(), static_cast<int>(entry.axis))) {
      continue;
    }
    // A later start may count from either end, unless it is a stride's phase.
    if (entry.start >= entry.step) return RefuseSize(node, entry.end);
    if (!MayRepair(node, entry.end)) return;
    const Value* listed = slice.ends_input();
    const bool is_narrow = listed != nullptr && listed->type().element() != ElementType::kInt64;
    if (is_narrow) return RefuseSize(node, entry.end);
    ends.back() = INT64_MAX;
    is_repaired = true;
  }
  if (!is_repaired) return;
  sweep_.SetList(node, SliceOp::kEnds, ends);
  sweep_.Infer(node);
}

void ExtentRepairer::Split(const Node& node) {
  const SplitOp split(node);
  if (split.has_split() && !sizes_.contains(split.split_input()) &&
      HasChanged(*split.data(), static_cast<int>(split.axis()))) {
    RefuseSize(node, sweep_.Old(*split.data()).dim(split.axis()));
  }
}

// Unlike a Loop's state, a Scan's cannot grow by broadcasting.
void ExtentRepairer::Scan(const Node& node) {
  const ScanOp scan(node);
  if (scan.body() == nullptr || scan.version() < 9) return;
  const int64_t num_states = static_cast<int64_t>(node.num_inputs()) - scan.num_scan_inputs();
  for (int64_t i = 0; i < num_states; ++i) {
    const Value* next = scan.body()->output(static_cast<size_t>(i));
    if (next != nullptr && resized_.contains(next) &&
        !resized_.contains(node.input(static_cast<size_t>(i)))) {
      sweep_.Refuse(node, "its state ", i, " has the old size built in");
    }
  }
}

// Where one input's extent has changed, those that must equal it follow.
void ExtentRepairer::MatchOperands(Node& node, const AxisLabels& labels) {
  absl::flat_hash_map<int64_t, std::pair<Dim, Dim>> changed;  // By label: the old and the new.
  const auto for_each_axis = [&](const auto& visit) {
    for (size_t i = 0; i < node.num_inputs(); ++i) {
      if (node.input(i) == nullptr) continue;
      const Value& input = *node.input(i);
      for (int axis = -sweep_.Old(input).rank(); axis < 0; ++axis) {
        const int64_t label = labels.inputs[i].LabelOf(axis);
        if (label != kNoLabel && input.type().has_rank()) visit(i, input, axis, label);
      }
    }
  };
  for_each_axis([&](size_t i, const Value& input, int axis, int64_t label) {
    const Dim now = input.type().dim(axis);
    if (!HasChanged(input, axis) || (now.Is(1) && labels.inputs[i].broadcasts && !may_edit_))
      return;
    changed.try_emplace(label, sweep_.Old(input).dim(axis), now);
  });
  if (changed.empty()) return;
  bool is_repaired = false;
  for_each_axis([&](size_t i, const Value& input, int axis, int64_t label) {
    const auto found = changed.find(label);
    const Type& old = sweep_.Old(input);
    const Dim size = old.dim(axis);
    if (found == changed.end() || HasChanged(input, axis) || !size.is_number()) return;
    const auto [from, to] = found->second;
    const bool is_kept = labels.results[0].AxisOf(label) != 0;
    const bool broadcasts = labels.inputs[i].broadcasts && is_kept;
    if (ProvablyEqual(size, to) || (size.Is(1) && broadcasts)) return;
    const int at = axis + old.rank();
    if (!is_kept || !ProvablyEqual(size, from) ||
        !Repeats(sweep_, input, OffsetOf(math_, old.dims(), {at}), size.number())) {
      return sweep_.Refuse(node, "its input ", Quoted(input.name()), " is made for the size ",
                           size.number(), ", where it would need ", ToString(to));
    }
    if (!MayRepair(node, size)) return;
    Value* value = node.input(i);
    if (!size.Is(1)) value = sweep_.Slice(value, {0}, {1}, {at});
    sweep_.SetOperand(node, i, broadcasts ? value : sweep_.Expanded(value, at, to));
    is_repaired = true;
  });
  if (is_repaired) sweep_.Infer(node);
}

}  // namespace graft::rebatch
