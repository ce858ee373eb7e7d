#include "graft/cli/files.h"
#include "graft/cli/verbs.h"
#include "graft/ir/verify.h"
#include "graft/passes/caffe2/caffe2.h"
#include "graft/passes/infer_shapes.h"
#include "graft/passes/partition/fit.h"
#include "graft/passes/targets/op_list.h"

namespace graft::cli {
namespace {

constexpr size_t kMaxFaultsShown = 20;

absl::Status ReportTypeFaults(Command& command, const Input& input, Model& model) {
  GRAFT_ASSIGN_OR_RETURN(const OpRegistry registry, command.Registry());
  if (model.dialect() != Model::Dialect::kOnnx) return input.Blame(caffe2::CheckShapes(model));
  std::vector<std::string> faults = CheckTypes(model, &registry);
  if (faults.empty()) return absl::OkStatus();
  if (faults.size() > kMaxFaultsShown + 1) {
    faults[kMaxFaultsShown] = StrCat("and ", faults.size() - kMaxFaultsShown, " more faults");
    faults.resize(kMaxFaultsShown + 1);
  }
  for (size_t i = 0; i + 1 < faults.size(); ++i) {
    command.console().Warn(MessageOf(input.Blame(Invalid(faults[i]))));
  }
  return input.Blame(Invalid(faults.back()));
}

absl::Status ReportMisfits(Command& command, const Input& input, Model& model, FitOptions fit) {
  if (fit.ops.empty() && !fit.opset && !fit.static_shapes) return absl::OkStatus();
  GRAFT_ASSIGN_OR_RETURN(const OpRegistry registry, command.Registry());
  fit.registry = &registry;
  std::vector<std::string> notices;
  NoteMisspeltOps(fit.ops, model, notices);
  for (const std::string& notice : notices) command.console().Warn(notice);
  const std::vector<std::string> misfits = FindMisfits(model, fit);
  if (misfits.empty()) return absl::OkStatus();
  for (const std::string& misfit : misfits)
    GRAFT_RETURN_IF_ERROR(command.console().Write(misfit + "\n"));
  GRAFT_RETURN_IF_ERROR(command.console().Flush());
  return input.Blame(
      Invalid("the back end would refuse ", misfits.size(), " of its nodes and inputs"));
}

}  // namespace

absl::Status RunCheck(Command& command) {
  FitOptions fit;
  command.Words("--ops", fit.ops, "Name the nodes whose operator is not one of these");
  command.Integer("--opset", fit.opset, 1, "Name the nodes that are newer than this opset");
  command.Switch("--static", fit.static_shapes, "Name the inputs and nodes with a dynamic shape");
  Input input(command);
  command.Switch("-q,--quiet", command.console().quiet, "Say nothing of a good model");
  command.Example("model.onnx");
  GRAFT_RETURN_IF_ERROR(command.Parse());

  GRAFT_ASSIGN_OR_RETURN(const std::unique_ptr<Model> model, input.Load());
  command.console().Stage("checking");
  GRAFT_RETURN_IF_ERROR(input.Blame(Verify(*model)));
  GRAFT_RETURN_IF_ERROR(CheckExternalData(*model));
  GRAFT_RETURN_IF_ERROR(ReportTypeFaults(command, input, *model));
  GRAFT_RETURN_IF_ERROR(ReportMisfits(command, input, *model, fit));
  command.console().Summarize(StrCat(input.path(), ": ok"));
  return absl::OkStatus();
}

}  // namespace graft::cli
