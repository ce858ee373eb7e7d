// Rewrite rules that are written as text. docs/text-rules.md is the guide.

#ifndef GRAFT_PASSES_TEXT_RULES_H_
#define GRAFT_PASSES_TEXT_RULES_H_

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graft/ir/model.h"

namespace graft {

class OpRegistry;

namespace internal {
struct TextRule;
struct TextRulesAccess;
}  // namespace internal

// One place where a pattern stands in a model.
struct TextMatch {
  // What a name of the pattern stands for. Null if that is nothing in the model.
  Value* value(std::string_view name) const;
  const Attribute* attribute(std::string_view name) const;

  std::string rule;
  std::vector<Node*> nodes;  // In the pattern's order, without its Constant nodes.
  std::vector<std::pair<std::string, Value*>> values;
  std::vector<Attribute> attributes;  // Each under the name that follows its "@".
};

// Fill it, then give it to OptimizeOptions::text_rules. Threads may share it.
class TextRules {
 public:
  // Decides whether a rule fires, and must not edit the model. An error ends the run.
  using Condition = std::function<absl::StatusOr<bool>(const TextMatch& match)>;

  // Adds all the rules of `text` or, after an error, none. That reads "FILE:LINE:COLUMN: cause".
  absl::Status Add(std::string_view text, std::string_view file_name = {},
                   const Condition& condition = nullptr);

 private:
  friend struct internal::TextRulesAccess;

  std::vector<std::shared_ptr<const internal::TextRule>> rules_;
};

// Where the `match` functions of `patterns` stand in `graph` and its subgraphs, in the order of
// their last nodes. Matches may overlap. It infers types, and rewrites nothing. A null `registry`
// is the default one.
absl::StatusOr<std::vector<TextMatch>> FindMatches(Graph& graph, std::string_view patterns,
                                                   const OpRegistry* registry = nullptr);

}  // namespace graft

#endif  // GRAFT_PASSES_TEXT_RULES_H_
