// Runs one case of a rewrite test.

#ifndef GRAFT_TESTS_RUNNER_CASE_RUN_H_
#define GRAFT_TESTS_RUNNER_CASE_RUN_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graft/tests/rewrite_runner.h"
#include "graft/tests/runner/case_file.h"

namespace graft::testing {

struct CaseResult {
  std::string name;
  absl::Status status;
  // If the case passes but for its expected text: what that should be.
  std::optional<std::string> update;
  // The input and the output as ONNX files, if they should compute the same results.
  std::string before;
  std::string after;
};

CaseResult RunCase(const Case& test, std::string_view path, const std::vector<Verb>& verbs);

}  // namespace graft::testing

#endif  // GRAFT_TESTS_RUNNER_CASE_RUN_H_
