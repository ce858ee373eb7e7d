#include "graft/passes/partition/partition.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "graft/cli/census.h"
#include "graft/cli/command.h"
#include "graft/cli/files.h"
#include "graft/cli/flag_names.h"
#include "graft/cli/part_files.h"
#include "graft/cli/pass_flags.h"
#include "graft/cli/table.h"
#include "graft/verbs/dialects.h"

namespace graft::cli {
namespace {

constexpr size_t kReasonsShown = 15;

std::string Summary(const PartitionReport& report) {
  const uint64_t total = report.lowered_nodes + report.host_nodes;
  std::string text =
      StrCat("lowered ", FormatCount(report.lowered_nodes), " of ", FormatCount(total), " nodes (",
             report.lowered_nodes * 100 / std::max<uint64_t>(total, 1), "%) into ",
             FormatCount(report.parts.size()), report.parts.size() == 1 ? " part\n" : " parts\n");
  if (report.kept.empty()) return text;
  Table kept("rll");
  for (size_t i = 0; i < std::min(report.kept.size(), kReasonsShown); ++i) {
    kept.Add({"  " + FormatCount(report.kept[i].count), report.kept[i].op,
              WithFlags(report.kept[i].reason)});
  }
  StrAppend(text, "on the host:\n", kept.ToString());
  if (report.kept.size() > kReasonsShown)
    StrAppend(text, "  and ", report.kept.size() - kReasonsShown, " rarer cases\n");
  return text;
}

// `parts` may be null.
void WriteFilesOfEachPart(PartsFolder* parts, const std::string& debug_dir,
                          verbs::CutOptions& options) {
  if (!debug_dir.empty()) {
    options.dump = [&](std::string_view stage, int64_t id, Model& model) {
      const char* extension = model.dialect() == Model::Dialect::kOnnx ? ".onnx_txt" : ".pb_txt";
      return SaveIn(debug_dir, StrCat("debug_", stage, "_net_", id, extension), model,
                    Format::kProtoText);
    };
    options.cut.on_group = [&](const Part& part, Model& group) {
      return SaveIn(debug_dir, part.name + ".before.onnxtxt", group);
    };
  }
  if (debug_dir.empty() && parts == nullptr) return;
  options.cut.on_part = [&debug_dir, parts](const Part& part, Model& lowered) {
    if (!debug_dir.empty())
      GRAFT_RETURN_IF_ERROR(SaveIn(debug_dir, part.name + ".after.onnxtxt", lowered));
    return parts != nullptr ? parts->AddPart(part, lowered) : absl::OkStatus();
  };
}

// The input and the output, with their data files.
std::vector<std::string> FilesOf(const Model& model, const Input& input, const Output& output) {
  std::vector<std::string> files = {input.path(), output.path(), output.DataPath()};
  const std::filesystem::path folder = std::filesystem::path(input.path()).parent_path();
  for (const std::string& location : Census(model).data_files) files.push_back(folder / location);
  return files;
}

}  // namespace

absl::Status RunPartition(Command& command) {
  verbs::CutOptions all;
  PartitionOptions& options = all.cut;
  std::optional<int64_t> min_ops;
  bool no_adjust_batch = false;
  std::string parts_dir;
  const auto take_payload = [&](const std::string& value) {
    const std::string name = absl::AsciiStrToLower(value);
    if (name == "caffe2") all.payload = caffe2::Payload::kCaffe2;
    return name == "caffe2" || name == "onnx"
               ? absl::OkStatus()
               : Invalid(Quoted(value), " is neither onnx nor caffe2");
  };
  std::string debug_dir;
  command.Words("--ops", options.ops, "The back end's operators (default: all that graft knows)");
  command.Words("--block-ops", options.block_ops, "Keep these operators on the host");
  command.Names("--block-nodes", "NAME|POSITION,...", options.block_nodes,
                "Keep these nodes on the host");
  command.Integer("--min-ops", min_ops, 1, "Keep smaller groups on the host (default: 1)");
  command.Integer("--max-batch-size", options.max_batch_size, 1,
                  "Give the parts static shapes, padded to this batch");
  command.Integer("--max-seq-size", all.max_seq_size, 1, "The bound on every other dynamic dim");
  command.Switch("--no-adjust-batch", no_adjust_batch,
                 "Do not pad: the back end handles the batch");
  command.Option("--payload", "onnx|caffe2", take_payload,
                 "What the Onnxifi operators of a Caffe2 net hold (default: onnx)");
  command.Text("--parts-dir", "DIR", parts_dir, "Also write each part as a model, and a manifest");
  command.Text("--debug-dir", "DIR", debug_dir, "Dump each group before and after, as text");
  Input input(command);
  Output output(command);
  PassFlags pass_flags(command);
  command.Example("model.onnx cut.onnx --ops @npu_ops.txt --min-ops 3");
  command.Example("model.onnx cut.onnx --max-batch-size 8 --dim sequence=128 --parts-dir parts");
  GRAFT_RETURN_IF_ERROR(command.Parse());
  options.min_ops = static_cast<size_t>(min_ops.value_or(1));
  options.adjust_batch = !no_adjust_batch;
  GRAFT_RETURN_IF_ERROR(pass_flags.Apply(options.preparation));
  PartsFolder parts(parts_dir);
  WriteFilesOfEachPart(parts_dir.empty() ? nullptr : &parts, debug_dir, all);

  GRAFT_ASSIGN_OR_RETURN(const std::unique_ptr<Model> model, LoadFor(input, output));
  GRAFT_RETURN_IF_ERROR(AsUsageError(verbs::CheckOptions(*model, all)));
  if (model->dialect() != Model::Dialect::kOnnx && !parts_dir.empty())
    return UsageError("a Caffe2 net holds its parts itself; --debug-dir shows them");
  const std::vector<std::string> needed =
      parts_dir.empty() ? std::vector<std::string>() : FilesOf(*model, input, output);
  const absl::StatusOr<PartitionReport> report = verbs::Partition(*model, all);
  GRAFT_RETURN_IF_ERROR(BlameFlagIfNotFound(input.Blame(report.status())));
  if (!parts_dir.empty()) {
    GRAFT_RETURN_IF_ERROR(
        parts.AddManifest(*model, *report, options.max_batch_size, all.max_seq_size));
    GRAFT_RETURN_IF_ERROR(parts.Spare(needed));
  }
  GRAFT_RETURN_IF_ERROR(output.Save(*model));
  GRAFT_RETURN_IF_ERROR(parts.Publish());
  pass_flags.Show(report->preparation);
  command.console().Summarize(Summary(*report));
  return absl::OkStatus();
}

}  // namespace graft::cli
