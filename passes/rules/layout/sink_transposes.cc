// Moves Transposes towards the outputs, so that they meet and cancel, or move less data. Each
// firing takes a Transpose strictly past one operator, and leaves no more of them once they have
// merged.

#include <algorithm>
#include <cstdint>
#include <optional>

#include "graft/ops/views/operators.h"
#include "graft/passes/rules/common/reshaping.h"
#include "graft/passes/rules/common/slice_ranges.h"
#include "graft/passes/rules/families.h"
#include "graft/passes/rules/layout/permutations.h"
#include "graft/passes/rules/layout/sinking.h"

namespace graft {
namespace {

constexpr int kMaxLookAhead = 8;
constexpr int64_t kFirstOpsetWithSoftmaxOnOneAxis = 13;

// A Transpose that dies if its reader moves ahead of it.
struct Sinker {
  const Node* node;
  Value* source;
  IntList perm;

  int rank() const { return static_cast<int>(perm.size()); }
  // The source's axis that is `axis` of the result.
  std::optional<int64_t> SourceAxis(int64_t axis) const {
    const std::optional<int> from_front = NormalizeAxis(axis, rank());
    return from_front ? std::optional(perm[*from_front]) : std::nullopt;
  }
  std::optional<IntList> SourceAxes(const IntList& axes) const {
    IntList mapped;
    for (const int64_t axis : axes) {
      if (!SourceAxis(axis)) return std::nullopt;
      mapped.push_back(*SourceAxis(axis));
    }
    return mapped;
  }
};

// Calls `sink(Sinker)` for the first Transpose among the first `count` inputs that would die.
template <typename Sink>
Outcome WithSinker(const Node& node, size_t count, const Rewriter& rewriter, const Sink& sink) {
  Outcome outcome = NoMatch();
  for (size_t i = 0; i < count; ++i) {
    const Value* operand = node.input(i);
    const Node* transpose = operand != nullptr ? operand->ProducerIf(Op::kTranspose) : nullptr;
    if (transpose == nullptr || operand->is_constant_derived()) continue;
    outcome = Declined("the Transpose has other readers");
    if (!DiesWith(*operand, node)) continue;
    std::optional<IntList> perm = PermOf(transpose);
    if (!perm) return Declined("the permutation is unknown");
    if (const char* obstacle = ObstacleToSinking(*transpose, node, rewriter))
      return Declined(obstacle);
    return sink(Sinker{transpose, transpose->input(0), *std::move(perm)});
  }
  return outcome;
}

// A Transpose of the first input of `node` would go on past it.
bool LetsTransposePass(const Node& node, const Rewriter& rewriter) {
  constexpr OpSet kWithAxes = {Op::kPad, Op::kSlice, Op::kSoftmax, Op::kLogSoftmax, Op::kTile};
  if (NumElementwiseInputs(node, rewriter) == 0 && !kWithAxes.Contains(node.op())) return false;
  return !node.is_opaque() && node.num_inputs() <= kMaxLookAhead &&
         std::count_if(node.operands().begin(), node.operands().end(), [](const Use& use) {
           return use.value() != nullptr && use.value()->constant() == nullptr;
         }) == 1;
}

// The permutation of the Transpose that one after `node` would soon merge with.
std::optional<IntList> PermAhead(const Node& node, const Rewriter& rewriter) {
  const Node* reader = &node;
  for (int step = 0; step < kMaxLookAhead; ++step) {
    reader = SoleReader(*reader->output());
    if (reader == nullptr || !LetsTransposePass(*reader, rewriter)) break;
  }
  return PermOf(reader);
}

// `perm` for a result that lacks the source's axes `dropped`.
IntList PermWithout(Perm perm, const IntList& dropped) {
  IntList rest;
  for (const int64_t axis : perm) {
    if (std::find(dropped.begin(), dropped.end(), axis) != dropped.end()) continue;
    int64_t renumbered = 0;
    for (int64_t lower = 0; lower < axis; ++lower) {
      renumbered += std::find(dropped.begin(), dropped.end(), lower) == dropped.end() ? 1 : 0;
    }
    rest.push_back(renumbered);
  }
  return rest;
}

Outcome Finish(Node& node, Value* result, Perm perm, Rewriter& rewriter) {
  return rewriter.Replace(node, Transposed(result, perm, rewriter));
}

// Elementwise operators and Concat.

// What the operator reads in place of one operand, once it comes before the Transpose.
struct Operand {
  Value* value = nullptr;
  Rearrangement change;
};
using Operands = absl::InlinedVector<Operand, 3>;

std::optional<Operand> ConstantBefore(const Sinker& sinker, Value& operand,
                                      const Rewriter& rewriter) {
  const Node* dequantize = operand.ProducerIf(Op::kDequantizeLinear);
  const Value& stored = dequantize != nullptr ? *dequantize->input(0) : operand;
  const Tensor* tensor = stored.constant();
  if (tensor == nullptr || !operand.is_constant_derived()) return std::nullopt;
  // A transposed copy of a shared constant would be too large to fold.
  const bool shared = !operand.has_one_use() || !stored.has_one_use();
  if (shared && tensor->byte_size() > rewriter.options().fold_limit) return std::nullopt;

  IntList padded(sinker.rank() - tensor->rank(), 1);
  padded.insert(padded.end(), tensor->dims().begin(), tensor->dims().end());
  const IntList inverse = InversePerm(sinker.perm);
  Rearrangement change;
  if (MovesOnlyUnitDims(DimList(padded.begin(), padded.end()), inverse)) {
    change.dims = Permuted<int64_t>(padded, inverse);
  } else {
    change.perm = inverse;
    if (tensor->rank() < sinker.rank()) change.dims = padded;
  }
  if (!CanRearrange(operand, change, rewriter)) return std::nullopt;
  return Operand{&operand, change};
}

std::optional<Operand> OperandBefore(const Sinker& sinker, Value& operand,
                                     const Rewriter& rewriter) {
  if (PermOf(operand.producer()) == sinker.perm) return Operand{operand.producer()->input(0), {}};
  const Type& type = operand.type();
  if (!type.has_rank() || type.rank() > sinker.rank()) return std::nullopt;
  if (type.count() == 1) return Operand{&operand, {}};
  return ConstantBefore(sinker, operand, rewriter);
}

Value* AddAhead(const Node& node, const Operands& operands, Rewriter& rewriter,
                Builder::Attributes changes = {}) {
  absl::InlinedVector<Value*, 3> inputs;
  for (const Operand& operand : operands) {
    inputs.push_back(Rearranged(*operand.value, operand.change, node, rewriter));
  }
  return WithData(node, inputs, rewriter, changes);
}

int NumDyingTransposes(const Node& node) {
  return static_cast<int>(
      std::count_if(node.operands().begin(), node.operands().end(), [&](const Use& use) {
        return use.value() != nullptr && use.value()->ProducerIf(Op::kTranspose) != nullptr &&
               use.value()->has_one_use();
      }));
}

// The other operands broadcast the transposed one to no more elements than it has.
bool KeepsSize(const Sinker& sinker, const Node& node, const Operands& operands) {
  return ProvablySameShape(node.output()->type(), sinker.node->output()->type()) ||
         std::all_of(operands.begin(), operands.end(), [&](const Operand& operand) {
           return operand.value == sinker.source || operand.value->type().count() == 1;
         });
}

Outcome PastQuantizer(const Sinker& sinker, Node& node, Rewriter& rewriter) {
  const std::optional<int> axis = ScaleAxisOf(node);
  if (!axis) return Declined("the scales are blocked, or of unknown shape");
  const int moved = *axis == kOneScale ? kOneScale : static_cast<int>(sinker.perm[*axis]);
  return Finish(node, QuantizerAlong(moved, node, sinker.source, rewriter), sinker.perm, rewriter);
}

// Transpose(Add(Transpose(x), y)) => Add(x, Transpose(y)), where the two undo each other.
Outcome BetweenInverses(const Sinker& sinker, Node& node, Rewriter& rewriter) {
  const size_t other = node.input(0) == sinker.node->output() ? 1 : 0;
  const IntList inverse = InversePerm(sinker.perm);
  Node* reader = SoleReader(*node.output());
  if (node.num_inputs() != 2 || node.input(other)->type().rank() != sinker.rank() ||
      node.input(other)->is_constant_derived() || PermOf(reader) != inverse) {
    return Declined("an operand is neither constant, one element, nor transposed alike");
  }
  Value* inputs[] = {sinker.source, sinker.source};
  inputs[other] = Transposed(node.input(other), inverse, rewriter);
  return rewriter.Replace(*reader, WithData(node, inputs, rewriter));
}

Outcome PastElementwise(Node& node, Rewriter& rewriter) {
  if (std::none_of(node.operands().begin(), node.operands().end(), [](const Use& use) {
        return use.value() != nullptr && use.value()->ProducerIf(Op::kTranspose) != nullptr;
      })) {
    return NoMatch();
  }
  const size_t count = NumElementwiseInputs(node, rewriter);
  // PRelu's slope broadcasts one way only, so it does not lead.
  return WithSinker(
      node, node.op() == Op::kPRelu ? count / 2 : count, rewriter, [&](const Sinker& sinker) {
        if (IsQuantizer(node)) return PastQuantizer(sinker, node, rewriter);
        Operands operands;
        for (size_t i = 0; i < count; ++i) {
          std::optional<Operand> operand = OperandBefore(sinker, *node.input(i), rewriter);
          if (!operand) return BetweenInverses(sinker, node, rewriter);
          operands.push_back(*std::move(operand));
        }
        if (!KeepsSize(sinker, node, operands) && NumDyingTransposes(node) < 2 &&
            !PermAhead(node, rewriter)) {
          return Declined("the Transpose would move more data");
        }
        for (Operand& operand : operands) {
          Rearrangement& change = operand.change;
          if (change.dims && change.perm.empty()) {
            change = BroadcastingAs(operand.value->type(), *change.dims);
          }
        }
        return Finish(node, AddAhead(node, operands, rewriter), sinker.perm, rewriter);
      });
}

Outcome PastConcat(Node& concat, Rewriter& rewriter) {
  return WithSinker(concat, concat.num_inputs(), rewriter, [&](const Sinker& sinker) {
    const std::optional<int64_t> axis = sinker.SourceAxis(ConcatOp(concat).axis());
    if (!axis) return NoMatch();
    Operands operands;
    for (const Use& use : concat.operands()) {
      std::optional<Operand> operand = OperandBefore(sinker, *use.value(), rewriter);
      if (!operand) return Declined("an operand is neither constant nor transposed alike");
      operands.push_back(*std::move(operand));
    }
    if (NumDyingTransposes(concat) < 2 && !PermAhead(concat, rewriter)) {
      return Declined("the Transpose would move more data");
    }
    return Finish(concat, AddAhead(concat, operands, rewriter, {attr::Axis(*axis)}), sinker.perm,
                  rewriter);
  });
}

// Operators with arguments for their axes.

// A node like `node` on `source`, with `list` for an argument that is an attribute or an input.
Value* WithList(const Node& node, Value* source, Argument argument, const IntList& list,
                Rewriter& rewriter) {
  if (node.num_inputs() == 1) {
    return WithData(node, {source}, rewriter, {Attribute::Ints(argument.attribute, list)});
  }
  absl::InlinedVector<Value*, 5> inputs = {source};
  for (size_t i = 1; i < std::max(node.num_inputs(), argument.input + 1); ++i) {
    inputs.push_back(node.input(i));
  }
  // A Slice's arguments share one type, which may be int32.
  const ElementType element =
      node.op() == Op::kSlice ? ElementOf(SliceOp(node).starts_input()) : ElementType::kInt64;
  inputs[argument.input] = rewriter.Constant(
      TensorOfInts(rewriter.model(), element, {static_cast<int64_t>(list.size())}, list));
  return rewriter.AddLike(node, inputs).output();
}

Outcome PastReduction(Node& node, Rewriter& rewriter) {
  return WithSinker(node, 1, rewriter, [&](const Sinker& sinker) {
    const bool takes_one_axis = HasTrait(node, kArgReduction);
    MaybeInts axes = ReducedAxes(node);
    if (axes) axes = sinker.SourceAxes(*axes);
    if (!axes) return Declined("the axes are not constant");
    if (axes->empty()) {
      Value* result = WithData(node, {sinker.source}, rewriter);
      const bool reduces_all = !ReduceOp(node).noop_with_empty_axes();
      return Finish(node, result, reduces_all ? Perm() : Perm(sinker.perm), rewriter);
    }
    std::sort(axes->begin(), axes->end());
    Value* result = takes_one_axis
                        ? WithData(node, {sinker.source}, rewriter, {attr::Axis(axes->front())})
                        : WithList(node, sinker.source, ReduceOp::kAxes, *axes, rewriter);
    if (ReduceOp(node).keepdims()) axes->clear();
    return Finish(node, result, PermWithout(sinker.perm, *axes), rewriter);
  });
}

Outcome PastSlice(Node& slice, Rewriter& rewriter) {
  return WithSinker(slice, 1, rewriter, [&](const Sinker& sinker) {
    const Value* starts = SliceOp(slice).starts_input();
    const int64_t count = starts != nullptr
                              ? starts->type().count().value_or(0)
                              : static_cast<int64_t>(SliceOp(slice).starts_attribute().size());
    std::optional<IntList> axes = SliceOp(slice).axes();
    if (axes && axes->empty() && count <= sinker.rank()) {
      for (int64_t axis = 0; axis < count; ++axis) axes->push_back(axis);
    }
    if (axes) axes = sinker.SourceAxes(*axes);
    if (!axes || axes->empty() || (starts != nullptr && !IsInteger(starts->type().element()))) {
      return Declined("the axes are not constant");
    }
    return Finish(slice, WithList(slice, sinker.source, SliceOp::kAxes, *axes, rewriter),
                  sinker.perm, rewriter);
  });
}

Outcome PastGather(Node& gather, Rewriter& rewriter) {
  const int index_rank = GatherOp(gather).indices()->type().rank();
  if (index_rank != 0 && index_rank != 1) return NoMatch();
  return WithSinker(gather, 1, rewriter, [&](const Sinker& sinker) {
    const std::optional<int64_t> axis = sinker.SourceAxis(GatherOp(gather).axis());
    if (!axis) return NoMatch();
    if (GatherOp(gather).indices()->type().count() != 1 && !PermAhead(gather, rewriter)) {
      return Declined("the Transpose may move more data");
    }
    Value* result = WithData(gather, {sinker.source}, rewriter, {attr::Axis(*axis)});
    return Finish(gather, result, index_rank == 0 ? PermWithout(sinker.perm, {*axis}) : sinker.perm,
                  rewriter);
  });
}

// `list` has one number for each axis, or those for the starts and then those for the ends.
std::optional<IntList> ForSourceAxes(const std::optional<IntList>& list, size_t per_axis,
                                     const Sinker& sinker) {
  const size_t rank = sinker.perm.size();
  if (!list || rank == 0 || list->size() != per_axis * rank) return std::nullopt;
  IntList moved(list->size());
  for (size_t i = 0; i < list->size(); ++i) {
    moved[i - i % rank + sinker.perm[i % rank]] = (*list)[i];
  }
  return moved;
}

Outcome PastPadOrTile(Node& node, Rewriter& rewriter) {
  return WithSinker(node, 1, rewriter, [&](const Sinker& sinker) {
    // Tile has its repeats where Pad has its amounts.
    const PadOp pad(node);
    const bool lists_axes = pad.axes() != nullptr;
    const Argument argument = {PadOp::kPads.attribute,
                               lists_axes ? PadOp::kAxes : PadOp::kPads.input};
    MaybeInts list = pad.IntsOf(argument);
    if (list) {
      list = lists_axes ? sinker.SourceAxes(*list)
                        : ForSourceAxes(list, node.op() == Op::kPad ? 2 : 1, sinker);
    }
    if (!list) return Declined("the arguments are not constant");
    if (!PermAhead(node, rewriter)) return Declined("the Transpose would move more data");
    Value* result = WithList(node, sinker.source, argument, *list, rewriter);
    return Finish(node, result, sinker.perm, rewriter);
  });
}

Outcome PastSoftmax(Node& node, Rewriter& rewriter) {
  return WithSinker(node, 1, rewriter, [&](const Sinker& sinker) {
    const bool flattens = rewriter.opset() < kFirstOpsetWithSoftmaxOnOneAxis;
    const int64_t given = SoftmaxOp(node).axis();
    const std::optional<int64_t> axis = sinker.SourceAxis(given);
    if (!axis) return NoMatch();
    const int last = sinker.rank() - 1;
    if (flattens && (*axis != last || NormalizeAxis(given, sinker.rank()) != last)) {
      return Declined("before opset 13 it works on all the axes from its own");
    }
    if (*axis != last && PermAhead(node, rewriter) != InversePerm(sinker.perm)) {
      if (const char* reason = Objection(rewriter.target(), Habit::kInnerSoftmax, node))
        return Declined(reason);
    }
    Value* result = WithData(node, {sinker.source}, rewriter, {attr::Axis(*axis)});
    return Finish(node, result, sinker.perm, rewriter);
  });
}

// A Transpose that gives `part` would merge into its reader.
bool ReaderAbsorbsTranspose(const Value& part, Perm perm, Rewriter& rewriter) {
  if (part.is_unused() || PermOf(SoleReader(part))) return true;
  const Type& type = part.type();
  if (type.rank() != static_cast<int>(perm.size())) return false;
  const auto dims = Permuted(type.dims(), InversePerm(perm));
  return MovesOnlyUnitDims(dims, perm) &&
         ReaderAbsorbsReshaping(part, rewriter.types().Tensor(type.element(), dims), rewriter);
}

Outcome PastSplit(Node& split, Rewriter& rewriter) {
  return WithSinker(split, 1, rewriter, [&](const Sinker& sinker) {
    const std::optional<int64_t> axis = sinker.SourceAxis(SplitOp(split).axis());
    if (!axis) return NoMatch();
    if (std::count_if(split.outputs().begin(), split.outputs().end(), [&](const Value* part) {
          return part != nullptr && !ReaderAbsorbsTranspose(*part, sinker.perm, rewriter);
        }) > 1) {
      return Declined("several parts would need a Transpose");
    }
    absl::InlinedVector<Value*, 2> inputs = {sinker.source};
    if (Value* sizes = SplitOp(split).split_input()) inputs.push_back(sizes);
    const Node& ahead = rewriter.AddLike(split, inputs, {attr::Axis(*axis)});
    for (size_t i = 0; i < split.num_outputs(); ++i) {
      Value* part = split.output(i);
      if (part == nullptr || part->is_unused()) continue;
      rewriter.Replace(*part, *Transposed(ahead.output(i), sinker.perm, rewriter));
    }
    return Rewritten();
  });
}

constexpr Rule Sinking(std::string_view name, Rule::Apply apply, std::string_view summary) {
  return Rule(name, apply, summary).In(Phase::kSink);
}

constexpr Rule kRules[] = {
    Sinking("sink-transpose", PastElementwise,
            "f(Transpose(x), c) => Transpose(f(x, c')) for elementwise f")
        .AtTraits(kElementwise | kSometimesElementwise),
    // A sum over another axis adds in another order.
    Sinking("sink-transpose-reduce", PastReduction,
            "ReduceSum(Transpose(x)) => Transpose(ReduceSum(x)), and so for ArgMax")
        .AtTraits(kReduction | kArgReduction)
        .Inexact(),
    Sinking("sink-transpose-softmax", PastSoftmax,
            "Softmax(Transpose(x)) => Transpose(Softmax(x)) if it cancels or the axis becomes last")
        .AtTraits(kSoftmaxLike)
        .Inexact(),
    Sinking("sink-transpose-concat", PastConcat,
            "Concat(Transpose(a), Transpose(b)) => Transpose(Concat(a, b))")
        .At({Op::kConcat}),
    Sinking("sink-transpose-split", PastSplit,
            "Split(Transpose(x)) => Transpose(Split(x))... if at most one stays")
        .At({Op::kSplit}),
    Sinking("sink-transpose-slice", PastSlice, "Slice(Transpose(x)) => Transpose(Slice(x))")
        .At({Op::kSlice}),
    Sinking("sink-transpose-gather", PastGather,
            "Gather(Transpose(x), i) => Transpose(Gather(x, i))")
        .At({Op::kGather}),
    Sinking("sink-transpose-pad", PastPadOrTile,
            "Pad(Transpose(x)) => Transpose(Pad(x)) if another Transpose follows, and so for Tile")
        .At({Op::kPad, Op::kTile}),
};

}  // namespace

RuleFamily TransposeSinkingRules() { return {"transpose-sinking", kRules}; }

}  // namespace graft
