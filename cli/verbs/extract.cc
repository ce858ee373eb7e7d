#include "graft/passes/partition/extract.h"

#include "graft/cli/command.h"
#include "graft/cli/files.h"
#include "graft/cli/table.h"

namespace graft::cli {

absl::Status RunExtract(Command& command) {
  ExtractOptions options;
  command.Names("--inputs", "A,B", options.inputs,
                "The values to feed (default: the inputs that are needed)");
  command.Names("--outputs", "C,D", options.outputs,
                "The values to compute (default: the outputs)");
  Input input(command);
  Output output(command);
  command.Example("model.onnx encoder.onnx --outputs last_hidden_state");
  GRAFT_RETURN_IF_ERROR(command.Parse());
  GRAFT_ASSIGN_OR_RETURN(const OpRegistry registry, command.Registry());
  options.registry = &registry;

  GRAFT_ASSIGN_OR_RETURN(const std::unique_ptr<Model> model, LoadFor(input, output));
  const absl::StatusOr<std::unique_ptr<Model>> part = Extract(*model, options);
  GRAFT_RETURN_IF_ERROR(BlameFlagIfNotFound(input.Blame(part.status())));
  GRAFT_RETURN_IF_ERROR(output.Save(**part));
  const Graph& graph = (*part)->graph();
  command.console().Summarize(StrCat(
      "extracted ", FormatCount(graph.num_nodes()), " of ", FormatCount(model->graph().num_nodes()),
      " nodes and ", FormatCount(graph.num_initializers()), " of ",
      FormatCount(model->graph().num_initializers()), " initializers"));
  return absl::OkStatus();
}

}  // namespace graft::cli
