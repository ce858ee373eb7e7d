// Constant folding. docs/folding.md tells what is folded and what stays.

#include <algorithm>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "graft/ops/eval/evaluate.h"
#include "graft/ops/views/operators.h"
#include "graft/passes/rewriter.h"
#include "graft/passes/rules/common/growth.h"
#include "graft/passes/rules/families.h"

namespace graft {
namespace {

using Tensors = absl::InlinedVector<const Tensor*, 8>;

// A narrow constant of this many elements is taken for a quantized weight.
constexpr int64_t kLeastWeightElements = 1024;
// Uses are scanned up to this many, which keeps a visit O(1) for each.
constexpr size_t kMaxScan = 16;

// Nothing if inference has not proved it.
std::optional<int64_t> ProvedSizeOf(const Value& value) {
  const std::optional<int64_t> count = value.type().count();
  if (!count) return std::nullopt;
  return static_cast<int64_t>(BytesOf(value.type().element(), *count));
}

// False unless all inputs are constants. Of CastLike's second, only the type is needed.
bool CollectInputs(const Node& node, Tensors& tensors) {
  for (const Use& use : node.operands()) {
    const Value* value = use.value();
    const Tensor* tensor = value != nullptr ? value->constant() : nullptr;
    if (value != nullptr && tensor == nullptr) {
      const ElementType element = value->type().element();
      if (node.op() != Op::kCastLike || use.index() != CastOp::kTargetType || BitsOf(element) == 0)
        return false;
      tensor = &node.model().NewTensor(element, {0}, "");
    }
    tensors.push_back(tensor);
  }
  return true;
}

bool IsDead(const Node& node) {
  return std::all_of(node.outputs().begin(), node.outputs().end(),
                     [](const Value* value) { return value == nullptr || value->is_unused(); });
}

// The node is one of a few that only cut a weight into parts no larger than the whole, as exporters
// do to a fused projection. The weight dies with the last of them.
bool CutsWeightIntoParts(const Node& node) {
  const Value* weight = node.input(0);
  if (weight == nullptr || weight->has_one_use() || weight->num_uses() > kMaxScan) return false;
  int64_t rest = SizeOf(*weight->constant());
  for (const Use& use : weight->uses()) {
    const Node& user = use.user();
    Tensors inputs;
    if (!(user.Is(Op::kSlice) || user.Is(Op::kGather)) || use.index() != 0 ||
        user.output() == nullptr || !CollectInputs(user, inputs)) {
      return false;
    }
    const std::optional<int64_t> part = ProvedSizeOf(*user.output());
    if (!part || *part > rest) return false;
    rest -= *part;
  }
  return true;
}

// The first step of dequantizing without DequantizeLinear.
bool WidensQuantizedWeight(const Node& node, const Tensors& inputs) {
  if (node.op() != Op::kCast && node.op() != Op::kCastLike) return false;
  const ElementType from = inputs[0]->element();
  const ElementType to = node.output()->type().element();
  return inputs[0]->count() >= kLeastWeightElements && from != ElementType::kBool &&
         BitsOf(from) <= 8 && BitsOf(to) > BitsOf(from) && IsFloat(to);
}

// A lower bound, by which a large fold is declined before any weight is read.
int64_t ProvedResultBytes(const Node& node) {
  int64_t bytes = 0;
  for (const Value* value : node.outputs()) {
    if (value != nullptr)
      bytes = std::min(bytes + ProvedSizeOf(*value).value_or(0), int64_t{1} << 60);
  }
  return bytes;
}

bool AgreesWithInference(const Node& node, const EvalOutcome& outcome) {
  for (size_t i = 0; i < node.num_outputs(); ++i) {
    if (node.output(i) == nullptr) continue;
    const Type& proved = node.output(i)->type();
    const Tensor& result = *outcome.results[i];
    if (proved.element() != ElementType::kUndefined && proved.element() != result.element()) {
      return false;
    }
    if (proved.is_static() && !ProvablySameShape(proved, result.type())) return false;
  }
  return true;
}

Outcome Fold(Node& node, Rewriter& rewriter) {
  Tensors inputs;
  if (node.op() == Op::kConstant || !CollectInputs(node, inputs) || node.has_subgraphs() ||
      IsDead(node)) {
    return NoMatch();
  }
  const OpSchema* schema = rewriter.SchemaOf(node);
  if (schema == nullptr) return NoMatch();
  // Dropout's evaluator knows when it is not random.
  if (schema->Has(kSideEffects) || (schema->Has(kRandom) && node.op() != Op::kDropout)) {
    return Declined("the operator is random or has side effects");
  }
  if (node.op() == Op::kDequantizeLinear || WidensQuantizedWeight(node, inputs)) {
    return Declined("quantized weights stay quantized");
  }

  Budget& budget = Budget::Of(rewriter);
  const int64_t dying = DyingBytes(node);
  const int64_t proved = ProvedResultBytes(node);
  int64_t room = dying + budget.room();
  int64_t credit = dying;
  if (proved > room) {
    if (!CutsWeightIntoParts(node)) {
      return Declined(proved > dying + budget.limit() ? kResultTooLarge
                                                      : "the budget for growth is used up");
    }
    room = proved;
    credit = SizeOf(*inputs[0]);
  }
  const int64_t steps = budget.StepsFor(credit);

  const EvalOutcome outcome = Evaluate(
      node, *schema, inputs,
      {static_cast<uint64_t>(room), static_cast<uint64_t>(steps), rewriter.options().exact});
  budget.Work(static_cast<int64_t>(outcome.steps));
  if (outcome.declined != nullptr) return Declined(outcome.declined);
  if (!AgreesWithInference(node, outcome)) return Declined("the result contradicts its type");
  budget.Grow(static_cast<int64_t>(outcome.bytes) - dying);

  for (size_t i = 0; i < outcome.results.size(); ++i) {
    if (node.output(i) != nullptr)
      node.graph().SetInitializer(*node.output(i), *outcome.results[i]);
  }
  return Rewritten();
}

constexpr Rule kRules[] = {
    Rule("fold-constants", Fold, "An operator on constants => its results")
        .At(OpSet::All())
        .Given(Clue::kConstantData),
};

}  // namespace

RuleFamily FoldRules() { return {"fold", kRules}; }

}  // namespace graft
