// Rules as text in one run of the driver.

#ifndef GRAFT_PASSES_TEXT_RULES_RULE_RUN_H_
#define GRAFT_PASSES_TEXT_RULES_RULE_RUN_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "graft/passes/engine/loaded_rules.h"
#include "graft/passes/options.h"
#include "graft/passes/targets/op_list.h"
#include "graft/passes/text_rules/matcher.h"
#include "graft/passes/text_rules/rule_file.h"

namespace graft::internal {

// It serves one model.
class RuleRun final : public LoadedRules {
 public:
  explicit RuleRun(const std::vector<const TextRule*>& rules);

  bool empty() const { return entries_.empty(); }
  std::string_view Apply(Node& node, Rewriter& rewriter, absl::Status& error) override;
  // A row for each rule, with its firings and its nearest miss.
  void AddTo(OptimizeReport& report) const;

 private:
  struct Entry {
    const TextRule* rule;
    uint64_t rewrites = 0;
    Miss nearest;
  };
  struct Candidate {
    // A bit for each operator that the root must read from, and for those that these must.
    uint64_t producers;
    uint64_t their_producers;
    // No attempt that lacks one of the latter gets further.
    int progress_without;
    Entry* entry;
  };

  const std::vector<Candidate>& CandidatesFor(const Node& node);
  bool Fire(Entry& entry, Node& node, Rewriter& rewriter, absl::Status& error);

  std::vector<Entry> entries_;
  // By the id of the root's operator.
  std::vector<std::optional<std::vector<Candidate>>> candidates_;
  Matcher matcher_;
  std::optional<OpList> own_ops_;
  std::optional<OpList> narrowed_ops_;
};

}  // namespace graft::internal

#endif  // GRAFT_PASSES_TEXT_RULES_RULE_RUN_H_
