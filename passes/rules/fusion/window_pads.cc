// A Pad, folded into the pads of the Conv or the pool that reads it.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "graft/ops/views/movement.h"
#include "graft/passes/rewriter.h"
#include "graft/passes/rules/common/bounds.h"
#include "graft/passes/rules/common/operands.h"
#include "graft/passes/rules/families.h"
#include "graft/passes/targets/standard.h"

namespace graft {
namespace {

// Far more than any window, and small enough to add.
constexpr int64_t kMaxPad = int64_t{1} << 30;

// Why the Pad's amounts cannot be added to the window's own; null if `sums` has them.
const char* SumPads(const Node& pad, const Node& window, IntList& sums) {
  const std::string_view auto_pad = WindowOp(window).auto_pad();
  if (auto_pad != "NOTSET" && auto_pad != "VALID") return "the window has auto_pad";
  const std::optional<IntList> amounts = AmountsOf(PadOp(pad), pad.input(0)->type().rank());
  if (!amounts || amounts->size() < 6 || amounts->size() % 2 != 0) return "the amounts are unknown";
  const size_t rank = amounts->size() / 2;
  for (size_t i = 0; i < amounts->size(); ++i) {
    const int64_t amount = (*amounts)[i];
    if (amount < 0 || amount > kMaxPad) return "an amount is negative or huge";
    if (i % rank < 2 && amount != 0) return "the batch or the channels are padded";
    if (i % rank >= 2) sums.push_back(amount);
  }
  const IntSpan own = WindowOp(window).pads();
  if (!own.empty() && (own.size() != sums.size() || auto_pad == "VALID")) {
    return "the window's pads are malformed";
  }
  for (size_t i = 0; i < own.size(); ++i) {
    if (own[i] < 0 || own[i] > kMaxPad) return "an amount is negative or huge";
    sums[i] += own[i];
  }
  return nullptr;
}

void TakeOver(const Node& pad, Node& window, const IntList& sums) {
  window.RemoveAttribute(Attr::kAutoPad);
  window.SetAttribute(attr::Pads(sums));
  window.SetInput(0, pad.input(0));
}

bool IsPlusZero(std::optional<double> fill) { return fill == 0.0 && !std::signbit(*fill); }

Outcome PadIntoConv(Node& conv, Rewriter& rewriter) {
  const Node* pad = conv.input(0)->ProducerIf(Op::kPad);
  if (pad == nullptr) return NoMatch();
  if (!IsPlusZero(FillOf(PadOp(*pad)))) return Declined("the fill is not zero");
  IntList sums;
  if (const char* reason = SumPads(*pad, conv, sums)) return Declined(reason);
  if (const char* reason = Objection(rewriter.target(), Habit::kPaddedPointwiseConv, conv))
    return Declined(reason);
  TakeOver(*pad, conv, sums);
  return Rewritten();
}

// A pool has no result for a window that holds no data.
const char* WhyWindowMayBeEmpty(const Node& pad, const Node& pool, const IntList& sums) {
  const IntSpan kernel = PoolOp(pool).kernel_shape();
  const IntSpan dilations = PoolOp(pool).dilations();
  bool is_covered =
      kernel.size() * 2 == sums.size() && !PoolOp(pool).ceil_mode() &&
      std::all_of(dilations.begin(), dilations.end(), [](int64_t d) { return d == 1; });
  for (size_t i = 0; is_covered && i < sums.size(); ++i) {
    is_covered = sums[i] < kernel[i % kernel.size()];
  }
  if (!is_covered) return "a window may hold only padding";
  for (size_t i = 0; i < kernel.size(); ++i) {
    const Dim extent = pad.input(0)->type().dim(static_cast<int64_t>(i) + 2);
    if (LowerBound(extent) < 1) return "the input may be empty";
  }
  return nullptr;
}

Outcome PadIntoAveragePool(Node& pool, Rewriter& /*rewriter*/) {
  const Node* pad = pool.input(0)->ProducerIf(Op::kPad);
  if (pad == nullptr) return NoMatch();
  if (!IsPlusZero(FillOf(PadOp(*pad)))) return Declined("the fill is not zero");
  const IntSpan own = PoolOp(pool).pads();
  if (!PoolOp(pool).count_include_pad() &&
      std::any_of(own.begin(), own.end(), [](int64_t amount) { return amount != 0; })) {
    return Declined("the pool does not count its own padding");
  }
  IntList sums;
  if (const char* reason = SumPads(*pad, pool, sums)) return Declined(reason);
  if (const char* reason = WhyWindowMayBeEmpty(*pad, pool, sums)) return Declined(reason);
  TakeOver(*pad, pool, sums);
  pool.SetAttribute(attr::CountIncludePad(true));
  return Rewritten();
}

// MaxPool ignores its padding, which is as if the fill were no larger than any element.
Outcome PadIntoMaxPool(Node& pool, Rewriter& /*rewriter*/) {
  const Node* pad = pool.input(0)->ProducerIf(Op::kPad);
  if (pad == nullptr) return NoMatch();
  if (!HasOneResult(pool)) return Declined("the indices would change");
  const Node* source = pad->input(0)->producer();
  const auto bounds = source != nullptr ? BoundsOf(*source) : std::nullopt;
  const double least = bounds ? bounds->low : -std::numeric_limits<double>::infinity();
  const std::optional<double> fill = FillOf(PadOp(*pad));
  if (!fill || !(*fill <= least)) return Declined("the fill may be the maximum");
  IntList sums;
  if (const char* reason = SumPads(*pad, pool, sums)) return Declined(reason);
  if (const char* reason = WhyWindowMayBeEmpty(*pad, pool, sums)) return Declined(reason);
  TakeOver(*pad, pool, sums);
  return Rewritten();
}

constexpr Rule kRules[] = {
    Rule("pad-into-conv", PadIntoConv, "Conv(Pad(x)) => Conv(x), for a fill of zero")
        .At({Op::kConv})
        .In(Phase::kFuse),
    Rule("pad-into-average-pool", PadIntoAveragePool,
         "AveragePool(Pad(x)) => AveragePool(x), for a fill of zero")
        .At({Op::kAveragePool})
        .Since(7)
        .In(Phase::kFuse)
        .Inexact(),
    Rule("pad-into-max-pool", PadIntoMaxPool,
         "MaxPool(Pad(x)) => MaxPool(x), for a fill that never exceeds x")
        .At({Op::kMaxPool})
        .In(Phase::kFuse)
        .Inexact(),
};

}  // namespace

RuleFamily WindowPadRules() { return {"window-pads", kRules}; }

}  // namespace graft
