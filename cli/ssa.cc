#include "graft/cli/files.h"
#include "graft/cli/verbs.h"
#include "graft/passes/caffe2/caffe2.h"

namespace graft::cli {

absl::Status RunSsa(Command& command) {
  Input input(command);
  Output output(command);
  command.Example("predict_net.pb ssa.pb --init init_net.pb");
  GRAFT_RETURN_IF_ERROR(command.Parse());

  GRAFT_ASSIGN_OR_RETURN(const std::unique_ptr<Model> model, LoadFor(input, output));
  // An ONNX model is in that form already.
  if (model->dialect() == Model::Dialect::kCaffe2)
    GRAFT_RETURN_IF_ERROR(input.Blame(caffe2::RewriteToSsa(*model)));
  return output.Save(*model);
}

}  // namespace graft::cli
