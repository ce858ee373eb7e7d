#include "graft/cli/files.h"
#include "graft/cli/verbs.h"
#include "graft/ir/verify.h"
#include "graft/passes/infer_shapes.h"

namespace graft::cli {
namespace {

constexpr size_t kMaxFaultsShown = 20;

absl::Status ReportTypeFaults(Command& command, const Input& input, Model& model) {
  GRAFT_ASSIGN_OR_RETURN(const OpRegistry registry, command.Registry());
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

}  // namespace

absl::Status RunCheck(Command& command) {
  Input input(command);
  command.Switch("-q,--quiet", command.console().quiet, "Say nothing of a good model");
  command.Example("model.onnx");
  GRAFT_RETURN_IF_ERROR(command.Parse());

  GRAFT_ASSIGN_OR_RETURN(const std::unique_ptr<Model> model, input.Load());
  command.console().Stage("checking");
  GRAFT_RETURN_IF_ERROR(input.Blame(Verify(*model)));
  GRAFT_RETURN_IF_ERROR(CheckExternalData(*model));
  GRAFT_RETURN_IF_ERROR(ReportTypeFaults(command, input, *model));
  command.console().Summarize(StrCat(input.path(), ": ok"));
  return absl::OkStatus();
}

}  // namespace graft::cli
