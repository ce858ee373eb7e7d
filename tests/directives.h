// The "# key: value" lines of a test case.

#ifndef GRAFT_TESTS_DIRECTIVES_H_
#define GRAFT_TESTS_DIRECTIVES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace graft::testing {

// A directive that nothing asks for fails the test, and so does a value of the wrong form.
class Directives {
 public:
  struct Entry {
    std::string key;
    std::string value;
    int line = 0;
    bool was_read = false;
  };

  // Of two entries with one key, the later holds. They must outlive this.
  explicit Directives(std::vector<Entry*> entries) : entries_(std::move(entries)) {}

  // "# key", or "# key: true" and "# key: false".
  bool Flag(std::string_view key);
  std::optional<std::string> Text(std::string_view key);
  std::optional<int64_t> Int(std::string_view key);
  // Separated by commas, and trimmed. Empty if there is no such directive.
  std::vector<std::string> List(std::string_view key);

  // The first value that had the wrong form.
  const absl::Status& status() const { return status_; }

 private:
  std::vector<Entry*> entries_;
  absl::Status status_;
};

}  // namespace graft::testing

#endif  // GRAFT_TESTS_DIRECTIVES_H_
