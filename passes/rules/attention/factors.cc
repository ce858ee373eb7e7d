#include "graft/passes/rules/attention/factors.h"

#include <optional>

#include "graft/ops/views/movement.h"
#include "graft/passes/rules/attention/layouts.h"
#include "graft/passes/rules/common/reshaping.h"
#include "graft/passes/rules/common/slice_ranges.h"

namespace graft {
namespace {

constexpr int64_t kMaxHeads = 1024;

void StepPast(const Node& node, size_t input, Factor& factor) {
  factor.dies = factor.dies && DiesWith(*factor.source, *factor.reader);
  factor.source = node.input(input);
  factor.reader = &node;
}

bool SwapsLastAxes(const Node& node) {
  const int rank = node.input(0)->type().rank();
  const MaybeInts perm = PermutationOf(TransposeOp(node), rank);
  if (!perm || rank < 2 || node.output()->type().rank() != rank || perm->back() != rank - 2)
    return false;
  for (int axis = 0; axis < rank - 2; ++axis) {
    if ((*perm)[axis] != axis) return false;
  }
  return true;
}

// torch's dynamo exporter transposes keys between two reshapings of their leading axes.
bool StepPastTranspose(const Node& node, Factor& factor) {
  const Node* transpose = IsReshaping(node) ? node.input(0)->producer() : &node;
  if (transpose == nullptr || !transpose->Is(Op::kTranspose) || !SwapsLastAxes(*transpose)) {
    return false;
  }
  if (transpose != &node) {
    const Node* flatten = ReshapingProducer(*transpose->input(0));
    const Dims to = factor.source->type().dims();
    if (flatten == nullptr || to.size() != 4 ||
        !ProvablyEqual(flatten->input(0)->type().dims(), {to[0], to[1], to[3], to[2]}) ||
        !ProvablyEqual(transpose->output()->type().dims().last(2), to.last(2))) {
      return false;
    }
    StepPast(node, 0, factor);
    StepPast(*transpose, 0, factor);
    transpose = flatten;
  }
  StepPast(*transpose, 0, factor);
  return true;
}

// How often a Gather takes each head in turn; 0 if it does something else.
int64_t RepeatsOfGather(const Node& gather, int64_t heads) {
  const Dim own = gather.input(0)->type().dim(kHeadAxis);
  if (gather.input(0)->type().rank() != 4 || AxisOf(gather) != kHeadAxis || !own.is_number() ||
      own.number() < 1 || heads % own.number() != 0) {
    return 0;
  }
  const std::optional<IntList> indices = ConstantInts(GatherOp(gather).indices());
  const int64_t repeats = heads / own.number();
  for (int64_t i = 0; indices && i < heads; ++i) {
    if ((*indices)[i] != i / repeats) return 0;
  }
  return indices ? repeats : 0;
}

// How often an Expand or a Tile repeats the unit `axis`; 0 if it does something else.
int64_t RepeatsAlong(const Node* node, int axis) {
  if (node == nullptr || !(node->Is(Op::kExpand) || node->Is(Op::kTile))) return 0;
  const Type& from = node->input(0)->type();
  const Type& to = node->output()->type();
  if (from.rank() != to.rank() || !from.dim(axis).Is(1) || !to.dim(axis).is_number()) return 0;
  for (int other = 0; other < to.rank(); ++other) {
    if (other != axis && !ProvablyEqual(from.dim(other), to.dim(other))) return 0;
  }
  return to.dim(axis).number();
}

// Both have the batch first, and the length and the size last.
bool DifferInHeadsOnly(const Type& by_heads, const Type& grouped) {
  return by_heads.rank() == 4 && grouped.rank() == 5 &&
         ProvablyEqual(by_heads.dim(kBatchAxis), grouped.dim(kBatchAxis)) &&
         ProvablyEqual(by_heads.dims().last(2), grouped.dims().last(2));
}

bool StepPastRepeat(const Node& node, Factor& factor) {
  const Type& type = factor.source->type();
  const Dim heads = type.dim(kHeadAxis);
  if (type.rank() != 4 || !heads.is_number() || heads.number() > kMaxHeads) return false;
  int64_t repeats =
      node.Is(Op::kGather) ? RepeatsOfGather(node, heads.number()) : RepeatsAlong(&node, kHeadAxis);
  if (repeats > 1) {
    StepPast(node, 0, factor);
  } else {
    if (!IsReshaping(node) || !DifferInHeadsOnly(type, node.input(0)->type())) return false;
    const Node* expand = node.input(0)->producer();
    repeats = RepeatsAlong(expand, kHeadAxis + 1);
    if (repeats < 2 || heads.number() % repeats != 0 ||
        !node.input(0)->type().dim(kHeadAxis).Is(heads.number() / repeats)) {
      return false;
    }
    StepPast(node, 0, factor);
    StepPast(*expand, 0, factor);
    const Node* unsqueeze = ReshapingProducer(*factor.source);
    factor.has_unit_axis = unsqueeze == nullptr ||
                           !DifferInHeadsOnly(unsqueeze->input(0)->type(), factor.source->type()) ||
                           !unsqueeze->input(0)->type().dim(kHeadAxis).Is(heads.number() / repeats);
    if (!factor.has_unit_axis) StepPast(*unsqueeze, 0, factor);
  }
  factor.repeats = repeats;
  return true;
}

}  // namespace

Value* Factor::Get(Rewriter& rewriter) const {
  return has_unit_axis ? rewriter.Squeeze(source, {kHeadAxis + 1}) : source;
}

Factor FactorOf(const Node& matmul, size_t input, Role role) {
  Factor factor;
  factor.source = matmul.input(input);
  factor.reader = &matmul;
  for (size_t step = 0; step < kMaxScanned && !factor.has_unit_axis; ++step) {
    const Node* node = factor.source->producer();
    if (node == nullptr || node->is_opaque()) break;
    const std::optional<WithScalar> scale = SplitFactor(*node);
    if (role != Role::kValue && scale && scale->scalar > 0 &&
        node->input(scale->data)->type().has_rank()) {
      factor.scale *= scale->scalar;
      StepPast(*node, scale->data, factor);
    } else if (role == Role::kKey && StepPastTranspose(*node, factor)) {
      factor.is_transposed = !factor.is_transposed;
    } else if (role == Role::kQuery || factor.repeats > 1 || !StepPastRepeat(*node, factor)) {
      break;
    }
  }
  return factor;
}

}  // namespace graft
