#include "graft/printer/diff.h"

#include "graft/cli/command.h"
#include "graft/cli/files.h"

namespace graft::cli {

absl::Status RunDiff(Command& command) {
  Input input(command, "A", "The first model, or - for standard input");
  std::string other;
  std::string other_init_net;
  DiffOptions options;
  command.Argument("B", other, "The second model");
  command.Switch("--types", options.declared_types,
                 "Also compare the declared types of inner values");
  command.Text("--init-b", "INIT_NET", other_init_net, "B's Caffe2 init net; --init is A's");
  command.Example("model.onnx optimized.onnx");
  GRAFT_RETURN_IF_ERROR(command.Parse());
  if (input.path() == "-" && other == "-")
    return UsageError("only one model can be standard input");

  GRAFT_ASSIGN_OR_RETURN(const std::unique_ptr<Model> first, input.Load());
  GRAFT_ASSIGN_OR_RETURN(const std::unique_ptr<Model> second, input.Load(other, other_init_net));
  command.console().Stage("comparing");
  GRAFT_ASSIGN_OR_RETURN(const std::vector<Difference> differences, Diff(*first, *second, options));
  if (differences.empty()) return absl::OkStatus();
  GRAFT_RETURN_IF_ERROR(command.console().Write(StrCat(
      "--- ", Printable(input.path()), "\n+++ ", Printable(other), "\n", ToString(differences))));
  GRAFT_RETURN_IF_ERROR(command.console().Flush());
  return Invalid();  // Exit status 1, with nothing more to say.
}

}  // namespace graft::cli
