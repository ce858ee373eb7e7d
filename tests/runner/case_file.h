// Splits a file of rewrite tests into its cases.

#ifndef GRAFT_TESTS_RUNNER_CASE_FILE_H_
#define GRAFT_TESTS_RUNNER_CASE_FILE_H_

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "graft/tests/directives.h"

namespace graft::testing {

// Whole lines of the file.
struct Passage {
  std::string_view text;
  int line = 0;
};

struct Case {
  enum class Expects : uint8_t { kAnyModel, kModel, kUnchanged, kDeclined, kError };

  std::vector<Directives::Entry*> directives;  // The defaults in force, and then its own.
  Passage input;
  Expects expects = Expects::kAnyModel;
  Passage output;       // For kModel.
  std::string message;  // For kDeclined and kError.
};

struct CaseFile {
  std::deque<Directives::Entry> directives;
  std::vector<Case> cases;
};

// The cases point into `text`, which must end in a newline. An error starts with "LINE: ".
absl::Status SplitCases(std::string_view text, CaseFile& file);

}  // namespace graft::testing

#endif  // GRAFT_TESTS_RUNNER_CASE_FILE_H_
