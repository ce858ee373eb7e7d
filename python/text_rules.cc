#include "graft/python/text_rules.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/passes/text_rules/sample.h"

namespace graft::python {
namespace {

// None for a tensor, which is among the values if it is a constant's, and for a type.
Datum DatumOf(const Attribute& attribute) {
  switch (attribute.kind()) {
    case Attribute::Kind::kFloat:
      return double{attribute.f()};
    case Attribute::Kind::kInt:
      return attribute.i();
    case Attribute::Kind::kString:
      return attribute.s();
    case Attribute::Kind::kFloats:
      return std::vector<double>(attribute.floats().begin(), attribute.floats().end());
    case Attribute::Kind::kInts:
      return std::vector<int64_t>(attribute.ints().begin(), attribute.ints().end());
    case Attribute::Kind::kStrings:
      return std::vector<std::string_view>(attribute.strings().begin(), attribute.strings().end());
    default:
      return {};
  }
}

Datum DatumOf(Session& session, const TextMatch& match) {
  Keys nodes;
  for (Node* node : match.nodes) nodes.push_back(session.KeyOf(node));
  Datum values = Datum::Dict(), attributes = Datum::Dict();
  for (const auto& [name, value] : match.values) values.Add(name, session.KeyOf(value));
  for (const Attribute& each : match.attributes) attributes.Add(each.name(), DatumOf(each));
  return Datum::Dict(
      {{"rule", match.rule}, {"nodes", nodes}, {"values", values}, {"attributes", attributes}});
}

}  // namespace

TextRules TextRulesOf(Session& session, const Datum& sources) {
  TextRules rules;
  for (const Datum& source : sources.List()) {
    TextRules::Condition condition;
    if (const Datum& given = source["condition"]; !given.is_none()) {
      if (given.kind != Datum::Kind::kPredicate) throw Refusal();
      condition = [&session, &given](const TextMatch& match) -> absl::StatusOr<bool> {
        session.set_is_in_callback(true);
        const std::optional<bool> answer = given.predicate(DatumOf(session, match));
        session.set_is_in_callback(false);
        if (answer) return *answer;
        return Invalid("the condition of the rule ", Quoted(match.rule), " failed");
      };
    }
    Check(rules.Add(source["text"].String(), source["file"].String(), condition));
  }
  return rules;
}

Datum RunFind(Session& session, const Datum& keywords) {
  session.CheckedModel();
  Graph& graph = session.graph(keywords["graph"].Int());
  std::vector<Datum> matches;
  for (const TextMatch& match : Check(FindMatches(graph, keywords["pattern"].String()))) {
    matches.push_back(DatumOf(session, match));
  }
  return Datum::Dict({{"matches", matches}});
}

Datum RunRuleSamples(Session& session, const Datum& keywords) {
  const TextRules rules = TextRulesOf(session, keywords["rules"]);
  Datum samples = Datum::Dict();
  for (const auto& rule : internal::TextRulesAccess::ListOf(rules)) {
    absl::StatusOr<std::unique_ptr<Model>> sample = internal::SampleOf(*rule);
    samples.Add(rule->name(),
                sample.ok() ? Datum(*std::move(sample)) : Datum(MessageOf(sample.status())));
  }
  return samples;
}

Datum RunCheckRules(Session& session, const Datum& keywords) {
  TextRulesOf(session, keywords["rules"]);
  return Datum::Dict();
}

}  // namespace graft::python
