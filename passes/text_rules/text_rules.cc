#include "graft/passes/text_rules.h"

#include <optional>

#include "graft/ir/status.h"
#include "graft/ops/inference.h"
#include "graft/ops/registry.h"
#include "graft/passes/text_rules/matcher.h"
#include "graft/passes/text_rules/rule_file.h"

namespace graft {

using internal::TextRule;

Value* TextMatch::value(std::string_view name) const {
  for (const auto& [key, bound] : values) {
    if (key == name) return bound;
  }
  return nullptr;
}

const Attribute* TextMatch::attribute(std::string_view name) const {
  for (const Attribute& bound : attributes) {
    if (bound.name() == name) return &bound;
  }
  return nullptr;
}

absl::Status TextRules::Add(std::string_view text, std::string_view file_name,
                            const Condition& condition) {
  GRAFT_ASSIGN_OR_RETURN(std::vector<TextRule> rules, internal::ReadRules(text, file_name, rules_));
  for (TextRule& rule : rules) {
    rule.condition = condition;
    rules_.push_back(std::make_shared<const TextRule>(std::move(rule)));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<TextMatch>> FindMatches(Graph& graph, std::string_view patterns,
                                                   const OpRegistry* registry) {
  Model& model = graph.model();
  if (model.dialect() != Model::Dialect::kOnnx) return Invalid("a pattern is not for a Caffe2 net");
  GRAFT_ASSIGN_OR_RETURN(const std::vector<TextRule> rules,
                         internal::ReadRules(patterns, {}, {}, &graph));
  std::optional<OpRegistry> own_registry;
  Inference(model, registry != nullptr ? *registry : own_registry.emplace(DefaultRegistry()))
      .InferAll(graph.function() != nullptr ? graph.function()->body() : model.graph());

  std::vector<TextMatch> matches;
  internal::Matcher matcher;
  internal::Miss nearest;
  absl::Status error;
  ForEachNode(graph, [&](Node& node) {
    for (const TextRule& rule : rules) {
      if (internal::HaveSameOperator(*rule.nodes[0].node, node) &&
          matcher.Match(rule, node, nearest, error)) {
        matches.push_back(matcher.Describe());
      }
    }
  });
  return matches;
}

}  // namespace graft
