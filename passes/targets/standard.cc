// graft's own targets: all that rules know of runtimes.

#include "graft/passes/targets/standard.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/strings/match.h"
#include "graft/ir/status.h"
#include "graft/ir/strings.h"
#include "graft/ops/registry.h"
#include "graft/ops/views/movement.h"
#include "graft/ops/views/traits.h"
#include "graft/passes/rules/common/match.h"

namespace graft {
namespace {

bool UnsqueezesAxis(const Node* node, int64_t axis) {
  return node != nullptr && node->Is(Op::kUnsqueeze) && SqueezeOp(*node).axes() == IntList{axis};
}

// The second of the two Unsqueezes that make a [batch, sequence] attention mask rank 4. The fusion
// of attention looks for exactly that pair, ahead of a Cast or a Sub.
bool ShapesAttentionMask(const Node& node) {
  if (node.output()->type().rank() != 4 || !UnsqueezesAxis(&node, 2) ||
      !UnsqueezesAxis(node.input(0)->producer(), 1)) {
    return false;
  }
  const Node* cast = SoleReader(*node.output(), Op::kCast);
  const Node* sub = SoleReader(*(cast != nullptr ? *cast : node).output(), Op::kSub);
  return sub != nullptr && ConstantNumber(sub->input(0)) == 1.0;
}

// True also if there are too many to look at.
template <typename Predicate>
bool MayHaveReader(const Value& value, const Predicate& predicate) {
  if (value.num_uses() > kMaxScanned) return true;
  for (const Use& use : value.uses()) {
    if (predicate(use.user())) return true;
  }
  return false;
}

// DequantizeLinear, one operator and perhaps QuantizeLinear become an integer kernel.
bool FeedsIntegerKernel(const Node& node) {
  return node.Is(Op::kDequantizeLinear) && MayHaveReader(*node.output(), [](const Node& reader) {
           if (HasTrait(reader.op(), kProduct)) return true;
           if (HasTrait(reader, kReshaping) || reader.Is(Op::kTranspose) ||
               reader.output() == nullptr)
             return false;
           return MayHaveReader(*reader.output(),
                                [](const Node& next) { return next.Is(Op::kQuantizeLinear); });
         });
}

bool HeadsIntegerKernel(const Node& node) {
  return node.Is(Op::kQuantizeLinear) ? MayHaveReader(*node.output(), FeedsIntegerKernel)
                                      : FeedsIntegerKernel(node);
}

bool ReadsQuantized(const Node& node) {
  return std::any_of(node.operands().begin(), node.operands().end(), [](const Use& use) {
    const Node* producer = use.value() != nullptr ? use.value()->producer() : nullptr;
    // By name, since com.microsoft has an operator of its own for wider types.
    return producer != nullptr && producer->op_name().type == "DequantizeLinear";
  });
}

bool HasQuantizedWeights(const Node& gemm) {
  return GemmOp(gemm).b()->ProducerIf(Op::kDequantizeLinear) != nullptr;
}

bool ScalesMatMulOperand(const Node& node) {
  return (node.Is(Op::kMul) || node.Is(Op::kDiv)) &&
         SoleReader(*node.output(), Op::kMatMul) != nullptr &&
         (node.input(0)->type().count() == 1 || node.input(1)->type().count() == 1);
}

bool TransposesMatMulOperand(const Node& transpose) {
  const MaybeInts perm = PermutationOf(TransposeOp(transpose), transpose.input(0)->type().rank());
  return SoleReader(*transpose.output(), Op::kMatMul) != nullptr && perm && perm->size() >= 2 &&
         perm->back() == static_cast<int64_t>(perm->size()) - 2;
}

// An activation runs inside such a layer at no cost.
bool FollowsLayer(const Node& activation) {
  const Node* layer = activation.input(0)->producer();
  return layer != nullptr &&
         (layer->is_opaque() || HasTrait(*layer, kProduct) || layer->Is(Op::kAdd) ||
          layer->Is(Op::kSum) || layer->Is(Op::kBatchNormalization));
}

bool ScalesProduct(const Node& scaling) {
  const auto factor = SplitFactor(scaling);
  return factor && scaling.input(factor->data)->ProducerIf(Op::kMul) != nullptr;
}

// A normalization is found by its two ReduceMeans.
bool MayFeedNormalization(const Node& mean) {
  for (const Use& use : mean.output()->uses()) {
    const Op op = use.user().op();
    if (op == Op::kSub || op == Op::kAdd || op == Op::kSqrt) return true;
  }
  return false;
}

// It multiplies if an exponent of 2 or 3 is broadcast along the last axis, and otherwise calls pow.
bool IsPower(const Node& node) { return node.op() == Op::kPow; }

bool IsIntegerPower(const Node& node) {
  return IsPower(node) && !IsFloat(ElementOf(node.input(0)));
}

// The standard ignores `keepdims` where a SplitToSequence has sizes, but it does not always.
bool HasSizesWithoutKeepdims(const Node& node) {
  const SplitToSequenceOp split(node);
  return split.split() != nullptr && !split.keepdims();
}

bool HasManySpatialAxes(const Node& node) { return node.input(0)->type().rank() > 5; }

bool HasThreeSpatialAxes(const Node& node) { return node.input(0)->type().rank() == 5; }

bool IsRecurrent(const Node& node) { return HasTrait(node, kRecurrent); }

bool MayBePointwise(const Node& conv) {
  const Type& weights = conv.input(1)->type();
  for (int axis = 2; axis < weights.rank(); ++axis) {
    if (weights.dim(axis).is_number() && weights.dim(axis).number() > 1) return false;
  }
  return true;
}

// The last operand is Sqrt(ReduceMean(Pow(x, 2)) + epsilon).
bool InvertsRootMeanSquare(const Node& inverse) {
  const Node* root = inverse.input(inverse.num_inputs() - 1)->ProducerIf(Op::kSqrt);
  const Node* sum = root != nullptr ? root->input(0)->ProducerIf(Op::kAdd) : nullptr;
  if (sum == nullptr) return false;
  return std::any_of(sum->operands().begin(), sum->operands().end(), [](const Use& use) {
    const Node* mean = use.value()->ProducerIf(Op::kReduceMean);
    return mean != nullptr && mean->input(0)->ProducerIf(Op::kPow) != nullptr;
  });
}

// An order of channels carries over to its result, or the node may yet vanish.
bool PassesChannelsOn(const Node& node) {
  if (node.is_opaque() || node.op() == Op::kReturn) return false;
  const OpSchema* schema = StandardSchema(node.op(), node.graph().opset());
  return (schema != nullptr && schema->Has(kElementwise)) ||
         HasTrait(node, kReshaping | kPointwise | kSometimesElementwise | kQuantizing) ||
         node.Is(Op::kBatchNormalization) || node.Is(Op::kPad) || node.Is(Op::kTranspose);
}

// False if a path from the result meets another layer first.
bool MayFeedOnlyConvs(const Node& node) {
  absl::InlinedVector<const Value*, kMaxScanned> pending = {node.output()};
  for (size_t budget = 4 * kMaxScanned; !pending.empty();) {
    const Value* value = pending.back();
    pending.pop_back();
    for (const Use& use : value->uses()) {
      const Node& reader = use.user();
      if (budget-- == 0) return true;
      if (reader.op() == Op::kConv || reader.op() == Op::kShape) continue;
      if (!PassesChannelsOn(reader)) return false;
      pending.push_back(reader.output());
    }
  }
  return true;
}

// Where a habit was seen.
enum class Consumer : uint8_t {
  kOnnxRuntime,  // 1.26, with its Python tools.
  kOpenVino,     // 2026.2
  kOpenCv,       // 5.0
};

struct Entry {
  Habit habit;
  std::vector<std::string> Target::*list;
  std::string_view name;
  bool (*is_case)(const Node&);  // Null where only the rule can tell.
  const char* reason;            // Null where rules ask only HasHabit.
  Consumer seen_in = Consumer::kOnnxRuntime;
  // graft makes the form all the same if the caller names one of these rules, or asks for at least
  // this opset.
  std::array<std::string_view, 2> rules = {};
  int64_t opset = INT64_MAX;
};

constexpr auto kKeeps = &Target::keeps;
constexpr auto kMishandles = &Target::mishandles;

constexpr Entry kEntries[] = {
    {Habit::kAttentionMask, kKeeps, "attention-mask", ShapesAttentionMask,
     "runtimes look for this attention mask"},
    {Habit::kIntegerKernel, kKeeps, "integer-kernel", HeadsIntegerKernel,
     "runtimes fuse the quantized operator that follows"},
    {Habit::kQuantizedLayer, kKeeps, "quantized-layer", ReadsQuantized, "the layer is quantized"},
    {Habit::kQuantizedGemm, kKeeps, "quantized-gemm", HasQuantizedWeights,
     "runtimes fuse the quantized Gemm"},
    {Habit::kScaledMatMul, kKeeps, "scaled-matmul", ScalesMatMulOperand,
     "runtimes fuse the scale into the MatMul that follows"},
    {Habit::kTransposedMatMul, kKeeps, "transposed-matmul", TransposesMatMulOperand,
     "runtimes fuse it into the MatMul that follows"},
    {Habit::kLayerActivation, kKeeps, "layer-activation", FollowsLayer,
     "runtimes fuse the Relu with its producer"},
    {Habit::kGeluFactor, kKeeps, "gelu-factor", ScalesProduct,
     "runtimes may look for the factor, as that of a Gelu"},
    {Habit::kNormalizationMean, kKeeps, "normalization-mean", MayFeedNormalization,
     "it may be a normalization's"},
    {Habit::kBroadcastPower, kMishandles, "broadcast-power", IsPower,
     "runtimes raise to a broadcast power differently"},
    {Habit::kIntegerPower, kMishandles, "integer-power", IsIntegerPower,
     "runtimes take integer powers through doubles"},
    {Habit::kSplitWithoutKeepdims, kMishandles, "split-without-keepdims", HasSizesWithoutKeepdims,
     "runtimes may drop the axis of a part"},
    {Habit::kWideGlobalPool, kMishandles, "wide-global-pool", HasManySpatialAxes,
     "runtimes pool over at most three axes"},
    // It refuses to pool an empty tensor.
    {Habit::kEmptyPool, kMishandles, "empty-pool", nullptr, "the input may be empty"},
    // It transposes any other axis to the end and back.
    {Habit::kInnerSoftmax, kMishandles, "inner-softmax", nullptr, "it is fastest on the last axis"},
    // Its kernels for reshapings and Transpose lag behind the opsets, from float8 on.
    {Habit::kMovedNarrowType, kMishandles, "moved-narrow-type", nullptr, nullptr},
    // It wants a gain and a bias of exactly the normalized shape.
    {Habit::kBroadcastGain, kMishandles, "broadcast-gain", nullptr, nullptr},
    // Its Attention wants a row of the mask for each query, and adds the mask before the cap.
    {Habit::kBroadcastAttentionMask, kMishandles, "broadcast-attention-mask", nullptr, nullptr},
    {Habit::kCappedAttentionMask, kMishandles, "capped-attention-mask", nullptr,
     "runtimes let masked keys through a softcap"},
    // Its Attention fails without queries or keys, and its MultiHeadAttention divides by zero.
    {Habit::kEmptyAttention, kMishandles, "empty-attention", nullptr,
     "runtimes refuse an empty attention"},
    // Its symbolic_shape_infer, and so quant_pre_process, ignores `start` and `end`.
    {Habit::kShapeRange, kMishandles, "shape-range", nullptr, nullptr},
    // It fuses this form across the Casts that it adds for float16, and then fails to load. A float
    // model may be converted later.
    {Habit::kDividedRmsNorm,
     kMishandles,
     "divided-rms-norm",
     InvertsRootMeanSquare,
     "runtimes fail on such a normalization in float16",
     Consumer::kOnnxRuntime,
     {"divide-by-denominator"}},
    // It moves the permutation into the weights, which is right only for one that undoes itself.
    {Habit::kGatherBeforeConv,
     kMishandles,
     "gather-before-conv",
     MayFeedOnlyConvs,
     "runtimes misplace channels that are gathered before a Conv",
     Consumer::kOpenVino,
     {"shuffle-to-gather", "slices-to-gather"}},
    {Habit::kRmsNormalization,
     kMishandles,
     "rms-normalization",
     nullptr,
     "runtimes lack RMSNormalization",
     Consumer::kOpenVino,
     {"fuse-rms-norm"},
     23},
    // It takes a GRU's only result for the last state.
    {Habit::kLoneRecurrentResult,
     kMishandles,
     "lone-recurrent-result",
     IsRecurrent,
     "runtimes tell a recurrent layer's results by their number",
     Consumer::kOpenCv,
     {"drop-optional-results"}},
    {Habit::kPaddedPointwiseConv,
     kMishandles,
     "padded-pointwise-conv",
     MayBePointwise,
     "runtimes misplace the padding of a 1x1 Conv",
     Consumer::kOpenCv,
     {"pad-into-conv"}},
    {Habit::kVolumeGlobalPool,
     kMishandles,
     "volume-global-pool",
     HasThreeSpatialAxes,
     "runtimes pool globally over at most two axes",
     Consumer::kOpenCv,
     {"mean-to-global-pool"}},
};

constexpr bool AreInOrder() {
  for (size_t i = 0; i < std::size(kEntries); ++i) {
    if (kEntries[i].habit != static_cast<Habit>(i)) return false;
  }
  return true;
}
static_assert(AreInOrder());

// The types that onnxruntime 1.26 has kernels for.
std::vector<Target::Kernel> StandardKernels() {
  using T = ElementType;
  std::vector<Target::Kernel> kernels = {
      {"", "Clip", {T::kFloat}},
      {"", "Clip", {T::kFloat16}, 11},
      {"",
       "Clip",
       {T::kDouble, T::kInt8, T::kUint8, T::kInt32, T::kUint32, T::kInt64, T::kUint64},
       12},
  };
  for (const char* op : {"Gemm", "LogSoftmax", "Softmax"}) {
    kernels.push_back({"", op, {T::kFloat, T::kFloat16, T::kDouble}});
  }
  for (const char* op : {"Gelu", "GlobalAveragePool", "HardSigmoid", "LayerNormalization",
                         "LeakyRelu", "Relu", "RMSNormalization"}) {
    kernels.push_back({"", op, {T::kFloat, T::kFloat16}});
  }
  for (const char* op : {"Attention", "RotaryEmbedding"}) {
    kernels.push_back({"", op, {T::kFloat, T::kFloat16}, 23});
  }
  return kernels;
}

// The operators of com.microsoft that onnxruntime 1.26 has CPU kernels for.
void AddMicrosoftKernels(std::vector<Target::Kernel>& kernels) {
  using T = ElementType;
  const auto add = [&](std::initializer_list<const char*> ops, const std::vector<T>& types) {
    for (const char* op : ops) kernels.push_back({"com.microsoft", op, types});
  };
  add({"BiasGelu", "DynamicQuantizeMatMul", "FastGelu", "FusedMatMul", "Gelu", "MultiHeadAttention",
       "QuickGelu"},
      {T::kFloat});
  add({"GroupQueryAttention", "MatMulNBits", "RotaryEmbedding", "SkipLayerNormalization",
       "SkipSimplifiedLayerNormalization"},
      {T::kFloat, T::kFloat16});
  add({"GatherBlockQuantized"}, {T::kInt4, T::kUint4, T::kUint8});
}

}  // namespace

Target StandardTarget() {
  Target target;
  target.kernels = StandardKernels();
  for (const Entry& entry : kEntries) (target.*entry.list).emplace_back(entry.name);
  return target;
}

Target OnnxRuntimeTarget() {
  Target target;
  target.kernels = StandardKernels();
  AddMicrosoftKernels(target.kernels);
  for (const Entry& entry : kEntries) {
    if (entry.seen_in == Consumer::kOnnxRuntime) (target.*entry.list).emplace_back(entry.name);
  }
  return target;
}

std::optional<Target> TargetNamed(std::string_view name) {
  const auto is = [&](const char* known) { return absl::EqualsIgnoreCase(StrCat(name), known); };
  if (is("standard")) return StandardTarget();
  if (is("onnxruntime")) return OnnxRuntimeTarget();
  return std::nullopt;
}

std::optional<bool> HasKernel(const Target& target, std::string_view domain, std::string_view op,
                              ElementType element, int64_t opset) {
  std::optional<bool> found;
  for (const Target::Kernel& kernel : target.kernels) {
    if (kernel.op != op || kernel.domain != domain) continue;
    found = kernel.least_opset <= opset &&
            std::count(kernel.types.begin(), kernel.types.end(), element) > 0;
    if (*found) break;
  }
  return found;
}

Target TargetOf(const OptimizeOptions& options) {
  Target target = options.target ? *options.target : StandardTarget();
  for (const Entry& entry : kEntries) {
    const bool is_asked_for =
        options.opset.value_or(0) >= entry.opset ||
        std::find_first_of(options.passes.begin(), options.passes.end(), entry.rules.begin(),
                           entry.rules.end()) != options.passes.end();
    if (!is_asked_for) continue;
    std::vector<std::string>& names = target.*entry.list;
    names.erase(std::remove(names.begin(), names.end(), entry.name), names.end());
  }
  return target;
}

bool HasHabit(const Target& target, Habit habit) {
  const Entry& entry = kEntries[static_cast<size_t>(habit)];
  const std::vector<std::string>& names = target.*entry.list;
  return std::find(names.begin(), names.end(), entry.name) != names.end();
}

const char* Objection(const Target& target, Habit habit, const Node& node) {
  const Entry& entry = kEntries[static_cast<size_t>(habit)];
  const bool is_case = entry.is_case == nullptr || entry.is_case(node);
  return is_case && HasHabit(target, habit) ? entry.reason : nullptr;
}

absl::Status CheckHabits(const Target& target) {
  for (const auto list : {kKeeps, kMishandles}) {
    for (const std::string& name : target.*list) {
      const auto is_it = [&](const Entry& one) { return one.list == list && one.name == name; };
      if (std::any_of(std::begin(kEntries), std::end(kEntries), is_it)) continue;
      return absl::NotFoundError(StrCat("the target ", list == kKeeps ? "keeps " : "mishandles ",
                                        Quoted(name), ", which is no such ",
                                        list == kKeeps ? "pattern" : "form"));
    }
  }
  return absl::OkStatus();
}

}  // namespace graft
