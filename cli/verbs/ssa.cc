#include "graft/cli/command.h"
#include "graft/cli/files.h"
#include "graft/verbs/dialects.h"

namespace graft::cli {

absl::Status RunSsa(Command& command) {
  Input input(command);
  Output output(command);
  command.Example("predict_net.pb ssa.pb --init init_net.pb");
  GRAFT_RETURN_IF_ERROR(command.Parse());

  GRAFT_ASSIGN_OR_RETURN(const std::unique_ptr<Model> model, LoadFor(input, output));
  GRAFT_RETURN_IF_ERROR(input.Blame(verbs::Ssa(*model)));
  return output.Save(*model);
}

}  // namespace graft::cli
