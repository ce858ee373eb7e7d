// If, Loop and Scan: known conditions, and the results and carried values that nothing needs.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "graft/ir/access.h"
#include "graft/ir/clone.h"
#include "graft/ops/views/operators.h"
#include "graft/passes/rewriter.h"
#include "graft/passes/rules/common/operands.h"
#include "graft/passes/rules/control/bodies.h"
#include "graft/passes/rules/control/trial.h"
#include "graft/passes/rules/control/unroll.h"
#include "graft/passes/rules/families.h"
#include "graft/passes/targets/standard.h"

namespace graft {
namespace {

using Mask = std::vector<bool>;

bool IsUsed(const Value* value) { return value != nullptr && !value->is_unused(); }

Mask UsedResults(const Node& node) {
  Mask used(node.num_outputs());
  for (size_t i = 0; i < used.size(); ++i) used[i] = IsUsed(node.output(i));
  return used;
}

bool AllResultsAreUsed(const Node& node) {
  return std::all_of(node.outputs().begin(), node.outputs().end(), IsUsed);
}
bool All(const Mask& mask) { return std::find(mask.begin(), mask.end(), false) == mask.end(); }
bool None(const Mask& mask) { return std::find(mask.begin(), mask.end(), true) == mask.end(); }

// Closes the gaps in one pass, where removing each result would move all the later ones.
void KeepResults(Node& node, const Mask& keep) {
  size_t count = 0;
  for (size_t i = 0; i < keep.size(); ++i) {
    if (!keep[i] || count++ == i) continue;
    node.ClearOutput(count - 1);
    Value* old = node.output(i);
    if (old == nullptr) continue;
    Value& moved = node.NewOutput(count - 1);
    moved.set_name(Stable(old->name()));
    moved.set_declared_type(old->declared_type());
    moved.set_rider(old->rider());
    Access::SetType(moved, old->type());
    Access::SetContents(moved, old->contents());
    old->ReplaceAllUsesWith(moved);
  }
  node.ResizeOutputs(count);
}

// If.

struct Branches {
  Graph* then_branch;
  Graph* else_branch;
};

std::optional<Branches> BranchesOf(const Node& node) {
  const Branches branches{IfOp(node).then_branch(), IfOp(node).else_branch()};
  for (const Graph* branch : {branches.then_branch, branches.else_branch}) {
    if (branch == nullptr || branch->num_outputs() != node.num_outputs()) return std::nullopt;
  }
  return branches;
}

// A cloner's table is as large as the model, so one serves every If.
struct SharedCloner {
  std::optional<Cloner> cloner;
};

Outcome InlineBranch(Node& node, const Graph& taken, Rewriter& rewriter) {
  if (!taken.inputs().empty()) return Declined("the branch has inputs");
  if (HasPinnedValue(node)) return Declined(kHasPinnedValue);

  std::optional<Cloner>& cloner = rewriter.SharedState<SharedCloner>().cloner;
  if (!cloner) cloner.emplace(node.model(), node.model());
  CopyBody(taken, node, *cloner, rewriter);
  for (size_t i = 0; i < node.num_outputs(); ++i) {
    if (IsUsed(node.output(i))) rewriter.Replace(*node.output(i), *cloner->Lookup(taken.output(i)));
  }
  // Dead code would keep it for the sake of an opaque node, which has a clone now.
  node.Erase();
  return Rewritten();
}

Outcome InlineKnownIf(Node& node, Rewriter& rewriter) {
  const std::optional<double> condition = FillOf(node.input(0), rewriter);
  const std::optional<Branches> branches = condition ? BranchesOf(node) : std::nullopt;
  if (!branches) return NoMatch();
  return InlineBranch(node, *(*condition != 0 ? branches->then_branch : branches->else_branch),
                      rewriter);
}

bool DifferInRank(const Branches& branches) {
  for (size_t i = 0; i < branches.then_branch->num_outputs(); ++i) {
    const Type& first = branches.then_branch->output(i)->type();
    const Type& second = branches.else_branch->output(i)->type();
    if (first.has_rank() && second.has_rank() && first.rank() != second.rank()) return true;
  }
  return false;
}

// torch writes squeeze(x, axis) as If(dim == 1) Squeeze else Identity. Where the readers fail on
// one of the ranks, every run that succeeds takes the other branch.
Outcome InlineViableBranch(Node& node, Rewriter& rewriter) {
  const std::optional<Branches> branches = BranchesOf(node);
  if (!branches || !DifferInRank(*branches)) return NoMatch();
  const bool then_fails = ReadersFailAfter(*branches->then_branch, rewriter);
  if (then_fails == ReadersFailAfter(*branches->else_branch, rewriter)) {
    return Declined("the readers do not rule out just one of the ranks");
  }
  return InlineBranch(node, *(then_fails ? branches->else_branch : branches->then_branch),
                      rewriter);
}

Outcome ForwardCommonResults(Node& node, Rewriter& rewriter) {
  const std::optional<Branches> branches = BranchesOf(node);
  if (!branches) return NoMatch();
  Outcome outcome = NoMatch();
  for (size_t i = 0; i < node.num_outputs(); ++i) {
    if (!IsUsed(node.output(i))) continue;
    Value* first = SourceOf(branches->then_branch->output(i));
    const Value* second = SourceOf(branches->else_branch->output(i));
    if (first != second) {
      const Tensor *a = first->constant(), *b = second->constant();
      if (a == nullptr || b == nullptr || !SameTensor(*a, *b)) continue;
      first = rewriter.Constant(*a);
    }
    rewriter.Replace(*node.output(i), *first);
    outcome = Rewritten();
  }
  return outcome;
}

Outcome DropIfResults(Node& node, Rewriter& /*rewriter*/) {
  if (AllResultsAreUsed(node)) return NoMatch();
  const std::optional<Branches> branches = BranchesOf(node);
  if (!branches) return NoMatch();
  Mask keep = UsedResults(node);
  if (None(keep)) keep[0] = true;  // It is here for a side effect, and needs a result.
  if (All(keep)) return NoMatch();
  for (Graph* branch : {branches->then_branch, branches->else_branch}) {
    branch->RemoveOutputsIf([&](size_t i) { return !keep[i]; });
  }
  KeepResults(node, keep);
  return Rewritten();
}

// Loop and Scan.

// The first results of both are carried from one iteration to the next, and the rest are stacked.
struct Iteration {
  Node* node;
  Graph* body;
  size_t num_carried;
  size_t first_input;   // Of the carried values, among the node's inputs and the body's alike.
  size_t first_output;  // Of the results, among the body's outputs.

  Value& initial(size_t i) const { return *node->input(first_input + i); }
  Value& current(size_t i) const { return *body->inputs()[first_input + i]; }
  Value& next(size_t i) const { return *body->output(first_output + i); }
};

std::optional<Iteration> IterationOf(Node& node) {
  const bool is_loop = node.op() == Op::kLoop;
  Graph* body = is_loop ? LoopOp(node).body() : ScanOp(node).body();
  if (body == nullptr) return std::nullopt;
  // Scan had a batch axis and another first input in its first version.
  if (!is_loop && node.graph().opset() < 9) return std::nullopt;
  const size_t first_input = is_loop ? LoopOp::kFirstCarried : 0;
  const size_t num_inputs = std::max<size_t>(node.num_inputs(), first_input);
  const size_t num_others =
      is_loop ? first_input : static_cast<size_t>(ScanOp(node).num_scan_inputs());
  if (num_others > num_inputs || body->inputs().size() != num_inputs) return std::nullopt;
  const Iteration iteration{&node, body, num_inputs - num_others, first_input, is_loop ? 1U : 0U};
  if (iteration.num_carried > node.num_outputs() ||
      body->num_outputs() != iteration.first_output + node.num_outputs()) {
    return std::nullopt;
  }
  for (size_t i = 0; i < iteration.num_carried; ++i) {
    const Value& current = iteration.current(i);
    if (node.input(iteration.first_input + i) == nullptr || current.is_pinned() ||
        current.initializer() != nullptr) {
      return std::nullopt;
    }
  }
  return iteration;
}

// An output that is fed by an input or by an outer value needs one.
bool IdentityTakes(const Type& type, int64_t opset) {
  if (type.kind() == Type::Kind::kSequence) return opset >= 14;
  return type.kind() != Type::Kind::kOptional || opset >= 16;
}

Outcome ForwardInvariants(Node& node, Rewriter& rewriter) {
  const std::optional<Iteration> iteration = IterationOf(node);
  if (!iteration) return NoMatch();
  Outcome outcome = NoMatch();
  for (size_t i = 0; i < iteration->num_carried; ++i) {
    Value &initial = iteration->initial(i), &current = iteration->current(i);
    const Value* next = SourceOf(&iteration->next(i));
    if (next != &current && next != &initial) continue;
    if (!IdentityTakes(initial.type(), rewriter.opset())) continue;
    for (Value* copy : {&current, node.output(i)}) {
      if (!IsUsed(copy)) continue;
      rewriter.Replace(*copy, initial);
      outcome = Rewritten();
    }
  }
  return outcome;
}

// Adds to `needed` each carried value that the needed results, the condition or a side effect
// depend on, in any later iteration. O(body).
void AddNeededCarried(const Iteration& iteration, const Rewriter& rewriter, Mask& needed) {
  absl::flat_hash_set<const Node*> reached;
  std::vector<const Value*> pending;
  const auto reach = [&](const Node& node) {
    if (!reached.insert(&node).second) return;
    ForEachDependency(node, [&](const Value& value) { pending.push_back(&value); });
  };
  if (iteration.first_output > 0) pending.push_back(iteration.body->output(0));
  for (size_t i = 0; i < needed.size(); ++i) {
    if (needed[i]) pending.push_back(&iteration.next(i));
  }
  for (const Node& node : iteration.body->nodes()) {
    if (!rewriter.IsPure(node)) reach(node);
  }
  while (!pending.empty()) {
    const Value& value = *pending.back();
    pending.pop_back();
    if (&value.graph() != iteration.body) continue;
    if (value.producer() != nullptr) reach(*value.producer());
    if (!value.is_input() || value.index() < iteration.first_input) continue;
    const size_t i = value.index() - iteration.first_input;
    if (i >= iteration.num_carried || needed[i]) continue;
    needed[i] = true;
    pending.push_back(&iteration.next(i));
  }
}

// Scan lists an axis and a direction for each stacked result.
void KeepListEntries(Node& node, Attr name, size_t num_carried, const Mask& keep) {
  const absl::Span<const int64_t> entries = node.Ints(name);
  IntList kept;
  for (size_t i = 0; i < entries.size() && num_carried + i < keep.size(); ++i) {
    if (keep[num_carried + i]) kept.push_back(entries[i]);
  }
  if (kept.size() == entries.size()) return;
  if (kept.empty()) {
    node.RemoveAttribute(name);
  } else {
    node.SetAttribute(Attribute::Ints(name, kept));
  }
}

Outcome DropLoopResults(Node& node, Rewriter& rewriter) {
  if (AllResultsAreUsed(node)) return NoMatch();
  const std::optional<Iteration> iteration = IterationOf(node);
  if (!iteration) return NoMatch();
  const size_t num_carried = iteration->num_carried, first_input = iteration->first_input;
  Mask keep = UsedResults(node);
  // Both need a result, and before opset 11 a Loop needs a carried value.
  if (None(keep) ||
      (node.op() == Op::kLoop && rewriter.opset() < 11 &&
       None(Mask(keep.begin(), keep.begin() + static_cast<ptrdiff_t>(num_carried))))) {
    keep[0] = true;
  }
  AddNeededCarried(*iteration, rewriter, keep);
  if (All(keep)) return Declined("the body needs each value that it carries");

  const auto is_dropped_input = [&](size_t input) {
    return input >= first_input && input - first_input < num_carried && !keep[input - first_input];
  };
  // Only dead nodes still read a dropped value.
  for (size_t i = 0; i < num_carried; ++i) {
    if (!keep[i]) iteration->current(i).ReplaceAllUsesWith(iteration->initial(i));
  }
  iteration->body->RemoveOutputsIf([&](size_t output) {
    return output >= iteration->first_output && !keep[output - iteration->first_output];
  });
  size_t position = 0;
  iteration->body->RemoveInputsIf([&](const Value&) { return is_dropped_input(position++); });
  std::vector<Value*> inputs;
  for (size_t i = 0; i < node.num_inputs(); ++i) {
    if (!is_dropped_input(i)) inputs.push_back(node.input(i));
  }
  node.SetInputs(inputs);
  KeepResults(node, keep);
  KeepListEntries(node, Attr::kScanOutputAxes, num_carried, keep);
  KeepListEntries(node, Attr::kScanOutputDirections, num_carried, keep);
  return Rewritten();
}

// Other operators. BatchNormalization is not among them: its results tell training from inference.

Outcome DropOptionalResults(Node& node, Rewriter& rewriter) {
  size_t count = node.num_outputs();
  while (count > 1 && !IsUsed(node.output(count - 1))) --count;
  const auto is_present = [](const Value* result) { return result != nullptr; };
  if (!IsUsed(node.output(count - 1)) ||
      std::none_of(node.outputs().begin() + count, node.outputs().end(), is_present)) {
    return NoMatch();
  }
  if (const char* reason = Objection(rewriter.target(), Habit::kLoneRecurrentResult, node))
    return Declined(reason);
  node.ResizeOutputs(count);
  return Rewritten();
}

constexpr Rule kRules[] = {
    Rule("inline-known-if", InlineKnownIf, "An If with a known condition => its branch")
        .At({Op::kIf}),
    Rule("inline-viable-branch", InlineViableBranch,
         "An If whose readers fail on the rank from one branch => the other branch")
        .At({Op::kIf}),
    Rule("forward-common-results", ForwardCommonResults,
         "An If's result that both branches share => that value")
        .At({Op::kIf}),
    Rule("drop-if-results", DropIfResults, "Removes an If's unused results").At({Op::kIf}),
    Rule("forward-invariants", ForwardInvariants,
         "A carried value that never changes => its initial value")
        .At({Op::kLoop, Op::kScan}),
    Rule("drop-loop-results", DropLoopResults,
         "Removes the results and carried values of a Loop or Scan that nothing needs")
        .At({Op::kLoop, Op::kScan}),
    Rule("unroll-loop", UnrollLoop, "A short Loop over constants and shapes => its iterations")
        .At({Op::kLoop}),
    Rule("drop-optional-results", DropOptionalResults, "Removes unused optional results")
        .At({Op::kDropout, Op::kGRU, Op::kLSTM, Op::kLayerNormalization, Op::kMaxPool, Op::kRNN,
             Op::kSoftmaxCrossEntropyLoss, Op::kUnique}),
};

}  // namespace

RuleFamily ControlFlowRules() { return {"control-flow", kRules}; }

}  // namespace graft
