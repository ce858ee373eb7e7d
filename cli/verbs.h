// The verbs. Each is in a file of its name, and has a line in the table of cli.cc.

#ifndef GRAFT_CLI_VERBS_H_
#define GRAFT_CLI_VERBS_H_

#include "absl/status/status.h"
#include "graft/cli/command.h"

namespace graft::cli {

absl::Status RunBounds(Command& command);
absl::Status RunCheck(Command& command);
absl::Status RunConvert(Command& command);
absl::Status RunDiff(Command& command);
absl::Status RunExtract(Command& command);
absl::Status RunInfer(Command& command);
absl::Status RunInfo(Command& command);
absl::Status RunInline(Command& command);
absl::Status RunOptimize(Command& command);
absl::Status RunPartition(Command& command);
absl::Status RunPasses(Command& command);
absl::Status RunPrint(Command& command);
absl::Status RunSsa(Command& command);

}  // namespace graft::cli

#endif  // GRAFT_CLI_VERBS_H_
