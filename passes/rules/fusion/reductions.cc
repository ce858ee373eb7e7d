// Softmax, LogSoftmax and global pooling, spelled out with Reduce operators.

#include <optional>

#include "graft/ops/views/operators.h"
#include "graft/passes/rewriter.h"
#include "graft/passes/rules/common/operands.h"
#include "graft/passes/rules/families.h"

namespace graft {
namespace {

// The one axis that a Reduce node reduces and keeps, counted from the end if the rank is known.
std::optional<int64_t> KeptAxisOf(const Node& reduce) {
  const std::optional<IntList> axes = ReduceOp(reduce).axes();
  if (!axes || axes->size() != 1 || !ReduceOp(reduce).keepdims()) return std::nullopt;
  const int rank = reduce.input(0)->type().rank();
  if (rank < 0) return axes->front();
  const std::optional<int> axis = NormalizeAxis(axes->front(), rank);
  return axis ? std::optional<int64_t>(*axis - rank) : std::nullopt;
}

Outcome ReplaceBySoftmax(Node& node, Op op, Value* x, const Node& reduce, Rewriter& rewriter) {
  std::optional<int64_t> axis = KeptAxisOf(reduce);
  if (!axis) return Declined("it does not reduce and keep one axis");
  if (!rewriter.CanCreate(op, ElementOf(x))) return Declined(kNoKernel);
  // Before opset 13 it covers all axes from the given one on, and before 11 that is not negative.
  if (rewriter.opset() < 13 && *axis != -1) return Declined("the opset's Softmax flattens");
  if (rewriter.opset() < 11) *axis += x->type().rank();
  if (rewriter.opset() < 11 && *axis < 0) return Declined("the rank is unknown");
  return rewriter.Replace(node, rewriter.Add(op, {x}, {attr::Axis(*axis)}));
}

Outcome FuseSoftmax(Node& node, Rewriter& rewriter) {
  const Node* exp = node.input(0)->ProducerIf(Op::kExp);
  const Node* sum = exp != nullptr ? SoleProducer(node, 1, Op::kReduceSum) : nullptr;
  if (sum == nullptr || sum->input(0) != exp->output()) return NoMatch();
  if (exp->output()->num_uses() != 2 || &exp->graph() != &node.graph()) {
    return Declined("the exponentials are used again");
  }
  return ReplaceBySoftmax(node, Op::kSoftmax, exp->input(0), *sum, rewriter);
}

// Log(Softmax(x)) is no such spelling: it is -inf where the Softmax underflows.
Outcome FuseLogSoftmax(Node& node, Rewriter& rewriter) {
  Value* x = node.input(0);
  const Node* last = SoleProducer(node, 1);
  if (last == nullptr) return NoMatch();
  if (last->op() == Op::kReduceLogSumExp && last->input(0) == x) {
    return ReplaceBySoftmax(node, Op::kLogSoftmax, x, *last, rewriter);
  }
  const Node* sum = last->op() == Op::kLog ? SoleProducer(*last, 0, Op::kReduceSum) : nullptr;
  const Node* exp = sum != nullptr ? SoleProducer(*sum, 0, Op::kExp) : nullptr;
  if (exp == nullptr || exp->input(0) != x) return NoMatch();
  return ReplaceBySoftmax(node, Op::kLogSoftmax, x, *sum, rewriter);
}

Outcome DropSoftmaxShift(Node& node, Rewriter& rewriter) {
  const Node* sub = node.input(0)->ProducerIf(Op::kSub);
  const Node* max = sub != nullptr ? sub->input(1)->ProducerIf(Op::kReduceMax) : nullptr;
  if (max == nullptr || max->input(0) != sub->input(0)) return NoMatch();
  const int rank = sub->input(0)->type().rank();
  int64_t axis = SoftmaxOp(node).axis();
  if (axis >= 0 && rank >= 0) axis -= rank;
  if (KeptAxisOf(*max) != axis || (rewriter.opset() < 13 && axis != -1)) {
    return Declined("the maximum is over other axes");
  }
  node.SetInput(0, sub->input(0));
  return Rewritten();
}

Outcome MeanToGlobalPool(Node& node, Rewriter& rewriter) {
  Value* x = node.input(0);
  if (x->type().rank() < 4 || FirstOfTrailingAxes(node) != 2) return NoMatch();
  if (!rewriter.CanCreate(Op::kGlobalAveragePool, ElementOf(x))) return Declined(kNoKernel);
  for (const Habit habit : {Habit::kWideGlobalPool, Habit::kVolumeGlobalPool}) {
    if (const char* reason = Objection(rewriter.target(), habit, node)) return Declined(reason);
  }
  for (const Dim dim : x->type().dims().subspan(1)) {
    if (LowerBound(dim) > 0) continue;
    if (const char* reason = Objection(rewriter.target(), Habit::kEmptyPool, node))
      return Declined(reason);
  }
  if (const char* reason = Objection(rewriter.target(), Habit::kNormalizationMean, node))
    return Declined(reason);
  return rewriter.Replace(node, rewriter.Add(Op::kGlobalAveragePool, {x}));
}

constexpr Rule kRules[] = {
    InexactFusion("fuse-softmax", FuseSoftmax, "Exp(x) / ReduceSum(Exp(x)) => Softmax(x)")
        .At({Op::kDiv}),
    InexactFusion("fuse-log-softmax", FuseLogSoftmax, "x - Log(ReduceSum(Exp(x))) => LogSoftmax(x)")
        .At({Op::kSub}),
    InexactFusion("drop-softmax-shift", DropSoftmaxShift, "Softmax(x - ReduceMax(x)) => Softmax(x)")
        .At({Op::kSoftmax, Op::kLogSoftmax}),
    // Last, since a Transpose sinks through a ReduceMean but not through a pool.
    Rule("mean-to-global-pool", MeanToGlobalPool,
         "ReduceMean over the spatial axes => GlobalAveragePool")
        .At({Op::kReduceMean})
        .In(Phase::kCleanUp)
        .Inexact(),
};

}  // namespace

RuleFamily ReductionRules() { return {"reductions", kRules}; }

}  // namespace graft
