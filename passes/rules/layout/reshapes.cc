// Merges views with each other and with their neighbours. Each firing shortens a path by one node.

#include <algorithm>
#include <optional>

#include "graft/ir/limits.h"
#include "graft/passes/rules/common/views.h"
#include "graft/passes/rules/families.h"
#include "graft/passes/rules/layout/sinking.h"

namespace graft {
namespace {

// Sorted, if they are constant and count from the front, so that no rank is needed.
std::optional<IntList> AxesFromFront(const Node& view) {
  std::optional<IntList> axes = IntsArgument(view, Attr::kAxes, 1);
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
std::optional<View> MergedByAxes(const Node& inner, const Node& outer) {
  constexpr OpSet kWithAxes = {Op::kSqueeze, Op::kUnsqueeze};
  if (!kWithAxes.Contains(inner.op()) || !kWithAxes.Contains(outer.op())) return std::nullopt;
  const std::optional<IntList> first = AxesFromFront(inner);
  const std::optional<IntList> second = AxesFromFront(outer);
  if (!first || !second) return std::nullopt;
  if (inner.op() != outer.op()) return *first == *second ? std::optional(View()) : std::nullopt;
  return View{outer.op(), outer.op() == Op::kUnsqueeze ? JoinedAxes(*first, *second)
                                                       : JoinedAxes(*second, *first)};
}

Outcome MergeReshapes(Node& outer, Rewriter& rewriter) {
  const Node* inner = ViewProducer(*outer.input(0));
  if (inner == nullptr) return NoMatch();
  if (ShapesAttentionMask(outer)) return Declined("runtimes look for this attention mask");
  Value* source = inner->input(0);
  std::optional<View> merged = ViewInPlaceOf(outer, source->type(), rewriter);
  if (!merged) merged = MergedByAxes(*inner, outer);
  if (!merged) return Declined("the result's shape depends on the inner one's");
  return rewriter.Replace(outer, merged->Of(source, rewriter));
}

// The dims of a reduction's result, were `keepdims` the other way.
std::optional<DimList> DimsWithOtherKeepDims(const Node& reduce) {
  const Type& input = reduce.input(0)->type();
  const bool takes_one_axis = reduce.op() == Op::kArgMax || reduce.op() == Op::kArgMin;
  const std::optional<IntList> axes =
      takes_one_axis ? IntList{reduce.Int(Attr::kAxis)} : IntsArgument(reduce, Attr::kAxes, 1);
  if (!input.has_rank() || !axes || axes->empty()) return std::nullopt;
  DimList dims;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const bool reduced = std::any_of(axes->begin(), axes->end(), [&](int64_t listed) {
      return NormalizeAxis(listed, input.rank()) == axis;
    });
    if (!reduced) {
      dims.push_back(input.dim(axis));
    } else if (reduce.Int(Attr::kKeepdims, 1) == 0) {
      dims.push_back(1);
    }
  }
  return dims;
}

Outcome ReshapeIntoKeepDims(Node& view, Rewriter& rewriter) {
  const Node* reduce = view.input(0)->producer();
  if (reduce == nullptr || !(reduce->Is(Op::kArgMax) || reduce->Is(Op::kArgMin) ||
                             rewriter.HasTraits(*reduce, kReduction))) {
    return NoMatch();
  }
  if (!DiesWith(*view.input(0), view)) return Declined("the reduction has other readers");
  const Type& result = view.output()->type();
  const std::optional<DimList> dims = DimsWithOtherKeepDims(*reduce);
  if (!dims || !result.has_rank() || !ProvablyEqual(*dims, result.dims())) {
    return Declined("the view changes more than the reduced axes");
  }
  const int64_t keep_dims = reduce->Int(Attr::kKeepdims, 1) == 0 ? 1 : 0;
  return rewriter.Replace(
      view, WithData(*reduce, {}, rewriter, {Attribute::Int(Attr::kKeepdims, keep_dims)}));
}

// A pooled embedding lookup is ReduceSum(Gather(table, Squeeze(ids))).
Outcome SqueezeIntoReduction(Node& squeeze, Rewriter& rewriter) {
  Node* reduce = ReductionAbsorbingUnitAxes(*squeeze.output(), rewriter);
  const std::optional<IntList> units = reduce != nullptr ? AxesFromFront(squeeze) : std::nullopt;
  if (!units) return NoMatch();
  IntList axes = *IntsArgument(*reduce, Attr::kAxes, 1);
  for (int64_t& axis : axes) axis = *NormalizeAxis(axis, reduce->input(0)->type().rank());
  Value* data = squeeze.input(0);
  rewriter.InsertBefore(*reduce);
  if (const Node* lookup = OnlyReader(*squeeze.output()); lookup != reduce) {
    data = WithData(*lookup, {lookup->input(0), data}, rewriter);
  }
  return rewriter.Replace(*reduce,
                          rewriter.Reduce(reduce->op(), data, JoinedAxes(axes, *units), false));
}

// Exporters flatten the batch dims for a Gemm and restore them, where MatMul takes them as they
// are.
Outcome GemmBetweenReshapes(Node& view, Rewriter& rewriter) {
  const Node* gemm = view.input(0)->ProducerIf(Op::kGemm);
  const Node* flatten = gemm != nullptr ? ViewProducer(*gemm->input(0)) : nullptr;
  if (flatten == nullptr || !rewriter.CanCreate(Op::kMatMul) || !rewriter.CanCreate(Op::kAdd) ||
      rewriter.opset() < 7) {
    return NoMatch();
  }
  const Type& from = flatten->input(0)->type();
  const Type& to = view.output()->type();
  // Two matrices would become a Gemm again.
  if (from.rank() < 3 || to.rank() != from.rank() ||
      !ProvablyEqual(from.dims().first(from.rank() - 1), to.dims().first(to.rank() - 1)) ||
      !ProvablyEqual(from.dim(-1), gemm->input(0)->type().dim(-1)) ||
      !ProvablyEqual(to.dim(-1), gemm->output()->type().dim(-1))) {
    return Declined("the views do not undo each other");
  }
  if (!DiesWith(*view.input(0), view) || !DiesWith(*gemm->input(0), *gemm)) {
    return Declined("the Gemm or its input has other readers");
  }
  Value* bias = gemm->input(2);
  if (gemm->Int(Attr::kTransA) != 0 || gemm->Int(Attr::kTransB) != 0 ||
      gemm->Float(Attr::kAlpha, 1) != 1 || gemm->Float(Attr::kBeta, 1) != 1 ||
      (bias != nullptr && bias->type().rank() != 0 && bias->type().rank() != 1)) {
    return Declined("the Gemm does more than a MatMul and a bias for each column");
  }
  if (gemm->input(1)->ProducerIf(Op::kDequantizeLinear) != nullptr) {
    return Declined("runtimes fuse the quantized Gemm");
  }
  Value* product = rewriter.Add(Op::kMatMul, {flatten->input(0), gemm->input(1)});
  return rewriter.Replace(view,
                          bias != nullptr ? rewriter.Add(Op::kAdd, {product, bias}) : product);
}

constexpr Rule kRules[] = {
    Rule("merge-reshapes", MergeReshapes,
         "Reshape(Reshape(x)) => Reshape(x), and so for Flatten, Squeeze and Unsqueeze")
        .At(kViewOps),
    Rule("reshape-into-keepdims", ReshapeIntoKeepDims,
         "Squeeze(ReduceSum(x)) => ReduceSum<keepdims=0>(x), and the reverse for Unsqueeze")
        .At(kViewOps),
    Rule("squeeze-into-reduction", SqueezeIntoReduction,
         "ReduceSum(Squeeze(x)) => ReduceSum(x) over more axes, also across a table lookup")
        .At({Op::kSqueeze})
        .In(Phase::kSink)
        .Inexact(),  // A runtime orders a sum by the axes that it is given.
    Rule("gemm-between-reshapes", GemmBetweenReshapes,
         "Reshape(Gemm(Reshape(x), w, b)) => Add(MatMul(x, w), b)")
        .At(kViewOps)
        .In(Phase::kFuse)
        .Inexact(),
};

}  // namespace

RuleFamily ReshapeRules() { return {"reshapes", kRules}; }

}  // namespace graft
