#include "graft/passes/engine/failing_nodes.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "graft/ops/views/operators.h"

namespace graft::internal {
namespace {

// Larger constants are weights, which are not read for this.
constexpr int64_t kMaxElementsRead = 4096;
constexpr int64_t kSliceInputsSince = 10;
constexpr int64_t kBroadcastingSince = 7;

// `value` is a constant with an element outside [low, high], or with a 0 that is not allowed.
bool HasElementOutside(const Value* value, double low, double high, bool allows_zero = true) {
  const Tensor* tensor = value != nullptr ? value->constant() : nullptr;
  if (tensor == nullptr || tensor->count() > kMaxElementsRead) return false;
  const std::optional<NumberList> numbers = NumbersOf(*tensor);
  return numbers && std::any_of(numbers->begin(), numbers->end(), [&](double number) {
           return number < low || number > high || (number == 0 && !allows_zero);
         });
}

// Failures that leave the results' shapes well defined, so that inference need not report them.
bool HasBadArgument(const Node& node) {
  constexpr double kAny = 0x1p65;
  const auto extent = [&] {
    const Dim dim = node.input(0)->type().dim(AxisOp(node).axis());
    return dim.is_number() ? static_cast<double>(dim.number()) : kAny;
  };
  switch (node.op()) {
    case Op::kDiv:
    case Op::kMod:
      return IsInteger(node.input(1)->type().element()) &&
             HasElementOutside(node.input(1), -kAny, kAny, /*allows_zero=*/false);
    case Op::kGather:
    case Op::kGatherElements:
    case Op::kScatterElements:
      return HasElementOutside(GatherOp(node).indices(), -extent(), extent() - 1);
    case Op::kTopK:
      return HasElementOutside(TopKOp(node).k_input(), 0, extent());
    case Op::kConstantOfShape:
      return HasElementOutside(ConstantOfShapeOp(node).data(), 0, kAny);
    case Op::kExpand:
      return HasElementOutside(ExpandOp(node).shape(), 0, kAny);
    case Op::kSplit:
      return HasElementOutside(SplitOp(node).split_input(), 0, kAny);
    case Op::kTile:
      return HasElementOutside(TileOp(node).repeats(), 0, kAny);
    case Op::kOneHot:
      return HasElementOutside(OneHotOp(node).depth(), 1, kAny);
    case Op::kUpsample:
      return HasElementOutside(ResizeOp(node).scales_input(), 1, kAny);
    case Op::kResize:
      return HasElementOutside(ResizeOp(node).scales_input(), 0, kAny,
                               /*allows_zero=*/false);
    default:
      return false;
  }
}

bool AlwaysFails(const Node& node, const Inference& inference) {
  if (node.has_subgraphs()) return false;
  return node.is_opaque() ? !inference.ConflictAt(node).ok() : HasBadArgument(node);
}

// The condition or the iteration number of the nearest If or Loop that may leave `graph` out.
Value* RunTimeValueOf(const Graph& graph) {
  for (const Graph* body = &graph; body->owner() != nullptr; body = body->parent()) {
    const Node& owner = *body->owner();
    if (owner.op() == Op::kLoop && !body->inputs().empty()) return body->inputs()[0];
    Value* condition = owner.op() == Op::kIf ? IfOp(owner).cond() : nullptr;
    if (condition != nullptr && condition->constant() == nullptr) return condition;
  }
  return nullptr;
}

bool CanVeil(const Rewriter& rewriter) {
  const Op offset = rewriter.opset() >= kSliceInputsSince ? Op::kSlice : Op::kAdd;
  for (const Op op : {Op::kCast, Op::kReshape, Op::kShape, Op::kSub, offset}) {
    if (!rewriter.CanCreate(op)) return false;
  }
  return rewriter.opset() >= kBroadcastingSince;
}

// [0], computed from the one element of `source`.
Value* AddRunTimeZero(Value* source, Rewriter& rewriter) {
  Value* number = rewriter.Reshape(rewriter.Cast(source, ElementType::kInt64), {1});
  return rewriter.Add(Op::kSub, {number, number});
}

// A Slice hides the rank too.
Value* AddVeiled(Value* operand, Value* zero, Rewriter& rewriter) {
  Value* shape = rewriter.Add(Op::kShape, {operand});
  Value* target = rewriter.opset() >= kSliceInputsSince
                      ? rewriter.Add(Op::kSlice, {shape, zero, rewriter.Int64List({INT64_MAX})})
                      : rewriter.Add(Op::kAdd, {shape, zero});
  return rewriter.Add(Op::kReshape, {operand, target});
}

}  // namespace

bool DeferFailures(Graph& root, Rewriter& rewriter) {
  rewriter.InsertBefore(root.return_node());
  if (!CanVeil(rewriter)) return false;
  bool found = false;
  ForEachGraph(root, [&](Graph& graph) {
    Value* source = RunTimeValueOf(graph);
    if (source == nullptr) return;
    Value* zero = nullptr;
    for (Node& node : graph.nodes()) {
      if (!AlwaysFails(node, rewriter.inference())) continue;
      rewriter.InsertBefore(node);
      for (Use& use : node.operands()) {
        if (use.value() == nullptr || !use.value()->type().has_rank()) continue;
        if (zero == nullptr) zero = AddRunTimeZero(source, rewriter);
        node.SetInput(use.index(), AddVeiled(use.value(), zero, rewriter));
        found = true;
      }
    }
  });
  return found;
}

}  // namespace graft::internal
