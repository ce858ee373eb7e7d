// The flags that every verb has for watching its passes.

#ifndef GRAFT_CLI_PASS_FLAGS_H_
#define GRAFT_CLI_PASS_FLAGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graft/cli/command.h"
#include "graft/ops/registry.h"
#include "graft/passes/options.h"

namespace graft::cli {

// Make it before Command::Parse, and use it after.
class PassFlags {
 public:
  explicit PassFlags(Command& command);
  PassFlags(const PassFlags&) = delete;
  PassFlags& operator=(const PassFlags&) = delete;

  // Sets what these flags and the command's extensions decide. `options` then points to this.
  absl::Status Apply(OptimizeOptions& options);
  // Shows the notices, and the statistics if they were asked for.
  void Show(const OptimizeReport& report) const;

 private:
  Command& command_;
  std::optional<OpRegistry> registry_;
  std::vector<std::string> print_after_;
  std::optional<int64_t> max_rewrites_;
  bool stats_ = false;
  bool verify_each_ = false;
};

}  // namespace graft::cli

#endif  // GRAFT_CLI_PASS_FLAGS_H_
