// Sinking goes one operator at a time, and stops where a value has two readers, as in x *
// Sigmoid(x) or a spelled-out Gelu. Here a reshaping or a Transpose passes such a region whole, if
// it then merges with the one that follows. Each firing removes a node.

#include <algorithm>
#include <cstdint>
#include <optional>

#include "graft/ops/views/operators.h"
#include "graft/passes/rules/common/reshaping.h"
#include "graft/passes/rules/families.h"
#include "graft/passes/rules/layout/permutations.h"
#include "graft/passes/rules/layout/sinking.h"

namespace graft {
namespace {

constexpr size_t kMaxRegion = 16;
constexpr size_t kMaxInputs = 3;

// Nodes between one reshaping or Transpose and the next, which share no result with any other node.
struct Region {
  const Node* opener = nullptr;
  absl::InlinedVector<const Node*, kMaxRegion> nodes;  // In the graph's order.
  bool needs_last_axis = false;                        // It is not only elementwise.
};

// It treats each row along the last axis of its first input alike, and by itself.
bool WorksOnRows(const Node& node) {
  if (node.Is(Op::kMatMul)) return node.input(1)->type().rank() == 2;
  const int rank = node.input(0) != nullptr ? node.input(0)->type().rank() : -1;
  return HasTrait(node, kLayerNormalizing) && node.num_outputs() == 1 &&
         NormalizeAxis(LayerNormalizationOp(node).axis(), rank) == rank - 1;
}

// The region takes `operand` as it is, whatever the layout, if that keeps the last axis.
bool IsParameter(const Node& node, size_t index, const Value& operand) {
  if (node.op() == Op::kMatMul) return index == 1;
  const int rank = operand.type().rank();
  return (rank == 0 || rank == 1) && (index > 0 || node.op() != Op::kPRelu) &&
         (operand.is_constant_derived() || operand.producer() == nullptr);
}

size_t NumReads(const Region& region, const Value& value) {
  size_t count = 0;
  for (const Node* node : region.nodes) {
    for (const Use& use : node->operands()) count += use.value() == &value ? 1 : 0;
  }
  return count;
}

bool Grow(Region& region, const Node* node, const Node& closer, const Rewriter& rewriter) {
  if (node == nullptr || &node->graph() != &closer.graph()) return false;
  if (IsReshaping(closer) ? IsReshaping(*node) : node->Is(Op::kTranspose)) {
    const bool is_only_opener = region.opener == nullptr || region.opener == node;
    region.opener = node;
    return is_only_opener;
  }
  if (std::find(region.nodes.begin(), region.nodes.end(), node) != region.nodes.end()) return true;
  const bool on_rows = WorksOnRows(*node);
  if (region.nodes.size() == kMaxRegion || node->num_inputs() > kMaxInputs ||
      node->num_outputs() != 1 || IsQuantizer(*node) || node->op() == Op::kCastLike ||
      (!on_rows && NumElementwiseInputs(*node, rewriter) == 0)) {
    return false;
  }
  region.needs_last_axis |= on_rows;
  region.nodes.push_back(node);
  return true;
}

std::optional<Region> RegionBefore(const Node& closer, const Rewriter& rewriter) {
  Region region;
  if (!closer.input(0)->has_one_use() ||
      !Grow(region, closer.input(0)->producer(), closer, rewriter)) {
    return std::nullopt;
  }
  for (size_t next = 0; next < region.nodes.size(); ++next) {
    const Node& node = *region.nodes[next];
    const size_t num_data = WorksOnRows(node) ? 1 : NumElementwiseInputs(node, rewriter);
    bool reads_region = false;
    for (size_t i = 0; i < node.num_inputs(); ++i) {
      const Value* operand = node.input(i);
      if (operand == nullptr) continue;
      if (IsParameter(node, i, *operand)) {
        region.needs_last_axis |= operand->type().rank() != 0;
      } else if (i >= num_data || !Grow(region, operand->producer(), closer, rewriter)) {
        return std::nullopt;
      } else {
        reads_region = true;
      }
    }
    if (!reads_region) return std::nullopt;
  }
  if (region.opener == nullptr || region.nodes.empty()) return std::nullopt;
  std::sort(region.nodes.begin(), region.nodes.end(),
            [](const Node* a, const Node* b) { return a->IsBefore(*b); });
  return region;
}

// All values but the last die with the region, and none is also taken for a parameter.
bool IsClosed(const Region& region) {
  const auto stays_inside = [&](const Node* node) {
    const Value& result = *node->output();
    return !result.is_pinned() && !result.is_constant_derived() &&
           NumReads(region, result) == result.num_uses();
  };
  return stays_inside(region.opener) &&
         std::all_of(region.nodes.begin(), region.nodes.end() - 1, stays_inside) &&
         std::none_of(region.nodes.begin(), region.nodes.end(), [&](const Node* node) {
           if (node->op() != Op::kMatMul) return false;
           const Node* producer = node->input(1)->producer();
           return producer == region.opener ||
                  std::count(region.nodes.begin(), region.nodes.end(), producer) > 0;
         });
}

// The region's result if it read the opener's input in place of its result.
Value* AddAheadOfOpener(const Region& region, Rewriter& rewriter) {
  absl::InlinedVector<Value*, kMaxRegion> results;
  for (const Node* node : region.nodes) {
    absl::InlinedVector<Value*, kMaxInputs> inputs;
    for (const Use& use : node->operands()) {
      const Node* producer = use.value() != nullptr ? use.value()->producer() : nullptr;
      const auto* place = std::find(region.nodes.begin(), region.nodes.end(), producer);
      inputs.push_back(producer == region.opener     ? producer->input(0)
                       : place != region.nodes.end() ? results[place - region.nodes.begin()]
                                                     : use.value());
    }
    const bool has_axis = WorksOnRows(*node) && node->op() != Op::kMatMul;
    results.push_back(has_axis ? WithData(*node, inputs, rewriter, {attr::Axis(-1)})
                               : WithData(*node, inputs, rewriter));
  }
  return results.back();
}

Outcome TransposesAroundRegion(Node& closer, Rewriter& rewriter) {
  const std::optional<Region> region = RegionBefore(closer, rewriter);
  if (!region) return NoMatch();
  const std::optional<IntList> first = PermOf(region->opener);
  const std::optional<IntList> second = PermOf(&closer);
  if (!first || !second || first->size() != second->size() || first->empty()) return NoMatch();
  if (!IsClosed(*region)) return Declined("a value between them has other readers");
  if (region->needs_last_axis && first->back() != static_cast<int64_t>(first->size()) - 1) {
    return Declined("the last axis moves");
  }
  Value* result = AddAheadOfOpener(*region, rewriter);
  return rewriter.Replace(closer, Transposed(result, ComposedPerm(*first, *second), rewriter));
}

Outcome ReshapesAroundRegion(Node& closer, Rewriter& rewriter) {
  const std::optional<Region> region = RegionBefore(closer, rewriter);
  if (!region) return NoMatch();
  const Type& from = region->opener->input(0)->type();
  const Type& to = region->opener->output()->type();
  if (!from.has_rank()) return NoMatch();
  if (!IsClosed(*region)) return Declined("a value between them has other readers");
  DimList dims(from.dims().begin(), from.dims().end());
  if (region->needs_last_axis) {
    // Empty rows would not tell how many there are.
    if (!ProvablyEqual(from.dim(-1), to.dim(-1)) || LowerBound(to.dim(-1)) <= 0) {
      return Declined("the last axis moves");
    }
    dims.back() = closer.input(0)->type().dim(-1);
  }
  const std::optional<Reshaping> merged = ReshapingInPlaceOf(
      closer, rewriter.types().Tensor(closer.input(0)->type().element(), dims), rewriter);
  if (!merged) return Declined("the result's shape depends on the inner one's");
  return rewriter.Replace(closer, merged->Of(AddAheadOfOpener(*region, rewriter), rewriter));
}

constexpr Rule kRules[] = {
    Rule("transposes-around-region", TransposesAroundRegion,
         "Transpose(g(Transpose(x))) => Transpose(g(x)) for several nodes g that work on rows")
        .At({Op::kTranspose})
        .In(Phase::kSink),
    Rule("reshapes-around-region", ReshapesAroundRegion,
         "Reshape(g(Reshape(x))) => Reshape(g(x)) for several nodes g that work on rows")
        .AtTraits(kReshaping)
        .In(Phase::kSink),
};

}  // namespace

RuleFamily RegionRules() { return {"regions", kRules}; }

}  // namespace graft
