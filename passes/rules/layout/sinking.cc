#include "graft/passes/rules/layout/sinking.h"

#include <algorithm>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "graft/passes/rules/common/powers.h"
#include "graft/passes/rules/common/views.h"
#include "graft/passes/rules/layout/permutations.h"

namespace graft {
namespace {

// Reshape, Transpose, Reshape is the longest stack that never merges into a shorter one. A longer
// one stays where it is, so that each node is passed a bounded number of times.
constexpr int kMaxSinkingStack = 3;
// Looking at more readers or inputs than these for each visit would be quadratic.
constexpr size_t kMaxScanned = 8;

bool IsMover(const Node& node) { return IsView(node) || node.Is(Op::kTranspose); }

bool TopsTallStack(const Node& mover) {
  const Node* node = &mover;
  for (int height = 0; height < kMaxSinkingStack; ++height) {
    const Value& below = *node->input(0);
    node = below.producer();
    if (node == nullptr || !IsMover(*node) || !below.has_one_use()) return false;
  }
  return true;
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

// Runtimes replace DequantizeLinear, one operator and perhaps QuantizeLinear by an integer kernel.
bool FeedsIntegerKernel(const Node& dequantize) {
  constexpr OpSet kProducts = {Op::kConv, Op::kConvTranspose, Op::kGemm, Op::kMatMul};
  return MayHaveReader(*dequantize.output(), [&](const Node& reader) {
    if (kProducts.Contains(reader.op())) return true;
    if (IsMover(reader) || reader.output() == nullptr) return false;
    return MayHaveReader(*reader.output(),
                         [](const Node& next) { return next.Is(Op::kQuantizeLinear); });
  });
}

bool HeadsPairOfIntegerKernel(const Node& quantize) {
  return MayHaveReader(*quantize.output(), [](const Node& reader) {
    return reader.Is(Op::kDequantizeLinear) && FeedsIntegerKernel(reader);
  });
}

// onnxruntime folds a scalar factor of a MatMul's operand into the product.
bool ScalesMatMulOperand(const Node& node) {
  if (!node.Is(Op::kMul) && !node.Is(Op::kDiv)) return false;
  const Node* reader = OnlyReader(*node.output());
  return reader != nullptr && reader->Is(Op::kMatMul) &&
         (node.input(0)->type().count() == 1 || node.input(1)->type().count() == 1);
}

// Views and Transpose took the types from float8 on in later opsets, and runtimes lag further.
bool EveryMoverTakes(ElementType element) {
  return element != ElementType::kUndefined && element <= ElementType::kBfloat16;
}

bool TakesOnlyFloats(const Node& mover) {
  return (mover.op() == Op::kFlatten && mover.graph().opset() < 9) ||
         (mover.op() == Op::kReshape && mover.graph().opset() < 5);
}

bool ChangesElementType(const Node& node) {
  return IsQuantizer(node) || node.Is(Op::kCast) || node.Is(Op::kCastLike) || node.Is(Op::kBitCast);
}

// Where the scales of a dequantized constant lie after `change`.
std::optional<int> ScaleAxisAfter(const Node& dequantize, const Rearrangement& change,
                                  DimMath math) {
  std::optional<int> axis = ScaleAxisOf(dequantize);
  if (!axis || *axis == kOneScale) return axis;
  if (change.dims) {
    const DimList dims(change.dims->begin(), change.dims->end());
    axis = SameAxisAfterView(dequantize.input(0)->type().dims(), dims, *axis, math);
  }
  if (axis && !change.perm.empty()) axis = static_cast<int>(InversePerm(change.perm)[*axis]);
  return axis;
}

Value* AddRearrangement(Value* data, const Rearrangement& change, Rewriter& rewriter) {
  if (change.dims) data = rewriter.Reshape(data, *change.dims);
  return Transposed(data, change.perm, rewriter);
}

// The results so far for constants that have several readers.
struct RearrangedConstants {
  // The id and generation of the constant, whether it is reshaped, the dims and the permutation.
  using Key = std::tuple<uint32_t, uint32_t, bool, IntList, IntList>;
  absl::flat_hash_map<Key, Handle<Value>> results;
};

}  // namespace

size_t NumElementwiseInputs(const Node& node, const Rewriter& rewriter) {
  if (node.is_opaque()) return 0;
  switch (node.op()) {
    case Op::kQuantizeLinear:
    case Op::kDequantizeLinear:
      return 1;
    case Op::kDropout: {
      const bool infers = node.input(2) == nullptr || ConstantInt(node.input(2)) == 0;
      const bool has_mask = node.output(1) != nullptr && !node.output(1)->is_unused();
      return infers && !has_mask && rewriter.opset() >= 7 ? 1 : 0;
    }
    case Op::kPRelu:
      return rewriter.opset() >= 7 ? 2 : 0;
    case Op::kMax:
    case Op::kMean:
    case Op::kMin:
    case Op::kSum:
      return rewriter.opset() >= 8 ? node.num_inputs() : 0;  // They did not broadcast before.
    default:
      break;
  }
  if (!rewriter.HasTraits(node, kElementwise)) return 0;
  if (IsLayoutSensitivePower(node, rewriter) && node.input(1)->type().count() != 1) return 0;
  if (node.num_inputs() == 1) return 1;
  if (rewriter.opset() < 7) return 0;  // Broadcasting was by attribute.
  return rewriter.HasTraits(node, kBroadcasting) ? node.num_inputs() : 1;
}

bool DiesWith(const Value& value, const Node& reader) {
  if (&value.graph() != &reader.graph()) return false;
  return value.has_one_use() || (reader.num_inputs() <= kMaxScanned && value.IsUsedOnlyBy(reader));
}

const char* ObstacleToSinking(const Node& mover, const Node& reader) {
  if (ChangesElementType(reader) && !EveryMoverTakes(reader.output()->type().element())) {
    return "runtimes may not move elements of the result's type";
  }
  if (TakesOnlyFloats(mover) && !IsFloat(reader.output()->type().element())) {
    return "the opset's view takes floats only";
  }
  if ((reader.Is(Op::kDequantizeLinear) && FeedsIntegerKernel(reader)) ||
      (reader.Is(Op::kQuantizeLinear) && HeadsPairOfIntegerKernel(reader))) {
    return "runtimes fuse the quantized operator that follows";
  }
  if (ScalesMatMulOperand(reader)) return "runtimes fuse the scale into the MatMul that follows";
  if (ShapesAttentionMask(mover)) return "runtimes look for this attention mask";
  if (TopsTallStack(mover)) return "it tops a stack of nodes that do not merge";
  return nullptr;
}

std::optional<int> ScaleAxisOf(const Node& quantizer) {
  if (quantizer.Int(Attr::kBlockSize) != 0) return std::nullopt;
  const Type& scale = quantizer.input(1)->type();
  if (scale.count() == 1 && scale.rank() <= 1) return kOneScale;
  const Type& data = quantizer.input(0)->type();
  if (scale.rank() != 1 || !data.has_rank()) return std::nullopt;
  return NormalizeAxis(quantizer.Int(Attr::kAxis, 1), data.rank());
}

std::optional<int> SameAxisAfterView(Dims from, Dims to, int axis, DimMath math) {
  for (const Run& run : SplitIntoRuns(from, to, math)) {
    if (run.from_begin == axis && run.from_end == axis + 1 && run.to_end == run.to_begin + 1 &&
        ProvablyEqual(from[axis], to[run.to_begin])) {
      return run.to_begin;
    }
  }
  return std::nullopt;
}

Value* WithData(const Node& node, absl::Span<Value* const> data, Rewriter& rewriter,
                Builder::Attributes changes) {
  absl::InlinedVector<Value*, 6> inputs(data.begin(), data.end());
  for (size_t i = data.size(); i < node.num_inputs(); ++i) inputs.push_back(node.input(i));
  return rewriter.AddLike(node, inputs, changes).output();
}

Rearrangement BroadcastingAs(const Type& type, const IntList& dims) {
  bool alike = type.rank() <= static_cast<int>(dims.size());
  for (int64_t back = 1; alike && back <= static_cast<int64_t>(dims.size()); ++back) {
    const int64_t wanted = dims[dims.size() - back];
    alike = back <= type.rank() ? type.dim(-back).Is(wanted) : wanted == 1;
  }
  return alike ? Rearrangement() : Rearrangement{dims, {}};
}

bool CanRearrange(const Value& constant, const Rearrangement& change, const Rewriter& rewriter) {
  if (!change.is_needed()) return true;
  // A 0 in the target would copy a dim.
  if (change.dims && (constant.type().count() == 0 || !rewriter.CanCreate(Op::kReshape))) {
    return false;
  }
  const Node* dequantize = constant.ProducerIf(Op::kDequantizeLinear);
  return dequantize == nullptr ||
         (EveryMoverTakes(dequantize->input(0)->type().element()) &&
          ScaleAxisAfter(*dequantize, change, rewriter.math()).has_value());
}

Value* Rearranged(Value& constant, const Rearrangement& change, const Node& reader,
                  Rewriter& rewriter) {
  if (!change.is_needed()) return &constant;
  auto& results = rewriter.State<RearrangedConstants>().results;
  const RearrangedConstants::Key key = {constant.id(), constant.generation(),
                                        change.dims.has_value(), change.dims.value_or(IntList()),
                                        change.perm};
  if (const auto found = results.find(key); found != results.end()) {
    Value* earlier = found->second.get();
    if (earlier != nullptr && IsVisibleAt(*earlier, reader)) return earlier;
  }
  const bool is_shared = !constant.has_one_use();
  Value* result = nullptr;
  if (const Node* dequantize = constant.ProducerIf(Op::kDequantizeLinear)) {
    const int axis = *ScaleAxisAfter(*dequantize, change, rewriter.math());
    Value* data = AddRearrangement(dequantize->input(0), change, rewriter);
    result = axis == kOneScale
                 ? WithData(*dequantize, {data}, rewriter)
                 : WithData(*dequantize, {data}, rewriter, {Attribute::Int(Attr::kAxis, axis)});
  } else {
    result = AddRearrangement(&constant, change, rewriter);
  }
  if (is_shared) results[key] = Handle<Value>(*result);
  return result;
}

}  // namespace graft
