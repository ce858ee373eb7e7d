// The flags of `optimize` and `convert` that change a model's results.

#ifndef GRAFT_CLI_PRECISION_FLAGS_H_
#define GRAFT_CLI_PRECISION_FLAGS_H_

#include <string>

#include "absl/status/status.h"
#include "graft/cli/command.h"
#include "graft/passes/precision.h"

namespace graft::cli {

// Make it before Command::Parse, and use it after.
class PrecisionFlags {
 public:
  explicit PrecisionFlags(Command& command);
  PrecisionFlags(const PrecisionFlags&) = delete;
  PrecisionFlags& operator=(const PrecisionFlags&) = delete;

  // Does nothing unless one of the flags was given.
  absl::Status Apply(Model& model);
  // Shows the notices and the summary.
  void Show() const;

  // The verb adds what its own flags decide.
  PrecisionOptions options;

 private:
  Command& command_;
  PrecisionReport report_;
};

}  // namespace graft::cli

#endif  // GRAFT_CLI_PRECISION_FLAGS_H_
