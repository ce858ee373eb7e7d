#include "graft/passes/edit.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "graft/cli/command.h"
#include "graft/cli/files.h"
#include "graft/cli/pair_flags.h"
#include "graft/cli/table.h"
#include "graft/io/npy.h"

namespace graft::cli {
namespace {

std::string Census(const Graph& graph) {
  return StrCat("inputs ", FormatCount(graph.inputs().size()), ", outputs ",
                FormatCount(graph.num_outputs()), ", nodes ", FormatCount(graph.num_nodes()));
}

}  // namespace

absl::Status RunEdit(Command& command) {
  EditOptions options;
  Pairs bindings;
  DeclarePairList(command, "--rename", "OLD=NEW", options.renames,
                  "Rename inputs and outputs, all at once");
  command.Names("--add-outputs", "A,B", options.add_outputs, "Make inner values outputs");
  command.Names("--remove-outputs", "A,B", options.remove_outputs,
                "Remove outputs, and what only they need");
  command.Names("--order-inputs", "A,B", options.order_inputs, "Put these inputs first");
  DeclarePair(command, "--bind", "NAME=LITERAL|FILE.npy", bindings,
              "Replace an input by a constant: 0.5, true, [1,2], 'int64[1,2] {1,2}'");
  DeclarePairList(command, "--port-type", "NAME=TYPE", options.port_types,
                  "Change the element type of an input or an output with a Cast");
  DeclarePair(command, "--metadata", "KEY=VALUE", options.metadata, "Set one key of the metadata");
  command.Switch("--name-nodes", options.name_nodes, "Name each node that has no name");
  command.Switch("--strip", options.strip, "Remove documentation and stack traces");
  Input input(command);
  Output output(command);
  command.Example("model.onnx out.onnx --rename input_ids=ids --port-type input_ids=int32");
  GRAFT_RETURN_IF_ERROR(command.Parse());
  GRAFT_ASSIGN_OR_RETURN(const OpRegistry registry, command.Registry());
  options.registry = &registry;

  Model arrays;
  for (const auto& [pattern, text] : bindings) {
    options.bindings.push_back({pattern, text});
    if (!absl::EndsWithIgnoreCase(text, ".npy")) continue;
    GRAFT_ASSIGN_OR_RETURN(options.bindings.back().tensor, LoadNpy(text, arrays));
  }
  GRAFT_ASSIGN_OR_RETURN(const std::unique_ptr<Model> model, LoadFor(input, output));
  const std::string before = Census(model->graph());
  const absl::StatusOr<EditReport> report = Edit(*model, options);
  GRAFT_RETURN_IF_ERROR(BlameFlagIfNotFound(input.Blame(report.status())));
  command.Warn(report->notices);
  GRAFT_RETURN_IF_ERROR(output.Save(*model));
  command.console().Summarize(StrCat(before, " -> ", Census(model->graph())));
  return absl::OkStatus();
}

}  // namespace graft::cli
