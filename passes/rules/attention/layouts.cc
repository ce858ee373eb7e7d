#include "graft/passes/rules/attention/layouts.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "graft/ops/views/movement.h"
#include "graft/passes/rules/common/reshaping.h"

namespace graft {

bool StaysWithin(Dim dim, Dim full, DimMath math) {
  return dim.Is(1) || ProvablyEqual(math.Broadcast(dim, full), full) ||
         math.ProvablyLessOrEqual(dim, full);
}

Value* Extent(Value* x, int axis, Rewriter& rewriter) {
  const Dim dim = x->type().dim(axis);
  if (dim.is_number()) return rewriter.Int64List({dim.number()});
  if (axis < 0) axis += x->type().rank();
  // A Shape would keep alive a change of layout that is about to be cancelled.
  for (size_t step = 0; step < kMaxScanned; ++step) {
    const Node* producer = x->producer();
    if (producer == nullptr || !(IsReshaping(*producer) || producer->Is(Op::kTranspose))) break;
    const Dims dims = producer->input(0)->type().dims();
    const Dim* found =
        std::find_if(dims.begin(), dims.end(), [&](Dim each) { return ProvablyEqual(each, dim); });
    if (found == dims.end()) break;
    x = producer->input(0);
    axis = static_cast<int>(found - dims.begin());
  }
  return rewriter.Add(Op::kGather, {rewriter.Add(Op::kShape, {x}), rewriter.Int64List({axis})});
}

Value* WithRank(Value* x, int rank, Rewriter& rewriter) {
  IntList axes(static_cast<size_t>(rank - x->type().rank()));
  std::iota(axes.begin(), axes.end(), 0);
  return axes.empty() ? x : rewriter.Unsqueeze(x, axes);
}

Value* BeforeHeadsMoved(const Value& by_heads) {
  const Node* transpose = by_heads.ProducerIf(Op::kTranspose);
  const bool moves_heads =
      transpose != nullptr && PermutationOf(TransposeOp(*transpose), 4) == IntList{0, 2, 1, 3};
  return moves_heads ? transpose->input(0) : nullptr;
}

Value* SwapLastAxes(Value* x, Rewriter& rewriter) {
  IntList perm(static_cast<size_t>(x->type().rank()));
  std::iota(perm.begin(), perm.end(), 0);
  std::swap(perm.back(), perm[perm.size() - 2]);
  return rewriter.Transpose(x, perm);
}

Value* SwapHeadsAndLength(Value* x, Rewriter& rewriter) {
  return rewriter.Transpose(x, {0, 2, 1, 3});
}

Value* JoinHeads(Value* x, int64_t width, Rewriter& rewriter) {
  return rewriter.Reshape(x, {0, 0, width});
}

Value* SplitHeads(Value* packed, int64_t heads, int64_t size, Rewriter& rewriter) {
  return rewriter.Reshape(packed, {0, 0, heads, size});
}

}  // namespace graft
