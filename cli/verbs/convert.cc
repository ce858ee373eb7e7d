#include "graft/cli/command.h"
#include "graft/cli/files.h"
#include "graft/cli/precision_flags.h"
#include "graft/cli/target_flag.h"
#include "graft/passes/convert_opset.h"

namespace graft::cli {

absl::Status RunConvert(Command& command) {
  std::optional<int64_t> opset;
  command.Integer("--opset", opset, 1,
                  "Raise or lower the default domain to this version (7 to 27)");
  ConvertOpsetOptions options;
  command.Switch("--exact", options.exact, "With --opset, keep the results on empty tensors too");
  PrecisionFlags precision(command);
  DeclareTarget(command, precision.options.target);
  Input input(command);
  Output output(command);
  command.Example("model.onnx model.onnxtxt");
  command.Example("model.onnx older.onnx --opset 13");
  command.Example("model.onnx split.onnx --external-data");
  GRAFT_RETURN_IF_ERROR(command.Parse());

  GRAFT_ASSIGN_OR_RETURN(const std::unique_ptr<Model> model, LoadFor(input, output));
  if (opset) {
    GRAFT_ASSIGN_OR_RETURN(const OpRegistry registry, command.Registry());
    options.registry = &registry;
    command.console().Stage("converting");
    const absl::StatusOr<ConvertOpsetReport> report = ConvertOpset(*model, *opset, options);
    GRAFT_RETURN_IF_ERROR(input.Blame(BlameFlagIfNotFound(report.status())));
    command.Warn(report->notices);
  }
  precision.options.threads = output.threads();
  precision.options.keep_opset = opset.has_value();
  GRAFT_RETURN_IF_ERROR(input.Blame(precision.Apply(*model)));
  GRAFT_RETURN_IF_ERROR(output.Save(*model));
  precision.Show();
  return absl::OkStatus();
}

}  // namespace graft::cli
