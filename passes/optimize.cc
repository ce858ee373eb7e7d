#include "graft/passes/optimize.h"

#include <algorithm>
#include <optional>
#include <string>

#include "graft/ir/status.h"
#include "graft/ops/registry.h"
#include "graft/passes/driver.h"
#include "graft/passes/observers.h"
#include "graft/passes/rules/standard.h"

namespace graft {
namespace {

constexpr std::string_view kInline = "inline";
constexpr std::string_view kDeadCode = "dead-code";

bool Contains(const std::vector<std::string>& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

// Whether a pass, or a rule of a family, runs.
bool IsSelected(const OptimizeOptions& options, std::string_view name, std::string_view family) {
  const auto is_in = [&](const std::vector<std::string>& names) {
    return Contains(names, name) || Contains(names, family);
  };
  return (options.passes.empty() || is_in(options.passes)) && !is_in(options.skip);
}

absl::Status CheckNames(const std::vector<RuleFamily>& families, const OptimizeOptions& options) {
  const auto is_known = [&](std::string_view name) {
    for (const RuleFamily& family : families) {
      if (family.name == name) return true;
      for (const Rule& rule : family.rules) {
        if (rule.name == name) return true;
      }
    }
    return name == kInline || name == kDeadCode;
  };
  const auto is_phase = [](std::string_view name) {
    return name == NameOf(Phase::kSimplify) || name == NameOf(Phase::kFuse) ||
           name == NameOf(Phase::kSink) || name == NameOf(Phase::kCleanUp);
  };
  for (const std::vector<std::string>* names :
       {&options.passes, &options.skip, &options.observed}) {
    for (const std::string& name : *names) {
      if (is_known(name) || (names == &options.observed && is_phase(name))) continue;
      return absl::NotFoundError(
          StrCat("there is no pass or rule named ", Quoted(name), "; `graft passes` lists them"));
    }
  }
  return absl::OkStatus();
}

std::vector<const Rule*> SelectRules(const std::vector<RuleFamily>& families,
                                     const OptimizeOptions& options) {
  std::vector<const Rule*> rules;
  for (const RuleFamily& family : families) {
    for (const Rule& rule : family.rules) {
      if (IsSelected(options, rule.name, family.name) && (rule.is_exact || !options.exact)) {
        rules.push_back(&rule);
      }
    }
  }
  return rules;
}

void NoteOverridable(const Model& model, OptimizeReport& report) {
  size_t count = 0;
  for (const Value* input : model.graph().inputs()) {
    count += input->initializer() != nullptr && !input->is_pinned() ? 1 : 0;
  }
  if (count == 0 || model.ir_version() <= 3) return;
  report.notices.push_back(
      StrCat(count, count == 1 ? " initializer is also an input" : " initializers are also inputs",
             ", which a caller may override; --freeze-initializers lets graft fold and fuse them"));
}

}  // namespace

std::vector<RuleFamily> StandardRules() { return AllFamilies(); }

absl::StatusOr<OptimizeReport> Optimize(Model& model, const OptimizeOptions& options) {
  std::vector<RuleFamily> families = StandardRules();
  families.insert(families.end(), options.extra_rules.begin(), options.extra_rules.end());
  GRAFT_RETURN_IF_ERROR(CheckNames(families, options));
  std::optional<OpRegistry> own_registry;
  const OpRegistry& registry =
      options.registry != nullptr ? *options.registry : own_registry.emplace(DefaultRegistry());

  OptimizeReport report;
  GRAFT_RETURN_IF_ERROR(
      ApplyRules(model, SelectRules(families, options), registry, options, report));
  NoteOverridable(model, report);
  if (report.budget_exhausted) {
    report.notices.emplace_back(
        "the rules went past their budget and were stopped; the model is right, but may not be "
        "fully simplified");
  }
  return report;
}

}  // namespace graft
