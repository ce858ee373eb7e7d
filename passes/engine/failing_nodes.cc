#include "graft/passes/engine/failing_nodes.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "graft/ops/views/operators.h"

namespace graft::internal {
namespace {

// Larger constants are weights, which are not read for this.
constexpr int64_t kMaxElementsRead = 4096;
constexpr int64_t kExpandSince = 8;
constexpr int64_t kBroadcastingSince = 7;
constexpr int64_t kUnlikeBranchesSince = 11;

// `value` is a constant with an element outside [low, high], or with a 0 that is not allowed.
bool HasElementOutside(const Value* value, double low, double high, bool allows_zero = true) {
  const Tensor* tensor = value != nullptr ? value->constant() : nullptr;
  if (tensor == nullptr || tensor->count() > kMaxElementsRead) return false;
  const std::optional<NumberList> numbers = NumbersOf(*tensor);
  return numbers && std::any_of(numbers->begin(), numbers->end(), [&](double number) {
           return number < low || number > high || (number == 0 && !allows_zero);
         });
}

// It has a rank, and that is not 1.
bool IsNoList(const Value* value) {
  return value != nullptr && value->type().has_rank() && value->type().rank() != 1;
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
    case Op::kPad:
      return IsNoList(PadOp(node).pads_input());
    case Op::kReshape:
      return IsNoList(ReshapeOp(node).shape_input());
    case Op::kSlice:
      return node.input(0)->type().rank() == 0;
    case Op::kSplit: {
      const SplitOp split(node);
      return HasElementOutside(split.split_input(), 0, kAny) ||
             (split.has_num_outputs() && split.num_outputs() < 1);
    }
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

// Hides the shapes and elements of values in one graph, from the builder's position on.
class Veiler {
 public:
  Veiler(const Graph& graph, Builder& builder)
      : builder_(builder),
        source_(RunTimeValueOf(graph)),
        is_possible_(source_ != nullptr || graph.function() != nullptr) {}

  bool is_possible() const { return is_possible_; }

  // False if there is nothing to hide.
  bool Veil(Use& use) {
    Value* operand = use.value();
    if (operand == nullptr || !operand->type().has_rank()) return false;
    if (no_dims_ == nullptr) no_dims_ = AddEmptyList();
    if (builder_.opset() >= kExpandSince) {
      use.Set(builder_.Add(Op::kExpand, {operand, no_dims_}));
    } else {
      Value* target = builder_.Concat({builder_.Add(Op::kShape, {operand}), no_dims_}, 0);
      use.Set(builder_.Add(Op::kReshape, {operand, target}));
    }
    return true;
  }

 private:
  // Its length is only known at run time. A function does not see the branch that calls it, but
  // nobody folds a random number.
  Value* AddEmptyList() {
    Value* source =
        source_ != nullptr ? source_ : builder_.Add(Op::kRandomUniform, {}, {attr::Shape({1})});
    Value* number = builder_.Reshape(builder_.Cast(source, ElementType::kInt64), {1});
    return builder_.Add(Op::kTile, {number, builder_.Add(Op::kSub, {number, number})});
  }

  Builder& builder_;
  Value* const source_;
  const bool is_possible_;
  Value* no_dims_ = nullptr;
};

bool CanVeil(const Graph& root, absl::FunctionRef<bool(Op)> can_create) {
  const bool can_hide = root.opset() >= kExpandSince
                            ? can_create(Op::kExpand)
                            : can_create(Op::kShape) && can_create(Op::kConcat);
  return can_hide && root.opset() >= kBroadcastingSince && can_create(Op::kCast) &&
         can_create(Op::kReshape) && can_create(Op::kSub) && can_create(Op::kTile) &&
         (root.function() == nullptr || can_create(Op::kRandomUniform));
}

bool VeilUnlikeBranches(const Node& node, Builder& builder) {
  if (!node.Is(Op::kIf) || node.graph().opset() >= kUnlikeBranchesSince) return false;
  Graph& a = *node.Subgraph(Attr::kThenBranch);
  Graph& b = *node.Subgraph(Attr::kElseBranch);
  bool found = false;
  for (size_t i = 0; i < std::min(a.num_outputs(), b.num_outputs()); ++i) {
    if (a.output(i) == nullptr || b.output(i) == nullptr ||
        !ShapesClash(&a.output(i)->type(), &b.output(i)->type())) {
      continue;
    }
    for (Graph* branch : {&a, &b}) {
      Veiler veiler(*branch, builder);
      builder.InsertBefore(branch->return_node());
      if (veiler.is_possible() && veiler.Veil(branch->return_node().operands()[i])) found = true;
    }
  }
  return found;
}

}  // namespace

bool ShapesClash(const Type* a, const Type* b) {
  if (a == nullptr || b == nullptr || !a->has_rank() || !b->has_rank()) return false;
  const auto may_agree = [](Dim x, Dim y) {
    return !x.is_number() || !y.is_number() || x.number() == y.number();
  };
  return !std::equal(a->dims().begin(), a->dims().end(), b->dims().begin(), b->dims().end(),
                     may_agree);
}

bool DeferFailures(Graph& root, const Inference& inference, Builder& builder,
                   absl::FunctionRef<bool(Op)> can_create) {
  builder.InsertBefore(root.return_node());
  if (!CanVeil(root, can_create)) return false;
  const bool needs_like_branches = root.opset() < kUnlikeBranchesSince;
  bool found = false;
  ForEachGraph(root, [&](Graph& graph) {
    Veiler veiler(graph, builder);
    if (!veiler.is_possible() && !needs_like_branches) return;
    for (Node& node : graph.nodes()) {
      if (VeilUnlikeBranches(node, builder)) found = true;
      if (!veiler.is_possible() || !AlwaysFails(node, inference)) continue;
      builder.InsertBefore(node);
      for (Use& use : node.operands()) {
        if (veiler.Veil(use)) found = true;
      }
    }
  });
  return found;
}

}  // namespace graft::internal
