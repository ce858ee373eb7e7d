#include "graft/cli/files.h"

#include <algorithm>
#include <climits>
#include <filesystem>
#include <string_view>

#include "absl/strings/ascii.h"
#include "graft/passes/ir_version.h"
#include "graft/serialization/files/file.h"
#include "graft/verbs/dialects.h"

namespace graft::cli {

Input::Input(Command& command, const char* argument, const char* help) : command_(command) {
  const auto take_dialect = [this](const std::string& value) {
    const std::string name = absl::AsciiStrToLower(value);
    options_.dialect = name == "caffe2" ? Model::Dialect::kCaffe2 : Model::Dialect::kOnnx;
    if (name == "caffe2" || name == "onnx") return absl::OkStatus();
    return Invalid(Quoted(value), " is neither onnx nor caffe2");
  };
  command.Argument(argument, path_, help);
  command.Group("Reading");
  command.Option("--from", "onnx|caffe2", take_dialect, "What the file holds (default: onnx)");
  command.Text("--init", "INIT_NET", options_.init_net, "A Caffe2 init net; implies --from caffe2");
  command.Repeated(
      "--input-shape", "NAME:DIMS", [this](const std::string& x) { return shapes_.AddShape(x); },
      "Fix or free dims: 'x:1,3,224,224' or 'ids:int64[batch,128]'");
  command.Repeated(
      "--dim", "SYMBOL=N", [this](const std::string& x) { return shapes_.AddBindings(x); },
      "Fix a dim of the inputs: batch=1");
  command.Switch("--trust-external-paths", options_.trust_external_paths,
                 "Allow external data outside the model's folder");
  command.Group(nullptr);
}

absl::StatusOr<std::unique_ptr<Model>> Input::Load(const std::string& path,
                                                   const std::string& init_net) const {
  if (path != "-") command_.console().Stage("reading");
  LoadOptions options = options_;
  options.init_net = init_net;
  options.on_notice = [this](std::string_view message) { command_.Warn({std::string(message)}); };
  GRAFT_ASSIGN_OR_RETURN(std::unique_ptr<Model> model, graft::Load(path, options));
  if (shapes_.empty()) return model;
  GRAFT_ASSIGN_OR_RETURN(const OpRegistry registry, command_.Registry());
  InputShapes shapes = shapes_;
  shapes.on_notice = options.on_notice;
  const absl::Status fixed =
      Within(path == "-" ? "standard input" : path, FixInputShapes(*model, shapes, &registry));
  GRAFT_RETURN_IF_ERROR(BlameFlagIfNotFound(fixed));
  return model;
}

absl::StatusOr<std::unique_ptr<Model>> Input::LoadUnchanged(const std::string& path) const {
  LoadOptions options;
  options.trust_external_paths = options_.trust_external_paths;
  return graft::Load(path, options);
}

absl::Status Input::Blame(const absl::Status& status) const {
  if (IsUsageError(status)) return status;
  return Within(path_ == "-" ? "standard input" : path_, status);
}

Output::Output(Command& command) : command_(command) {
  command.Argument("OUT", path_, "The model to write, or - for standard output; it may be IN");
  command.Switch("-q,--quiet", command.console().quiet, "Show no progress and no summary");
  command.Group("Writing");
  command.Switch("--external-data", external_data_, "Put all but small tensors in a data file");
  command.Switch("--embed-data", embed_data_, "Put all tensors in the model");
  command.Switch("--keep-data", keep_data_, "Refer to the existing data files and copy nothing");
  command.Text("--data-file", "NAME", options_.data_file,
               "The data file, in OUT's folder (default: OUT.data)");
  command.Integer("--ir-version", ir_version_, 3, "Set the IR version, if the content allows");
  command.Text("--init-out", "FILE", options_.init_net, "Where to write a Caffe2 init net");
  command.Integer("--threads", threads_, 1, "Threads that compute weights (default: up to 4)");
  command.Exclusive({"--external-data", "--embed-data", "--keep-data"});
  command.Exclusive({"--embed-data", "--data-file"});
  command.Group(nullptr);
}

std::string Output::DataPath() const {
  if (options_.data_file.empty()) return path_ + ".data";
  return std::filesystem::path(path_).replace_filename(options_.data_file);
}

int Output::threads() const {
  return static_cast<int>(std::min<int64_t>(threads_.value_or(0), INT_MAX));
}

absl::Status Output::Save(Model& model) const {
  if (path_ == "-" && Console::OutputIsTerminal()) {
    return UsageError("a binary model is not written to a terminal; 'graft print' shows one");
  }
  if (ir_version_ && model.dialect() != Model::Dialect::kOnnx)
    return UsageError("a Caffe2 net has no IR version");
  if (ir_version_) GRAFT_RETURN_IF_ERROR(BlameFlagIfNotFound(SetIrVersion(model, *ir_version_)));
  SaveOptions options = options_;
  if (external_data_) options.data = DataMode::kExternal;
  if (embed_data_) options.data = DataMode::kEmbed;
  if (keep_data_) options.data = DataMode::kKeep;
  options.on_notice = [this](std::string_view message) { command_.Warn({std::string(message)}); };
  options.threads = threads();
  options.on_progress = [this](uint64_t written, uint64_t total) {
    command_.console().Progress(written, total);
  };
  command_.console().Stage("writing");
  return graft::Save(model, path_, options);
}

absl::Status BlameFlagIfNotFound(const absl::Status& status) {
  return absl::IsNotFound(status) ? AsUsageError(status) : status;
}

absl::StatusOr<std::unique_ptr<Model>> LoadFor(const Input& input, const Output& output) {
  GRAFT_ASSIGN_OR_RETURN(std::unique_ptr<Model> model, input.Load());
  absl::StatusOr<caffe2::Export> exported = verbs::ExportFor(*model, output.path());
  GRAFT_RETURN_IF_ERROR(input.Blame(exported.status()));
  input.command().Warn(exported->notices);
  return std::move(exported->model != nullptr ? exported->model : model);
}

std::optional<uint64_t> FileSize(const std::string& path) {
  const std::optional<FileStamp> file = FileStamp::Of(path);
  if (path == "-" || !file || !file->is_regular) return std::nullopt;
  return file->size;
}

}  // namespace graft::cli
