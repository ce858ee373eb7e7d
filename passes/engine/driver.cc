#include "graft/passes/driver.h"

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "graft/ir/access.h"
#include "graft/ir/status.h"
#include "graft/ops/inference.h"
#include "graft/ops/registry.h"
#include "graft/passes/engine/dead_code.h"
#include "graft/passes/engine/failing_nodes.h"
#include "graft/passes/engine/kept_nodes.h"
#include "graft/passes/engine/loaded_rules.h"
#include "graft/passes/engine/observers.h"
#include "graft/passes/engine/pass_names.h"
#include "graft/passes/engine/worklist.h"
#include "graft/passes/rewriter.h"
#include "graft/passes/shapes/stale_types.h"
#include "graft/passes/targets/op_list.h"
#include "graft/passes/targets/standard.h"

namespace graft {

struct internal::RewriterAccess {
  using States = Rewriter::States;

  template <typename... Arguments>
  static std::unique_ptr<Rewriter> New(Arguments&... arguments) {
    return std::unique_ptr<Rewriter>(new Rewriter(arguments...));
  }
};

namespace {

// The budget of rewrites, for each node and each input of one.
constexpr uint64_t kBudgetPerItem = 16;
// The rules of this many last rewrites are blamed if it runs out.
constexpr uint64_t kBlamedRewrites = 200;
// An edit wakes near neighbours only, so a clean-up that made one is followed by another.
constexpr int kMaxCleanUps = 3;
// Patterns look past a producer, so the readers of a changed node wake too, if they are this few.
constexpr size_t kFewUses = 4;
// After this many nodes of a sweep, new nodes may take the places of erased ones, which are still
// in the cache.
constexpr uint32_t kRecyclingPeriod = 64;

OpSet AllowedOps(const Target& target, const OptimizeOptions& options) {
  const OpList own(target.ops), narrowed(options.target_ops);
  if (own.empty() && narrowed.empty()) return OpSet::All();
  OpSet allowed;
  for (int i = 0; i < kNumOps; ++i) {
    const auto op = static_cast<Op>(i);
    if (own.Admits(DomainOf(op), NameOf(op)) && narrowed.Admits(DomainOf(op), NameOf(op)))
      allowed.Add(op);
  }
  return allowed;
}

bool IsComputed(const Value* value) {
  return value != nullptr && value->producer() != nullptr &&
         value->producer()->op() != Op::kConstant;
}

// The bits of the Clues that `node` certainly lacks.
uint32_t MissingClues(const Node& node) {
  uint32_t missing = 0;
  if (IsComputed(node.input(0))) {
    missing |= static_cast<uint32_t>(Clue::kConstantData);
    if (node.num_inputs() == 2 && IsComputed(node.input(1)))
      missing |= static_cast<uint32_t>(Clue::kConstantOperand);
  }
  for (const Value* result : node.outputs()) {
    if (result != nullptr && result->contents() != nullptr) return missing;
  }
  return missing | static_cast<uint32_t>(Clue::kContents);
}

// The rules to try on a node, worked out once in each phase for each operator that occurs.
class RuleIndex {
 public:
  struct Candidate {
    Rule::Apply apply;
    uint32_t index;
    uint32_t clue;
  };

  RuleIndex(absl::Span<const Rule* const> rules, OpSet allowed)
      : rules_(rules), allowed_(allowed) {}

  void Begin(Phase phase, int64_t opset) {
    if (phase == phase_ && opset == opset_) return;
    if (opset != opset_) {
      in_opset_ = {};
      for (int i = 0; i < kNumOps; ++i) {
        if (StandardSchema(static_cast<Op>(i), opset) != nullptr) in_opset_.Add(static_cast<Op>(i));
      }
    }
    phase_ = phase;
    opset_ = opset;
    for (Row& row : rows_) row.traits.reset();
  }

  // The span lasts until the next call.
  absl::Span<const Candidate> RulesFor(Op op, const OpSchema& schema, bool is_near_edit) {
    const bool with_earlier = is_near_edit || phase_ == Phase::kCleanUp;
    Row& row = rows_[2 * static_cast<size_t>(op) + (with_earlier ? 1 : 0)];
    if (row.traits != schema.traits) Select(row, op, schema.traits, with_earlier);
    return row.candidates;
  }

 private:
  struct Row {
    std::optional<Traits> traits;
    std::vector<Candidate> candidates;
  };

  void Select(Row& row, Op op, Traits traits, bool with_earlier_phases) const {
    row.traits = traits;
    row.candidates.clear();
    for (uint32_t i = 0; i < rules_.size(); ++i) {
      const Rule& rule = *rules_[i];
      const bool is_due = rule.phase == phase_ || (rule.phase < phase_ && with_earlier_phases);
      if (is_due && (rule.roots.Contains(op) || (rule.root_traits & traits) != 0) &&
          rule.apply != nullptr && rule.least_opset <= opset_ && in_opset_.Includes(rule.creates) &&
          allowed_.Includes(rule.creates)) {
        row.candidates.push_back({rule.apply, i, static_cast<uint32_t>(rule.clue)});
      }
    }
  }

  absl::Span<const Rule* const> rules_;
  OpSet allowed_;
  OpSet in_opset_;
  Phase phase_ = Phase::kSimplify;
  int64_t opset_ = 0;
  std::array<Row, size_t{2} * kNumOps> rows_;
};

class Driver final : public internal::EditListener {
 public:
  Driver(Model& model, absl::Span<const Rule* const> rules, internal::LoadedRules* loaded,
         const OpRegistry& registry, const OptimizeOptions& options, OptimizeReport& report)
      : model_(model),
        rules_(rules),
        loaded_(loaded),
        options_(options),
        report_(report),
        inference_(model, registry, {options.trust_value_info, options.exact}),
        dead_code_(inference_),
        worklist_(model),
        index_(rules, allowed_),
        tally_(rules) {
    for (uint32_t i = 0; i < rules.size(); ++i) {
      if (rules[i]->apply_to_constant != nullptr) constant_rules_.push_back(i);
    }
  }

  absl::Status Run() {
    absl::Status status = RunPhases();
    Access::SetListener(model_, nullptr);
    tally_.AddTo(report_);
    if (budget_ == 0) NoteBudget();
    report_.dead_nodes += dead_code_.num_erased();
    return status;
  }

 private:
  absl::Status RunPhases() {
    GRAFT_RETURN_IF_ERROR(RunPass(kDeadCodePass, model_, options_, report_, [this] {
      AddRoot(model_.graph());
      for (const Function* function : model_.functions()) AddRoot(function->body());
      return absl::OkStatus();
    }));
    Access::SetListener(model_, this);
    if (loaded_ != nullptr && !rules_.empty()) {
      GRAFT_RETURN_IF_ERROR(RunPass(kTextRulesPass, model_, options_, report_, [this] {
        for (size_t i = 0; i < roots_.size() && status_.ok(); ++i)
          RunLoadedRulesAlone(*roots_[i], *rewriters_[i]);
        return status_;
      }));
    }
    for (const Phase phase : {Phase::kSimplify, Phase::kFuse, Phase::kSink, Phase::kCleanUp}) {
      phase_ = phase;
      GRAFT_RETURN_IF_ERROR(RunPass(NameOf(phase), model_, options_, report_, [this] {
        for (size_t i = 0; i < roots_.size() && status_.ok(); ++i)
          RunPhase(*roots_[i], *rewriters_[i]);
        if (phase_ == Phase::kCleanUp && status_.ok() && FactsMayDependOnHistory()) {
          inference_.InferAll(model_.graph());
          RunPhase(model_.graph(), *rewriters_[0]);
        }
        if (phase_ == Phase::kCleanUp && report_.rewrites > 0) KeepLoadable();
        return status_;
      }));
    }
    return absl::OkStatus();
  }

  // A user's pattern describes the model as it came, before graft's rules change its inner nodes.
  void RunLoadedRulesAlone(Graph& root, Rewriter& rewriter) {
    const uint64_t before = report_.rewrites;
    only_loaded_ = true;
    RunPhase(root, rewriter);
    only_loaded_ = false;
    // Otherwise the facts stay, since the results of a custom operator have only inherited ones.
    if (report_.rewrites == before) inference_.Begin(root);
    ForEachNode(root, [this](Node& node) { worklist_.Add(node); });
  }

  void NoteBudget() {
    std::string names;
    for (const std::string_view name : blamed_)
      StrAppend(names, names.empty() ? "" : ", ", Quoted(name));
    report_.notices.push_back(StrCat(
        "the rules went past their budget and were stopped, with these still firing: ", names,
        "; the model is right, but may not be fully simplified"));
  }

  // A loader can infer more of the rewritten model than of the original, and must find no fault.
  void KeepLoadable() {
    for (size_t i = 0; i < roots_.size() && status_.ok(); ++i) {
      Rewriter& rewriter = *rewriters_[i];
      const auto can_create = [&](Op op) { return rewriter.CanCreate(op); };
      if (internal::DeferFailures(*roots_[i], inference_, rewriter, can_create)) {
        Tidy();
        RunPhase(*roots_[i], rewriter);
      }
      internal::MendDeclaredTypes(*roots_[i]);
    }
  }

  // A value keeps the symbols that it had. Inferred anew, it might share an input's nameless one,
  // or learn from a function that is simpler now.
  bool FactsMayDependOnHistory() const {
    if (report_.rewrites == 0 || is_stopped()) return false;
    for (const Value* input : model_.graph().inputs()) {
      for (const Dim dim : input->type().dims()) {
        if (dim.is_symbolic() && dim.expr()->has_unnamed_symbol) return true;
      }
    }
    return !model_.functions().empty();
  }

  void AddRoot(Graph& root) {
    dead_code_.Sweep(root);
    kept_.Pin(root);
    inference_.Begin(root);
    ForEachNode(root, [this](Node& node) {
      worklist_.Add(node);
      budget_ += kBudgetPerItem * (1 + node.num_inputs());
    });
    roots_.push_back(&root);
    rewriters_.push_back(internal::RewriterAccess::New(root, inference_, options_, target_,
                                                       allowed_, shared_states_));
  }

  void RunPhase(Graph& root, Rewriter& rewriter) {
    rewriter_ = &rewriter;
    index_.Begin(phase_, root.opset());
    for (int left = phase_ == Phase::kCleanUp ? kMaxCleanUps : 1; left > 0; --left) {
      const uint64_t before = report_.rewrites;
      Access::Recycle(model_);
      worklist_.StartSweep();
      Sweep(root);
      Drain(/*with_wide=*/true);
      if (report_.rewrites == before) break;
    }
  }

  void Sweep(Graph& graph) {
    // A subgraph's constants may have got twins outside it since the first sweep.
    if ((phase_ == Phase::kSimplify && !only_loaded_) ||
        (phase_ == Phase::kCleanUp && graph.depth() > 0)) {
      for (Value& value : graph.initializers()) constants_.push_back(&value);
      Tidy();
    }
    uint32_t num_passed = 0;
    for (Node& node : graph.nodes()) {
      if (worklist_.HasPassed(node)) continue;
      // Here no loop and no queue stands on an erased node.
      if (++num_passed % kRecyclingPeriod == 0 && graph.depth() == 0 && worklist_.is_empty())
        Access::Recycle(model_);
      // Control flow stays ahead of the sweep until its subgraphs are done, so that their edits
      // cost it one more visit and not one each.
      if (node.has_subgraphs()) {
        Visit(node, /*in_sweep=*/true);
        if (!node.is_erased()) SweepSubgraphs(node);
        worklist_.Pass(node);
        Wake(node, false);
      } else {
        worklist_.Pass(node);
        Visit(node, /*in_sweep=*/true);
      }
      Drain(/*with_wide=*/false);
      if (graph.is_erased()) return;
    }
  }

  void SweepSubgraphs(Node& owner) {
    absl::InlinedVector<Graph*, 2> bodies;
    owner.ForEachSubgraph([&](Graph& body) { bodies.push_back(&body); });
    for (Graph* body : bodies) {
      if (!body->is_erased()) Sweep(*body);
    }
  }

  void Drain(bool with_wide) {
    while (Node* node = worklist_.Next(with_wide)) Visit(*node, /*in_sweep=*/false);
  }

  void Visit(Node& node, bool in_sweep) {
    const Worklist::Marks marks = worklist_.TakeMarks(node);
    if (marks.is_near_edit && dead_code_.EraseIfDead(node)) return Tidy();
    if (marks.is_stale) {
      const bool changed = in_sweep || marks.is_new ? inference_.Infer(node)
                                                    : inference_.InferKeepingSubgraphs(node);
      // In the first sweep all readers are stale already.
      if (!in_sweep || phase_ != Phase::kSimplify) WakeReaders(node, changed);
    }
    if (loaded_ != nullptr && (marks.is_near_edit || phase_ == Phase::kCleanUp) && !is_stopped()) {
      if (const std::string_view name = loaded_->Apply(node, *rewriter_, status_); !name.empty()) {
        Spend(name);
        Tidy();
        return Watch(name);
      }
    }
    Rewriter& rewriter = *rewriter_;
    const OpSchema* schema = rewriter.SchemaOf(node);
    if (schema == nullptr || only_loaded_ || is_stopped()) return;
    const uint32_t missing = MissingClues(node);
    for (const auto& [apply, index, clue] :
         index_.RulesFor(node.op(), *schema, marks.is_near_edit)) {
      if ((clue & missing) != 0) continue;
      rewriter.InsertBefore(node);
      const Outcome outcome = apply(node, rewriter);
      if (!outcome.rewritten && outcome.reason == nullptr) continue;
      if (!Record(index, outcome)) continue;
      created_.push_back(&node);
      Tidy();
      Wake(node, true);
      return Watch(rules_[index]->name);
    }
    if (!constants_.empty() || !created_.empty()) Tidy();
  }

  void VisitConstant(Value& value) {
    if (value.is_erased() || value.initializer() == nullptr || DeadCode::EraseIfDead(value) ||
        value.constant() == nullptr) {
      return;
    }
    for (const uint32_t index : constant_rules_) {
      if (is_stopped()) return;
      rewriter_->InsertBefore(value.graph().return_node());
      if (Record(index, rules_[index]->apply_to_constant(value, *rewriter_))) {
        DeadCode::EraseIfDead(value);
        return Watch(rules_[index]->name);
      }
    }
  }

  // Deals with what the edits so far have left: new nodes and constants, and values that lost a
  // use.
  void Tidy() {
    while (!created_.empty()) {
      Node& node = *created_.back();
      created_.pop_back();
      if (!node.is_erased() && !dead_code_.EraseIfDead(node)) inference_.Classify(node);
    }
    for (size_t next = 0; next < constants_.size() || !lost_.empty();) {
      if (lost_.empty()) {
        VisitConstant(*constants_[next++]);
        continue;
      }
      Value& value = *lost_.back();
      lost_.pop_back();
      if (!value.is_erased()) TidyAfterLostUse(value);
    }
    constants_.clear();
  }

  void TidyAfterLostUse(Value& value) {
    if (value.num_uses() == 1) return Wake((*value.uses().begin()).user(), false);
    if (!value.is_unused()) return;
    if (Node* producer = value.producer()) {
      // Asking whether a wide node is dead costs its width, so that is left to its visit.
      if (producer->num_outputs() > kFewUses || !dead_code_.EraseIfDead(*producer))
        Wake(*producer, false);
    } else if (value.is_input()) {
      Wake(value.graph().return_node(), false);
    } else {
      DeadCode::EraseIfDead(value);
    }
  }

  void WakeReaders(const Node& node, bool facts_changed) {
    for (const Value* result : node.outputs()) {
      if (result == nullptr || (!facts_changed && result->num_uses() > kFewUses)) continue;
      for (const Use& use : result->uses()) Wake(use.user(), facts_changed);
    }
  }

  // A graph's outputs are the business of the node that holds it.
  void Wake(Node& node, bool is_stale) {
    Node* target = node.op() == Op::kReturn ? node.graph().owner() : &node;
    if (target != nullptr && !target->is_erased()) worklist_.Wake(*target, is_stale);
  }

  // True if the rule fired.
  bool Record(size_t rule, Outcome outcome) {
    if (!outcome.rewritten) {
      if (options_.count_declines && outcome.reason != nullptr)
        tally_.Declined(rule, outcome.reason);
      return false;
    }
    tally_.Fired(rule);
    Spend(rules_[rule]->name);
    return true;
  }

  void Spend(std::string_view rule) {
    ++report_.rewrites;
    if (budget_ <= kBlamedRewrites) blamed_.insert(rule);
    if (--budget_ == 0) report_.budget_exhausted = true;
  }

  void Watch(std::string_view rule) {
    if (is_watched_) status_.Update(Observe(rule, model_, options_));
  }

  bool is_stopped() const {
    return budget_ == 0 || report_.rewrites >= max_rewrites_ || !status_.ok();
  }

  void NodeChanged(Node& node) override {
    if (node.op() != Op::kReturn && !worklist_.Knows(node)) created_.push_back(&node);
    Wake(node, true);
  }

  void UseLost(Value& value) override {
    if (value.num_uses() <= 1) lost_.push_back(&value);
  }

  void InitializerSet(Value& value) override {
    constants_.push_back(&value);
    for (const Use& use : value.uses()) Wake(use.user(), true);
  }

  Model& model_;
  const absl::Span<const Rule* const> rules_;
  internal::LoadedRules* const loaded_;
  const OptimizeOptions& options_;
  OptimizeReport& report_;
  const uint64_t max_rewrites_ = options_.max_rewrites.value_or(UINT64_MAX);
  const bool is_watched_ = options_.verify_each || !options_.observed.empty();
  const Target target_ = TargetOf(options_);
  const OpSet allowed_ = AllowedOps(target_, options_);
  KeptNodes kept_{options_.keep_nodes};
  Inference inference_;
  DeadCode dead_code_;
  Worklist worklist_;
  RuleIndex index_;
  RuleTally tally_;
  std::vector<uint32_t> constant_rules_;
  std::vector<Graph*> roots_;
  internal::RewriterAccess::States shared_states_;
  std::vector<std::unique_ptr<Rewriter>> rewriters_;

  Phase phase_ = Phase::kSimplify;
  Rewriter* rewriter_ = nullptr;
  bool only_loaded_ = false;
  uint64_t budget_ = 1000;
  std::set<std::string_view> blamed_;
  absl::Status status_;

  // Notes on edits, until Tidy.
  std::vector<Node*> created_;
  std::vector<Value*> constants_;
  std::vector<Value*> lost_;
};

}  // namespace

absl::Status ApplyRules(Model& model, absl::Span<const Rule* const> rules,
                        const OpRegistry& registry, const OptimizeOptions& options,
                        OptimizeReport& report) {
  return internal::ApplyRules(model, rules, nullptr, registry, options, report);
}

absl::Status internal::ApplyRules(Model& model, absl::Span<const Rule* const> rules,
                                  LoadedRules* loaded, const OpRegistry& registry,
                                  const OptimizeOptions& options, OptimizeReport& report) {
  // Up to IR version 3 they are constants anyway, and Settle lists those that remain again.
  if (options.freeze_initializers || model.ir_version() <= 3) {
    model.graph().RemoveInputsIf(
        [](const Value& input) { return input.initializer() != nullptr && !input.is_pinned(); });
  }
  return Driver(model, rules, loaded, registry, options, report).Run();
}

}  // namespace graft
