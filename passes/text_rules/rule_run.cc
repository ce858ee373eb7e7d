#include "graft/passes/text_rules/rule_run.h"

#include <string>

#include "graft/ir/strings.h"
#include "graft/passes/text_rules/replacement.h"

namespace graft::internal {
namespace {

// Operators share bits, which only lets a hopeless attempt through.
uint64_t ProducersOf(const Node& node) {
  uint64_t bits = 0;
  for (const Use& use : node.operands()) {
    const Node* producer = use.value() != nullptr ? OperationOf(*use.value()) : nullptr;
    if (producer != nullptr) bits |= uint64_t{1} << (static_cast<unsigned>(producer->op()) % 64);
  }
  return bits;
}

// Looking into a wide node for each of its readers would take quadratic time.
constexpr size_t kFewInputs = 8;

uint64_t ProducersOfProducers(const Node& node, uint64_t of_wide_node) {
  uint64_t bits = 0;
  for (const Use& use : node.operands()) {
    const Node* producer = use.value() != nullptr ? use.value()->producer() : nullptr;
    if (producer == nullptr) continue;
    bits |= producer->num_inputs() > kFewInputs ? of_wide_node : ProducersOf(*producer);
  }
  return bits;
}

// In the order of matching, the last node that the root reads.
size_t LastOperandOfRoot(const TextRule& rule) {
  size_t last = 0;
  for (const Use& use : rule.nodes[0].node->operands()) {
    for (size_t i = last; use.value() != nullptr && i < rule.nodes.size(); ++i) {
      if (rule.nodes[i].node == use.value()->producer()) last = i;
    }
  }
  return last;
}

}  // namespace

RuleRun::RuleRun(const std::vector<const TextRule*>& rules) {
  for (const TextRule* rule : rules) entries_.push_back({rule, 0, {}});
}

const std::vector<RuleRun::Candidate>& RuleRun::CandidatesFor(const Node& node) {
  const uint32_t id = node.op_name().id;
  if (id >= candidates_.size()) candidates_.resize(id + 1);
  if (candidates_[id]) return *candidates_[id];
  std::vector<Candidate>& candidates = candidates_[id].emplace();
  for (Entry& entry : entries_) {
    const Node& root = *entry.rule->nodes[0].node;
    if (!HaveSameOperator(root, node)) continue;
    candidates.push_back({ProducersOf(root), ProducersOfProducers(root, 0),
                          Miss::ProgressAt(LastOperandOfRoot(*entry.rule)), &entry});
  }
  return candidates;
}

std::string_view RuleRun::Apply(Node& node, Rewriter& rewriter, absl::Status& error) {
  const std::vector<Candidate>& candidates = CandidatesFor(node);
  if (candidates.empty()) return {};
  const uint64_t producers = ProducersOf(node);
  const uint64_t their_producers = ProducersOfProducers(node, ~uint64_t{0});
  for (const Candidate& each : candidates) {
    // A hopeless attempt is of use only if it may be the rule's nearest miss.
    const int nearest = each.entry->nearest.progress;
    if ((each.producers & ~producers) != 0 && nearest >= Miss::ProgressAt(0)) continue;
    if ((each.their_producers & ~their_producers) != 0 && nearest >= each.progress_without)
      continue;
    if (Fire(*each.entry, node, rewriter, error)) return each.entry->rule->name();
    if (!error.ok()) break;
  }
  return {};
}

bool RuleRun::Fire(Entry& entry, Node& node, Rewriter& rewriter, absl::Status& error) {
  if (!matcher_.Match(*entry.rule, node, entry.nearest, error)) return false;
  // An earlier visit to this node may have missed.
  if (entry.nearest.root.get() == &node) entry.nearest = {};
  if (!own_ops_) {
    own_ops_.emplace(rewriter.target().ops);
    narrowed_ops_.emplace(rewriter.options().target_ops);
  }
  const auto may_create = [&](const OpName& op) {
    return own_ops_->Admits(op.domain, op.type) && narrowed_ops_->Admits(op.domain, op.type);
  };
  const absl::StatusOr<std::string> obstacle = Replace(*entry.rule, matcher_, may_create, rewriter);
  if (!obstacle.ok()) {
    error = obstacle.status();
    return false;
  }
  if (!obstacle->empty()) {
    matcher_.Reject(*obstacle);
    return false;
  }
  ++entry.rewrites;
  return true;
}

void RuleRun::AddTo(OptimizeReport& report) const {
  for (const Entry& entry : entries_) {
    OptimizeReport::RuleCounts& row = report.rules.emplace_back();
    row.name = entry.rule->name();
    row.rewrites = entry.rewrites;
    row.nearest_miss = entry.nearest.text;
    if (entry.rewrites > 0 || !row.nearest_miss.empty()) continue;
    const OpName& root = entry.rule->nodes[0].node->op_name();
    row.nearest_miss = StrCat("it met no ", Printable(LabelOf(root)), " node");
  }
}

}  // namespace graft::internal
