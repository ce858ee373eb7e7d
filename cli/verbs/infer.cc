#include <algorithm>
#include <vector>

#include "graft/cli/command.h"
#include "graft/cli/files.h"
#include "graft/passes/infer_shapes.h"

namespace graft::cli {
namespace {

constexpr size_t kMaxStopsShown = 20;

// Stops with one operator and one cause share a line.
std::string Summary(const InferShapesReport& report) {
  struct Group {
    const InferShapesReport::Stop* first;
    size_t num_others;
  };
  std::vector<Group> groups;
  size_t num_left_out = 0;
  for (const InferShapesReport::Stop& stop : report.stops) {
    const auto group = std::find_if(groups.begin(), groups.end(), [&](const Group& other) {
      return &other.first->node->op_name() == &stop.node->op_name() &&
             other.first->cause == stop.cause;
    });
    if (group != groups.end()) {
      ++group->num_others;
    } else if (groups.size() < kMaxStopsShown) {
      groups.push_back({&stop, 0});
    } else {
      ++num_left_out;
    }
  }
  std::string text =
      StrCat(report.num_values, " values: ", report.num_static, " static, ", report.num_symbolic,
             " in terms of the inputs' symbols, ",
             report.num_values - report.num_static - report.num_symbolic, " other\n");
  for (const auto& [stop, num_others] : groups) {
    StrAppend(text, stop->is_fault ? "fault at " : "stopped at ", Describe(*stop->node),
              num_others > 0 ? StrCat(" and ", num_others, " like it") : "", ": ", stop->cause,
              "\n");
  }
  if (num_left_out > 0) StrAppend(text, "and at ", num_left_out, " more\n");
  return text;
}

}  // namespace

absl::Status RunInfer(Command& command) {
  InferShapesOptions options;
  command.Switch("--trust-value-info", options.trust_value_info,
                 "Believe declared shapes after unknown operators");
  command.Switch("--exact", options.exact, "Allow for a computed Reshape entry being a copying 0");
  Input input(command);
  Output output(command);
  command.Example("model.onnx shaped.onnx");
  command.Example("model.onnx shaped.onnx --input-shape x:1,3,224,224");
  GRAFT_RETURN_IF_ERROR(command.Parse());
  GRAFT_ASSIGN_OR_RETURN(const OpRegistry registry, command.Registry());
  options.registry = &registry;

  GRAFT_ASSIGN_OR_RETURN(const std::unique_ptr<Model> model, LoadFor(input, output));
  if (model->dialect() != Model::Dialect::kOnnx)
    return UsageError("a NetDef cannot hold shapes: see 'graft bounds', or write an .onnx file");
  command.console().Stage("inferring");
  const std::string summary = Summary(InferShapes(*model, options));
  GRAFT_RETURN_IF_ERROR(output.Save(*model));
  command.console().Summarize(summary);
  return absl::OkStatus();
}

}  // namespace graft::cli
