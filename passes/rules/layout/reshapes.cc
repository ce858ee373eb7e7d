// Merges reshapings with each other and with their neighbours. Each firing shortens a path by one
// node.

#include <algorithm>
#include <optional>

#include "graft/ir/limits.h"
#include "graft/ops/views/operators.h"
#include "graft/passes/rules/common/reshaping.h"
#include "graft/passes/rules/families.h"
#include "graft/passes/rules/layout/sinking.h"

namespace graft {
namespace {

// Sorted, if they are constant and count from the front, so that no rank is needed.
std::optional<IntList> AxesFromFront(const Node& reshaping) {
  std::optional<IntList> axes = SqueezeOp(reshaping).axes();
  if (!axes || axes->empty()) return std::nullopt;
  std::sort(axes->begin(), axes->end());
  if (axes->front() < 0 || axes->back() >= kMaxRank) return std::nullopt;
  return axes;
}

// The axes `few` of a shape, as axes of that shape once `inserted` are put in, together with those.
IntList JoinedAxes(const IntList& few, const IntList& inserted) {
  IntList joined = inserted;
  for (int64_t axis : few) {
    for (const int64_t other : inserted) axis += other <= axis ? 1 : 0;
    joined.push_back(axis);
  }
  std::sort(joined.begin(), joined.end());
  return joined;
}

// Squeeze and Unsqueeze merge by their axes alone, as they must within a function.
std::optional<Reshaping> MergedByAxes(const Node& inner, const Node& outer) {
  constexpr OpSet kWithAxes = {Op::kSqueeze, Op::kUnsqueeze};
  if (!kWithAxes.Contains(inner.op()) || !kWithAxes.Contains(outer.op())) return std::nullopt;
  const std::optional<IntList> first = AxesFromFront(inner);
  const std::optional<IntList> second = AxesFromFront(outer);
  if (!first || !second) return std::nullopt;
  if (inner.op() != outer.op())
    return *first == *second ? std::optional(Reshaping()) : std::nullopt;
  return Reshaping{outer.op(), outer.op() == Op::kUnsqueeze ? JoinedAxes(*first, *second)
                                                            : JoinedAxes(*second, *first)};
}

Outcome MergeReshapes(Node& outer, Rewriter& rewriter) {
  const Node* inner = ReshapingProducer(*outer.input(0));
  if (inner == nullptr) return NoMatch();
  if (const char* reason = Objection(rewriter.target(), Habit::kAttentionMask, outer))
    return Declined(reason);
  Value* source = inner->input(0);
  std::optional<Reshaping> merged = ReshapingInPlaceOf(outer, source->type(), rewriter);
  if (!merged) merged = MergedByAxes(*inner, outer);
  if (!merged) return Declined("the result's shape depends on the inner one's");
  return rewriter.Replace(outer, merged->Of(source, rewriter));
}

// The dims of a reduction's result, were `keepdims` the other way.
std::optional<DimList> DimsWithOtherKeepDims(const Node& reduce) {
  const Type& input = reduce.input(0)->type();
  const MaybeInts axes = ReducedAxes(reduce);
  if (!input.has_rank() || !axes || axes->empty()) return std::nullopt;
  DimList dims;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const bool reduced = std::any_of(axes->begin(), axes->end(), [&](int64_t listed) {
      return NormalizeAxis(listed, input.rank()) == axis;
    });
    if (!reduced) {
      dims.push_back(input.dim(axis));
    } else if (!ReduceOp(reduce).keepdims()) {
      dims.push_back(1);
    }
  }
  return dims;
}

Outcome ReshapeIntoKeepDims(Node& reshaping, Rewriter& rewriter) {
  const Node* reduce = reshaping.input(0)->producer();
  if (reduce == nullptr ||
      !(HasTrait(*reduce, kArgReduction) || rewriter.HasTraits(*reduce, kReduction))) {
    return NoMatch();
  }
  if (!DiesWith(*reshaping.input(0), reshaping)) return Declined("the reduction has other readers");
  const Type& result = reshaping.output()->type();
  const std::optional<DimList> dims = DimsWithOtherKeepDims(*reduce);
  if (!dims || !result.has_rank() || !ProvablyEqual(*dims, result.dims())) {
    return Declined("the reshaping changes more than the reduced axes");
  }
  const bool keeps_dims = !ReduceOp(*reduce).keepdims();
  const Type& input = reduce->input(0)->type();
  IntList axes = *ReducedAxes(*reduce);
  if (input.count().value_or(0) > 0 || *std::min_element(axes.begin(), axes.end()) >= 0) {
    return rewriter.Replace(reshaping,
                            WithData(*reduce, {}, rewriter, {attr::Keepdims(keeps_dims)}));
  }
  // onnxruntime overlooks a negative axis of an empty tensor, which the reshaping may have hidden.
  for (int64_t& axis : axes) axis += axis < 0 ? input.rank() : 0;
  return rewriter.Replace(
      reshaping,
      HasTrait(*reduce, kArgReduction)
          ? WithData(*reduce, {}, rewriter, {attr::Keepdims(keeps_dims), attr::Axis(axes[0])})
          : rewriter.Reduce(reduce->op(), reduce->input(0), axes, keeps_dims));
}

// A pooled embedding lookup is ReduceSum(Gather(table, Squeeze(ids))).
Outcome SqueezeIntoReduction(Node& squeeze, Rewriter& rewriter) {
  Node* reduce = ReductionAbsorbingUnitAxes(*squeeze.output(), rewriter);
  const std::optional<IntList> units = reduce != nullptr ? AxesFromFront(squeeze) : std::nullopt;
  if (!units) return NoMatch();
  IntList axes = *ReduceOp(*reduce).axes();
  for (int64_t& axis : axes) axis = *NormalizeAxis(axis, reduce->input(0)->type().rank());
  Value* data = squeeze.input(0);
  rewriter.InsertBefore(*reduce);
  if (const Node* lookup = SoleReader(*squeeze.output()); lookup != reduce) {
    data = WithData(*lookup, {lookup->input(0), data}, rewriter);
  }
  return rewriter.Replace(*reduce,
                          rewriter.Reduce(reduce->op(), data, JoinedAxes(axes, *units), false));
}

// Exporters flatten the batch dims for a Gemm and restore them, where MatMul takes them as they
// are.
Outcome GemmBetweenReshapes(Node& reshaping, Rewriter& rewriter) {
  const Node* gemm = reshaping.input(0)->ProducerIf(Op::kGemm);
  const Node* flatten = gemm != nullptr ? ReshapingProducer(*gemm->input(0)) : nullptr;
  if (flatten == nullptr) return NoMatch();
  const Type& from = flatten->input(0)->type();
  const Type& to = reshaping.output()->type();
  // Two matrices would become a Gemm again.
  if (from.rank() < 3 || to.rank() != from.rank() ||
      !ProvablyEqual(from.dims().first(from.rank() - 1), to.dims().first(to.rank() - 1)) ||
      !ProvablyEqual(from.dim(-1), gemm->input(0)->type().dim(-1)) ||
      !ProvablyEqual(to.dim(-1), gemm->output()->type().dim(-1))) {
    return Declined("the reshapings do not undo each other");
  }
  if (!DiesWith(*reshaping.input(0), reshaping) || !DiesWith(*gemm->input(0), *gemm)) {
    return Declined("the Gemm or its input has other readers");
  }
  const GemmOp op(*gemm);
  Value* bias = op.c();
  if (op.trans_a() || op.trans_b() || op.alpha() != 1 || op.beta() != 1 ||
      (bias != nullptr && bias->type().rank() != 0 && bias->type().rank() != 1)) {
    return Declined("the Gemm does more than a MatMul and a bias for each column");
  }
  if (const char* reason = Objection(rewriter.target(), Habit::kQuantizedGemm, *gemm))
    return Declined(reason);
  Value* product = rewriter.Add(Op::kMatMul, {flatten->input(0), op.b()});
  return rewriter.Replace(reshaping,
                          bias != nullptr ? rewriter.Add(Op::kAdd, {product, bias}) : product);
}

constexpr Rule kRules[] = {
    Rule("merge-reshapes", MergeReshapes,
         "Reshape(Reshape(x)) => Reshape(x), and so for Flatten, Squeeze and Unsqueeze")
        .AtTraits(kReshaping),
    Rule("reshape-into-keepdims", ReshapeIntoKeepDims,
         "Squeeze(ReduceSum(x)) => ReduceSum<keepdims=0>(x), and the reverse for Unsqueeze")
        .AtTraits(kReshaping),
    Rule("squeeze-into-reduction", SqueezeIntoReduction,
         "ReduceSum(Squeeze(x)) => ReduceSum(x) over more axes, also across a table lookup")
        .At({Op::kSqueeze})
        .In(Phase::kSink)
        .Inexact(),  // The axes decide the order of the sum.
    InexactFusion("gemm-between-reshapes", GemmBetweenReshapes,
                  "Reshape(Gemm(Reshape(x), w, b)) => Add(MatMul(x, w), b)")
        .AtTraits(kReshaping)
        .Creates({Op::kMatMul, Op::kAdd}),
};

}  // namespace

RuleFamily ReshapeRules() { return {"reshapes", kRules}; }

}  // namespace graft
