#include "graft/passes/inline.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "graft/ir/status.h"
#include "graft/ops/bodies/bodies.h"
#include "graft/passes/opset/converter.h"

namespace graft {
namespace {

using internal::Blocker;
using internal::Conversion;
using internal::ConversionResult;

constexpr size_t kMaxListedNames = 100;

// A name may itself hold colons, as "aten::add" does, so the pattern is not split.
bool Matches(std::string_view pattern, const OpName& name) {
  const auto consume = [&](std::string_view part) {
    const bool is_next = pattern.size() > part.size() && pattern[part.size()] == ':' &&
                         pattern.substr(0, part.size()) == part;
    if (is_next) pattern.remove_prefix(part.size() + 1);
    return is_next;
  };
  if (pattern == name.type) return true;
  if (!consume(name.domain) && !(name.domain.empty() && consume("ai.onnx"))) return false;
  return pattern == "*" || pattern == name.type || (consume(name.type) && pattern == name.overload);
}

bool MatchesAny(const std::vector<std::string>& patterns, const OpName& name) {
  return std::any_of(patterns.begin(), patterns.end(),
                     [&](const std::string& pattern) { return Matches(pattern, name); });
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
  if (internal::HasBody(op)) StrAppend(message, " (--schema-functions adds standard operators)");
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
  for (const std::vector<std::string>* patterns : {&options.only, &options.except}) {
    for (const std::string& pattern : *patterns) {
      const auto matches = [&](const OpName& name) { return Matches(pattern, name); };
      if (std::none_of(names.begin(), names.end(), matches)) return NoSuchFunction(pattern, names);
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

}  // namespace

absl::StatusOr<InlineReport> Inline(Model& model, const InlineOptions& options) {
  GRAFT_RETURN_IF_ERROR(CheckPatterns(model, options));
  InlineCallsOptions inlining;
  inlining.library = options.library;
  inlining.max_nodes = options.max_nodes;
  inlining.filter = [&options](const Node& call) {
    return (options.only.empty() || MatchesAny(options.only, call.op_name())) &&
           !MatchesAny(options.except, call.op_name()) && (!options.filter || options.filter(call));
  };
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

}  // namespace graft
