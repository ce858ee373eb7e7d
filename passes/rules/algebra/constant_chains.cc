// Two sums or two products with constants, as one.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"
#include "graft/passes/rewriter.h"
#include "graft/passes/rules/common/growth.h"
#include "graft/passes/rules/common/operands.h"
#include "graft/passes/rules/common/sums.h"
#include "graft/passes/rules/families.h"

namespace graft {
namespace {

// Biases and scales are far smaller. The bound keeps a long chain linear.
constexpr int64_t kMaxConstant = 1 << 14;

// One node of a chain: an operation between the data and a constant.
struct Link {
  const Node* node;
  size_t side;  // The data's.
  const Tensor* constant;

  Value* data() const { return node->input(side); }
  bool is_sum() const { return node->op() == Op::kAdd || node->op() == Op::kSub; }
  bool inverts_constant() const {
    return side == 0 && (node->op() == Op::kSub || node->op() == Op::kDiv);
  }
  bool negates_data() const { return side == 1 && node->op() == Op::kSub; }
};

std::optional<Link> LinkOf(const Node& node) {
  const Op op = node.op();
  if (op != Op::kAdd && op != Op::kSub && op != Op::kMul && op != Op::kDiv) return std::nullopt;
  for (size_t side = 0; side < (op == Op::kDiv ? 1 : 2); ++side) {
    const Tensor* constant = node.input(1 - side)->constant();
    if (constant != nullptr && constant->count() > 0 && constant->count() <= kMaxConstant) {
      return Link{&node, side, constant};
    }
  }
  return std::nullopt;
}

struct Chain {
  Link inner;
  Link outer;

  // The constant whose shape the merged one has, or null if that would be larger than both.
  const Tensor* Wider() const {
    const Tensor *a = inner.constant, *b = outer.constant;
    if (a->dims() == b->dims() || (b->count() == 1 && b->rank() <= a->rank())) return a;
    return a->count() == 1 && a->rank() <= b->rank() ? b : nullptr;
  }
};

std::optional<Chain> ChainEndingAt(const Node& node) {
  const std::optional<Link> outer = LinkOf(node);
  const Node* producer = outer ? SoleProducer(node, outer->side) : nullptr;
  const std::optional<Link> inner = producer != nullptr ? LinkOf(*producer) : std::nullopt;
  if (!inner || inner->is_sum() != outer->is_sum()) return std::nullopt;
  return Chain{*inner, *outer};
}

template <typename List>
auto At(const List& list, size_t index) {
  return list[list.size() == 1 ? 0 : index];
}

Outcome Rebuild(Node& node, const Chain& chain, absl::FunctionRef<const Tensor&()> merged,
                Rewriter& rewriter) {
  const bool negates = chain.inner.negates_data() != chain.outer.negates_data();
  const Op op = !chain.outer.is_sum() ? Op::kMul : negates ? Op::kSub : Op::kAdd;
  if (!rewriter.CanCreate(op)) return Declined("the target lacks the operator");
  const int64_t dying = DyingBytes(*chain.inner.node) + DyingBytes(node);
  if (!Budget::Of(rewriter).TryToGrow(SizeOf(*chain.Wider()) - dying))
    return Declined(kGrowsTooMuch);
  Value *data = chain.inner.data(), *constant = rewriter.Constant(merged());
  return rewriter.Replace(
      node, negates ? rewriter.Add(op, {constant, data}) : rewriter.Add(op, {data, constant}));
}

// Integers wrap around, so that the order of sums and of products never matters.
Outcome MergeIntegerConstants(Node& node, Rewriter& rewriter) {
  const ElementType type = ElementOf(node.output());
  if (type != ElementType::kInt32 && type != ElementType::kInt64) return NoMatch();
  const std::optional<Chain> chain = ChainEndingAt(node);
  if (!chain) return NoMatch();
  const auto [inner, outer] = *chain;
  if (node.op() == Op::kDiv || inner.node->op() == Op::kDiv) return Declined("a division rounds");
  const Tensor* wider = chain->Wider();
  if (wider == nullptr) return Declined("the constants have different shapes");
  const std::optional<IntList> first = IntsOf(*inner.constant), second = IntsOf(*outer.constant);
  if (!first || !second) return Declined("a constant cannot be read");

  IntList merged(static_cast<size_t>(wider->count()));
  for (size_t i = 0; i < merged.size(); ++i) {
    auto a = static_cast<uint64_t>(At(*first, i)), b = static_cast<uint64_t>(At(*second, i));
    if (inner.inverts_constant() != outer.negates_data()) a = 0 - a;
    if (outer.inverts_constant()) b = 0 - b;
    const uint64_t both = outer.is_sum() ? a + b : a * b;
    merged[i] =
        type == ElementType::kInt32 ? static_cast<int32_t>(both) : static_cast<int64_t>(both);
  }
  const auto tensor = [&]() -> const Tensor& {
    return TensorOfInts(node.model(), type, wider->dims(), merged);
  };
  return Rebuild(node, *chain, tensor, rewriter);
}

void Negate(NumberList& numbers) {
  for (double& number : numbers) number = -number;
}

// An extreme first factor saturates or flushes the data, which the second does not undo.
bool FactorsMayMerge(double first, double merged, ElementType type) {
  const double bound = type == ElementType::kFloat16 ? 0x1p4 : 0x1p20;
  return first >= 1 / bound && first <= bound && merged >= SmallestNormalOf(type) &&
         merged <= LargestOf(type);
}

Outcome MergeFloatConstants(Node& node, Rewriter& rewriter) {
  const ElementType type = ElementOf(node.output());
  const std::optional<Chain> chain = IsFloat(type) ? ChainEndingAt(node) : std::nullopt;
  if (!chain) return NoMatch();
  const auto [inner, outer] = *chain;
  const Tensor* wider = chain->Wider();
  if (wider == nullptr) return Declined("the constants have different shapes");
  if (!outer.is_sum() && MayBeSize(*inner.data())) {
    return Declined("it may be rounded to a size");
  }
  std::optional<NumberList> first = NumbersOf(*inner.constant);
  std::optional<NumberList> second = NumbersOf(*outer.constant);
  if (!first || !second) return Declined("a constant cannot be read");
  if (outer.is_sum()) {
    if (inner.inverts_constant() != outer.negates_data()) Negate(*first);
    if (outer.inverts_constant()) Negate(*second);
    if (!SumsMayMerge(*first, *second, type)) return Declined(kRoundingMatters);
  }

  NumberList merged(static_cast<size_t>(wider->count()));
  for (size_t i = 0; i < merged.size(); ++i) {
    double a = At(*first, i);
    const double b = At(*second, i);
    if (outer.is_sum()) {
      merged[i] = a + b;
      continue;
    }
    if (inner.inverts_constant()) a = 1 / a;
    merged[i] = outer.inverts_constant() ? a / b : a * b;
    if (!FactorsMayMerge(std::abs(a), std::abs(merged[i]), type)) {
      return Declined("a factor is extreme");
    }
  }
  const auto tensor = [&]() -> const Tensor& {
    return TensorOfNumbers(node.model(), type, wider->dims(), merged);
  };
  return Rebuild(node, *chain, tensor, rewriter);
}

constexpr Rule kRules[] = {
    Arithmetic("merge-integer-constants", MergeIntegerConstants,
               "(x + a) + b => x + (a + b), (x * a) * b => x * (a * b), for integers")
        .At({Op::kAdd, Op::kSub, Op::kMul, Op::kDiv})
        .Given(Clue::kConstantOperand),
    Arithmetic("merge-float-constants", MergeFloatConstants,
               "(x + a) + b => x + (a + b), (x * a) / b => x * (a / b), for floats")
        .At({Op::kAdd, Op::kSub, Op::kMul, Op::kDiv})
        .Given(Clue::kConstantOperand)
        .Inexact(),
};

}  // namespace

RuleFamily ConstantChainRules() { return {"constant-chains", kRules}; }

}  // namespace graft
