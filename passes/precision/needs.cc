// No data is run. Activations are taken to be near 1, and one sweep follows what the constants and
// the operators make of that. A second, against the flow, finds what feeds an exact operand.

#include "graft/passes/precision/needs.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/ir/constants.h"
#include "graft/ir/status.h"
#include "graft/ops/views/operators.h"
#include "graft/ops/views/traits.h"
#include "graft/passes/precision/ranges.h"

namespace graft::precision {
namespace {

using Kind = Unit::Kind;
using Role = Operand::Role;

constexpr char kMisfit[] = "a constant does not fit";
constexpr char kLarge[] = "constants make its values too large";
constexpr char kTiny[] = "constants make its values too small";
constexpr char kMask[] = "it computes or applies a mask that does not fit";
constexpr char kGivenMask[] = "it shapes an input that may be a mask";
constexpr char kCounted[] = "it computes with positions, sizes or other wide numbers";
constexpr char kStatistic[] = "it computes or applies a statistic, such as a sum of squares";
constexpr char kEpsilon[] = "it relies on a constant that is too small for the type";
constexpr char kAccumulator[] = "it accumulates in a loop";

// Exporters mask with -10000 or less.
constexpr double kHighestMask = -9000;

struct Limits {
  double greatest;     // The type's.
  double layer_input;  // Above this, a sum of products may overflow.
  double large;        // Above this, what is computed from an activation of 64 overflows.
  double tiny;         // Below this, fewer than 7 bits are left.
};
constexpr Limits kFloat16Limits = {65504, 16384, 1024, 0x1p-17};
constexpr Limits kBfloat16Limits = {0x1.fep127, 0x1p126, 0x1p122, 0x1p-126};

enum class Masks : uint8_t {
  kNone,
  kOne,     // Its very low elements all mean "left out".
  kGraded,  // They may differ in a way that matters, as in a sum of two masks.
};

struct Estimate {
  double size = 1;     // Of the largest elements.
  double divisor = 1;  // Of the smallest, for a constant; otherwise `size`.
  Masks masks = Masks::kNone;
  bool is_constant = false;  // Its elements come from constants alone.
  bool is_learned = false;   // It comes from a layer.
  bool is_given = false;     // It comes from a float input, through no layer.
  // Why its size or its digits may be beyond 16 bits, whatever the constants.
  const char* wide_because = nullptr;
};

bool Normalizes(Op op) {
  return HasTrait(op, kLayerNormalizing) || op == Op::kBatchNormalization ||
         op == Op::kInstanceNormalization || op == Op::kGroupNormalization ||
         op == Op::kLpNormalization || op == Op::kMeanVarianceNormalization;
}

// Its results are small whatever it reads.
bool Saturates(Op op) {
  switch (op) {
    case Op::kAtan:
    case Op::kCos:
    case Op::kErf:
    case Op::kHardSigmoid:
    case Op::kHardmax:
    case Op::kLog:
    case Op::kSigmoid:
    case Op::kSign:
    case Op::kSin:
    case Op::kSoftmax:
    case Op::kSoftsign:
    case Op::kTanh:
      return true;
    default:
      return Normalizes(op) || HasTrait(op, kRecurrent);
  }
}

bool Adds(Op op) { return op == Op::kAdd || op == Op::kSub || op == Op::kSum; }
bool Scales(Op op) { return op == Op::kMul || op == Op::kDiv; }
bool TakesGreatest(Op op) {
  return op == Op::kReduceMax || op == Op::kMaxPool || op == Op::kGlobalMaxPool;
}
bool Attends(const Unit& unit) {
  return unit.is_layer && unit.node->op_name().type.find("Attention") != std::string_view::npos;
}

bool HasReader(const Value& value, Op op) {
  for (const Use& use : value.uses()) {
    if (use.user().op() == op) return true;
  }
  return false;
}

// Squares, exponentials and sums, and the mean that a normalization takes off.
bool StartsStatistic(const Unit& unit) {
  if (!unit.is_sound || unit.node->output() == nullptr) return false;
  const Node& node = *unit.node;
  switch (node.op()) {
    case Op::kMul:
      return node.input(0) == node.input(1);
    case Op::kPow:  // The cube in Gelu ends in a Tanh, where an overflow does no harm.
      return ConstantNumber(node.input(1)) != 3.0 || !HasReader(*node.output(), Op::kMul);
    case Op::kReduceMean:
      return HasReader(*node.output(), Op::kSub);
    case Op::kCumSum:
    case Op::kExp:
    case Op::kReduceL1:
    case Op::kReduceL2:
    case Op::kReduceLogSum:
    case Op::kReduceLogSumExp:
    case Op::kReduceProd:
    case Op::kReduceSum:
    case Op::kReduceSumSquare:
      return true;
    default:
      return false;
  }
}

// The one reader of a value's elements, or null.
const Node* SoleReader(const Value& value) {
  const Node* reader = nullptr;
  for (const Use& use : value.uses()) {
    if (use.user().op() == Op::kShape) continue;
    if (reader != nullptr) return nullptr;
    reader = &use.user();
  }
  return reader;
}

class Analysis {
 public:
  explicit Analysis(Units& units)
      : units_(units),
        limits_(units.to == ElementType::kFloat16 ? kFloat16Limits : kBfloat16Limits),
        estimates_(units.producers.size()) {}

  absl::Status Run(int threads) {
    GRAFT_RETURN_IF_ERROR(ScanConstants(threads));
    // A second sweep sees what a loop's body hands to its next round.
    const bool loops = std::any_of(units_.list.begin(), units_.list.end(),
                                   [](const Unit& unit) { return unit.kind == Kind::kLoopEntry; });
    for (int sweep = loops ? 2 : 1; sweep > 0; --sweep) {
      for (Unit& unit : units_.list) Visit(unit);
    }
    KeepSources();
    return absl::OkStatus();
  }

 private:
  const Estimate& Of(const Operand& operand) const { return estimates_[operand.value().id()]; }
  const Estimate& Of(const Node& node, size_t input) const {
    return estimates_[node.input(input)->id()];
  }
  bool IsTiny(double size) const { return size > 0 && size < limits_.tiny; }

  // The stored data that decides the unit's first result, other than its operands.
  static const Tensor* OwnTensor(const Unit& unit) {
    if (unit.results.empty()) return nullptr;
    if (unit.kind == Kind::kPort) return unit.results[0]->initializer();
    if (unit.op() == Op::kConstantOfShape) return ConstantOfShapeOp(*unit.node).value();
    return unit.op() == Op::kCast && unit.operands.empty() && unit.node->input(0) != nullptr
               ? unit.node->input(0)->constant()
               : nullptr;
  }

  absl::Status ScanConstants(int threads) {
    std::vector<const Value*> values;
    std::vector<const Tensor*> tensors;
    const auto note = [&](const Value& value, const Tensor* tensor) {
      if (tensor == nullptr || tensor->is_sparse() || !recipes::CanCompute(tensor->element()) ||
          std::exchange(estimates_[value.id()].is_constant, true)) {
        return;
      }
      values.push_back(&value);
      tensors.push_back(tensor);
    };
    for (const Unit& unit : units_.list) {
      for (const Operand& operand : unit.operands)
        note(operand.value(), operand.value().constant());
      const bool is_fixed_port = unit.kind == Kind::kPort && unit.kept_because != nullptr;
      if (!unit.results.empty() && !is_fixed_port) note(*unit.results[0], OwnTensor(unit));
    }
    GRAFT_ASSIGN_OR_RETURN(const std::vector<recipes::Range> ranges, RangesOf(tensors, threads));
    for (size_t i = 0; i < values.size(); ++i) {
      estimates_[values[i]->id()] = OfConstant(ranges[i], tensors[i]->count());
    }
    return absl::OkStatus();
  }

  Estimate OfConstant(const recipes::Range& range, int64_t count) const {
    Estimate estimate = {range.peak(), range.least_magnitude};
    estimate.is_constant = true;
    if (range.least <= kHighestMask) {
      const bool is_plain = !range.has_infinity && range.greatest <= limits_.large;
      estimate.masks = is_plain ? Masks::kOne : Masks::kGraded;
    } else if (range.has_infinity && count < kLeastWeight) {
      estimate.masks = Masks::kGraded;  // It fits, but raising it would change what it means.
    } else if (count >= kLeastWeight && estimate.size <= limits_.greatest) {
      estimate.size = std::min(estimate.size, 1.0);  // Outliers say little of a weight's effect.
    }
    return estimate;
  }

  void Visit(Unit& unit) {
    if (unit.operands.empty()) return VisitSource(unit);
    const Operand* mask = MaskToApply(unit);
    Estimate result = Combine(unit, mask);
    const double size = SizeOf(unit, mask);
    result.size = result.divisor = std::min(size, 1e300);
    if (result.is_constant && HasTrait(unit.op(), kReshaping | kCopying)) {
      result.divisor = Of(unit.operands[0]).divisor;
    }
    for (Operand& operand : unit.operands) {
      const bool is_unseen = &operand == mask && Of(operand).masks == Masks::kNone;
      if (is_unseen) operand.exact_because = kGivenMask;
      operand.is_raised =
          is_unseen || (&operand == mask && Of(operand).size > -LowestMask(units_.to));
      if (&operand != mask && operand.role == Role::kFollows) Check(unit, operand, result);
    }
    if (result.size > limits_.large && !unit.results.empty()) {
      unit.Keep(result.masks != Masks::kNone ? kMask : kLarge);
    }
    if (unit.kind == Kind::kNode) {
      for (const Attribute& attribute : unit.node->attributes()) {
        if (std::isfinite(attribute.f()) && std::abs(attribute.f()) > limits_.greatest) {
          unit.Keep(kMisfit);
        }
      }
    }
    const char* seed = nullptr;
    if (StartsStatistic(unit) && !unit.node->output()->is_constant_derived()) seed = kStatistic;
    if (unit.op() == Op::kRange) seed = kCounted;
    if (unit.kind == Kind::kLoopEntry && Of(unit.operands[0]).is_constant) seed = kAccumulator;
    if (seed != nullptr) {
      unit.Keep(seed);
      result.is_constant = false;
      if (result.wide_because == nullptr) result.wide_because = seed;
    }
    for (const Value* value : unit.results) estimates_[value->id()] = result;
  }

  // A unit that makes floats from something else.
  void VisitSource(Unit& unit) {
    Estimate& result = estimates_[unit.results[0]->id()];
    result.is_given = unit.kind == Kind::kPort && unit.kept_because != nullptr;
    if (unit.op() == Op::kConstantOfShape && !result.is_constant) result = OfConstant({}, 1);
    if (result.is_constant) {
      if (result.size > limits_.greatest || IsTiny(result.size)) unit.Keep(kMisfit);
      if (result.size > limits_.large) unit.Keep(result.masks != Masks::kNone ? kMask : kLarge);
    } else if (unit.op() == Op::kCast && unit.node->input(0) != nullptr) {
      const Value* source = unit.node->input(0);
      const ElementType type = source->type().element();
      const std::optional<double> number = ConstantNumber(source);
      if (number && std::abs(*number) <= 256) {
        result = OfConstant({*number, *number, std::abs(*number)}, 1);
      } else if (BitsOf(type) > (IsInteger(type) ? 8 : 16) || type == ElementType::kUndefined) {
        result.wide_because = kCounted;
      }
    }
  }

  // Keeps the unit if it cannot take the operand in 16 bits.
  void Check(Unit& unit, const Operand& operand, Estimate& result) {
    const Estimate& input = Of(operand);
    const Tensor* constant = operand.value().constant();
    const double most = constant != nullptr ? limits_.greatest
                        : unit.is_layer     ? limits_.layer_input
                                            : limits_.large;
    if (input.size > most) {
      unit.Keep(input.masks != Masks::kNone ? kMask : constant != nullptr ? kMisfit : kLarge);
    }
    if (unit.is_layer || unit.kind == Kind::kPort) return;
    const bool is_argument =
        operand.value().type().count() == 1 || HasTrait(unit.op(), kQuantizing);
    if (input.is_constant && IsTiny(input.size) && is_argument) {
      unit.Keep(kEpsilon);
      if (!Scales(unit.op()) && !result.is_constant && result.wide_because == nullptr) {
        result.wide_because = kEpsilon;
      }
    }
    if (input.wide_because == nullptr) return;
    unit.Keep(input.wide_because);
    const int producer = units_.ProducerOf(operand.value());
    if (producer != Units::kNone) units_.list[producer].Keep(input.wide_because);
  }

  // An input that is added to scores may hold any number.
  const Operand* GivenMask(const Unit& unit) const {
    for (const Operand& operand : unit.operands) {
      if (!Of(operand).is_given) continue;
      const size_t index = operand.use->index();
      if (unit.op() == Op::kAttention
              ? index == AttentionOp::kAttnMask
              : unit.op() == Op::kAdd && Of(*unit.node, 1 - index).is_learned) {
        return &operand;
      }
    }
    return nullptr;
  }

  // The operand that is a single mask, if the unit applies it for a Softmax and for nothing else.
  const Operand* MaskToApply(const Unit& unit) {
    if (!Attends(unit) && unit.op() != Op::kAdd && unit.op() != Op::kWhere) return nullptr;
    const Operand* mask = nullptr;
    for (const Operand& operand : unit.operands) {
      const Estimate& input = Of(operand);
      if (input.masks == Masks::kNone && input.size <= limits_.large) continue;
      if (mask != nullptr || input.masks != Masks::kOne) return nullptr;
      mask = &operand;
    }
    if (mask != nullptr && Of(*mask).size <= limits_.large) return nullptr;
    if (mask == nullptr) mask = GivenMask(unit);
    if (mask == nullptr || unit.results.empty()) return nullptr;
    if (Attends(unit)) return mask;
    // A Cast on the way to the Softmax would meet the mask as it was.
    std::vector<std::pair<int, int>> ties;
    for (const Value* value = unit.results[0];;) {
      const Node* reader = SoleReader(*value);
      if (reader == nullptr || reader->output() == nullptr) return nullptr;
      const int next = units_.ProducerOf(*reader->output());
      if (next == Units::kNone) return nullptr;
      ties.emplace_back(units_.ProducerOf(*value), next);
      if (reader->op() == Op::kSoftmax) break;
      if (!HasTrait(*reader, kReshaping) && reader->op() != Op::kCast) return nullptr;
      value = reader->output();
    }
    units_.ties.insert(units_.ties.end(), ties.begin(), ties.end());
    return mask;
  }

  // All of the result's estimate but its size.
  Estimate Combine(const Unit& unit, const Operand* applied) const {
    const Op op = unit.op();
    Estimate result;
    result.is_constant = true;
    int num_masks = 0;
    int num_wide = 0;
    bool has_plain = false;
    bool has_other_large = false;
    for (const Operand& operand : unit.operands) {
      if (&operand == applied || operand.role == Role::kStays) continue;
      const Estimate& input = Of(operand);
      result.is_constant &= input.is_constant;
      result.is_learned |= input.is_learned;
      result.is_given |= input.is_given;
      result.masks = std::max(result.masks, input.masks);
      num_masks += input.masks != Masks::kNone ? 1 : 0;
      has_other_large |= input.masks == Masks::kNone && input.size > limits_.large;
      num_wide += input.wide_because != nullptr ? 1 : 0;
      has_plain |= input.wide_because == nullptr && !input.is_constant;
      if (result.wide_because == nullptr) result.wide_because = input.wide_because;
    }
    const bool may_turn = op == Op::kNeg || op == Op::kAbs || op == Op::kPow ||
                          (op == Op::kSub && Of(*unit.node, 1).masks != Masks::kNone) ||
                          (Scales(op) && result.is_learned);
    if (num_masks > 0 && (may_turn || has_other_large || (Adds(op) && num_masks > 1))) {
      result.masks = Masks::kGraded;
    }
    const bool starts_afresh = unit.is_layer || Saturates(op);
    if (starts_afresh || TakesGreatest(op) || op == Op::kExp) result.masks = Masks::kNone;
    // A statistic has done its work once it meets an activation, or divides another.
    const bool is_ratio = op == Op::kDiv && num_wide == 2 && result.wide_because != kCounted;
    if (starts_afresh || is_ratio || (has_plain && unit.kind != Kind::kLoopEntry)) {
      result.wide_because = nullptr;
    }
    result.is_learned |= unit.is_layer;
    result.is_given &= !result.is_learned && !starts_afresh;
    // What is looked up in a table of weights is an activation.
    if (op == Op::kGather && unit.is_wanted && !unit.node->output()->is_constant_derived()) {
      result.is_constant = false;
    }
    return result;
  }

  double SizeOf(const Unit& unit, const Operand* applied) const {
    const Op op = unit.op();
    if (Saturates(op) || Attends(unit) || op == Op::kExp || op == Op::kRange) return 1;
    if (unit.is_layer) return SizeOfLayer(unit);
    const Estimate& first = Of(unit.operands[0]);
    if (unit.operands.size() == 2 && Scales(op)) {
      const Estimate& second = Of(unit.operands[1]);
      if (op == Op::kMul) return first.size * second.size;
      return second.divisor > 0 ? first.size / second.divisor : first.size;
    }
    if (op == Op::kPow) {
      const std::optional<double> exponent = ConstantNumber(unit.node->input(1));
      return exponent && std::isfinite(*exponent) && first.size > 0
                 ? std::pow(first.size, *exponent)
                 : 1;
    }
    if (op == Op::kSqrt) return std::sqrt(first.size);
    if (op == Op::kReciprocal) return first.divisor > 0 ? 1 / first.divisor : 1;
    if (op == Op::kClip) return first.size;
    if (op == Op::kDequantizeLinear || (TakesGreatest(op) && first.masks != Masks::kNone)) return 1;
    double size = 0;
    for (const Operand& operand : unit.operands) {
      // A bound that is far away is seldom reached.
      const bool is_bound = (op == Op::kMax && Of(operand).masks != Masks::kNone) ||
                            (op == Op::kMin && Of(operand).masks == Masks::kNone);
      if (&operand == applied || operand.role == Role::kStays ||
          (is_bound && operand.value().constant() != nullptr)) {
        continue;
      }
      size = std::max(size, Of(operand).size);
    }
    return size;
  }

  // Trained weights bring what is in range back to near 1.
  double SizeOfLayer(const Unit& unit) const {
    double product = 1;
    double bias = 0;
    for (const Operand& operand : unit.operands) {
      const double size = Of(operand).size;
      const double most =
          operand.value().constant() != nullptr ? limits_.greatest : limits_.layer_input;
      if (operand.use->index() >= 2) {
        bias = std::max(bias, size > most ? size : std::min(size, 1.0));
      } else if (size > most || IsTiny(size)) {
        product *= size;
      }
    }
    return std::max(product, bias);
  }

  // Tiny values that are only added to larger ones may be lost.
  bool Magnifies(const Unit& unit) const {
    if (unit.results.empty()) return true;
    const Op op = unit.op();
    return !IsTiny(estimates_[unit.results[0]->id()].size) &&
           (Scales(op) || Normalizes(op) || op == Op::kPow || op == Op::kSqrt ||
            op == Op::kReciprocal || op == Op::kLog || op == Op::kSign);
  }

  // Keeps what feeds an exact operand, back to the last layer, and tiny values that matter.
  void KeepSources() {
    std::vector<std::pair<const Value*, const char*>> pending;
    for (Unit& unit : units_.list) {
      for (const Operand& operand : unit.operands) {
        if (operand.exact_because != nullptr) {
          pending.emplace_back(&operand.value(), operand.exact_because);
        } else if (IsTiny(Of(operand).size) && Magnifies(unit) &&
                   !(Normalizes(unit.op()) && operand.use->index() > 0)) {
          unit.Keep(kTiny);
          pending.emplace_back(&operand.value(), kTiny);
        }
      }
    }
    std::vector<bool> seen(2 * units_.list.size());
    while (!pending.empty()) {
      const auto [value, reason] = pending.back();
      pending.pop_back();
      const int producer = units_.ProducerOf(*value);
      if (producer == Units::kNone) continue;
      Unit& unit = units_.list[producer];
      const bool is_tiny = reason == kTiny;
      const size_t mark = 2 * static_cast<size_t>(producer) + (is_tiny ? 1 : 0);
      if (seen[mark] || (unit.is_layer && !is_tiny)) continue;
      seen[mark] = true;
      unit.Keep(reason);
      for (const Operand& operand : unit.operands) {
        if (!is_tiny || IsTiny(Of(operand).size)) pending.emplace_back(&operand.value(), reason);
      }
    }
  }

  Units& units_;
  const Limits limits_;
  std::vector<Estimate> estimates_;  // By Value::id.
};

}  // namespace

absl::Status KeepWhatNeedsFloat(Units& units, int threads) { return Analysis(units).Run(threads); }

}  // namespace graft::precision
