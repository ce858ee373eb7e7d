#include "graft/tests/rewrite_runner.h"

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string_view>

#include "absl/strings/match.h"
#include "graft/ir/status.h"
#include "graft/passes/optimize.h"
#include "graft/tests/runner/case_file.h"
#include "graft/tests/runner/case_run.h"

namespace graft::testing {
namespace {

struct Arguments {
  bool update = false;
  std::string only_case;
  std::string dump_folder;
  std::vector<std::string> files;
};

void Say(const std::string& line) {
  std::fputs((line + "\n").c_str(), stdout);
  std::fflush(stdout);
}

absl::Status WriteFile(const std::string& path, std::string_view text,
                       std::ios::openmode mode = std::ios::trunc) {
  std::ofstream file(path, std::ios::binary | mode);
  file << text << std::flush;
  return file ? absl::OkStatus() : Invalid(path, ": cannot be written");
}

// The case's text starts its graph with this name.
bool IsNamed(const Case& test, const std::string& name) {
  const std::string text = StrCat("\n", test.input.text);
  return absl::StrContains(text, StrCat("\n", name, " ")) ||
         absl::StrContains(text, StrCat("\n", name, "("));
}

class Runner {
 public:
  Runner(const Arguments& arguments, const std::vector<Verb>& verbs)
      : arguments_(arguments), verbs_(verbs) {}

  int Run() {
    for (const std::string& path : arguments_.files) {
      if (const absl::Status status = RunFile(path); !status.ok()) Fail(StrCat(MessageOf(status)));
    }
    if (passed_ + failed_ + updated_ == 0) Fail("there are no cases");
    Say(StrCat(passed_, " passed, ", failed_, " failed",
               arguments_.update ? StrCat(", ", updated_, " updated") : ""));
    return failed_ == 0 ? 0 : 1;
  }

 private:
  void Fail(const std::string& message) {
    ++failed_;
    Say("FAIL " + message + "\n");
  }

  absl::Status RunFile(const std::string& path) {
    std::ifstream stream(path, std::ios::binary);
    if (!std::filesystem::is_regular_file(path) || !stream)
      return Invalid(path, ": cannot be read");
    std::string text(std::istreambuf_iterator<char>(stream), {});
    if (text.empty() || text.back() != '\n') text += '\n';
    CaseFile file;
    if (absl::EndsWith(path, ".onnxtxt")) {
      file.cases.emplace_back().input = {text, 1};
    } else if (const absl::Status status = SplitCases(text, file); !status.ok()) {
      return Invalid(path, ":", MessageOf(status));
    }
    return RunCases(path, text, file);
  }

  absl::Status RunCases(const std::string& path, const std::string& text, const CaseFile& file) {
    const int failed_before = failed_;
    std::string new_text;
    const char* copied = text.data();
    for (const Case& test : file.cases) {
      if (!arguments_.only_case.empty() && !IsNamed(test, arguments_.only_case)) continue;
      const CaseResult result = RunCase(test, path, verbs_);
      const std::string label = StrCat(path, ":", test.input.line, " ", Printable(result.name));
      GRAFT_RETURN_IF_ERROR(Dump(label, result));
      if (result.status.ok()) {
        ++passed_;
      } else if (arguments_.update && result.update) {
        ++updated_;
        Say(StrCat("UPDATED ", label, "\n", *result.update));
        new_text.append(copied, test.output.text.data()).append(*result.update);
        copied = test.output.text.data() + test.output.text.size();
      } else {
        Fail(StrCat(label, ": ", MessageOf(result.status)));
      }
    }
    if (failed_ == failed_before && arguments_.only_case.empty()) CheckAllRead(path, file);
    if (new_text.empty()) return absl::OkStatus();
    return WriteFile(path, new_text.append(copied, text.data() + text.size()));
  }

  void CheckAllRead(const std::string& path, const CaseFile& file) {
    for (const Directives::Entry& entry : file.directives) {
      if (entry.was_read) continue;
      Fail(StrCat(path, ":", entry.line, ": nothing reads the directive ", Quoted(entry.key),
                  "; a comment starts with a capital letter"));
    }
  }

  // Writes N.before.onnx and N.after.onnx, and names them in line N of cases.txt.
  absl::Status Dump(const std::string& label, const CaseResult& result) {
    if (arguments_.dump_folder.empty() || result.after.empty()) return absl::OkStatus();
    const std::string stem = StrCat(arguments_.dump_folder, "/", ++dumped_);
    GRAFT_RETURN_IF_ERROR(WriteFile(stem + ".before.onnx", result.before));
    GRAFT_RETURN_IF_ERROR(WriteFile(stem + ".after.onnx", result.after));
    return WriteFile(arguments_.dump_folder + "/cases.txt", label + "\n",
                     dumped_ == 1 ? std::ios::trunc : std::ios::app);
  }

  const Arguments& arguments_;
  const std::vector<Verb>& verbs_;
  int passed_ = 0;
  int failed_ = 0;
  int updated_ = 0;
  int dumped_ = 0;
};

std::optional<Arguments> ParseArguments(int argc, char** argv) {
  Arguments arguments;
  for (int i = 1; i < argc; ++i) {
    const std::string argument = argv[i];
    if (argument == "--update") {
      arguments.update = true;
    } else if ((argument == "--case" || argument == "--dump") && i + 1 < argc) {
      (argument == "--case" ? arguments.only_case : arguments.dump_folder) = argv[++i];
    } else if (absl::StartsWith(argument, "-")) {
      return std::nullopt;
    } else {
      arguments.files.push_back(argument);
    }
  }
  return arguments.files.empty() ? std::nullopt : std::optional(arguments);
}

void Append(std::vector<std::string>& list, const std::vector<std::string>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

absl::StatusOr<OptimizeOptions> Amended(OptimizeOptions options, Directives& directives) {
  Append(options.passes, directives.List("rule"));
  Append(options.passes, directives.List("passes"));
  Append(options.skip, directives.List("skip"));
  Append(options.target_ops, directives.List("target-ops"));
  Append(options.keep_nodes, directives.List("keep-nodes"));
  for (const std::string& name : directives.List("target")) {
    options.target = TargetNamed(name);
    if (!options.target) return Invalid("there is no target named ", Quoted(name));
  }
  options.exact |= directives.Flag("exact");
  options.inline_functions &= !directives.Flag("no-inline");
  options.freeze_initializers |= directives.Flag("freeze-initializers");
  options.trust_value_info |= directives.Flag("trust-value-info");
  if (const auto limit = directives.Int("fold-limit")) options.fold_limit = *limit;
  if (const auto opset = directives.Int("opset")) options.opset = opset;
  options.verify_each = true;
  options.count_declines = true;
  return options;
}

}  // namespace

Verb OptimizeVerb(const OptimizeOptions& base) {
  return {"optimize", [base](Model& model, Directives& directives, OptimizeReport& report) {
            GRAFT_ASSIGN_OR_RETURN(const OptimizeOptions options, Amended(base, directives));
            GRAFT_ASSIGN_OR_RETURN(report, Optimize(model, options));
            return absl::OkStatus();
          }};
}

int RunRewriteCases(int argc, char** argv, const std::vector<Verb>& verbs) {
  const std::optional<Arguments> arguments = ParseArguments(argc, argv);
  if (!arguments || verbs.empty()) {
    std::fputs("Arguments: [--update] [--case NAME] [--dump FOLDER] FILE...\n", stderr);
    return 2;
  }
  // `bazel run` starts a program elsewhere, and says where it was called from.
  if (const char* folder = std::getenv("BUILD_WORKING_DIRECTORY")) {
    std::filesystem::current_path(folder);
  }
  return Runner(*arguments, verbs).Run();
}

}  // namespace graft::testing
