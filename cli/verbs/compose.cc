#include "graft/passes/compose.h"

#include <memory>
#include <string>

#include "graft/cli/command.h"
#include "graft/cli/files.h"
#include "graft/cli/pair_flags.h"
#include "graft/cli/table.h"

namespace graft::cli {

absl::Status RunCompose(Command& command) {
  ComposeOptions options;
  std::string other;
  DeclarePairList(command, "--connect", "OUTPUT=INPUT,...", options.connections,
                  "Feed inputs of B from outputs or inputs of A (default: equal names)");
  Input input(command, "A", "The model that runs first, or - for standard input");
  command.Argument("B", other, "The model that it feeds");
  Output output(command);
  command.Example("encoder.onnx head.onnx whole.onnx --connect last_hidden_state=features");
  GRAFT_RETURN_IF_ERROR(command.Parse());
  if (input.path() == "-" && other == "-") {
    return UsageError("only one model can be standard input");
  }
  GRAFT_ASSIGN_OR_RETURN(const OpRegistry registry, command.Registry());
  options.registry = &registry;

  GRAFT_ASSIGN_OR_RETURN(const std::unique_ptr<Model> first, LoadFor(input, output));
  GRAFT_ASSIGN_OR_RETURN(const std::unique_ptr<Model> second, input.LoadUnchanged(other));
  command.console().Stage("joining");
  const absl::StatusOr<Composition> joined = Compose(*first, *second, options);
  const std::string both = Printable(StrCat("joining ", input.path(), " and ", other));
  GRAFT_RETURN_IF_ERROR(BlameFlagIfNotFound(Within(both, joined.status())));
  command.Warn(joined->notices);
  GRAFT_RETURN_IF_ERROR(output.Save(*joined->model));
  command.console().Summarize(StrCat("connected ", FormatCount(joined->num_connections),
                                     joined->num_connections == 1 ? " input" : " inputs",
                                     " and shared ", FormatBytes(joined->shared_bytes),
                                     " of equal weights"));
  return absl::OkStatus();
}

}  // namespace graft::cli
