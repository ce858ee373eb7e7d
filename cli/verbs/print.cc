#include "graft/cli/command.h"
#include "graft/cli/files.h"
#include "graft/ops/inference.h"
#include "graft/printer/dot.h"
#include "graft/printer/printer.h"

namespace graft::cli {
namespace {

constexpr int64_t kMaxElementsShown = 16;

void InferTypes(Model& model, const OpRegistry& registry) {
  Inference inference(model, registry);
  inference.InferAll(model.graph());
  for (const Function* function : model.functions()) inference.InferAll(function->body());
}

}  // namespace

absl::Status RunPrint(Command& command) {
  Input input(command);
  bool full = false;
  bool dot = false;
  command.Switch("--full", full, "Leave nothing out, so that the text reads back as the model");
  command.Switch("--dot", dot, "Draw the graph, for Graphviz");
  command.Exclusive({"--full", "--dot"});
  command.Example("model.onnx | less");
  command.Example("model.onnx --dot | dot -Tsvg -o model.svg");
  GRAFT_RETURN_IF_ERROR(command.Parse());

  GRAFT_ASSIGN_OR_RETURN(const std::unique_ptr<Model> model, input.Load());
  if (full && model->dialect() == Model::Dialect::kCaffe2) {
    GRAFT_ASSIGN_OR_RETURN(const std::string text, SaveToBytes(*model, {Format::kProtoText}));
    return command.console().Write(text);
  }
  PrintOptions options;
  options.escape_controls = !full || Console::OutputIsTerminal();
  if (!full) {
    GRAFT_ASSIGN_OR_RETURN(const OpRegistry registry, command.Registry());
    InferTypes(*model, registry);
    options.max_elements = kMaxElementsShown;
    options.types_in_comments = true;
  }
  absl::Status written;
  const auto sink = [&](std::string_view text) { return written = command.console().Write(text); };
  const absl::Status status = dot ? PrintDot(*model, sink) : Print(*model, sink, options);
  return written.ok() ? input.Blame(status) : written;
}

}  // namespace graft::cli
