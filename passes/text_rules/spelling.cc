#include "graft/passes/text_rules/spelling.h"

#include <algorithm>
#include <utility>

#include "graft/ops/registry.h"
#include "graft/ops/views/operators.h"
#include "graft/ops/views/traits.h"
#include "graft/passes/opset/converter.h"

namespace graft::internal {
namespace {

using Kind = Attribute::Kind;

// The opsets in which a node came to mean something else, though it may read the same.
static_assert(kNewestOpset == 27,
              "see whether the new opset changes a meaning or moves an argument");
constexpr std::pair<Op, int64_t> kChangesOfMeaning[] = {
    {Op::kDFT, 20},     {Op::kGridSample, 20}, {Op::kGroupNormalization, 21},
    {Op::kResize, 11},  {Op::kRoiAlign, 16},   {Op::kScan, 9},
    {Op::kUpsample, 9},
};
// Before it, a Softmax works on all the dims from its axis on.
constexpr int64_t kSingleAxisSince = 13;

// The number of dims that a window slides along, or less than 1 if that is unknown.
int64_t SpatialRank(const Node& node) {
  const WindowOp window(node);
  if (window.has_kernel_shape()) return static_cast<int64_t>(window.kernel_shape().size());
  const bool is_conv = node.op() == Op::kConv || node.op() == Op::kConvTranspose;
  const int weights_rank = is_conv ? ConvOp(node).weights()->type().rank() : -1;
  return std::max(node.input(0)->type().rank(), weights_rank) - 2;
}

// The defaults that ONNX gives in words. Empty if there is none.
IntList ImpliedList(Attr key, const Node& node) {
  if (key == Attr::kPerm) {
    const int rank = node.input(0)->type().rank();
    IntList reversed;
    for (int axis = rank - 1; axis >= 0; --axis) reversed.push_back(axis);
    return reversed;
  }
  if (node.op() == Op::kPad || node.input(0) == nullptr) return {};
  if (key == Attr::kKernelShape && (node.op() == Op::kConv || node.op() == Op::kConvTranspose)) {
    const ConvOp conv(node);
    if (conv.has_kernel_shape()) return {conv.kernel_shape().begin(), conv.kernel_shape().end()};
    const Type& weights = conv.weights()->type();
    IntList kernel;
    for (int axis = 2; axis < weights.rank(); ++axis) {
      if (!weights.dim(axis).is_number()) return {};
      kernel.push_back(weights.dim(axis).number());
    }
    return kernel;
  }
  const bool is_ones = key == Attr::kStrides || key == Attr::kDilations;
  if (!is_ones && key != Attr::kPads && key != Attr::kOutputPadding) return {};
  // Col2Im's input has no spatial dims.
  const int64_t rank = node.op() == Op::kCol2Im ? 0 : std::max<int64_t>(SpatialRank(node), 0);
  return IntList(static_cast<size_t>(key == Attr::kPads ? 2 * rank : rank), is_ones ? 1 : 0);
}

}  // namespace

bool MeansTheSame(const Node& node, int64_t own, int64_t other) {
  const Op op = node.op();
  const OpSchema* schema = StandardSchema(op, own);
  if (schema == StandardSchema(op, other)) return true;
  const int64_t older = std::min(own, other), newer = std::max(own, other);
  if (DomainOf(op) != kOnnxDomain) return false;
  if (older < kOldestOpset && StandardSchema(op, older) != StandardSchema(op, kOldestOpset)) {
    return false;
  }
  const auto spans = [&](int64_t opset) { return older < opset && opset <= newer; };
  for (const auto& [changed, opset] : kChangesOfMeaning) {
    if (changed == op && spans(opset)) return false;
  }
  if (!HasTrait(op, kSoftmaxLike) || !spans(kSingleAxisSince)) return true;
  const int64_t axis = SoftmaxOp(node).axis();
  return axis == -1 || (axis >= 0 && axis == node.input(0)->type().rank() - 1);
}

absl::Span<const Argument> MovedArguments(Op op) {
  static constexpr Argument kOfClip[] = {ClipOp::kMin, ClipOp::kMax};
  static constexpr Argument kOfPad[] = {PadOp::kPads, PadOp::kValue};
  static constexpr Argument kOfSlice[] = {SliceOp::kStarts, SliceOp::kEnds, SliceOp::kAxes};
  switch (op) {
    case Op::kClip:
      return kOfClip;
    case Op::kDropout:
      return {&DropoutOp::kRatio, 1};
    case Op::kPad:
      return kOfPad;
    case Op::kSlice:
      return kOfSlice;
    case Op::kSplit:
      return {&SplitOp::kSplit, 1};
    case Op::kSqueeze:
    case Op::kUnsqueeze:
      return {&SqueezeOp::kAxes, 1};
    case Op::kTopK:
      return {&TopKOp::kK, 1};
    default:
      break;
  }
  const absl::Span<const OpSchema> versions = StandardVersions(op);
  if (versions.empty() || !versions[0].Has(kReduction)) return {};
  return {&ReduceOp::kAxes, 1};
}

std::optional<Attribute> DefaultOf(const AttributeSpec& spec, const Node& node,
                                   AttributeLists& lists) {
  if (std::optional<Attribute> usual = spec.Default()) return usual;
  if (spec.key == Attr::kNumOutputs && !SplitOp(node).has_split()) {
    return Attribute::Int(spec.key, static_cast<int64_t>(node.num_outputs()));
  }
  IntList implied = ImpliedList(spec.key, node);
  if (implied.empty()) return std::nullopt;
  return Attribute::Ints(spec.key, lists.ints.emplace_back(std::move(implied)));
}

bool AreEquivalent(const Attribute& a, const Attribute& b, const Node& node) {
  if (SameValue(a, b)) return true;
  // OneHot's axis is one of its result.
  if (a.key() != Attr::kAxis || node.op() == Op::kOther || node.op() == Op::kOneHot) return false;
  const int rank = node.input(0)->type().rank();
  const std::optional<int> axis = NormalizeAxis(a.i(), rank);
  return a.kind() == b.kind() && axis && axis == NormalizeAxis(b.i(), rank);
}

std::optional<Attribute> AsAttribute(const Tensor& tensor, AttrName name, Kind kind,
                                     AttributeLists& lists) {
  if (kind == Kind::kTensor) return Attribute::OfTensor(name, tensor);
  const bool is_list = kind == Kind::kInts || kind == Kind::kFloats || kind == Kind::kStrings;
  if (is_list ? tensor.rank() != 1 : tensor.count() != 1) return std::nullopt;
  if (kind == Kind::kString || kind == Kind::kStrings) {
    if (tensor.element() != ElementType::kString) return std::nullopt;
    return is_list ? Attribute::Strings(name, tensor.strings())
                   : Attribute::String(name, tensor.strings()[0]);
  }
  if (kind == Kind::kInt || kind == Kind::kInts) {
    std::optional<IntList> ints = IntsOf(tensor);
    if (!ints) return std::nullopt;
    return is_list ? Attribute::Ints(name, lists.ints.emplace_back(*std::move(ints)))
                   : Attribute::Int(name, ints->front());
  }
  const bool holds_floats = kind == Kind::kFloat || kind == Kind::kFloats;
  if (!holds_floats || !IsFloat(tensor.element())) return std::nullopt;
  const std::optional<NumberList> numbers = NumbersOf(tensor);
  if (!numbers) return std::nullopt;
  const std::vector<float>& floats = lists.floats.emplace_back(numbers->begin(), numbers->end());
  if (!std::equal(floats.begin(), floats.end(), numbers->begin())) return std::nullopt;
  return is_list ? Attribute::Floats(name, floats) : Attribute::Float(name, floats[0]);
}

const Tensor* AsInput(const Attribute& attribute, const Node& node) {
  Model& model = node.model();
  if (attribute.kind() == Kind::kInt) {
    return &TensorOfInts(model, ElementType::kInt64, {1}, {attribute.i()});
  }
  if (attribute.kind() == Kind::kInts) {
    const auto count = static_cast<int64_t>(attribute.ints().size());
    return &TensorOfInts(model, ElementType::kInt64, {count}, attribute.ints());
  }
  const ElementType element =
      node.op() == Op::kDropout ? ElementType::kFloat : node.input(0)->type().element();
  return IsFloat(element) ? &TensorOfNumbers(model, element, {}, {attribute.f()}) : nullptr;
}

}  // namespace graft::internal
