// Spares a reader the tensor that an Expand or a ConstantOfShape would write out for it. Each
// firing takes such a node off one path.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "graft/ops/views/operators.h"
#include "graft/ops/views/traits.h"
#include "graft/passes/rules/common/operands.h"
#include "graft/passes/rules/families.h"

namespace graft {
namespace {

// The operands broadcast to the node's shape also with a `replacement` for the one at `index`.
bool KeepsShapeWith(const Node& node, size_t index, const Type& replacement, DimMath math) {
  const Type& result = node.output()->type();
  DimList dims(result.dims().size(), 1);
  int rank = 0;
  for (size_t i = 0; i < node.num_inputs(); ++i) {
    if (node.input(i) == nullptr) return false;
    const Type& type = i == index ? replacement : node.input(i)->type();
    if (!type.has_rank() || type.rank() > result.rank()) return false;
    rank = std::max(rank, type.rank());
    for (int back = 1; back <= type.rank(); ++back) {
      Dim& dim = dims[dims.size() - back];
      dim = math.Broadcast(dim, type.dim(-back));
    }
  }
  return rank == result.rank() && ProvablyEqual(dims, result.dims());
}

Outcome AbsorbExpand(Node& node, Rewriter& rewriter) {
  constexpr size_t kMaxOperands = 8;  // The time is quadratic in them.
  if (node.num_inputs() > kMaxOperands) return NoMatch();
  Outcome outcome = NoMatch();
  for (size_t i = 0; i < node.num_inputs(); ++i) {
    const Node* expand =
        node.input(i) != nullptr ? node.input(i)->ProducerIf(Op::kExpand) : nullptr;
    if (expand == nullptr) continue;
    if (const char* reason = WhyOperandMustNotShrink(node, i, rewriter)) {
      if (!outcome.rewritten) outcome = Declined(reason);
    } else if (KeepsShapeWith(node, i, expand->input(0)->type(), rewriter.math())) {
      node.SetInput(i, expand->input(0));
      outcome = Rewritten();
    } else if (!outcome.rewritten) {
      outcome = Declined("the other operands do not give the same shape");
    }
  }
  return outcome;
}

bool HoldsOnlyZeros(const Tensor& tensor) {
  constexpr int64_t kMaxScanned = 1 << 14;  // Many nodes may share it.
  const std::optional<NumberList> numbers =
      tensor.count() <= kMaxScanned ? NumbersOf(tensor) : std::nullopt;
  return numbers && std::all_of(numbers->begin(), numbers->end(),
                                [](double number) { return number == 0 && !std::signbit(number); });
}

bool IsAllZeros(const Value* value) {
  constexpr int kMaxSteps = 8;
  for (int step = 0; step < kMaxSteps; ++step) {
    if (const Tensor* constant = value->constant()) return HoldsOnlyZeros(*constant);
    const Node* producer = value->producer();
    if (producer != nullptr && producer->Is(Op::kConstantOfShape)) {
      const ConstantOfShapeOp fill(*producer);
      return !fill.has_value() || (fill.value() != nullptr && HoldsOnlyZeros(*fill.value()));
    }
    if (producer == nullptr || !HasTrait(*producer, kReshaping | kCopying)) break;
    value = producer->input(0);
  }
  return false;
}

Outcome DropZeroState(Node& recurrent, Rewriter& /*rewriter*/) {
  Outcome outcome = NoMatch();
  for (const size_t index : {RecurrentOp::kInitialH, RecurrentOp::kInitialC}) {
    if (recurrent.input(index) == nullptr || !IsAllZeros(recurrent.input(index))) continue;
    recurrent.SetInput(index, nullptr);
    size_t count = recurrent.num_inputs();
    while (recurrent.input(count - 1) == nullptr) --count;
    recurrent.ResizeInputs(count);
    outcome = Rewritten();
  }
  return outcome;
}

constexpr Rule kRules[] = {
    Rule("absorb-expand", AbsorbExpand, "Add(Expand(x), y) => Add(x, y) if y broadcasts x as far")
        .AtTraits(kBroadcasting),
    Rule("drop-zero-state", DropZeroState, "LSTM(x, ..., zeros, zeros) => LSTM(x, ...)")
        .AtTraits(kRecurrent),
};

}  // namespace

RuleFamily FillRules() { return {"fills", kRules}; }

}  // namespace graft
