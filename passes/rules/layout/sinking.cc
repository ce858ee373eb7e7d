#include "graft/passes/rules/layout/sinking.h"

#include <algorithm>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "graft/ops/views/constant_arguments.h"
#include "graft/passes/rules/common/operands.h"
#include "graft/passes/rules/common/reshaping.h"
#include "graft/passes/rules/layout/permutations.h"

namespace graft {
namespace {

// Reshape, Transpose, Reshape is the longest stack that never merges into a shorter one. A longer
// one stays where it is, so that each node is passed a bounded number of times.
constexpr int kMaxSinkingStack = 3;

bool IsMover(const Node& node) { return IsReshaping(node) || node.Is(Op::kTranspose); }

bool TopsTallStack(const Node& mover) {
  const Node* node = &mover;
  for (int height = 0; height < kMaxSinkingStack; ++height) {
    const Value& below = *node->input(0);
    node = below.producer();
    if (node == nullptr || !IsMover(*node) || !below.has_one_use()) return false;
  }
  return true;
}

// The movers took the types from float8 on in later opsets, and Flatten and Transpose were last.
bool EveryMoverTakes(ElementType element, const Rewriter& rewriter) {
  if (element <= ElementType::kBfloat16) return element != ElementType::kUndefined;
  return !HasHabit(rewriter.target(), Habit::kMovedNarrowType) &&
         rewriter.CanCreate(Op::kFlatten, element) && rewriter.CanCreate(Op::kTranspose, element);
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
    axis = SameAxisAfterReshaping(dequantize.input(0)->type().dims(), dims, *axis, math);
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
      const Value* mask = node.output(DropoutOp::kMaskResult);
      const bool has_mask = mask != nullptr && !mask->is_unused();
      return IsInference(DropoutOp(node)) && !has_mask && rewriter.opset() >= 7 ? 1 : 0;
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
  if (WhyLayoutMatters(node, rewriter) != nullptr) return 0;
  if (node.num_inputs() == 1) return 1;
  if (rewriter.opset() < 7) return 0;  // Broadcasting was by attribute.
  return rewriter.HasTraits(node, kBroadcasting) ? node.num_inputs() : 1;
}

const char* ObstacleToSinking(const Node& mover, const Node& reader, const Rewriter& rewriter) {
  if (ChangesElementType(reader) && !EveryMoverTakes(ElementOf(reader.output()), rewriter)) {
    return "the target may not move elements of the result's type";
  }
  if (TakesOnlyFloats(mover) && !IsFloat(reader.output()->type().element())) {
    return "the opset's reshaping takes floats only";
  }
  for (const Habit habit : {Habit::kIntegerKernel, Habit::kScaledMatMul}) {
    if (const char* reason = Objection(rewriter.target(), habit, reader)) return reason;
  }
  if (const char* reason = Objection(rewriter.target(), Habit::kAttentionMask, mover))
    return reason;
  if (TopsTallStack(mover)) return "it tops a stack of nodes that do not merge";
  return nullptr;
}

std::optional<int> ScaleAxisOf(const Node& quantizer) {
  const QuantizeOp op(quantizer);
  if (op.block_size() != 0) return std::nullopt;
  const Type& scale = op.scale()->type();
  if (scale.count() == 1 && scale.rank() <= 1) return kOneScale;
  const Type& data = op.data()->type();
  if (scale.rank() != 1 || !data.has_rank()) return std::nullopt;
  return NormalizeAxis(op.axis(), data.rank());
}

std::optional<int> SameAxisAfterReshaping(Dims from, Dims to, int axis, DimMath math) {
  for (const Run& run : SplitIntoRuns(from, to, math)) {
    if (run.from_begin == axis && run.from_end == axis + 1 && run.to_end == run.to_begin + 1 &&
        ProvablyEqual(from[axis], to[run.to_begin])) {
      return run.to_begin;
    }
  }
  return std::nullopt;
}

Value* QuantizerAlong(int axis, const Node& quantizer, Value* data, Rewriter& rewriter) {
  if (axis == kOneScale) return WithData(quantizer, {data}, rewriter);
  return WithData(quantizer, {data}, rewriter, {attr::Axis(axis)});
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
         (EveryMoverTakes(ElementOf(dequantize->input(0)), rewriter) &&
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
    result = QuantizerAlong(axis, *dequantize, data, rewriter);
  } else {
    result = AddRearrangement(&constant, change, rewriter);
  }
  if (is_shared) results[key] = Handle<Value>(*result);
  return result;
}

}  // namespace graft
