// Scales and shifts by channel, folded into the weights and the bias of the node before them.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "graft/ops/views/operators.h"
#include "graft/ops/views/traits.h"
#include "graft/passes/rewriter.h"
#include "graft/passes/rules/common/growth.h"
#include "graft/passes/rules/common/operands.h"
#include "graft/passes/rules/common/sums.h"
#include "graft/passes/rules/families.h"
#include "graft/passes/rules/fusion/weights.h"

namespace graft {
namespace {

// Past this, reading and rewriting a matrix costs more than the one Mul that it saves.
constexpr uint64_t kMaxScaledMatrixBytes = uint64_t{16} << 20;
// A declared dim may be absurd, and the tables here have an entry for each channel.
constexpr int64_t kMaxChannels = int64_t{1} << 20;

constexpr char kNotByChannel[] = "the operand is not a finite constant by channel";

// Gemm, MatMul and the normalizations have these where a Conv has them.
constexpr size_t kWeights = ConvOp::kWeights;
constexpr size_t kBias = ConvOp::kBias;

// A node that is linear in its weights, and adds its bias to each channel.
struct Layer {
  Node* node;
  int rank;  // Of the result, or a lower bound if the channels come last.
  int axis;  // Of the channels.
  WeightLayout layout;

  int64_t channels() const { return layout.groups * layout.channels; }
  ElementType element() const { return ElementOf(node->input(kWeights)); }
  int64_t bias_bytes() const { return static_cast<int64_t>(BytesOf(element(), channels())); }
};

// x * scale + shift, by channel: what the layer's bias and a run of nodes after it do.
struct Affine {
  std::vector<double> scale;
  std::vector<double> shift;
  bool scales = false;
  bool shifts = false;
  Value* result = nullptr;               // The run's last value; null if it is empty.
  const char* obstacle = kNotByChannel;  // Why it ends.
  int64_t dying_bytes = 0;               // Of the old bias and the run's constants.

  void Fill(int64_t channels) {
    scale.resize(static_cast<size_t>(channels), 1);
    shift.resize(scale.size(), 0);
  }
};

double At(const NumberList& numbers, size_t channel) {
  return numbers[numbers.size() == 1 ? 0 : channel];
}

bool AreFinite(const NumberList& numbers) {
  return std::all_of(numbers.begin(), numbers.end(), [](double one) { return std::isfinite(one); });
}

// The finite elements of a constant that broadcasts along the layer's channels alone.
std::optional<NumberList> PerChannel(const Value* value, const Layer& layer) {
  const Tensor* tensor = value->constant();
  if (tensor == nullptr || tensor->rank() > layer.rank) return std::nullopt;
  int axis = layer.rank - tensor->rank();
  for (const int64_t dim : tensor->dims()) {
    if (dim != 1 && (axis != layer.axis || dim != layer.channels())) return std::nullopt;
    ++axis;
  }
  std::optional<NumberList> numbers = NumbersOf(*tensor);
  return numbers && AreFinite(*numbers) ? numbers : std::nullopt;
}

// Likewise for a vector with an element for each channel, whichever axis those are on.
std::optional<NumberList> ChannelVector(const Value* value, const Layer& layer) {
  const Tensor* tensor = value->constant();
  if (tensor == nullptr || tensor->rank() != 1 || tensor->count() != layer.channels()) {
    return std::nullopt;
  }
  std::optional<NumberList> numbers = NumbersOf(*tensor);
  return numbers && AreFinite(*numbers) ? numbers : std::nullopt;
}

bool IsInferenceBatchNorm(const Node& node) {
  return node.num_outputs() == 1 && !BatchNormalizationOp(node).training_mode() &&
         BatchNormalizationOp(node).spatial();
}

// What one node does.
struct Step {
  NumberList scale;  // Empty for 1.
  NumberList shift;  // Empty for 0.
};

std::optional<Step> StepOfBatchNorm(const Node& node, const Layer& layer) {
  if (layer.axis != 1 || !IsInferenceBatchNorm(node)) return std::nullopt;
  const BatchNormalizationOp norm(node);
  const auto gain = ChannelVector(norm.scale(), layer), bias = ChannelVector(norm.bias(), layer);
  const auto mean = ChannelVector(norm.mean(), layer), variance = ChannelVector(norm.var(), layer);
  if (!gain || !bias || !mean || !variance) return std::nullopt;
  const double epsilon = norm.epsilon();
  Step step{*gain, *bias};
  for (size_t i = 0; i < gain->size(); ++i) {
    step.scale[i] /= std::sqrt((*variance)[i] + epsilon);
    step.shift[i] -= (*mean)[i] * step.scale[i];
  }
  return step;
}

std::optional<Step> StepOf(const Node& node, const Value& data, const Layer& layer) {
  const Op op = node.op();
  const bool data_first = node.input(0) == &data;
  if (op == Op::kBatchNormalization && data_first) return StepOfBatchNorm(node, layer);
  if (op == Op::kNeg) return Step{{-1}, {}};
  if (op != Op::kAdd && op != Op::kSub && op != Op::kMul && (op != Op::kDiv || !data_first)) {
    return std::nullopt;
  }
  std::optional<NumberList> numbers = PerChannel(node.input(data_first ? 1 : 0), layer);
  if (!numbers) return std::nullopt;
  if (op == Op::kSub && !data_first) return Step{{-1}, *numbers};
  for (double& number : *numbers) {
    if (op == Op::kSub) number = -number;
    if (op == Op::kDiv) number = 1 / number;
  }
  return op == Op::kMul || op == Op::kDiv ? Step{*numbers, {}} : Step{{}, *numbers};
}

// A BatchNormalization's shift is learned, and never written for its rounding.
bool MayAddShift(const Affine& run, const Node& node, const Step& step, const Layer& layer) {
  if (node.op() == Op::kBatchNormalization) return true;
  NumberList shift = step.shift;
  if (!step.scale.empty()) {  // c - x is -(x - c).
    for (double& number : shift) number = -number;
  }
  return SumsMayMerge(run.shift, shift, layer.element());
}

// The longest run after the layer. Taking it whole rewrites the weights once, however long it is.
Affine RunAfter(const Layer& layer, const NumberList& bias, bool may_scale, bool may_shift,
                Rewriter& rewriter) {
  Affine run;
  const Value* old_bias = layer.node->input(kBias);
  if (old_bias != nullptr && old_bias->has_one_use())
    run.dying_bytes = SizeOf(*old_bias->constant());
  Value* value = layer.node->output();
  while (const Node* reader = SoleReader(*value)) {
    const std::optional<Step> step = StepOf(*reader, *value, layer);
    if (!step || !AreFinite(step->scale)) break;
    const bool scales = !step->scale.empty(), shifts = !step->shift.empty();
    if ((scales && !may_scale) || (shifts && !may_shift)) break;
    const int64_t dying_bytes = run.dying_bytes + DyingBytes(*reader);
    if (shifts && layer.bias_bytes() - dying_bytes > Budget::Of(rewriter).room()) {
      run.obstacle = kGrowsTooMuch;
      break;
    }
    if (run.result == nullptr) {
      run.Fill(layer.channels());
      for (size_t i = 0; i < run.shift.size(); ++i) run.shift[i] = At(bias, i);
    }
    if (shifts && !MayAddShift(run, *reader, *step, layer)) {
      run.obstacle = kRoundingMatters;
      break;
    }
    for (size_t i = 0; i < run.scale.size(); ++i) {
      const double factor = scales ? At(step->scale, i) : 1;
      run.scale[i] *= factor;
      run.shift[i] = run.shift[i] * factor + (shifts ? At(step->shift, i) : 0);
    }
    run.scales |= scales;
    run.shifts |= shifts;
    run.dying_bytes = dying_bytes;
    run.result = value = reader->output();
  }
  return run;
}

// Draws on the budget for the new bias, if there is one, and for a copy of shared weights.
bool TryToGrow(const Layer& layer, const Affine& run, Rewriter& rewriter) {
  const Value& weights = *layer.node->input(kWeights);
  int64_t bytes = -run.dying_bytes;
  if (run.shifts || layer.node->input(kBias) != nullptr) bytes += layer.bias_bytes();
  if (run.scales && !weights.has_one_use()) bytes += SizeOf(*weights.constant());
  return Budget::Of(rewriter).TryToGrow(bytes);
}

// Null if an element does not fit the type.
const Tensor* BiasTensor(Model& model, ElementType type, absl::Span<const double> bias) {
  const double largest = LargestOf(type);
  const auto fits = [&](double one) { return std::abs(one) <= largest; };
  if (!std::all_of(bias.begin(), bias.end(), fits)) return nullptr;
  return &TensorOfNumbers(model, type, {static_cast<int64_t>(bias.size())}, bias);
}

bool IsUsable(const Layer& layer) {
  const ElementType type = ElementOf(layer.node->input(kWeights));
  return IsFloat(type) && BitsOf(type) >= 16 && layer.layout.channels > 0 &&
         layer.layout.groups > 0 && layer.layout.channels <= kMaxChannels / layer.layout.groups;
}

bool MayScale(const Layer& layer, const Rewriter& rewriter) {
  const Value& weights = *layer.node->input(kWeights);
  return weights.constant() != nullptr && IsCheapToChange(weights, rewriter);
}

std::optional<NumberList> BiasOf(const Layer& layer) {
  const Node& node = *layer.node;
  if (node.input(kBias) == nullptr) return NumberList{0};
  if (node.op() != Op::kGemm) return ChannelVector(node.input(kBias), layer);
  std::optional<NumberList> bias = PerChannel(node.input(kBias), layer);
  if (!bias) return std::nullopt;
  for (double& number : *bias) number *= GemmOp(node).beta();
  return bias;
}

Outcome FoldIntoLayer(const Layer& layer, Rewriter& rewriter) {
  Node& node = *layer.node;
  if (!IsUsable(layer)) return NoMatch();
  const bool may_scale = MayScale(layer, rewriter);
  const std::optional<NumberList> old_bias = BiasOf(layer);
  if (!old_bias) return Declined("the bias is not a finite constant by channel");
  const Affine run =
      RunAfter(layer, *old_bias, may_scale, node.op() != Op::kRMSNormalization, rewriter);
  if (run.result == nullptr) {
    const bool is_about_weights = !may_scale && run.obstacle == kNotByChannel;
    return Declined(is_about_weights ? "the weights are not constant, or are large and shared"
                                     : run.obstacle);
  }
  if (const char* reason = Objection(rewriter.target(), Habit::kQuantizedLayer, node))
    return Declined(reason);
  if (run.scales && MayBeSize(*node.input(0))) return Declined("it may be rounded to a size");
  if (!TryToGrow(layer, run, rewriter)) return Declined(kGrowsTooMuch);

  const bool has_bias = run.shifts || node.input(kBias) != nullptr;
  const Tensor* bias = BiasTensor(node.model(), ElementOf(node.input(kWeights)), run.shift);
  const Tensor* scaled = nullptr;
  if (run.scales && bias != nullptr) {
    scaled = ScaleChannels(*node.input(kWeights)->constant(), layer.layout, run.scale);
  }
  if (bias == nullptr || (run.scales && scaled == nullptr)) {
    return Declined("the new weights do not fit their type");
  }

  absl::InlinedVector<Value*, 5> inputs;
  for (const Use& use : node.operands()) inputs.push_back(use.value());
  if (run.scales) inputs[kWeights] = AddSuccessor(*scaled, inputs[kWeights], rewriter);
  if (has_bias) {
    inputs.resize(std::max<size_t>(inputs.size(), kBias + 1));
    inputs[kBias] = AddSuccessor(*bias, inputs[kBias], rewriter);
  }
  Node& fused = rewriter.AddLike(node, inputs);
  if (node.op() == Op::kGemm) fused.RemoveAttribute(Attr::kBeta);
  rewriter.Replace(*run.result, *fused.output());
  return Rewritten();
}

// The layer before `step`, if the other operand is a constant.
Node* LayerBefore(const Node& step, OpSet ops) {
  const bool is_binary = step.num_inputs() == 2;
  for (size_t side = 0; side < (is_binary ? 2 : 1); ++side) {
    if (step.input(side) == nullptr || (is_binary && step.input(1 - side) == nullptr)) break;
    const Node* producer = step.input(side)->producer();
    if (producer == nullptr || !ops.Contains(producer->op())) continue;
    if (is_binary && step.input(1 - side)->constant() == nullptr) continue;
    return HasOneResult(*producer) ? SoleProducer(step, side) : nullptr;
  }
  return nullptr;
}

// 0 if it is not a number.
int64_t Extent(const Type& type, int64_t axis) {
  return type.dim(axis).is_number() ? type.dim(axis).number() : 0;
}

Outcome FoldIntoConv(Node& step, Rewriter& rewriter) {
  Node* conv = LayerBefore(step, {Op::kConv, Op::kConvTranspose});
  if (conv == nullptr) return NoMatch();
  const Type& weights = conv->input(kWeights)->type();
  if (weights.rank() < 3) return Declined("the rank is unknown");
  WeightLayout layout{1, 1, Extent(weights, 0)};
  if (conv->op() == Op::kConvTranspose) {
    const int64_t groups = ConvOp(*conv).group();
    if (groups < 1 || Extent(weights, 0) % groups != 0) return NoMatch();
    layout = {groups, Extent(weights, 0) / groups, Extent(weights, 1)};
  }
  return FoldIntoLayer({conv, weights.rank(), 1, layout}, rewriter);
}

Outcome FoldIntoGemm(Node& step, Rewriter& rewriter) {
  Node* gemm = LayerBefore(step, {Op::kGemm});
  if (gemm == nullptr || gemm->input(kWeights)->type().rank() != 2) return NoMatch();
  const Type& weights = gemm->input(kWeights)->type();
  const WeightLayout layout = GemmOp(*gemm).trans_b()
                                  ? WeightLayout{1, 1, Extent(weights, 0)}
                                  : WeightLayout{1, Extent(weights, 0), Extent(weights, 1)};
  return FoldIntoLayer({gemm, 2, 1, layout}, rewriter);
}

Outcome FoldIntoNormalization(Node& step, Rewriter& rewriter) {
  Node* norm = LayerBefore(step, {Op::kBatchNormalization, Op::kInstanceNormalization,
                                  Op::kLayerNormalization, Op::kRMSNormalization});
  if (norm == nullptr) return NoMatch();
  if (norm->op() == Op::kBatchNormalization && !IsInferenceBatchNorm(*norm)) return NoMatch();
  const Type &data = norm->input(0)->type(), &gain = norm->input(kWeights)->type();
  const bool channels_last = HasTrait(*norm, kLayerNormalizing);
  const int axis = channels_last ? data.rank() - 1 : 1;
  if (data.rank() < (channels_last ? 1 : 2)) return Declined("the rank is unknown");
  if (gain.rank() != 1) return Declined("it normalizes over several axes");
  if (channels_last && !ProvablyEqual(gain.dim(0), data.dim(axis))) {
    return Declined("the gain is broadcast");
  }
  return FoldIntoLayer({norm, data.rank(), axis, {1, 1, Extent(gain, 0)}}, rewriter);
}

std::optional<Layer> LayerOfMatMul(Node& product) {
  const Type& weights = product.input(kWeights)->type();
  if (weights.rank() != 2) return std::nullopt;
  const int rank = std::max(product.output()->type().rank(), 1);
  const Layer layer{&product, rank, rank - 1, {1, Extent(weights, 0), Extent(weights, 1)}};
  return IsUsable(layer) ? std::optional<Layer>(layer) : std::nullopt;
}

const char* WhyNotScaleMatMul(const Layer& layer, const Rewriter& rewriter) {
  if (!MayScale(layer, rewriter)) return "the weights are not constant, or are large and shared";
  if (layer.node->input(kWeights)->constant()->byte_size() > kMaxScaledMatrixBytes) {
    return "the weights are too large to be worth rewriting";
  }
  if (MayBeSize(*layer.node->input(0))) return "it may be rounded to a size";
  return Objection(rewriter.target(), Habit::kQuantizedLayer, *layer.node);
}

// A MatMul has its bias in an Add of its own, which stays. Null if the weights do not fit.
Value* AddScaledMatMul(const Layer& layer, const Affine& run, Rewriter& rewriter) {
  const Node& product = *layer.node;
  Value* weights = product.input(kWeights);
  const Tensor* bias = BiasTensor(product.model(), ElementOf(weights), run.shift);
  const Tensor* scaled =
      bias ? ScaleChannels(*weights->constant(), layer.layout, run.scale) : nullptr;
  if (scaled == nullptr) return nullptr;
  Value* result =
      rewriter.AddLike(product, {product.input(0), AddSuccessor(*scaled, weights, rewriter)})
          .output();
  return run.shifts ? rewriter.Add(Op::kAdd, {result, rewriter.Constant(*bias)}) : result;
}

// The MatMul before `node`, or before the bias before it.
std::optional<Layer> MatMulBefore(const Node& node) {
  const Node* add = LayerBefore(node, {Op::kAdd, Op::kSub});
  Node* product = LayerBefore(add != nullptr ? *add : node, {Op::kMatMul});
  return product != nullptr ? LayerOfMatMul(*product) : std::nullopt;
}

Outcome FoldIntoMatMul(Node& step, Rewriter& rewriter) {
  const std::optional<Layer> layer = MatMulBefore(step);
  if (!layer) return NoMatch();
  if (const char* reason = WhyNotScaleMatMul(*layer, rewriter)) return Declined(reason);
  const Affine run = RunAfter(*layer, {0}, true, rewriter.CanCreate(Op::kAdd), rewriter);
  if (!run.scales) return Declined(run.obstacle);
  if (!TryToGrow(*layer, run, rewriter)) return Declined(kGrowsTooMuch);
  Value* result = AddScaledMatMul(*layer, run, rewriter);
  if (result == nullptr) return Declined("the new weights do not fit their type");
  rewriter.Replace(*run.result, *result);
  return Rewritten();
}

// Attention scales its queries once they are split into heads.
Outcome FoldScaleAcrossMoves(Node& step, Rewriter& rewriter) {
  constexpr OpSet kMoves = {Op::kReshape, Op::kSqueeze, Op::kTranspose, Op::kUnsqueeze};
  constexpr size_t kMaxMoves = 4;
  const std::optional<WithScalar> factor = SplitFactor(step);
  const Node* move = factor ? SoleProducer(step, factor->data) : nullptr;
  absl::InlinedVector<const Node*, kMaxMoves> moves;  // The last first.
  for (; move && kMoves.Contains(move->op()) && moves.size() < kMaxMoves;
       move = SoleProducer(*move, 0)) {
    moves.push_back(move);
  }
  if (moves.empty() || move == nullptr) return NoMatch();
  Node* product = move->op() == Op::kMatMul ? SoleProducer(*moves.back(), 0)
                                            : LayerBefore(*move, {Op::kMatMul});
  const std::optional<Layer> layer = product != nullptr ? LayerOfMatMul(*product) : std::nullopt;
  if (!layer) return NoMatch();
  if (const char* reason = WhyNotScaleMatMul(*layer, rewriter)) return Declined(reason);
  Affine run = RunAfter(*layer, {0}, true, rewriter.CanCreate(Op::kAdd), rewriter);
  if ((run.result != nullptr ? run.result : product->output()) != move->output()) {
    return Declined("the bias is not a finite constant by channel");
  }
  run.scales = true;
  if (!TryToGrow(*layer, run, rewriter)) return Declined(kGrowsTooMuch);
  run.Fill(layer->channels());
  for (double& number : run.scale) number *= factor->scalar;
  for (double& number : run.shift) number *= factor->scalar;
  Value* result = AddScaledMatMul(*layer, run, rewriter);
  if (result == nullptr) return Declined("the new weights do not fit their type");
  for (; !moves.empty(); moves.pop_back()) {
    const Node& old = *moves.back();
    result = WithData(old, {result}, rewriter);
  }
  return rewriter.Replace(step, result);
}

Outcome FoldInputScale(Node& product, Rewriter& rewriter) {
  const Node* scaling = SoleProducer(product, 0);
  const auto factor = scaling != nullptr ? SplitFactor(*scaling) : std::nullopt;
  const std::optional<Layer> layer = factor ? LayerOfMatMul(product) : std::nullopt;
  if (!layer) return NoMatch();
  if (const char* reason = WhyNotScaleMatMul(*layer, rewriter)) return Declined(reason);
  Value *data = scaling->input(factor->data), *weights = product.input(kWeights);
  for (const Habit habit : {Habit::kGeluFactor, Habit::kQuantizedLayer}) {
    if (const char* reason = Objection(rewriter.target(), habit, *scaling)) return Declined(reason);
  }
  Affine run;
  run.scales = true;
  if (!TryToGrow(*layer, run, rewriter)) return Declined(kGrowsTooMuch);
  const std::vector<double> factors(static_cast<size_t>(layer->channels()), factor->scalar);
  const Tensor* scaled = ScaleChannels(*weights->constant(), layer->layout, factors);
  if (scaled == nullptr) return Declined("the new weights do not fit their type");
  return rewriter.Replace(
      product,
      rewriter.AddLike(product, {data, AddSuccessor(*scaled, weights, rewriter)}).output());
}

constexpr OpSet kScales = {Op::kBatchNormalization, Op::kDiv, Op::kMul, Op::kNeg};
constexpr OpSet kSteps = {Op::kAdd, Op::kBatchNormalization, Op::kDiv, Op::kMul, Op::kNeg,
                          Op::kSub};

constexpr Rule kRules[] = {
    InexactFusion("affine-into-conv", FoldIntoConv,
                  "BatchNormalization, Mul and Add into the Conv or ConvTranspose before them")
        .At(kSteps)
        .Given(Clue::kConstantOperand),
    InexactFusion("affine-into-gemm", FoldIntoGemm,
                  "BatchNormalization, Mul and Add into the Gemm before them")
        .At(kSteps)
        .Given(Clue::kConstantOperand),
    InexactFusion("affine-into-normalization", FoldIntoNormalization,
                  "Mul and Add into the gain and bias of the normalization before them")
        .At(kSteps)
        .Given(Clue::kConstantOperand),
    InexactFusion("affine-into-matmul", FoldIntoMatMul, "(x @ W + b) * s => x @ (W * s) + b * s")
        .At(kScales)
        .Given(Clue::kConstantOperand),
    InexactFusion("scale-across-moves", FoldScaleAcrossMoves,
                  "Transpose(Reshape(x @ W + b)) * s => Transpose(Reshape(x @ (W * s) + b * s))")
        .At({Op::kDiv, Op::kMul, Op::kNeg})
        .Given(Clue::kConstantOperand),
    InexactFusion("input-scale-into-matmul", FoldInputScale, "(x * s) @ W => x @ (W * s)")
        .At({Op::kMatMul}),
};

}  // namespace

RuleFamily AffineRules() { return {"affine", kRules}; }

}  // namespace graft
