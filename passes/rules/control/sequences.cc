// Replaces sequences that are built and read at constant positions by plain tensors.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "graft/ir/limits.h"
#include "graft/ops/views/operators.h"
#include "graft/passes/rules/common/reshaping.h"
#include "graft/passes/rules/common/slice_ranges.h"
#include "graft/passes/rules/families.h"
#include "graft/passes/targets/standard.h"

namespace graft {
namespace {

std::optional<int64_t> PositionIn(int64_t position, int64_t length) {
  if (position < -length || position >= length) return std::nullopt;
  return position < 0 ? position + length : position;
}

std::vector<Value*> InputsOf(const Node& node) {
  std::vector<Value*> inputs;
  for (const Use& use : node.operands()) inputs.push_back(use.value());
  return inputs;
}

bool Appends(const Node* node) {
  return node != nullptr && node->Is(Op::kSequenceInsert) &&
         SequenceInsertOp(*node).position() == nullptr;
}

// A chain may come to light link by link, as the no-ops between its appends go. So longer ones wait
// for the next phase.
constexpr size_t kMaxEarlyLength = 64;

// A short list of constants, which costs nothing to repeat for each of its readers.
bool IsShortConstant(const Value& sequence) {
  const Node* construct = sequence.ProducerIf(Op::kSequenceConstruct);
  return construct != nullptr && construct->num_inputs() <= kMaxRank &&
         std::all_of(construct->operands().begin(), construct->operands().end(),
                     [](const Use& use) { return use.value()->constant() != nullptr; });
}

// Only the last of a chain fires, or it would copy the elements many times.
template <size_t kMaxLength>
Outcome AppendsToConstruct(Node& last, Rewriter& rewriter) {
  if (!Appends(&last) || Appends(SoleReader(*last.output()))) return NoMatch();
  std::vector<Value*> appended;
  const Node* node = &last;
  for (; Appends(node); node = node->input(0)->producer()) {
    if (appended.size() == kMaxLength) return NoMatch();
    const Value& before = *node->input(0);
    if (before.ProducerIf(Op::kSequenceEmpty) == nullptr && SoleReader(before) != node &&
        !IsShortConstant(before)) {
      return Declined("a shorter sequence has other readers");
    }
    appended.push_back(SequenceInsertOp(*node).tensor());
  }
  if (node == nullptr || !(node->Is(Op::kSequenceEmpty) || node->Is(Op::kSequenceConstruct))) {
    return NoMatch();
  }
  if (node->num_inputs() + appended.size() > kMaxLength) return NoMatch();
  std::vector<Value*> elements = InputsOf(*node);
  elements.insert(elements.end(), appended.rbegin(), appended.rend());
  return rewriter.Replace(last, rewriter.Add(Op::kSequenceConstruct, elements));
}

Outcome ElementOfConstruct(Node& at, Rewriter& rewriter) {
  const Node* construct = at.input(0)->ProducerIf(Op::kSequenceConstruct);
  if (construct == nullptr) return NoMatch();
  std::optional<int64_t> position = ConstantInt(SequenceAtOp(at).position());
  if (position) position = PositionIn(*position, static_cast<int64_t>(construct->num_inputs()));
  if (!position) return Declined("the position is not a constant in range");
  return rewriter.Replace(at, construct->input(*position));
}

// What a SplitToSequence with a `split` input puts at `position`.
std::optional<SliceRange> RangeOfPart(const Node& split, int axis, int64_t position) {
  const Tensor* sizes = SplitToSequenceOp(split).split()->constant();
  if (sizes == nullptr || sizes->count() > static_cast<int64_t>(kMaxParts)) return std::nullopt;
  const std::optional<IntList> list = IntsOf(*sizes);
  if (!list || std::any_of(list->begin(), list->end(),
                           [](int64_t size) { return size < 0 || size > kMaxElements / 2; })) {
    return std::nullopt;
  }
  if (sizes->rank() == 1) {
    const std::optional<int64_t> index = PositionIn(position, sizes->count());
    if (!index) return std::nullopt;
    int64_t start = 0;
    for (int64_t i = 0; i < *index; ++i) start += (*list)[i];
    return SliceRange{axis, start, start + (*list)[*index]};
  }
  if (sizes->rank() != 0 || list->front() == 0) return std::nullopt;
  const int64_t size = list->front();
  const Dim dim = split.input(0)->type().dim(axis);
  if (position < 0 && !dim.is_number()) return std::nullopt;
  const int64_t extent = dim.is_number() ? std::min(dim.number(), kMaxElements) : kMaxElements;
  const std::optional<int64_t> index = PositionIn(position, (extent + size - 1) / size);
  if (!index) return std::nullopt;
  return SliceRange{axis, *index * size, (*index + 1) * size};
}

// The Slices or Gathers that this leaves become one Split if they tile the axis.
Outcome ElementOfSplit(Node& at, Rewriter& rewriter) {
  const Node* split = at.input(0)->ProducerIf(Op::kSplitToSequence);
  if (split == nullptr) return NoMatch();
  const std::optional<int64_t> position = ConstantInt(SequenceAtOp(at).position());
  const std::optional<int> axis = AxisOf(*split);
  if (!position || !axis) return Declined("the position or the axis is unknown");
  Value* data = split->input(0);
  if (SplitToSequenceOp(*split).split() == nullptr) {
    if (!rewriter.CanCreate(Op::kGather)) return NoMatch();
    Value* index = SplitToSequenceOp(*split).keepdims() ? rewriter.Int64List({*position})
                                                        : rewriter.Int64Scalar(*position);
    return rewriter.Replace(at, rewriter.Add(Op::kGather, {data, index}, {attr::Axis(*axis)}));
  }
  if (Objection(rewriter.target(), Habit::kSplitWithoutKeepdims, *split) ||
      !rewriter.CanCreate(Op::kSlice))
    return NoMatch();
  const std::optional<SliceRange> range = RangeOfPart(*split, *axis, *position);
  if (!range) return Declined("the place of the part is unknown");
  return rewriter.Replace(at, Sliced(data, {*range}, rewriter));
}

// The number of parts is known where the sizes are a list, whatever they are.
Outcome ComputedSplit(Node& at, Rewriter& rewriter) {
  Node* split = at.input(0)->ProducerIf(Op::kSplitToSequence);
  Value* sizes = split != nullptr ? SplitToSequenceOp(*split).split() : nullptr;
  if (sizes == nullptr || sizes->constant() != nullptr) return NoMatch();
  const int64_t count = sizes->type().rank() == 1 ? sizes->type().count().value_or(0) : 0;
  if (count < 1 || count > static_cast<int64_t>(kMaxParts)) {
    return Declined("the number of parts is unknown or large");
  }
  if (!ConstantInt(SequenceAtOp(at).position())) return Declined("the position is unknown");
  if (const char* reason = Objection(rewriter.target(), Habit::kSplitWithoutKeepdims, *split))
    return Declined(reason);
  rewriter.InsertBefore(*split);
  if (ElementOf(sizes) != ElementType::kInt64) sizes = rewriter.Cast(sizes, ElementType::kInt64);
  const Node& parts = rewriter.AddNode(Op::kSplit, {split->input(0), sizes},
                                       {attr::Axis(SplitToSequenceOp(*split).axis())}, count);
  return rewriter.Replace(*split, rewriter.Add(Op::kSequenceConstruct, parts.outputs()));
}

// Stacking along a new axis is a Concat along the next one, and a reshaping.
Outcome Stack(Node& node, const std::vector<Value*>& elements, Rewriter& rewriter) {
  const Type& element = elements.front()->type();
  const std::optional<int> axis =
      NormalizeAxis(ConcatFromSequenceOp(node).axis(), element.rank() + 1);
  if (!element.has_rank() || !axis || *axis == element.rank()) {
    return Declined("each element would need an Unsqueeze");
  }
  const Dim count = static_cast<int64_t>(elements.size());
  DimList joined(element.dims().begin(), element.dims().end());
  DimList stacked = joined;
  joined[*axis] = rewriter.math().Mul(joined[*axis], count);
  stacked.insert(stacked.begin() + *axis, count);
  const std::optional<Reshaping> reshaping =
      ReshapingBetween(rewriter.types().Tensor(element.element(), joined), stacked, rewriter);
  if (!reshaping) return Declined("each element would need an Unsqueeze");
  return rewriter.Replace(node, reshaping->Of(rewriter.Concat(elements, *axis), rewriter));
}

Outcome ConcatOfConstruct(Node& node, Rewriter& rewriter) {
  const Node* construct = node.input(0)->ProducerIf(Op::kSequenceConstruct);
  if (construct == nullptr) return NoMatch();
  if (!node.input(0)->has_one_use() && !IsShortConstant(*node.input(0)))
    return Declined("the sequence has other readers");
  const std::vector<Value*> elements = InputsOf(*construct);
  if (ConcatFromSequenceOp(node).new_axis()) return Stack(node, elements, rewriter);
  return rewriter.Replace(node, rewriter.Concat(elements, ConcatFromSequenceOp(node).axis()));
}

constexpr Rule kRules[] = {
    Rule("appends-to-construct", AppendsToConstruct<kMaxEarlyLength>,
         "SequenceInsert(SequenceConstruct(a), b) => SequenceConstruct(a, b)")
        .At({Op::kSequenceInsert})
        .Creates({Op::kSequenceConstruct}),
    Rule("many-appends-to-construct", AppendsToConstruct<SIZE_MAX>,
         "SequenceInsert(SequenceConstruct(a, ...), b) => SequenceConstruct(a, ..., b), at any "
         "length")
        .At({Op::kSequenceInsert})
        .Creates({Op::kSequenceConstruct})
        .In(Phase::kFuse),
    Rule("element-of-construct", ElementOfConstruct, "SequenceAt(SequenceConstruct(a, b), 1) => b")
        .At({Op::kSequenceAt}),
    Rule("element-of-split", ElementOfSplit, "SequenceAt(SplitToSequence(x), 1) => Slice(x)")
        .At({Op::kSequenceAt}),
    Rule("computed-split", ComputedSplit,
         "SequenceAt(SplitToSequence(x, sizes), 1) => Split(x, sizes), for a list of known length")
        .At({Op::kSequenceAt})
        .Since(13)
        .Creates({Op::kSplit, Op::kSequenceConstruct, Op::kCast}),
    Rule("concat-of-construct", ConcatOfConstruct,
         "ConcatFromSequence(SequenceConstruct(a, b)) => Concat(a, b)")
        .At({Op::kConcatFromSequence})
        .Creates({Op::kConcat}),
};

}  // namespace

RuleFamily SequenceRules() { return {"sequences", kRules}; }

}  // namespace graft
