#include "graft/passes/rules/fold.h"

#include <algorithm>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "graft/ops/eval/evaluate.h"
#include "graft/passes/rewriter.h"

namespace graft {
namespace {

using Tensors = absl::InlinedVector<const Tensor*, 8>;

// A fold within these two costs about what the node itself did, and draws on no budget.
constexpr int64_t kFreeBytes = 256;
constexpr int64_t kFreeSteps = 4096;
// About a tenth of a second.
constexpr int64_t kStepsPerNode = int64_t{1} << 27;
// Enough for any one pass over a weight.
constexpr int64_t kStepsPerWeightByte = 32;
// A narrow constant of this many elements is taken for a quantized weight.
constexpr int64_t kLeastWeightElements = 1024;
// Inputs and uses are scanned up to this many, which keeps a visit O(1) for each.
constexpr size_t kMaxScan = 16;

int64_t LimitOf(const OptimizeOptions& options) {
  return static_cast<int64_t>(std::min(options.fold_limit, uint64_t{1} << 56));
}

int64_t SizeOf(const Tensor& tensor) { return static_cast<int64_t>(StoredSize(tensor)); }

// Nothing if inference has not proved it.
std::optional<int64_t> SizeOf(const Value& value) {
  const std::optional<int64_t> count = value.type().count();
  if (!count) return std::nullopt;
  return static_cast<int64_t>(BytesOf(value.type().element(), *count));
}

// What all the folds of a main graph or a function may still add and compute. It grows with the
// graph, so that a large one is simplified as far as a small one.
struct Budget {
  void Open(Graph& graph, int64_t limit) {
    Graph* root = &graph;
    while (root->parent() != nullptr) root = root->parent();
    int64_t nodes = 0;
    int64_t weights = 0;
    const auto weigh = [&](const Value* value) {
      const Tensor* tensor = value != nullptr ? value->constant() : nullptr;
      if (tensor != nullptr) weights = std::min(weights + SizeOf(*tensor), int64_t{1} << 48);
    };
    ForEachGraph(*root, [&](Graph& each) {
      nodes += static_cast<int64_t>(each.num_nodes());
      for (const Value& value : each.initializers()) weigh(&value);
      for (const Node& node : each.nodes()) weigh(node.output());
    });
    // A model may have thousands of functions.
    const int64_t share = root->function() == nullptr ? 16 : 1;
    bytes = share * limit + nodes * 1024 + weights / 8;
    steps = share * kStepsPerNode / 2 + nodes * kFreeSteps + weights * 4 * kStepsPerWeightByte;
    is_open = true;
  }

  bool is_open = false;
  int64_t bytes = 0;
  int64_t steps = 0;
};

// False unless all inputs are constants. Of CastLike's second, only the type is needed.
bool CollectInputs(const Node& node, Tensors& tensors) {
  for (const Use& use : node.operands()) {
    const Value* value = use.value();
    const Tensor* tensor = value != nullptr ? value->constant() : nullptr;
    if (value != nullptr && tensor == nullptr) {
      const ElementType element = value->type().element();
      if (node.op() != Op::kCastLike || use.index() != 1 || BitsOf(element) == 0) return false;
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

// The size of the constants that nothing else reads.
int64_t DyingBytes(const Node& node) {
  int64_t bytes = 0;
  for (const Use& use : node.operands()) {
    const Value* value = use.value();
    if (value == nullptr || value->constant() == nullptr) continue;
    if (value->has_one_use()) {
      bytes += SizeOf(*value->constant());
    } else if (value->num_uses() <= node.num_inputs() && node.num_inputs() <= kMaxScan &&
               value->IsUsedOnlyBy(node)) {
      bytes += SizeOf(*value->constant()) / static_cast<int64_t>(value->num_uses());
    }
  }
  return bytes;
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
    const std::optional<int64_t> part = SizeOf(*user.output());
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
    if (value != nullptr) bytes = std::min(bytes + SizeOf(*value).value_or(0), int64_t{1} << 60);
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

  const int64_t limit = LimitOf(rewriter.options());
  Budget& budget = rewriter.State<Budget>();
  if (!budget.is_open) budget.Open(node.graph(), limit);
  const int64_t dying = DyingBytes(node);
  const int64_t proved = ProvedResultBytes(node);
  int64_t room = dying + std::min(limit, std::max(budget.bytes, kFreeBytes));
  int64_t credit = dying;
  if (proved > room) {
    if (!CutsWeightIntoParts(node)) {
      return Declined(proved > dying + limit ? kResultTooLarge
                                             : "the budget for growth is used up");
    }
    room = proved;
    credit = SizeOf(*inputs[0]);
  }
  const int64_t steps =
      std::min(kStepsPerNode + std::min(credit, int64_t{1} << 48) * kStepsPerWeightByte,
               std::max(budget.steps, kFreeSteps));

  const EvalOutcome outcome = Evaluate(
      node, *schema, inputs,
      {static_cast<uint64_t>(room), static_cast<uint64_t>(steps), rewriter.options().exact});
  if (outcome.steps > kFreeSteps) budget.steps -= static_cast<int64_t>(outcome.steps);
  if (outcome.declined != nullptr) return Declined(outcome.declined);
  if (!AgreesWithInference(node, outcome)) return Declined("the result contradicts its type");
  const int64_t growth = static_cast<int64_t>(outcome.bytes) - dying;
  if (std::abs(growth) > kFreeBytes) budget.bytes -= growth;

  for (size_t i = 0; i < outcome.results.size(); ++i) {
    if (node.output(i) != nullptr)
      node.graph().SetInitializer(*node.output(i), *outcome.results[i]);
  }
  return Rewritten();
}

constexpr Rule kRules[] = {
    Rule("fold-constants", Fold, "An operator on constants => its results").At(OpSet::All()),
};

}  // namespace

RuleFamily FoldRules() { return {"fold", kRules}; }

}  // namespace graft
