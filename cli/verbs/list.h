// The verbs. Each is in the file of its name. Only cli.cc includes this, so a new one rebuilds no
// other.

#ifndef GRAFT_CLI_VERBS_LIST_H_
#define GRAFT_CLI_VERBS_LIST_H_

#include <string_view>

#include "absl/status/status.h"
#include "graft/cli/command.h"

namespace graft::cli {

absl::Status RunBounds(Command& command);
absl::Status RunCheck(Command& command);
absl::Status RunCompose(Command& command);
absl::Status RunCompletion(Command& command);
absl::Status RunConvert(Command& command);
absl::Status RunCost(Command& command);
absl::Status RunDiff(Command& command);
absl::Status RunEdit(Command& command);
absl::Status RunExtract(Command& command);
absl::Status RunInfer(Command& command);
absl::Status RunInfo(Command& command);
absl::Status RunInline(Command& command);
absl::Status RunOptimize(Command& command);
absl::Status RunPartition(Command& command);
absl::Status RunPasses(Command& command);
absl::Status RunPrint(Command& command);
absl::Status RunSsa(Command& command);

struct Verb {
  std::string_view name;
  absl::Status (*run)(Command& command);
  std::string_view summary;
};

// In the order of --help.
inline constexpr Verb kVerbs[] = {
    {"optimize", RunOptimize, "Make a model smaller and faster, with the same results"},
    {"inline", RunInline, "Replace calls of functions by their bodies"},
    {"infer", RunInfer, "Write down the type and shape of every value"},
    {"convert", RunConvert, "Write a model in another format or opset, or move its weights"},
    {"print", RunPrint, "Show a model as text, or draw it"},
    {"diff", RunDiff, "Show how two models differ, whatever their inner names"},
    {"info", RunInfo, "Summarize a model: inputs, outputs, operators, weights"},
    {"cost", RunCost, "Count multiply-adds, parameters and memory"},
    {"check", RunCheck, "Check that a model is well formed"},
    {"edit", RunEdit, "Rename, add, remove, bind or retype inputs and outputs"},
    {"compose", RunCompose, "Join two models into one"},
    {"extract", RunExtract, "Cut out the model between named values"},
    {"partition", RunPartition, "Gather what an accelerator supports into parts"},
    {"bounds", RunBounds, "Give each value's largest shape, as JSON"},
    {"ssa", RunSsa, "Give each write of a Caffe2 blob a name of its own"},
    {"passes", RunPasses, "List the passes and rules of optimize"},
    {"completion", RunCompletion, "Print the script that completes graft in bash or zsh"},
};

}  // namespace graft::cli

#endif  // GRAFT_CLI_VERBS_LIST_H_
