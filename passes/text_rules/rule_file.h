// Reading rules, and refusing those that make no sense.

#ifndef GRAFT_PASSES_TEXT_RULES_RULE_FILE_H_
#define GRAFT_PASSES_TEXT_RULES_RULE_FILE_H_

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "graft/ir/model.h"
#include "graft/passes/text_rules.h"

namespace graft::internal {

inline constexpr std::string_view kMatchDomain = "match";
inline constexpr std::string_view kReplaceDomain = "replace";

struct PatternNode {
  const Node* node;
  int64_t opset;  // Of its domain.
};

struct TextRule {
  std::string_view name() const { return match->name().type; }

  std::shared_ptr<const Model> file;
  const Function* match = nullptr;
  const Function* replace = nullptr;  // Null in a search.
  // The root first, and every other after one that reads it. Constant nodes count as operands.
  std::vector<PatternNode> nodes;
  // For each input of `replace`, the value of `match` that has its name.
  std::vector<const Value*> arguments;
  TextRules::Condition condition;
};

using TextRuleList = std::vector<std::shared_ptr<const TextRule>>;

struct TextRulesAccess {
  static const TextRuleList& ListOf(const TextRules& rules) { return rules.rules_; }
};

// No rule may have the name of one in `earlier`. For a search in the graph `searched`, a pattern
// needs no replacement and no domain, and has that graph's version of what it does not import.
absl::StatusOr<std::vector<TextRule>> ReadRules(std::string_view text, std::string_view file_name,
                                                const TextRuleList& earlier,
                                                const Graph* searched = nullptr);

// The node of the pattern that must have computed `value`. Null for a variable or a constant.
inline const Node* OperationOf(const Value& value) {
  const Node* producer = value.producer();
  return producer != nullptr && producer->op() != Op::kConstant ? producer : nullptr;
}

}  // namespace graft::internal

#endif  // GRAFT_PASSES_TEXT_RULES_RULE_FILE_H_
