#include "graft/passes/optimize.h"

#include <algorithm>
#include <optional>
#include <string>

#include "graft/ir/status.h"
#include "graft/ops/registry.h"
#include "graft/passes/convert_opset.h"
#include "graft/passes/engine/kept_nodes.h"
#include "graft/passes/engine/net_clean_up.h"
#include "graft/passes/engine/observers.h"
#include "graft/passes/engine/pass_names.h"
#include "graft/passes/inline.h"
#include "graft/passes/shapes/needed_shapes.h"
#include "graft/passes/targets/op_list.h"
#include "graft/passes/targets/standard.h"
#include "graft/passes/text_rules/rule_run.h"

namespace graft {
namespace {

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

absl::Span<const internal::TextRuleList::value_type> TextRulesOf(const OptimizeOptions& options) {
  if (options.text_rules == nullptr) return {};
  return internal::TextRulesAccess::ListOf(*options.text_rules);
}

absl::Status CheckNames(const std::vector<RuleFamily>& families, const OptimizeOptions& options) {
  const auto is_known = [&](std::string_view name) {
    for (const RuleFamily& family : families) {
      if (family.name == name) return true;
      for (const Rule& rule : family.rules) {
        if (rule.name == name) return true;
      }
    }
    for (const auto& rule : TextRulesOf(options)) {
      if (rule->name() == name) return true;
    }
    return name == kInlinePass || name == kDeadCodePass || name == kDeclareShapesPass ||
           name == kTextRulesPass;
  };
  const auto is_phase = [](std::string_view name) {
    return name == NameOf(Phase::kSimplify) || name == NameOf(Phase::kFuse) ||
           name == NameOf(Phase::kSink) || name == NameOf(Phase::kCleanUp);
  };
  for (const std::vector<std::string>* names :
       {&options.passes, &options.skip, &options.observed}) {
    for (const std::string& name : *names) {
      if (is_known(name) ||
          (names == &options.observed && (is_phase(name) || name == kConvertOpsetPass)))
        continue;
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

std::vector<const internal::TextRule*> SelectTextRules(const OptimizeOptions& options) {
  std::vector<const internal::TextRule*> rules;
  for (const auto& rule : TextRulesOf(options)) {
    if (IsSelected(options, rule->name(), kTextRulesPass)) rules.push_back(rule.get());
  }
  return rules;
}

// Functions that are not inlined still come to the model's opset.
absl::Status RunInliner(Model& model, const OpRegistry& registry, const OptimizeOptions& options,
                        OptimizeReport& report) {
  const bool inlines = options.inline_functions && IsSelected(options, kInlinePass, kInlinePass);
  const auto needs_pass = [&](const Function* function) {
    const int64_t opset = function->body().opset();
    return inlines || (options.passes.empty() && opset != 0 && opset != model.graph().opset());
  };
  if (std::none_of(model.functions().begin(), model.functions().end(), needs_pass)) {
    return absl::OkStatus();
  }
  InlineOptions inlining;
  KeptNodes kept(options.keep_nodes);
  if (!inlines || !options.keep_nodes.empty()) {
    inlining.filter = [&, functions = kept.FunctionsToKeep(model)](const Node& call) {
      return inlines && !kept.Contains(call) && !functions.contains(call.callee());
    };
  }
  inlining.keep_unconvertible = true;
  inlining.exact = options.exact;
  inlining.registry = &registry;
  return RunPass(kInlinePass, model, options, report, [&] {
    GRAFT_ASSIGN_OR_RETURN(const InlineReport done, Inline(model, inlining));
    if (done.calls > 0) report.rules.push_back({std::string(kInlinePass), done.calls, {}});
    report.notices.insert(report.notices.end(), done.notices.begin(), done.notices.end());
    return absl::OkStatus();
  });
}

// Also expands the operators that the back end lacks.
absl::Status RunConverter(Model& model, int64_t opset, const OpRegistry& registry,
                          const OptimizeOptions& options, OptimizeReport& report) {
  ConvertOpsetOptions converting;
  const OpList targets(options.target_ops);
  KeptNodes kept(options.keep_nodes);
  if (!targets.empty()) {
    converting.should_expand = [&](const Node& node) {
      return !targets.Contains(node.op_name().domain, node.op_name().type) && !kept.Contains(node);
    };
  }
  converting.exact = options.exact;
  converting.registry = &registry;
  return RunPass(kConvertOpsetPass, model, options, report, [&] {
    GRAFT_ASSIGN_OR_RETURN(const ConvertOpsetReport done, ConvertOpset(model, opset, converting));
    for (const std::string& notice : done.notices) {
      if (!Contains(report.notices, notice)) report.notices.push_back(notice);
    }
    return absl::OkStatus();
  });
}

void NoteOverridable(const Model& model, OptimizeReport& report) {
  size_t count = 0;
  for (const Value* input : model.graph().inputs()) {
    count += input->initializer() != nullptr && !input->is_pinned() ? 1 : 0;
  }
  if (count == 0 || model.ir_version() <= 3) return;
  report.notices.push_back(
      StrCat(count, count == 1 ? " initializer is also an input" : " initializers are also inputs",
             ", which a caller may override; `freeze_initializers` lets graft fold and fuse them"));
}

}  // namespace

absl::StatusOr<OptimizeReport> Optimize(Model& model, const OptimizeOptions& options) {
  std::vector<RuleFamily> families = StandardRules();
  families.insert(families.end(), options.extra_rules.begin(), options.extra_rules.end());
  GRAFT_RETURN_IF_ERROR(CheckNames(families, options));
  if (options.target) GRAFT_RETURN_IF_ERROR(CheckHabits(*options.target));
  GRAFT_RETURN_IF_ERROR(KeptNodes(options.keep_nodes).Check(model));
  std::optional<OpRegistry> own_registry;
  const OpRegistry& registry =
      options.registry != nullptr ? *options.registry : own_registry.emplace(DefaultRegistry());

  OptimizeReport report;
  NoteMisspeltOps(options.target_ops, model, report.notices);
  if (options.target) NoteMisspeltOps(options.target->ops, model, report.notices);
  if (model.dialect() == Model::Dialect::kCaffe2) {
    if (options.opset) return Invalid("a Caffe2 net has no opset");
    if (!options.keep_nodes.empty()) return Invalid("`keep_nodes` is not for a Caffe2 net");
    if (!TextRulesOf(options).empty()) return Invalid("`rules` is not for a Caffe2 net");
    caffe2::CleanUp(model, report);
    return report;
  }
  GRAFT_RETURN_IF_ERROR(RunInliner(model, registry, options, report));
  // Rules work at the newer of the two opsets, and folding first leaves less in a lowering's way.
  const int64_t own_opset = model.graph().opset();
  const int64_t opset = options.opset.value_or(own_opset);
  if (opset > own_opset || (!options.target_ops.empty() && own_opset != 0)) {
    GRAFT_RETURN_IF_ERROR(
        RunConverter(model, std::max(opset, own_opset), registry, options, report));
  }
  const std::vector<const Rule*> rules = SelectRules(families, options);
  internal::RuleRun text_rules(SelectTextRules(options));
  internal::LoadedRules* loaded = text_rules.empty() ? nullptr : &text_rules;
  GRAFT_RETURN_IF_ERROR(internal::ApplyRules(model, rules, loaded, registry, options, report));
  if (opset < own_opset) {
    GRAFT_RETURN_IF_ERROR(RunConverter(model, opset, registry, options, report));
    GRAFT_RETURN_IF_ERROR(internal::ApplyRules(model, rules, loaded, registry, options, report));
  }
  text_rules.AddTo(report);
  // Inference finds other spellings of a dim before and after a rewrite, so a second run would add
  // to what the first declared.
  const bool is_unchanged = !rules.empty() && report.rewrites == 0 && opset == own_opset;
  if (IsSelected(options, kDeclareShapesPass, kDeclareShapesPass) &&
      !(is_unchanged && internal::DeclaresInnerShapes(model))) {
    GRAFT_RETURN_IF_ERROR(RunPass(kDeclareShapesPass, model, options, report, [&] {
      internal::DeclareNeededShapes(model);
      return absl::OkStatus();
    }));
  }
  NoteOverridable(model, report);
  return report;
}

}  // namespace graft
