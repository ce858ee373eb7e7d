// Takes Transposes across reshapings. A chain of both reorders blocks of elements, and any such
// order is at most a reshaping, a Transpose and a reshaping. Each firing leaves fewer nodes, or
// fewer Transposes.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "graft/ir/limits.h"
#include "graft/ops/views/operators.h"
#include "graft/passes/rules/common/growth.h"
#include "graft/passes/rules/common/reshaping.h"
#include "graft/passes/rules/common/slice_ranges.h"
#include "graft/passes/rules/families.h"
#include "graft/passes/rules/layout/permutations.h"
#include "graft/passes/targets/standard.h"

namespace graft {
namespace {

// Chains shrink from their start as the sweep passes, so longer ones are those that cannot.
constexpr size_t kMaxChain = 6;

// The order of a chain's elements: the source, seen with the dims of `factors` sorted by `origin`,
// and transposed to the order in which they are listed. No factor is 1.
class ElementOrder {
 public:
  explicit ElementOrder(DimMath math) : math_(math) {}

  // False if `dims` cut across the factors so far.
  bool Transpose(Dims dims, Perm perm) {
    if (factors_.empty()) factors_.push_back({math_.Product(dims), 0, 0});
    if (!AssignAxes(dims)) return false;
    const IntList place = InversePerm(perm);
    std::sort(factors_.begin(), factors_.end(), [&](const Factor& a, const Factor& b) {
      return a.axis != b.axis ? place[a.axis] < place[b.axis] : a.index < b.index;
    });
    JoinNeighbours();
    return true;
  }

  // Factor i of the result is factor perm()[i] of the source.
  IntList perm() const {
    IntList origins;
    for (const Factor& factor : factors_) origins.push_back(factor.origin);
    return origins;
  }
  DimList result_factors() const {
    DimList sizes;
    for (const Factor& factor : factors_) sizes.push_back(factor.size);
    return sizes;
  }
  DimList source_factors() const {
    DimList sizes(factors_.size());
    for (const Factor& factor : factors_) sizes[factor.origin] = factor.size;
    return sizes;
  }

 private:
  struct Factor {
    Dim size;
    int origin;
    int axis;       // Of the Transpose's input.
    int index = 0;  // In the list, before the Transpose.
  };

  // Splits the factors until each lies within one of `dims`.
  bool AssignAxes(Dims dims) {
    size_t next = 0;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      for (Dim rest = dims[axis]; !rest.Is(1); ++next) {
        if (next == factors_.size() || rest.Is(0) || factors_[next].size.Is(0)) return false;
        const Dim quotient = math_.ExactDiv(rest, factors_[next].size);
        if (quotient.is_unknown() && !SplitFactor(next, rest)) return false;
        rest = quotient.is_unknown() ? Dim(1) : quotient;
        factors_[next].axis = static_cast<int>(axis);
        factors_[next].index = static_cast<int>(next);
      }
    }
    return next == factors_.size();
  }

  bool SplitFactor(size_t index, Dim major) {
    const Dim minor = math_.ExactDiv(factors_[index].size, major);
    if (minor.is_unknown() || factors_.size() == kMaxRank) return false;
    const int origin = factors_[index].origin;
    for (Factor& factor : factors_) factor.origin += factor.origin > origin ? 1 : 0;
    factors_[index].size = major;
    factors_.insert(factors_.begin() + index + 1, {minor, origin + 1, 0});
    return true;
  }

  void JoinNeighbours() {
    for (size_t i = factors_.size() - 1; i > 0; --i) {
      const int origin = factors_[i].origin;
      if (origin != factors_[i - 1].origin + 1) continue;
      factors_[i - 1].size = math_.Mul(factors_[i - 1].size, factors_[i].size);
      factors_.erase(factors_.begin() + i);
      for (Factor& factor : factors_) factor.origin -= factor.origin > origin ? 1 : 0;
    }
  }

  DimMath math_;
  absl::InlinedVector<Factor, 8> factors_;
};

// The axes of `dims` that are not 1, once factor i has moved to place[i]. Nothing unless each of
// them lies within one factor.
std::optional<IntList> MovedAxes(Dims dims, Dims factors, Perm place, DimMath math) {
  IntList axes;
  IntList place_of_axis(dims.size());
  size_t factor = 0;
  Dim product = 1;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis].Is(1)) continue;
    if (factor == factors.size()) return std::nullopt;
    axes.push_back(static_cast<int64_t>(axis));
    place_of_axis[axis] = place[factor];
    product = math.Mul(product, dims[axis]);
    if (ProvablyEqual(product, factors[factor])) {
      ++factor;
      product = 1;
    }
  }
  if (factor != factors.size()) return std::nullopt;
  std::sort(axes.begin(), axes.end(), [&](int64_t a, int64_t b) {
    return place_of_axis[a] != place_of_axis[b] ? place_of_axis[a] < place_of_axis[b] : a < b;
  });
  return axes;
}

// A permutation of `dims` that has `axes` in that order, and the unit dims where `like` has its own
// if it has as many.
IntList WithUnitAxes(const IntList& axes, Dims dims, Dims like) {
  const auto is_unit = [](Dim dim) { return dim.Is(1); };
  if (like.size() != dims.size() || std::count_if(like.begin(), like.end(), is_unit) !=
                                        std::count_if(dims.begin(), dims.end(), is_unit)) {
    like = dims;
  }
  IntList perm;
  const int64_t* next_axis = axes.begin();
  const Dim* next_unit = dims.begin();
  for (const Dim dim : like) {
    if (dim.Is(1)) {
      next_unit = std::find_if(next_unit, dims.end(), is_unit);
      perm.push_back(next_unit++ - dims.begin());
    } else {
      perm.push_back(*next_axis++);
    }
  }
  return perm;
}

struct Chain {
  const Node* last;
  Value* source;
  int num_nodes;
  int num_transposes;
};

struct Plan {
  Reshaping before;
  IntList perm;  // Empty for no Transpose.
  Reshaping after;

  int num_transposes() const { return perm.empty() ? 0 : 1; }
  int num_nodes() const { return before.num_nodes() + num_transposes() + after.num_nodes(); }
};

std::optional<Reshaping> ReshapingToResult(const Chain& chain, const Type& from,
                                           const Rewriter& rewriter) {
  return IsReshaping(*chain.last)
             ? ReshapingInPlaceOf(*chain.last, from, rewriter)
             : ReshapingBetween(from, chain.last->output()->type().dims(), rewriter);
}

std::optional<Plan> PlanThrough(const Chain& chain, Dims dims, const IntList& perm,
                                const Rewriter& rewriter) {
  const Type& source = chain.source->type();
  const std::optional<Reshaping> before = ReshapingBetween(source, dims, rewriter);
  if (!before) return std::nullopt;
  const Type& transposed = rewriter.types().Tensor(source.element(), Permuted(dims, perm));
  const std::optional<Reshaping> after = ReshapingToResult(chain, transposed, rewriter);
  if (!after) return std::nullopt;
  return Plan{*before, perm, *after};
}

std::optional<Plan> ShortestPlan(const Chain& chain, const ElementOrder& order,
                                 const Rewriter& rewriter) {
  const IntList perm = order.perm();
  if (perm.size() == 1) {
    const std::optional<Reshaping> reshaping =
        ReshapingToResult(chain, chain.source->type(), rewriter);
    return reshaping ? std::optional(Plan{Reshaping(), {}, *reshaping}) : std::nullopt;
  }
  const DimMath math = rewriter.math();
  const Dims source = chain.source->type().dims();
  const Dims result = chain.last->output()->type().dims();
  std::optional<Plan> plan;
  if (const auto axes = MovedAxes(source, order.source_factors(), InversePerm(perm), math)) {
    plan = PlanThrough(chain, source, WithUnitAxes(*axes, source, result), rewriter);
  }
  // A reshaping that splits dims goes first, as exporters have it.
  if (plan && (plan->num_nodes() == 1 || result.size() <= source.size())) return plan;
  if (const auto axes = MovedAxes(result, order.result_factors(), perm, math)) {
    const IntList back = WithUnitAxes(*axes, result, source);
    if (auto reshaping_first =
            PlanThrough(chain, Permuted(result, back), InversePerm(back), rewriter)) {
      return reshaping_first;
    }
  }
  return plan ? plan : PlanThrough(chain, order.source_factors(), perm, rewriter);
}

using Links = absl::InlinedVector<const Node*, kMaxChain>;

// `last` and the reshapings and Transposes that die with it, the earliest first.
Links LinksEndingAt(const Node& last) {
  Links links = {&last};
  while (links.size() < kMaxChain) {
    const Value& input = *links.back()->input(0);
    const Node* producer = input.producer();
    if (producer == nullptr || !(IsReshaping(*producer) || producer->Is(Op::kTranspose)) ||
        SoleReader(input) == nullptr) {
      break;
    }
    links.push_back(producer);
  }
  std::reverse(links.begin(), links.end());
  return links;
}

// Nothing without a Transpose, or if a reshaping cuts across the blocks that one has moved.
std::optional<ElementOrder> OrderAfter(absl::Span<const Node* const> links, DimMath math) {
  std::optional<ElementOrder> order;
  for (const Node* link : links) {
    if (link->op() != Op::kTranspose) continue;
    const std::optional<IntList> perm = PermOf(link);
    const Type& input = link->input(0)->type();
    if (!order) order.emplace(math);
    if (!perm || !input.has_rank() || !order->Transpose(input.dims(), *perm)) return std::nullopt;
  }
  return order;
}

Chain ChainOf(absl::Span<const Node* const> links) {
  const auto num_transposes = std::count_if(
      links.begin(), links.end(), [](const Node* link) { return link->op() == Op::kTranspose; });
  return {links.back(), links.front()->input(0), static_cast<int>(links.size()),
          static_cast<int>(num_transposes)};
}

// A reshaping beside a Transpose is very common, and seldom one node. This spares the analysis.
bool IsIrreduciblePair(absl::Span<const Node* const> links) {
  if (links.size() != 2 ||
      links.front()->input(0)->type().rank() == links.back()->output()->type().rank()) {
    return false;
  }
  return std::none_of(links.begin(), links.end(), [](const Node* link) {
    const std::optional<IntList> perm = PermOf(link);
    return perm && MovesOnlyUnitDims(link->input(0)->type().dims(), *perm);
  });
}

Outcome ShortenChain(Node& last, Rewriter& rewriter) {
  const Links all = LinksEndingAt(last);
  if (!last.output()->type().has_rank()) return NoMatch();
  Outcome outcome = NoMatch();
  for (auto links = absl::MakeConstSpan(all); links.size() >= 2; links.remove_prefix(1)) {
    const Chain chain = ChainOf(links);
    if (chain.num_transposes == 0 || IsIrreduciblePair(links)) break;
    const std::optional<ElementOrder> order = OrderAfter(links, rewriter.math());
    const std::optional<Plan> plan = order ? ShortestPlan(chain, *order, rewriter) : std::nullopt;
    if (plan && std::pair(plan->num_nodes(), plan->num_transposes()) <
                    std::pair(chain.num_nodes, chain.num_transposes)) {
      Value* data = Transposed(plan->before.Of(chain.source, rewriter), plan->perm, rewriter);
      return rewriter.Replace(last, plan->after.Of(data, rewriter));
    }
    if (outcome.reason == nullptr) {
      outcome = Declined(order ? "no shorter chain is provably the same"
                               : "a reshaping may cut across what a Transpose has moved");
    }
  }
  return outcome;
}

// The source's position along `axis` of each of the result's, if the order changes only along it.
std::optional<IntList> ShuffleAlong(const ElementOrder& order, Dims dims, int axis, DimMath math) {
  const IntList perm = order.perm();
  const DimList factors = order.source_factors();
  const int last = static_cast<int>(perm.size()) - 1;
  const int first = perm.front() == 0 ? 1 : 0;
  const Dims moved = Dims(factors).subspan(first, last - first);
  if (!ProvablyEqual(factors[last], math.Product(dims.subspan(axis + 1))) ||
      !ProvablyEqual(math.Product(moved), dims[axis]) ||
      !std::all_of(moved.begin(), moved.end(), [](Dim dim) { return dim.is_number(); })) {
    return std::nullopt;
  }
  IntList indices = {0};
  for (int i = first; i < last; ++i) {
    const int64_t stride = math.Product(moved.subspan(perm[i] - first + 1)).number();
    IntList finer;
    for (const int64_t base : indices) {
      for (int64_t k = 0; k < factors[perm[i]].number(); ++k) finer.push_back(base + k * stride);
    }
    indices = std::move(finer);
  }
  return indices;
}

// Exporters write a channel shuffle as a Reshape, a Transpose and a Reshape.
Outcome ShuffleToGather(Node& last, Rewriter& rewriter) {
  constexpr size_t kNumLinks = 3;
  const Links all = LinksEndingAt(last);
  if (all.size() < kNumLinks) return NoMatch();
  const auto links = absl::MakeConstSpan(all).last(kNumLinks);
  Value* source = links.front()->input(0);
  const Type& type = source->type();
  if (!ProvablySameShape(type, last.output()->type())) return NoMatch();
  if (type.element() > ElementType::kBfloat16) return Declined("Gather does not take the type");
  const std::optional<ElementOrder> order = OrderAfter(links, rewriter.math());
  if (!order) return NoMatch();
  const IntList perm = order->perm();
  if (perm.size() > 1 && perm.back() == static_cast<int64_t>(perm.size()) - 1) {
    for (int axis = 0; axis < type.rank(); ++axis) {
      if (!type.dim(axis).is_number() || !GathersQuickly(type, axis, type.dim(axis).number())) {
        continue;
      }
      if (const auto indices = ShuffleAlong(*order, type.dims(), axis, rewriter.math())) {
        if (const char* reason = Objection(rewriter.target(), Habit::kGatherBeforeConv, last))
          return Declined(reason);
        if (!Budget::Of(rewriter).TryToGrow(SizeOf(*indices))) return Declined(kGrowsTooMuch);
        return rewriter.Replace(
            last,
            rewriter.Add(Op::kGather, {source, rewriter.Int64List(*indices)}, {attr::Axis(axis)}));
      }
    }
  }
  return Declined("it does not move long blocks along one short axis");
}

constexpr Rule kRules[] = {
    Rule("shorten-layout-chain", ShortenChain,
         "Transpose(Reshape(Transpose(x))) => Transpose(Reshape(x)), and so for any such chain")
        .At({Op::kTranspose})
        .AtTraits(kReshaping)
        .In(Phase::kSink),
    Rule("shuffle-to-gather", ShuffleToGather,
         "Reshape(Transpose(Reshape(x))) => Gather(x, indices) if it shuffles one axis")
        .At({Op::kReshape})
        .Creates({Op::kGather})
        .In(Phase::kCleanUp),
};

}  // namespace

RuleFamily LayoutChainRules() { return {"layout-chains", kRules}; }

}  // namespace graft
