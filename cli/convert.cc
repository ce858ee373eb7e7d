#include "graft/cli/files.h"
#include "graft/cli/verbs.h"

namespace graft::cli {

absl::Status RunConvert(Command& command) {
  Input input(command);
  Output output(command);
  command.Example("model.onnx model.onnxtxt");
  command.Example("model.onnx split.onnx --external-data");
  GRAFT_RETURN_IF_ERROR(command.Parse());

  GRAFT_ASSIGN_OR_RETURN(const std::unique_ptr<Model> model, input.Load());
  return output.Save(*model);
}

}  // namespace graft::cli
