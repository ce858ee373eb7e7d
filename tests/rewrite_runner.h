// Runs tests of rewrites that are written as text. docs/testing.md describes the files.
//
// To test rules of your own, make a binary of this and give it to rewrite_tests() in rewrite.bzl:
//
//   int main(int argc, char** argv) {
//     graft::OptimizeOptions options;
//     options.extra_rules = {{"mine", kMyRules}};
//     return graft::testing::RunRewriteCases(argc, argv, {graft::testing::OptimizeVerb(options)});
//   }

#ifndef GRAFT_TESTS_REWRITE_RUNNER_H_
#define GRAFT_TESTS_REWRITE_RUNNER_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "graft/ir/model.h"
#include "graft/passes/options.h"
#include "graft/tests/directives.h"

namespace graft::testing {

// What a case may name in "# run:".
struct Verb {
  std::string name;
  // Edits the model as the directives say. It may leave the report empty.
  std::function<absl::Status(Model& model, Directives& directives, OptimizeReport& report)> run;
  // Its output computes what its input does.
  bool keeps_results = true;
  // Running it on its output changes nothing.
  bool is_idempotent = true;
  // The declared types of inner values are a part of what a case expects.
  bool declares_types = false;
};

// "optimize": calls Optimize with `base`, as the directives amend it.
Verb OptimizeVerb(const OptimizeOptions& base = {});

// A test's main function: [--update] [--case NAME] [--dump FOLDER] FILE... The first verb is the
// default. It returns the exit status.
int RunRewriteCases(int argc, char** argv, const std::vector<Verb>& verbs);

}  // namespace graft::testing

#endif  // GRAFT_TESTS_REWRITE_RUNNER_H_
