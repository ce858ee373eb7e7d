// Moves reshapings towards the outputs, past elementwise operators, so that they meet and merge.
//
// Each firing takes a reshaping strictly past one operator and kills the reshaping that it
// bypasses. Whether an operand is constant is one cached bit, so a firing never looks further than
// its own operands.

#include <algorithm>
#include <optional>

#include "graft/passes/rules/common/reshaping.h"
#include "graft/passes/rules/families.h"
#include "graft/passes/rules/layout/sinking.h"

namespace graft {
namespace {

// Trying each operand of a wide Sum as the leader would be quadratic.
constexpr int kMaxLeaders = 3;

// What the operator reads in place of one operand, once it comes before the reshaping.
struct Operand {
  Value* value = nullptr;
  Rearrangement change;
  const char* obstacle = nullptr;
};

Operand Blocked(const char* obstacle) { return {nullptr, {}, obstacle}; }

// The dims with which a constant that broadcasts to `to` broadcasts alike to `from`.
std::optional<IntList> DimsBeforeReshaping(const Type& constant, Dims from, Dims to, DimMath math) {
  const int padding = static_cast<int>(to.size()) - constant.rank();
  IntList dims(from.size(), 1);
  for (const Run& run : SplitIntoRuns(from, to, math)) {
    bool all_ones = true;
    bool whole = true;
    for (int axis = run.to_begin; axis < run.to_end; ++axis) {
      const Dim dim = axis < padding ? Dim(1) : constant.dim(axis - padding);
      all_ones &= dim.Is(1);
      whole &= ProvablyEqual(dim, to[axis]);
    }
    if (all_ones) continue;
    if (!whole) return std::nullopt;
    for (int axis = run.from_begin; axis < run.from_end; ++axis) {
      if (!from[axis].is_number()) return std::nullopt;
      dims[axis] = from[axis].number();
    }
  }
  if (CountElements(dims) != constant.count()) return std::nullopt;
  return dims;
}

// Each case also proves that `operand` does not broadcast the result beyond the reshaping's shape.
Operand OperandBefore(const Node& reshaping, Value& operand, const Rewriter& rewriter) {
  if (&operand == reshaping.output()) return {reshaping.input(0)};
  const Type& from = reshaping.input(0)->type();
  const Type& to = reshaping.output()->type();
  const Type& type = operand.type();

  const Node* twin = ReshapingProducer(operand);
  if (twin != nullptr && ProvablySameShape(type, to) &&
      ProvablySameShape(twin->input(0)->type(), from)) {
    return {twin->input(0)};
  }
  if (!type.has_rank() || type.rank() > std::max(to.rank(), 0)) {
    return Blocked("an operand may raise the rank");
  }
  Rearrangement change;
  if (type.count() == 1) {
    if (type.rank() > std::max(from.rank(), 0)) change.dims.emplace();
  } else if (!operand.is_constant_derived()) {
    return Blocked("an operand is neither constant, one element, nor reshaped alike");
  } else {
    if (!type.count() || !from.has_rank()) return Blocked("a shape is unknown");
    const auto dims = DimsBeforeReshaping(type, from.dims(), to.dims(), rewriter.math());
    if (!dims) return Blocked("a constant would have to be expanded");
    change = BroadcastingAs(type, *dims);
  }
  if (!CanRearrange(operand, change, rewriter)) return Blocked("an operand cannot be reshaped");
  return {&operand, change};
}

Outcome SinkQuantizer(const Node& reshaping, Node& node, Rewriter& rewriter) {
  std::optional<int> axis = ScaleAxisOf(node);
  if (!axis) return Declined("the scales are blocked, or of unknown shape");
  Value* source = reshaping.input(0);
  if (*axis != kOneScale) {
    axis = SameAxisAfterReshaping(reshaping.output()->type().dims(), source->type().dims(), *axis,
                                  rewriter.math());
    if (!axis) return Declined("the reshaping splits or merges the axis of the scales");
  }
  Value* result = QuantizerAlong(*axis, node, source, rewriter);
  return rewriter.Replace(node, WithData(reshaping, {result}, rewriter));
}

// The reshaping keeps its arguments: its new input has the old one's shape, so 0 and -1 mean the
// same.
Outcome SinkPast(const Node& reshaping, Node& node, size_t num_operands, Rewriter& rewriter) {
  if (const char* obstacle = ObstacleToSinking(reshaping, node, rewriter))
    return Declined(obstacle);
  if (IsQuantizer(node)) return SinkQuantizer(reshaping, node, rewriter);

  absl::InlinedVector<Operand, 3> operands;
  for (size_t i = 0; i < num_operands; ++i) {
    if (node.input(i) == nullptr) return NoMatch();
    operands.push_back(OperandBefore(reshaping, *node.input(i), rewriter));
    if (operands.back().obstacle != nullptr) return Declined(operands.back().obstacle);
  }
  absl::InlinedVector<Value*, 3> inputs;
  for (const Operand& operand : operands) {
    inputs.push_back(Rearranged(*operand.value, operand.change, node, rewriter));
  }
  return rewriter.Replace(node, WithData(reshaping, {WithData(node, inputs, rewriter)}, rewriter));
}

Outcome SinkReshape(Node& node, Rewriter& rewriter) {
  if (std::none_of(node.operands().begin(), node.operands().end(), [](const Use& use) {
        return use.value() != nullptr && ReshapingProducer(*use.value()) != nullptr;
      })) {
    return NoMatch();
  }
  const size_t num_operands = NumElementwiseInputs(node, rewriter);
  // PRelu's slope broadcasts one way only, so it does not lead.
  const size_t num_leading = node.op() == Op::kPRelu ? num_operands / 2 : num_operands;
  Outcome outcome = NoMatch();
  int tries = 0;
  for (size_t i = 0; i < num_leading && tries < kMaxLeaders && !outcome.rewritten; ++i) {
    const Value* operand = node.input(i);
    const Node* reshaping = operand != nullptr ? ReshapingProducer(*operand) : nullptr;
    if (reshaping == nullptr || operand->is_constant_derived()) continue;
    if (DiesWith(*operand, node)) {
      ++tries;
      outcome = SinkPast(*reshaping, node, num_operands, rewriter);
    } else if (tries == 0) {
      outcome = Declined("the reshaping has other readers");
    }
  }
  return outcome;
}

constexpr Rule kRules[] = {
    Rule("sink-reshape", SinkReshape, "f(Reshape(x), c) => Reshape(f(x, c')) for elementwise f")
        .AtTraits(kElementwise | kSometimesElementwise)
        .In(Phase::kSink),
};

}  // namespace

RuleFamily ReshapeSinkingRules() { return {"reshape-sinking", kRules}; }

}  // namespace graft
