#include "graft/passes/inline.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "graft/ir/status.h"
#include "graft/ops/bodies/bodies.h"
#include "graft/passes/opset/converter.h"

namespace graft {
namespace {

using internal::Blocker;
using internal::Conversion;
using internal::ConversionResult;

constexpr size_t kMaxListedNames = 100;

using Patterns = absl::flat_hash_set<std::string_view>;

// The patterns that match `name`. It may itself hold colons, as "aten::add" does, so they are put
// together and never split.
std::vector<std::string> PatternsFor(const OpName& name) {
  std::vector<std::string> patterns = {std::string(name.type)};
  const auto add = [&](std::string_view domain) {
    patterns.push_back(StrCat(domain, ":*"));
    patterns.push_back(StrCat(domain, ":", name.type));
    patterns.push_back(StrCat(domain, ":", name.type, ":", name.overload));
  };
  add(name.domain);
  if (name.domain.empty()) add("ai.onnx");
  return patterns;
}

bool MatchesAny(const Patterns& patterns, const OpName& name) {
  if (patterns.empty()) return false;
  const std::vector<std::string> own = PatternsFor(name);
  return std::any_of(own.begin(), own.end(),
                     [&](std::string_view pattern) { return patterns.contains(pattern); });
}

std::vector<OpName> KnownNames(const Model& model, const InlineOptions& options) {
  std::vector<OpName> names;
  for (const Model* source : {&model, options.library}) {
    if (source == nullptr) continue;
    for (const Function* function : source->functions()) names.push_back(function->name());
  }
  for (int i = 0; options.schema_functions && i < kNumOps; ++i) {
    const auto op = static_cast<Op>(i);
    if (internal::HasBody(op)) names.push_back({DomainOf(op), NameOf(op), {}});
  }
  return names;
}

absl::Status NoSuchFunction(std::string_view pattern, const std::vector<OpName>& names) {
  std::string message = StrCat("no function matches ", Quoted(pattern));
  const Op op = OpNamed(kOnnxDomain, pattern.substr(pattern.rfind(':') + 1));
  if (internal::HasBody(op)) StrAppend(message, " (`schema_functions` adds standard operators)");
  std::set<std::string> labels;
  for (const OpName& name : names) labels.insert(Printable(StrCat(name.domain, ":", name.type)));
  StrAppend(message, labels.empty() ? "; there are none" : "; there are:");
  size_t count = 0;
  for (const std::string& label : labels) {
    if (++count > kMaxListedNames) {
      StrAppend(message, "\n  and ", labels.size() - kMaxListedNames, " more");
      break;
    }
    StrAppend(message, "\n  ", label);
  }
  return absl::NotFoundError(message);
}

absl::Status CheckPatterns(const Model& model, const InlineOptions& options) {
  if (options.only.empty() && options.except.empty()) return absl::OkStatus();
  const std::vector<OpName> names = KnownNames(model, options);
  absl::flat_hash_set<std::string> matching;
  for (const OpName& name : names) {
    for (std::string& pattern : PatternsFor(name)) matching.insert(std::move(pattern));
  }
  for (const std::vector<std::string>* patterns : {&options.only, &options.except}) {
    for (const std::string& pattern : *patterns) {
      if (!matching.contains(pattern)) return NoSuchFunction(pattern, names);
    }
  }
  return absl::OkStatus();
}

// The opsets that the model and the functions at hand import.
std::set<int64_t> OpsetsInPlay(const Model& model, const Model* library) {
  std::set<int64_t> opsets = {model.graph().opset()};
  for (const Model* source : {&model, library}) {
    if (source == nullptr) continue;
    for (const Function* function : source->functions()) opsets.insert(function->body().opset());
  }
  opsets.erase(0);
  return opsets;
}

// Raises the opset of `conversion` until nothing is in the way. Returns what was in the way at the
// first opset, and whether a later one would do.
absl::StatusOr<std::pair<std::vector<Blocker>, bool>> FindOpset(const Model& model,
                                                                Conversion& conversion) {
  std::vector<Blocker> all;
  while (true) {
    GRAFT_ASSIGN_OR_RETURN(const ConversionResult result, Rehearse(model, conversion));
    if (all.empty()) all = result.blockers;
    if (result.blockers.empty()) return std::pair(all, true);
    const int64_t tried = conversion.opset;
    for (const Blocker& blocker : result.blockers) {
      if (blocker.needed_opset <= tried) return std::pair(result.blockers, false);
      conversion.opset = std::max(conversion.opset, blocker.needed_opset);
    }
  }
}

absl::StatusOr<InlineReport> InlineAndConvert(Model& model, Conversion conversion,
                                              bool keep_unconvertible) {
  const int64_t opset = conversion.opset;
  GRAFT_ASSIGN_OR_RETURN(const auto search, FindOpset(model, conversion));
  const auto& [blockers, is_possible] = search;
  std::string notice;
  if (!is_possible) {
    const absl::Status error =
        internal::BlockedBy("no opset suits both the model and what is inlined", blockers);
    if (!keep_unconvertible) return error;
    conversion.opset = opset;
    conversion.converts_functions = false;
    GRAFT_ASSIGN_OR_RETURN(const ConversionResult result, Rehearse(model, conversion));
    if (!result.blockers.empty()) return error;
    notice = MessageOf(error);
  } else if (conversion.opset != opset) {
    notice = StrCat("raised the model from opset ", opset, " to ", conversion.opset, " for ",
                    blockers[0].text);
    if (blockers.size() > 1) StrAppend(notice, ", and ", blockers.size() - 1, " more");
  }
  size_t num_foreign = 0;
  for (const Function* function : model.functions()) {
    const int64_t own = function->body().opset();
    num_foreign += own != 0 && own != conversion.opset ? 1 : 0;
  }
  GRAFT_ASSIGN_OR_RETURN(ConversionResult result, Convert(model, conversion));
  if (is_possible && num_foreign > 0) {
    result.report.notices.push_back(StrCat("converted ", num_foreign,
                                           num_foreign == 1 ? " function" : " functions",
                                           " to the model's opset ", conversion.opset));
  }
  if (!notice.empty()) result.report.notices.push_back(std::move(notice));
  return std::move(result.report);
}

absl::StatusOr<InlineReport> InlineChosen(Model& model, const InlineOptions& options,
                                          CallFilter is_chosen) {
  InlineCallsOptions inlining;
  inlining.library = options.library;
  inlining.max_nodes = options.max_nodes;
  inlining.filter = std::move(is_chosen);
  const std::set<int64_t> opsets = OpsetsInPlay(model, options.library);
  if (opsets.empty() || (opsets.size() == 1 && !options.schema_functions)) {
    return InlineCalls(model, inlining);
  }

  Conversion conversion;
  conversion.opset = model.graph().opset() != 0 ? model.graph().opset() : *opsets.rbegin();
  conversion.exact = options.exact;
  conversion.registry = options.registry;
  if (options.schema_functions) conversion.should_expand = inlining.filter;
  conversion.inlining = std::move(inlining);
  return InlineAndConvert(model, std::move(conversion), options.keep_unconvertible);
}

}  // namespace

absl::StatusOr<InlineReport> Inline(Model& model, const InlineOptions& options) {
  GRAFT_RETURN_IF_ERROR(CheckPatterns(model, options));
  const Patterns only(options.only.begin(), options.only.end());
  const Patterns except(options.except.begin(), options.except.end());
  absl::StatusOr<InlineReport> report = InlineChosen(model, options, [&](const Node& call) {
    return (only.empty() || MatchesAny(only, call.op_name())) &&
           !MatchesAny(except, call.op_name()) && (!options.filter || options.filter(call));
  });
  if (!options.keep_unconvertible || !absl::IsResourceExhausted(report.status())) return report;
  std::string notice = StrCat("the functions stay: ", MessageOf(report.status()));
  report = InlineChosen(model, options, [](const Node&) { return false; });
  if (report.ok()) report->notices.push_back(std::move(notice));
  return report;
}

}  // namespace graft
