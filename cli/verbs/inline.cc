#include "graft/passes/inline.h"

#include <fstream>
#include <iterator>

#include "graft/cli/census.h"
#include "graft/cli/command.h"
#include "graft/cli/files.h"
#include "graft/printer/parser.h"

namespace graft::cli {
namespace {

// A model, or ONNX text that holds nothing but functions, and so no `ir_version`.
absl::StatusOr<std::unique_ptr<Model>> LoadLibrary(const std::string& path) {
  if (FormatOf(path) != Format::kOnnxText || !FileSize(path)) return Load(path);
  std::ifstream file(path, std::ios::binary);
  const std::string text(std::istreambuf_iterator<char>(file), {});
  if (!file || text.find("ir_version") != std::string::npos) return Load(path);
  auto library = std::make_unique<Model>();
  ParseOptions options;
  options.file_name = path;
  GRAFT_RETURN_IF_ERROR(ParseFunctions(text, *library, options).status());
  return library;
}

}  // namespace

absl::Status RunInline(Command& command) {
  BeforeAndAfter summary;
  InlineOptions options;
  std::string library_path;
  command.Names("--only", "DOMAIN:NAME,...", options.only,
                "Inline just these; the default domain is empty, and NAME may be *");
  command.Names("--except", "DOMAIN:NAME,...", options.except, "Keep the calls of these");
  command.Switch("--schema-functions", options.schema_functions,
                 "Also expand the operators that ONNX defines as functions");
  command.Text("--functions-from", "FILE", library_path,
               "Take further definitions from this model or ONNX text");
  Input input(command);
  Output output(command);
  command.Example("model.onnx flat.onnx");
  command.Example("model.onnx plain.onnx --schema-functions --only :Gelu,:Attention");
  GRAFT_RETURN_IF_ERROR(command.Parse());
  GRAFT_ASSIGN_OR_RETURN(const OpRegistry registry, command.Registry());
  options.registry = &registry;

  std::unique_ptr<Model> library;
  if (!library_path.empty()) {
    GRAFT_ASSIGN_OR_RETURN(library, LoadLibrary(library_path));
    if (library->functions().empty()) return Invalid(library_path, ": it defines no function");
    options.library = library.get();
  }
  GRAFT_ASSIGN_OR_RETURN(const std::unique_ptr<Model> model, LoadFor(input, output));
  summary.Before(*model, input.path());
  command.console().Stage("inlining");
  const absl::StatusOr<InlineReport> report = Inline(*model, options);
  GRAFT_RETURN_IF_ERROR(input.Blame(BlameFlagIfNotFound(report.status())));
  GRAFT_RETURN_IF_ERROR(output.Save(*model));
  command.Warn(report->notices);
  command.console().Summarize(summary.After(*model, output.path()));
  return absl::OkStatus();
}

}  // namespace graft::cli
