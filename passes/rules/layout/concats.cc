// Simplifies the operands of a Concat. Each firing removes nodes or operands.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "graft/ops/views/operators.h"
#include "graft/passes/rules/common/growth.h"
#include "graft/passes/rules/common/reshaping.h"
#include "graft/passes/rules/common/slice_ranges.h"
#include "graft/passes/rules/families.h"
#include "graft/passes/rules/layout/sinking.h"
#include "graft/passes/targets/standard.h"

namespace graft {
namespace {

using Values = absl::InlinedVector<Value*, 8>;

template <typename Predicate>
bool AnyOperand(const Node& concat, const Predicate& predicate) {
  return std::any_of(concat.operands().begin(), concat.operands().end(),
                     [&](const Use& use) { return predicate(*use.value()); });
}

bool AnyOperandFrom(const Node& concat, Op op) {
  return AnyOperand(concat, [op](const Value& part) { return part.ProducerIf(op) != nullptr; });
}

// Of two nodes whose first inputs have one rank.
bool HaveSameAxis(const Node& a, const Node& b) {
  if (AxisOp(a).axis() == AxisOp(b).axis()) return true;
  const std::optional<int> axis = AxisOf(a);
  return axis && axis == AxisOf(b);
}

Outcome WithOperands(Node& concat, const Values& parts, Rewriter& rewriter) {
  if (parts.size() == 1) return rewriter.Replace(concat, parts.front());
  concat.SetInputs(parts);
  return Rewritten();
}

Outcome DropEmptyOperands(Node& concat, Rewriter& rewriter) {
  const int64_t axis = ConcatOp(concat).axis();
  const auto is_empty = [axis](const Value& part) { return part.type().dim(axis).Is(0); };
  if (!AnyOperand(concat, is_empty)) return NoMatch();
  Values parts;
  for (const Use& use : concat.operands()) {
    if (!is_empty(*use.value())) parts.push_back(use.value());
  }
  if (parts.empty()) parts.push_back(concat.input(0));
  return WithOperands(concat, parts, rewriter);
}

// A chain may come to light link by link, as the no-ops between its Concats go. So wider ones wait
// for the last phase, or each link would copy all operands before it.
constexpr size_t kMaxEarlyWidth = 64;

// `part` is a Concat of up to `max_width` operands that dissolves into its only reader.
bool IsNestedConcat(const Value& part, size_t max_width) {
  const Node* inner = part.ProducerIf(Op::kConcat);
  if (inner != nullptr && inner->num_inputs() > max_width) return false;
  const Node* outer = inner != nullptr ? SoleReader(part, Op::kConcat) : nullptr;
  return outer != nullptr && HaveSameAxis(*inner, *outer);
}

// Only the outermost Concat of a tree fires, or a long chain would copy its operands many times.
template <size_t kMaxWidth>
Outcome MergeConcats(Node& concat, Rewriter& rewriter) {
  const auto is_nested = [](const Value& part) { return IsNestedConcat(part, kMaxWidth); };
  if (!AnyOperandFrom(concat, Op::kConcat) || is_nested(*concat.output())) return NoMatch();
  if (!AnyOperand(concat, is_nested)) {
    return Declined("the inner Concat has another axis or other readers");
  }
  Values parts;
  Values pending;
  const auto expand = [&pending](const Node& node) {
    for (size_t i = node.num_inputs(); i-- > 0;) pending.push_back(node.input(i));
  };
  expand(concat);
  while (!pending.empty()) {
    Value* part = pending.back();
    pending.pop_back();
    if (is_nested(*part)) {
      expand(*part->producer());
    } else {
      parts.push_back(part);
    }
  }
  return WithOperands(concat, parts, rewriter);
}

// The Split whose results are the operands from `first` on, all of them and in order.
const Node* WholeSplitAt(const Node& concat, size_t first) {
  const Node* split = concat.input(first)->ProducerIf(Op::kSplit);
  if (split == nullptr || !HaveSameAxis(*split, concat)) return nullptr;
  for (size_t i = 0; i < split->num_outputs(); ++i) {
    if (split->output(i) == nullptr || concat.input(first + i) != split->output(i)) return nullptr;
  }
  return split;
}

Outcome ConcatOfSplit(Node& concat, Rewriter& rewriter) {
  if (!AnyOperandFrom(concat, Op::kSplit)) return NoMatch();
  Values parts;
  for (size_t i = 0; i < concat.num_inputs();) {
    const Node* split = WholeSplitAt(concat, i);
    parts.push_back(split != nullptr ? split->input(0) : concat.input(i));
    i += split != nullptr ? split->num_outputs() : 1;
  }
  if (parts.size() == concat.num_inputs()) {
    return Declined("the parts are not all there, in order, along the same axis");
  }
  return WithOperands(concat, parts, rewriter);
}

// An operand that is consecutive elements of `source` along the Concat's axis.
struct Piece {
  Value* source;
  SliceRange range;
};

std::optional<Piece> PieceOf(const Value& part, int axis) {
  const std::optional<SliceRange> range = OnlyRangeOf(part.producer());
  if (!range || range->axis != axis) return std::nullopt;
  return Piece{part.producer()->input(0), *range};
}

// The start is not after the end, whatever the size of the axis.
bool RunsForward(const SliceRange& range) {
  return range.start == 0 || range.end == kToTheEnd ||
         ((range.start < 0) == (range.end < 0) && range.start <= range.end);
}

Outcome JoinSlices(Node& concat, Rewriter& rewriter) {
  const std::optional<int> axis = AxisOf(concat);
  if (!axis || !AnyOperandFrom(concat, Op::kSlice)) return NoMatch();
  Values parts;
  for (size_t first = 0, end = 1; first < concat.num_inputs(); first = end++) {
    std::optional<Piece> joined = PieceOf(*concat.input(first), *axis);
    bool one_dies = concat.input(first)->has_one_use();
    for (; joined && RunsForward(joined->range) && end < concat.num_inputs(); ++end) {
      const std::optional<Piece> next = PieceOf(*concat.input(end), *axis);
      if (!next || next->source != joined->source || next->range.start != joined->range.end ||
          !RunsForward(next->range)) {
        break;
      }
      joined->range.end = next->range.end;
      one_dies |= concat.input(end)->has_one_use();
    }
    // The new Slice takes the place of an old one, or of the Concat.
    if (end - first > 1 && (one_dies || end - first == concat.num_inputs())) {
      parts.push_back(Sliced(joined->source, {joined->range}, rewriter));
    } else {
      for (size_t i = first; i < end; ++i) parts.push_back(concat.input(i));
    }
  }
  if (parts.size() == concat.num_inputs())
    return Declined("no two Slices are adjacent and unshared");
  return WithOperands(concat, parts, rewriter);
}

// Exporters write torch.roll as two Slices and a Concat for each axis.
Outcome SlicesToGather(Node& concat, Rewriter& rewriter) {
  const std::optional<int> axis = AxisOf(concat);
  const std::optional<Piece> first = axis ? PieceOf(*concat.input(0), *axis) : std::nullopt;
  if (!first) return NoMatch();
  const Type& source = first->source->type();
  if (!source.dim(*axis).is_number()) return NoMatch();
  IntList indices;
  for (const Use& use : concat.operands()) {
    const std::optional<Piece> piece = PieceOf(*use.value(), *axis);
    if (!piece || piece->source != first->source) return NoMatch();
    if (!use.value()->has_one_use()) return Declined("a Slice has other readers");
    const int64_t length = piece->range.end - piece->range.start;
    if (!GathersQuickly(source, *axis, static_cast<int64_t>(indices.size()) + length)) {
      return Declined("a Gather would be slower");
    }
    for (int64_t i = 0; i < length; ++i) indices.push_back(piece->range.start + i);
  }
  if (const char* reason = Objection(rewriter.target(), Habit::kGatherBeforeConv, concat))
    return Declined(reason);
  if (!Budget::Of(rewriter).TryToGrow(SizeOf(indices))) return Declined(kGrowsTooMuch);
  return rewriter.Replace(
      concat,
      rewriter.Add(Op::kGather, {first->source, rewriter.Int64List(indices)}, {attr::Axis(*axis)}));
}

// The dims of a Concat of `parts`, if they provably agree on all the other axes.
std::optional<DimList> ConcatenatedDims(const Values& parts, int axis, DimMath math) {
  const Dims first = parts.front()->type().dims();
  DimList dims(first.begin(), first.end());
  dims[axis] = 0;
  for (const Value* part : parts) {
    const Dims each = part->type().dims();
    if (each.size() != first.size() || !ProvablyEqual(each.first(axis), first.first(axis)) ||
        !ProvablyEqual(each.subspan(axis + 1), first.subspan(axis + 1))) {
      return std::nullopt;
    }
    dims[axis] = math.Add(dims[axis], each[axis]);
  }
  return dims;
}

// Exporters write torch.stack as an Unsqueeze for each operand.
Outcome ConcatOfReshapes(Node& concat, Rewriter& rewriter) {
  if (concat.num_inputs() < 2 || AnyOperand(concat, [](const Value& part) {
        return ReshapingProducer(part) == nullptr || part.producer()->input(0)->type().rank() < 1;
      })) {
    return NoMatch();
  }
  Values sources;
  size_t num_dying = 0;
  for (const Use& use : concat.operands()) {
    sources.push_back(use.value()->producer()->input(0));
    num_dying += use.value()->has_one_use() && DiesWith(*use.value(), concat) ? 1 : 0;
  }
  if (num_dying < 2) return Declined("the reshapings have other readers");
  const Type& result = concat.output()->type();
  const Type& part = concat.input(0)->type();
  const std::optional<int> axis = AxisOf(concat);
  if (!axis || !part.has_rank() || !result.has_rank()) return Declined("a shape is unknown");
  const std::optional<int> source_axis =
      AxisAtSameOffset(sources.front()->type().dims(), part.dims(), *axis, rewriter.math());
  const std::optional<DimList> dims =
      source_axis ? ConcatenatedDims(sources, *source_axis, rewriter.math()) : std::nullopt;
  if (!dims) return Declined("the inputs of the reshapings do not line up");
  const std::optional<Reshaping> reshaping =
      ReshapingBetween(rewriter.types().Tensor(result.element(), *dims), result.dims(), rewriter);
  if (!reshaping) return Declined("no constant target gives the result's shape");
  return rewriter.Replace(concat, reshaping->Of(rewriter.Concat(sources, *source_axis), rewriter));
}

constexpr Rule kRules[] = {
    Rule("drop-empty-operands", DropEmptyOperands, "Concat(a, empty, b) => Concat(a, b)")
        .At({Op::kConcat}),
    Rule("merge-concats", MergeConcats<kMaxEarlyWidth>,
         "Concat(Concat(a, b), c) => Concat(a, b, c)")
        .At({Op::kConcat}),
    Rule("merge-wide-concats", MergeConcats<SIZE_MAX>,
         "Concat(Concat(a, b, ...), c) => Concat(a, b, ..., c), for any number of operands")
        .At({Op::kConcat})
        .In(Phase::kCleanUp),
    Rule("concat-of-split", ConcatOfSplit, "Concat(Split(x)...) => x").At({Op::kConcat}),
    Rule("join-slices", JoinSlices, "Concat(Slice(x, 0, 2), Slice(x, 2, 5)) => Slice(x, 0, 5)")
        .At({Op::kConcat}),
    // These two hide the operands from the rules above, and from those about a Concat's readers.
    Rule("slices-to-gather", SlicesToGather, "Concat(Slice(x), Slice(x)) => Gather(x, indices)")
        .At({Op::kConcat})
        .Creates({Op::kGather})
        .In(Phase::kSink),
    Rule("concat-of-reshapes", ConcatOfReshapes,
         "Concat(Unsqueeze(a), Unsqueeze(b)) => Reshape(Concat(a, b)), for any reshapings")
        .At({Op::kConcat})
        .In(Phase::kSink),
};

}  // namespace

RuleFamily ConcatRules() { return {"concats", kRules}; }

}  // namespace graft
