#include "graft/passes/optimize.h"

#include <string>
#include <vector>

#include "graft/cli/census.h"
#include "graft/cli/command.h"
#include "graft/cli/files.h"
#include "graft/cli/pass_flags.h"
#include "graft/cli/precision_flags.h"
#include "graft/cli/target_flag.h"
#include "graft/cli/values.h"
#include "graft/passes/cost/summary.h"
#include "graft/passes/text_rules.h"

namespace graft::cli {

absl::Status RunOptimize(Command& command) {
  BeforeAndAfter summary;
  OptimizeOptions options;
  bool no_inline = false;
  std::vector<std::string> rule_files;
  command.Words("--passes", options.passes, "Run only these; 'graft passes' lists them");
  command.Words("--skip", options.skip, "Leave these passes or rules out");
  const auto add_rules = [&](const std::string& path) {
    rule_files.push_back(path);
    return absl::OkStatus();
  };
  command.Repeated("--rules", "FILE", add_rules, "Also apply these rules, written as text");
  command.Switch("--exact", options.exact, "Leave out rewrites that may change rounding");
  command.Switch("--no-inline", no_inline, "Keep the model's functions");
  command.Switch("--freeze-initializers", options.freeze_initializers,
                 "Take inputs that have a default for constants");
  command.Switch("--trust-value-info", options.trust_value_info,
                 "Believe declared shapes after unknown operators");
  command.Bytes("--fold-limit", options.fold_limit,
                "What folding one node may add (default: 1MiB)");
  command.Integer("--opset", options.opset, 1, "Convert to this opset of the default domain");
  DeclareTarget(command, options.target);
  command.Words("--target-ops", options.target_ops, "Create no other operators, and expand others");
  PrecisionFlags precision(command);
  command.Names("--keep-nodes", "NAME|OP,...", options.keep_nodes, "Let no rule touch these nodes");
  Input input(command);
  Output output(command);
  PassFlags passes(command);
  command.Example("model.onnx smaller.onnx");
  command.Example("model.onnx static.onnx --dim batch=1 --stats");
  command.Example("model.onnx int4.onnx --quantize int4");
  GRAFT_RETURN_IF_ERROR(command.Parse());
  options.inline_functions = !no_inline;
  GRAFT_RETURN_IF_ERROR(passes.Apply(options));
  TextRules text_rules;
  for (const std::string& path : rule_files) {
    const absl::StatusOr<std::string> text = ReadTextFile(path);
    GRAFT_RETURN_IF_ERROR(text.ok() ? text_rules.Add(*text, path) : Within(path, text.status()));
  }
  options.text_rules = &text_rules;

  GRAFT_ASSIGN_OR_RETURN(const std::unique_ptr<Model> model, LoadFor(input, output));
  summary.Before(*model, input.path());
  const std::optional<int64_t> macs =
      command.console().quiet
          ? std::nullopt
          : cost::MacsForSummary(*model, options.registry, /*is_inferred=*/false);
  const absl::StatusOr<OptimizeReport> report = Optimize(*model, options);
  GRAFT_RETURN_IF_ERROR(input.Blame(BlameFlagIfNotFound(report.status())));
  if (macs) {
    summary.SetMacs(macs, cost::MacsForSummary(*model, options.registry, /*is_inferred=*/true));
  }
  precision.options.threads = output.threads();
  precision.options.keep_opset = options.opset.has_value();
  precision.options.target = options.target;
  precision.options.target_ops = options.target_ops;
  GRAFT_RETURN_IF_ERROR(input.Blame(precision.Apply(*model)));
  GRAFT_RETURN_IF_ERROR(output.Save(*model));
  passes.Show(*report);
  command.console().Summarize(summary.After(*model, output.path()));
  precision.Show();
  return absl::OkStatus();
}

}  // namespace graft::cli
