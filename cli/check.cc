#include "graft/cli/files.h"
#include "graft/cli/verbs.h"
#include "graft/ir/verify.h"

namespace graft::cli {

absl::Status RunCheck(Command& command) {
  Input input(command);
  command.Switch("-q,--quiet", command.console().quiet, "Say nothing of a good model");
  command.Example("model.onnx");
  GRAFT_RETURN_IF_ERROR(command.Parse());

  GRAFT_ASSIGN_OR_RETURN(const std::unique_ptr<Model> model, input.Load());
  command.console().Stage("checking");
  GRAFT_RETURN_IF_ERROR(input.Blame(Verify(*model)));
  GRAFT_RETURN_IF_ERROR(CheckExternalData(*model));
  command.console().Summarize(StrCat(input.path(), ": ok"));
  return absl::OkStatus();
}

}  // namespace graft::cli
