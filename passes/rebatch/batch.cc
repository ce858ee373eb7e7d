#include "graft/passes/rebatch/batch.h"

#include <algorithm>
#include <utility>

#include "graft/ir/access.h"
#include "graft/ir/status.h"
#include "graft/ops/views/operators.h"
#include "graft/ops/views/traits.h"
#include "graft/passes/rebatch/batch_sweep.h"

namespace graft::rebatch {
namespace {

// The input only says how large the result is.
bool GivesSizes(const Use& use) {
  switch (use.user().op()) {
    case Op::kReshape:
    case Op::kExpand:
    case Op::kResize:
    case Op::kSplit:
      return use.index() > 0;
    default:
      return false;
  }
}

// An input that says how many samples the first one has, or which to take, and has no repair.
const Value* OperandThatListsSamples(const Node& node) {
  switch (node.op()) {
    case Op::kAffineGrid:
      return AffineGridOp(node).size();
    case Op::kCenterCropPad:
      return CenterCropPadOp(node).has_axes() ? nullptr : CenterCropPadOp(node).shape();
    case Op::kMaxRoiPool:
      return RoiAlignOp(node).rois();
    case Op::kMaxUnpool:
      return MaxUnpoolOp(node).output_shape();
    case Op::kRoiAlign:
      return RoiAlignOp(node).batch_indices();
    default:
      return nullptr;
  }
}

}  // namespace

BatchSweep::BatchSweep(Model& model, const OpRegistry& registry, absl::Span<const Change> changes,
                       SizeReading reading)
    : sweep_(model, registry, changes),
      math_(sweep_.math()),
      old_size_(changes[0].from),
      mover_(sweep_, old_size_, changes[0].to),
      checker_(sweep_),
      reading_(reading) {
  for (const Change& change : changes) {
    SetRows(*model.graph().inputs()[change.input], {change.axis}, /*is_chosen=*/false);
  }
}

absl::StatusOr<BatchReport> BatchSweep::Run() {
  GRAFT_RETURN_IF_ERROR(sweep_.Run([this](Node& node) { Visit(node); }));
  report_.has_edited = sweep_.has_edited();
  if (report_.has_edited && !report_.mixing.empty()) {
    return Invalid("with these input shapes, ", report_.mixing,
                   ", so the sizes that the model has built in cannot be repaired");
  }
  return std::move(report_);
}

BatchSweep::Kind BatchSweep::KindOf(const Value* value) const {
  const auto found = states_.find(value);
  return found != states_.end() ? found->second.kind : Kind::kSame;
}

Rows BatchSweep::RowsOf(Value* value) const {
  if (value == nullptr) return {};
  const auto found = states_.find(value);
  const State state = found != states_.end() ? found->second : State();
  return {value, DimsOf(sweep_.Old(*value)), state.place, state.is_chosen};
}

void BatchSweep::SetRows(Value& value, Place place, bool is_chosen) {
  states_[&value] = {Kind::kRows, place, is_chosen};
  checker_.NoteResized(value);
}

void BatchSweep::SetKind(const Value& value, Kind kind) {
  states_[&value] = {kind};
  if (kind == Kind::kSize) checker_.NoteSize(value);
}

void BatchSweep::Expect(const Node& node, Value& result, Place place, bool is_chosen) {
  const Type& old = sweep_.Old(result);
  const DimList dims = mover_.NewDims(old.dims(), place.axis);
  const Type& wanted = sweep_.types().Tensor(old.element(), dims);
  for (int axis = 0; axis < old.rank(); ++axis) {
    const Dim found = result.type().dim(axis);
    if (dims[axis].is_unknown() ||
        (!IsUnnamed(found) && !IsUnnamed(dims[axis]) && !ProvablyEqual(found, dims[axis]))) {
      return sweep_.Refuse(node, "it gives ", ToString(result.type()), " in place of ",
                           ToString(wanted));
    }
  }
  // Inference has made new symbols for the dims that it cannot know, but they are the old ones.
  if (result.type().has_rank()) Access::SetType(result, wanted);
  SetRows(result, place, is_chosen);
}

void BatchSweep::Visit(Node& node) {
  if (node.op() == Op::kReturn) return Finish();
  bool has_rows = false;
  bool has_size = false;
  bool has_lost = false;
  ForEachDependency(node, [&](const Value& value) {
    if (node.op() == Op::kCastLike && &value != node.input(0)) return;
    has_rows = has_rows || KindOf(&value) == Kind::kRows;
    has_size = has_size || KindOf(&value) == Kind::kSize;
    has_lost = has_lost || KindOf(&value) == Kind::kLost;
  });
  if (const Value* listed = OperandThatListsSamples(node);
      listed != nullptr && KindOf(listed) == Kind::kSame && KindOf(node.input(0)) != Kind::kSame) {
    return sweep_.Refuse(node, "its input ", Quoted(listed->name()), " is made for a batch of ",
                         old_size_);
  }
  if (has_lost) return Lose(node);
  if (!has_rows && !has_size) return;
  if (node.op() == Op::kShape || node.op() == Op::kSize) return ReadSize(node);
  if (node.has_subgraphs()) return Control(node);
  if (!has_rows) return ComputeFromSize(node);
  const bool reshapes = HasTrait(node.op(), kReshaping);
  if (!reshapes && MoveAlongBatch(node)) return;
  for (const Use& use : node.operands()) {
    if (KindOf(use.value()) == Kind::kSize && !GivesSizes(use)) {
      return Mix(node, "computes with the number of samples in a batch");
    }
  }
  if (reshapes) return Reshape(node);
  if (const std::optional<AxisLabels> labels = LabelsOf(sweep_, node)) return Align(node, *labels);
  if (node.op() == Op::kOther || sweep_.SchemaOf(node) == nullptr) return Unknown(node);
  if (node.op() == Op::kGather && KindOf(GatherOp(node).indices()) == Kind::kSame &&
      !mover_.IsAlone(RowsOf(GatherOp(node).data()))) {
    return sweep_.Refuse(node, "its indices are made for a batch of ", old_size_,
                         ", and their shape is unknown");
  }
  Mix(node, "may mix the samples of a batch");
}

void BatchSweep::ReadSize(Node& node) {
  sweep_.Infer(node);
  Value* result = node.output();
  if (result == nullptr || sweep_.HasOldContents(*result)) return;
  const Contents* old = sweep_.OldContents(*result);
  if (reading_ == SizeReading::kLive || old == nullptr) return SetKind(*result, Kind::kSize);
  Value* frozen = sweep_.Reshaped(sweep_.List(old->elements), result->type().dims());
  sweep_.Replace(node, {sweep_.Add(Op::kIdentity, {frozen})});
}

void BatchSweep::ComputeFromSize(Node& node) {
  checker_.Check(node);
  const bool fills =
      node.op() == Op::kConstantOfShape || ((node.op() == Op::kExpand || node.op() == Op::kTile) &&
                                            KindOf(node.input(0)) == Kind::kSame);
  for (Value* result : node.outputs()) {
    if (result == nullptr || sweep_.HasOldContents(*result)) continue;
    const std::optional<int> axis = fills ? OnlyScaledAxis(*result) : std::nullopt;
    if (axis) {
      SetRows(*result, {*axis}, !sweep_.Old(*result).dim(*axis).Is(old_size_));
    } else if (!fills && &result->type() == &sweep_.Old(*result)) {
      SetKind(*result, Kind::kSize);
    } else {
      Doubt(node, "takes a shape from the batch size in a way that graft cannot follow");
      SetKind(*result, Kind::kLost);
    }
  }
}

std::optional<int> BatchSweep::OnlyScaledAxis(const Value& value) const {
  const Dims old = sweep_.Old(value).dims();
  for (int axis = 0; axis < static_cast<int>(old.size()); ++axis) {
    if (ProvablyEqual(value.type().dims(), mover_.NewDims(old, axis))) return axis;
  }
  return std::nullopt;
}

// A registered shape rule may still show where the batch goes.
void BatchSweep::Unknown(Node& node) {
  Doubt(node, "is not known to keep the samples of a batch apart");
  Lose(node);
  for (Value* result : node.outputs()) {
    const std::optional<int> axis = result != nullptr ? OnlyScaledAxis(*result) : std::nullopt;
    if (axis && sweep_.Old(*result).dim(*axis).Is(old_size_)) SetRows(*result, {*axis}, false);
  }
}

void BatchSweep::Mix(Node& node, std::string_view how) {
  if (report_.mixing.empty()) report_.mixing = StrCat(Describe(node), " ", how);
  Lose(node);
}

void BatchSweep::Doubt(const Node& node, std::string_view cause) {
  if (report_.doubt.empty()) report_.doubt = StrCat(Describe(node), " ", cause);
}

void BatchSweep::Lose(Node& node) {
  checker_.Check(node);
  for (Value* result : node.outputs()) {
    if (result != nullptr && !sweep_.HasOldContents(*result)) SetKind(*result, Kind::kLost);
  }
}

void BatchSweep::Reshape(Node& node) {
  const Rows data = RowsOf(node.input(0));
  if (!data.has_batch() || KindOf(node.input(1)) == Kind::kRows || node.output() == nullptr) {
    return Mix(node, "takes its shape from the samples of a batch");
  }
  const Type& old = sweep_.Old(*node.output());
  const Places places =
      PlacesAt(math_, old.dims(), OffsetOf(math_, data.old, data.place), old_size_);
  if (places.empty()) return Mix(node, "leaves no single axis for the samples of a batch");

  sweep_.Infer(node);
  const auto is_alone = [&](Place place) { return old.dim(place.axis).Is(old_size_); };
  const auto num_alone = std::count_if(places.begin(), places.end(), is_alone);
  // A computed target, a Squeeze and an Unsqueeze know where the batch goes. But [1,-1] does not.
  const bool is_exact = KindOf(node.input(1)) == Kind::kSize || node.op() == Op::kSqueeze ||
                        node.op() == Op::kUnsqueeze;
  for (const Place& place : places) {
    if ((is_exact || num_alone == 0 || is_alone(place)) &&
        ProvablyEqual(node.output()->type().dims(), mover_.NewDims(old.dims(), place.axis))) {
      return SetRows(*node.output(), place, data.is_chosen || (!is_exact && num_alone > 1));
    }
  }
  // Without an axis of its own it leads the next one, unless that is the last: those are features.
  const Place place = num_alone > 0 ? *std::find_if(places.begin(), places.end(), is_alone)
                      : places.back().axis < old.rank() - 1 ? places.back()
                                                            : places.front();
  Value* result = sweep_.Retarget(node, mover_.NewDims(old.dims(), place.axis));
  SetRows(*result, place, data.is_chosen || (old_size_ == 1 && num_alone != 1));
}

// Where graft chose the place, an output gets the one that a caller would expect.
void BatchSweep::Finish() {
  Graph& graph = sweep_.graph();
  for (size_t i = 0; i < graph.num_outputs(); ++i) {
    if (KindOf(graph.output(i)) != Kind::kSame) ++report_.num_batched_outputs;
    const Rows rows = RowsOf(graph.output(i));
    if (!rows.has_batch() || !rows.is_chosen || old_size_ != 1) continue;
    Place wanted = {0};
    if (!rows.old[0].Is(1)) {
      if (mover_.IsAlone(rows)) continue;
      const Places places = PlacesAt(math_, rows.old, OffsetOf(math_, rows.old, rows.place), 1);
      const auto alone = std::find_if(places.begin(), places.end(),
                                      [&](Place place) { return rows.old[place.axis].Is(1); });
      if (alone != places.end()) wanted = *alone;
    }
    graph.SetOutput(i, mover_.Moved(rows, rows.old, wanted));
  }
}

absl::StatusOr<BatchReport> ChangeBatch(Model& model, const OpRegistry& registry,
                                        absl::Span<const Change> changes, SizeReading reading) {
  return BatchSweep(model, registry, changes, reading).Run();
}

}  // namespace graft::rebatch
