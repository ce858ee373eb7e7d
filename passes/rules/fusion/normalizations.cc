// LayerNormalization and RMSNormalization, as exporters spell them out.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "graft/ops/views/operators.h"
#include "graft/passes/rewriter.h"
#include "graft/passes/rules/common/growth.h"
#include "graft/passes/rules/common/operands.h"
#include "graft/passes/rules/families.h"
#include "graft/passes/targets/standard.h"

namespace graft {
namespace {

// The operators need a gain, and where the graph has none, a tensor of ones stands in.
constexpr int64_t kMaxGain = 1 << 18;

// The x of x * x or Pow(x, 2).
Value* BaseOfSquare(const Node* square) {
  if (square == nullptr) return nullptr;
  if (square->Is(Op::kMul) && square->input(0) == square->input(1)) return square->input(0);
  return IsPowerOf(*square, 2) ? square->input(0) : nullptr;
}

// sqrt(mean(data ^ 2) + epsilon), over the axes from `axis` on.
struct Spread {
  Value* data;
  int axis;
  double epsilon;
};

// `root` takes the square root of its first input, or the inverse of that.
std::optional<Spread> SpreadUnder(const Node& root) {
  const Node* mean = SoleProducer(root, 0);
  double epsilon = 0;
  if (mean != nullptr && mean->op() == Op::kAdd) {
    const std::optional<WithScalar> split = SplitScalar(*mean);
    if (!split) return std::nullopt;
    epsilon = split->scalar;
    mean = SoleProducer(*mean, split->data);
  }
  if (mean == nullptr || mean->op() != Op::kReduceMean) return std::nullopt;
  Value* data = BaseOfSquare(SoleProducer(*mean, 0));
  const std::optional<int> axis = data != nullptr ? FirstOfTrailingAxes(*mean) : std::nullopt;
  if (!axis) return std::nullopt;
  return Spread{data, *axis, epsilon};
}

std::optional<Spread> SpreadAt(const Node& user, size_t input) {
  const Node* root = SoleProducer(user, input);
  if (root == nullptr || (root->op() != Op::kSqrt && !IsPowerOf(*root, 0.5))) return std::nullopt;
  return SpreadUnder(*root);
}

std::optional<Spread> InverseSpreadOf(const Node* inverse) {
  if (inverse == nullptr) return std::nullopt;
  if (inverse->Is(Op::kReciprocal)) return SpreadAt(*inverse, 0);
  if (IsPowerOf(*inverse, -0.5)) return SpreadUnder(*inverse);
  return IsOneOver(*inverse) ? SpreadAt(*inverse, 1) : std::nullopt;
}

// gain / spread, where the gain may be absent.
struct Multiplier {
  Spread spread;
  Value* gain = nullptr;
};

std::optional<Multiplier> MultiplierOf(const Node* node) {
  if (node == nullptr) return std::nullopt;
  if (const std::optional<Spread> spread = InverseSpreadOf(node)) return Multiplier{*spread};
  if (node->Is(Op::kDiv)) {
    if (const std::optional<Spread> spread = SpreadAt(*node, 1)) return {{*spread, node->input(0)}};
  }
  if (!node->Is(Op::kMul)) return std::nullopt;
  for (const auto& [inverse, gain] : EitherSide(*node)) {
    if (const std::optional<Spread> spread = InverseSpreadOf(inverse)) return {{*spread, gain}};
  }
  return std::nullopt;
}

// `value` is x - mean(x) over the axes from `axis` on: the Sub.
const Node* CenteringOf(const Value& value, int axis) {
  const Node* sub = value.ProducerIf(Op::kSub);
  const Node* mean = sub != nullptr ? sub->input(1)->ProducerIf(Op::kReduceMean) : nullptr;
  const bool fits =
      mean != nullptr && mean->input(0) == sub->input(0) && FirstOfTrailingAxes(*mean) == axis;
  return fits ? sub : nullptr;
}

Dims NormalizedDims(const Value& data, int axis) {
  return data.type().dims().subspan(static_cast<size_t>(axis));
}

// `operand` can be the gain or the bias.
bool FitsNormalization(const Value& operand, const Value& data, int axis,
                       const Rewriter& rewriter) {
  const Type& type = operand.type();
  if (type.has_rank() && ProvablyEqual(type.dims(), NormalizedDims(data, axis))) return true;
  return !HasHabit(rewriter.target(), Habit::kBroadcastGain) &&
         type.rank() <= data.type().rank() - axis && BroadcastsInto(type, data.type());
}

// Empty unless the normalized dims are numbers, none 0, of a moderate product.
IntList GainDims(const Value& data, int axis) {
  IntList dims;
  int64_t count = 1;
  for (const Dim dim : NormalizedDims(data, axis)) {
    if (!dim.is_number() || dim.number() < 1 || dim.number() > kMaxGain / count) return {};
    count *= dim.number();
    dims.push_back(dim.number());
  }
  return dims;
}

// Replaces `node` by op(data) * gain + bias, where the last two may be null.
Outcome Normalize(Node& node, Op op, Value* data, const Multiplier& multiplier, Value* bias,
                  Rewriter& rewriter) {
  const ElementType type = ElementOf(data);
  if (!CanFuseInto(op, type, rewriter)) return Declined(kNoKernel);
  const auto [_, axis, epsilon] = multiplier.spread;
  if (!(epsilon >= 0) || !std::isfinite(epsilon)) return Declined("epsilon is out of range");
  const IntList dims = GainDims(*data, axis);
  if (dims.empty()) return Declined("the normalized dims are unknown, empty or huge");
  Value* gain = multiplier.gain;
  const bool takes_gain = gain != nullptr && FitsNormalization(*gain, *data, axis, rewriter);
  if (gain != nullptr && !takes_gain && !rewriter.CanCreate(Op::kMul)) return NoMatch();

  Value* own_gain = gain;
  if (!takes_gain) {
    const auto bytes = static_cast<int64_t>(BytesOf(type, *CountElements(dims)));
    if (!Budget::Of(rewriter).TryToGrow(bytes)) return Declined(kGrowsTooMuch);
    const std::vector<double> ones(static_cast<size_t>(*CountElements(dims)), 1);
    own_gain = rewriter.Constant(TensorOfNumbers(node.model(), type, dims, ones));
  }
  Value* result = rewriter.Add(
      op, {data, own_gain},
      {attr::Axis(axis - data->type().rank()), attr::Epsilon(static_cast<float>(epsilon))});
  if (gain != nullptr && !takes_gain) result = rewriter.Add(Op::kMul, {result, gain});
  if (bias != nullptr) result = rewriter.Add(Op::kAdd, {result, bias});
  return rewriter.Replace(node, result);
}

// `node` is data / spread or data * multiplier.
struct Scaling {
  Value* data;
  Multiplier multiplier;
};

std::optional<Scaling> ScalingOf(const Node& node) {
  if (node.op() == Op::kDiv) {
    const std::optional<Spread> spread = SpreadAt(node, 1);
    return spread ? std::optional<Scaling>({node.input(0), {*spread}}) : std::nullopt;
  }
  for (const auto& [factor, data] : EitherSide(node)) {
    const std::optional<Multiplier> multiplier = MultiplierOf(factor);
    if (multiplier && data != factor->output()) return {{data, *multiplier}};
  }
  return std::nullopt;
}

Outcome FuseLayerNorm(Node& node, Rewriter& rewriter) {
  const std::optional<Scaling> scaling = ScalingOf(node);
  if (!scaling) return NoMatch();
  // The numerator and the variance may each have a Sub of their own.
  const Spread& spread = scaling->multiplier.spread;
  const Node* numerator = CenteringOf(*scaling->data, spread.axis);
  const Node* squared = CenteringOf(*spread.data, spread.axis);
  if (numerator == nullptr || squared == nullptr || numerator->input(0) != squared->input(0)) {
    return NoMatch();
  }
  return Normalize(node, Op::kLayerNormalization, numerator->input(0), scaling->multiplier, nullptr,
                   rewriter);
}

// TensorFlow's x * m + (bias - mean * m), with m = gain / spread.
Outcome FuseDistributedLayerNorm(Node& add, Rewriter& rewriter) {
  for (const auto& [offset, other] : EitherSide(add, Op::kSub)) {
    const Node* scaled = other->ProducerIf(Op::kMul);
    const Node* scaled_mean = SoleProducer(*offset, 1, Op::kMul);
    if (scaled == nullptr || scaled_mean == nullptr || !DiesWith(*other, add)) continue;
    for (const Use& factor : scaled->operands()) {
      const std::optional<Multiplier> multiplier = MultiplierOf(factor.value()->producer());
      if (!multiplier) continue;
      const Node* centering = CenteringOf(*multiplier->spread.data, multiplier->spread.axis);
      if (centering == nullptr || OperandBeside(*scaled, factor.value()) != centering->input(0) ||
          OperandBeside(*scaled_mean, factor.value()) != centering->input(1)) {
        continue;
      }
      return Normalize(add, Op::kLayerNormalization, centering->input(0), *multiplier,
                       offset->input(0), rewriter);
    }
  }
  return NoMatch();
}

Outcome FuseRmsNorm(Node& node, Rewriter& rewriter) {
  const std::optional<Scaling> scaling = ScalingOf(node);
  if (!scaling || scaling->data != scaling->multiplier.spread.data) return NoMatch();
  if (const char* reason = Objection(rewriter.target(), Habit::kRmsNormalization, node))
    return Declined(reason);
  return Normalize(node, Op::kRMSNormalization, scaling->data, scaling->multiplier, nullptr,
                   rewriter);
}

// It needs no constants, unlike affine-into-normalization, and takes several axes.
Outcome AbsorbGainOrBias(Node& node, Rewriter& rewriter) {
  const bool is_gain = node.op() == Op::kMul;
  for (const auto& [norm, operand] : EitherSide(node)) {
    if (!norm->Is(Op::kLayerNormalization) && !(is_gain && norm->Is(Op::kRMSNormalization)))
      continue;
    const LayerNormalizationOp op(*norm);
    if (op.bias() != nullptr || !HasOneResult(*norm) || operand == norm->output() ||
        (is_gain && FillOf(op.scale(), rewriter) != 1.0)) {
      continue;
    }
    Value* data = norm->input(0);
    const std::optional<int> axis = NormalizeAxis(op.axis(), data->type().rank());
    if (!axis || !FitsNormalization(*operand, *data, *axis, rewriter)) {
      return Declined("the operand does not have the normalized shape");
    }
    Node& fused = is_gain ? rewriter.AddLike(*norm, {data, operand})
                          : rewriter.AddLike(*norm, {data, op.scale(), operand});
    return rewriter.Replace(node, fused.output());
  }
  return NoMatch();
}

constexpr Rule kRules[] = {
    InexactFusion("fuse-layer-norm", FuseLayerNorm,
                  "(x - mean) / Sqrt(variance + epsilon) => LayerNormalization(x)")
        .At({Op::kDiv, Op::kMul}),
    InexactFusion("fuse-distributed-layer-norm", FuseDistributedLayerNorm,
                  "x * m + (bias - mean * m), with m = gain / deviation => LayerNormalization(x)")
        .At({Op::kAdd}),
    InexactFusion("fuse-rms-norm", FuseRmsNorm,
                  "x / Sqrt(ReduceMean(x * x) + epsilon) => RMSNormalization(x)")
        .At({Op::kDiv, Op::kMul}),
    InexactFusion(
        "absorb-gain-or-bias", AbsorbGainOrBias,
        "Mul and Add into a LayerNormalization or RMSNormalization that has no gain or bias")
        .At({Op::kAdd, Op::kMul}),
};

}  // namespace

RuleFamily NormalizationRules() { return {"normalizations", kRules}; }

}  // namespace graft
