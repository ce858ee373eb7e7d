#include "graft/tests/runner/case_run.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "graft/io/io.h"
#include "graft/ir/settle.h"
#include "graft/ir/status.h"
#include "graft/ir/verify.h"
#include "graft/printer/diff.h"
#include "graft/printer/parser.h"
#include "graft/printer/printer.h"

namespace graft::testing {
namespace {

using ModelPtr = std::unique_ptr<Model>;

constexpr int64_t kDefaultIrVersion = 10;
constexpr int64_t kDefaultOpset = 18;

// Reads "13" or "13, lib: 1".
absl::StatusOr<Opsets> ParseImports(const std::vector<std::string>& items) {
  Opsets opsets;
  opsets.Set(kOnnxDomain, kDefaultOpset);
  for (const std::string& item : items) {
    const size_t colon = item.rfind(':');
    std::string domain = colon == std::string::npos ? "" : item.substr(0, colon);
    domain.erase(std::remove(domain.begin(), domain.end(), '"'), domain.end());
    absl::StripAsciiWhitespace(&domain);
    int64_t version = 0;
    if (!absl::SimpleAtoi(item.substr(colon + 1), &version)) {
      return Invalid("an import is VERSION or DOMAIN: VERSION, not ", Quoted(item));
    }
    opsets.Set(domain, version);
  }
  return opsets;
}

bool HasHeader(std::string_view text) {
  const size_t start = text.find_first_not_of(" \t\r\n");
  return start != std::string_view::npos && text[start] == '<';
}

// Parses a model, and gives it and its functions the versions that they leave out.
absl::StatusOr<ModelPtr> ParseWithDefaults(const Passage& passage, std::string_view path,
                                           int64_t ir_version, const Opsets& opsets) {
  ParseOptions options;
  options.file_name = path;
  options.first_line = passage.line;
  GRAFT_ASSIGN_OR_RETURN(ModelPtr model, ParseModel(passage.text, options));
  if (!HasHeader(passage.text) && model->opsets().imports.empty()) {
    model->set_ir_version(ir_version);
    model->opsets() = opsets;
    for (const Function* function : model->functions()) {
      const std::string_view domain = function->name().domain;
      if (model->opsets().VersionOf(domain) == 0) model->opsets().Set(domain, 1);
    }
  }
  for (Function* function : model->functions()) {
    if (function->opsets.imports.empty()) function->opsets = model->opsets();
  }
  return model;
}

std::string DescribeDeclines(const OptimizeReport& report) {
  std::string text;
  for (const OptimizeReport::RuleCounts& rule : report.rules) {
    if (rule.rewrites > 0) StrAppend(text, "\n", rule.name, " fired ", rule.rewrites, " times");
    for (const OptimizeReport::Decline& decline : rule.declines) {
      StrAppend(text, "\n", rule.name, " declined: ", decline.reason);
    }
  }
  return text;
}

bool HasDecline(const OptimizeReport& report, std::string_view reason) {
  for (const OptimizeReport::RuleCounts& rule : report.rules) {
    for (const OptimizeReport::Decline& decline : rule.declines) {
      if (decline.reason.find(reason) != std::string::npos) return true;
    }
  }
  return false;
}

class CaseRun {
 public:
  CaseRun(const Case& test, std::string_view path, CaseResult& result)
      : test_(test), path_(path), result_(result), directives_(test.directives) {}

  absl::Status Run(const std::vector<Verb>& verbs) {
    const std::string name = directives_.Text("run").value_or(verbs.front().name);
    const auto verb = std::find_if(verbs.begin(), verbs.end(),
                                   [&](const Verb& each) { return each.name == name; });
    if (verb == verbs.end()) return Invalid("there is no verb ", Quoted(name));
    verb_ = &*verb;
    const bool keeps_results = !directives_.Text("results") && verb->keeps_results;

    GRAFT_ASSIGN_OR_RETURN(input_, ParseInput());
    GRAFT_ASSIGN_OR_RETURN(output_, ParseInput());
    result_.name = input_->graph().name();
    const absl::Status outcome = verb->run(*output_, directives_, report_);
    GRAFT_RETURN_IF_ERROR(directives_.status());
    if (test_.expects == Case::Expects::kError) return CheckError(outcome);
    GRAFT_RETURN_IF_ERROR(outcome);
    GRAFT_RETURN_IF_ERROR(CheckSound(*output_, report_));

    GRAFT_ASSIGN_OR_RETURN(const std::string bytes, SaveToBytes(*output_));
    if (keeps_results) {
      GRAFT_ASSIGN_OR_RETURN(result_.before, SaveToBytes(*input_));
      result_.after = bytes;
    }
    GRAFT_RETURN_IF_ERROR(CheckReloaded(bytes));
    return CheckExpectation();
  }

 private:
  absl::StatusOr<ModelPtr> ParseInput() {
    GRAFT_ASSIGN_OR_RETURN(const Opsets opsets, ParseImports(directives_.List("imports")));
    const int64_t ir_version = directives_.Int("ir-version").value_or(kDefaultIrVersion);
    return ParseWithDefaults(test_.input, path_, ir_version, opsets);
  }

  // Empty if they are the same.
  absl::StatusOr<std::string> Compare(const Model& a, const Model& b) const {
    DiffOptions options;
    options.declared_types = verb_->declares_types;
    GRAFT_ASSIGN_OR_RETURN(const std::vector<Difference> differences, Diff(a, b, options));
    return ToString(differences);
  }

  absl::Status RequireSame(const Model& a, const Model& b, std::string_view complaint,
                           const OptimizeReport& report) const {
    GRAFT_ASSIGN_OR_RETURN(const std::string differences, Compare(a, b));
    if (differences.empty()) return absl::OkStatus();
    return Invalid(complaint, ":\n", differences, "The output is:\n", OutputText(),
                   DescribeDeclines(report));
  }

  std::string OutputText() const {
    const auto same_import = [](const Opsets::Import& a, const Opsets::Import& b) {
      return a.domain == b.domain && a.version == b.version;
    };
    const std::vector<Opsets::Import>& before = input_->opsets().imports;
    const std::vector<Opsets::Import>& after = output_->opsets().imports;
    PrintOptions options;
    options.escape_controls = true;
    options.header =
        input_->ir_version() != output_->ir_version() ||
        !std::equal(before.begin(), before.end(), after.begin(), after.end(), same_import);
    if (test_.expects == Case::Expects::kAnyModel) options.max_elements = 16;
    return ToText(*output_, options);
  }

  absl::Status CheckError(const absl::Status& outcome) const {
    if (MessageOf(outcome).find(test_.message) != std::string_view::npos) return absl::OkStatus();
    return Invalid("expected an error with ", Quoted(test_.message), ", but got ",
                   outcome.ok() ? "none" : StrCat("this: ", MessageOf(outcome)));
  }

  static absl::Status CheckSound(Model& model, const OptimizeReport& report) {
    if (report.budget_exhausted)
      return Invalid("the rules ran out of budget", DescribeDeclines(report));
    GRAFT_RETURN_IF_ERROR(Within("the output is not sound", Verify(model)));
    Settle(model);
    return Within("the settled output is not sound", Verify(model));
  }

  absl::Status CheckReloaded(const std::string& bytes) {
    const absl::StatusOr<ModelPtr> loaded = LoadFromBytes(bytes);
    GRAFT_RETURN_IF_ERROR(Within("the output's bytes do not load", loaded.status()));
    Model& again = **loaded;
    GRAFT_RETURN_IF_ERROR(RequireSame(*output_, again, "the bytes load as another model", {}));
    if (!verb_->is_idempotent) return absl::OkStatus();
    OptimizeReport report;
    GRAFT_RETURN_IF_ERROR(Within("a second run fails", verb_->run(again, directives_, report)));
    GRAFT_RETURN_IF_ERROR(Within("after a second run", CheckSound(again, report)));
    return RequireSame(*output_, again, "a second run changes the output", report);
  }

  absl::Status CheckExpectation() {
    if (test_.expects == Case::Expects::kAnyModel) return absl::OkStatus();
    if (test_.expects == Case::Expects::kModel) return CheckExpectedModel();
    GRAFT_RETURN_IF_ERROR(RequireSame(*input_, *output_, "the model changed", report_));
    if (test_.expects == Case::Expects::kUnchanged || HasDecline(report_, test_.message)) {
      return absl::OkStatus();
    }
    return Invalid("no rule declined with ", Quoted(test_.message), DescribeDeclines(report_));
  }

  absl::Status CheckExpectedModel() {
    GRAFT_ASSIGN_OR_RETURN(const std::string changes, Compare(*input_, *output_));
    if (changes.empty()) {
      return Invalid("nothing changed; if that is right, write '# expect unchanged'",
                     DescribeDeclines(report_));
    }
    const absl::StatusOr<ModelPtr> expected =
        ParseWithDefaults(test_.output, path_, input_->ir_version(), input_->opsets());
    absl::Status status = expected.status();
    if (test_.output.text.empty()) {
      status = Invalid("the expected output is missing; --update writes this:\n", OutputText());
    } else if (expected.ok()) {
      status = RequireSame(**expected, *output_, "expected (-) differs from output (+)", report_);
    }
    if (!status.ok()) result_.update = OutputText();
    return status;
  }

  const Case& test_;
  std::string_view path_;
  CaseResult& result_;
  Directives directives_;
  const Verb* verb_ = nullptr;
  ModelPtr input_;
  ModelPtr output_;
  OptimizeReport report_;
};

}  // namespace

CaseResult RunCase(const Case& test, std::string_view path, const std::vector<Verb>& verbs) {
  CaseResult result;
  result.status = CaseRun(test, path, result).Run(verbs);
  return result;
}

}  // namespace graft::testing
