#include "graft/cli/command.h"
#include "graft/cli/files.h"
#include "graft/cli/flag_names.h"
#include "graft/ir/verify.h"
#include "graft/verbs/dialects.h"

namespace graft::cli {
namespace {

constexpr size_t kMaxFaultsShown = 20;

absl::Status ReportFaults(const Input& input, std::vector<std::string> faults) {
  if (faults.empty()) return absl::OkStatus();
  if (faults.size() > kMaxFaultsShown + 1) {
    faults[kMaxFaultsShown] = StrCat("and ", faults.size() - kMaxFaultsShown, " more faults");
    faults.resize(kMaxFaultsShown + 1);
  }
  for (size_t i = 0; i + 1 < faults.size(); ++i) {
    input.command().Warn({StrCat(MessageOf(input.Blame(Invalid(faults[i]))))});
  }
  return input.Blame(Invalid(faults.back()));
}

absl::Status ReportMisfits(const Input& input, const std::vector<std::string>& misfits) {
  Console& console = input.command().console();
  if (misfits.empty()) return absl::OkStatus();
  for (const std::string& misfit : misfits)
    GRAFT_RETURN_IF_ERROR(console.Write(WithFlags(misfit) + "\n"));
  GRAFT_RETURN_IF_ERROR(console.Flush());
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
  GRAFT_ASSIGN_OR_RETURN(const OpRegistry registry, command.Registry());
  fit.registry = &registry;
  const verbs::Findings found = verbs::Check(*model, fit);
  command.Warn(found.notices);
  GRAFT_RETURN_IF_ERROR(ReportFaults(input, found.faults));
  GRAFT_RETURN_IF_ERROR(ReportMisfits(input, found.misfits));
  command.console().Summarize(StrCat(input.path(), ": ok"));
  return absl::OkStatus();
}

}  // namespace graft::cli
