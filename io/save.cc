#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "graft/io/binary.h"
#include "graft/io/caffe2_files.h"
#include "graft/io/io.h"
#include "graft/io/message_depth.h"
#include "graft/ir/access.h"
#include "graft/ir/settle.h"
#include "graft/ir/status.h"
#include "graft/ir/strings.h"
#include "graft/printer/printer.h"
#include "graft/serialization/files/file.h"
#include "graft/serialization/files/path.h"
#include "graft/serialization/files/replace.h"
#include "graft/serialization/files/sink.h"
#include "graft/serialization/onnx/data_folder.h"
#include "graft/serialization/onnx/data_layout.h"
#include "graft/serialization/onnx/reader.h"
#include "graft/serialization/onnx/schema.h"
#include "graft/serialization/onnx/writer.h"
#include "graft/serialization/textproto/textproto.h"
#include "graft/serialization/wire/image.h"
#include "graft/serialization/wire/schema.h"

namespace graft {
namespace {

using Moved = DataLayout::Moved;

absl::Status PrintTo(Sink& sink, Model& model, bool embed) {
  PrintOptions options;
  options.embed_external_data = embed;
  const auto write = [&](std::string_view text) {
    sink.Write(text);
    return sink.status();
  };
  return Print(model, write, options);
}

// Writes what is not binary ONNX. `writer` is null for Caffe2, and for text without references.
absl::Status WriteOthers(Model& model, const onnx::ModelWriter* writer, Format format, int threads,
                         Sink& sink) {
  if (model.dialect() == Model::Dialect::kCaffe2) return WriteCaffe2(model, format, sink);
  if (writer == nullptr) return PrintTo(sink, model, /*embed=*/true);
  std::string bytes;
  Sink memory(bytes);
  memory.SetPace(threads, nullptr);
  writer->Write(memory);
  GRAFT_RETURN_IF_ERROR(memory.Finish());
  if (format == Format::kProtoText) return wire::WireToText(bytes, wire::OnnxModelSchema(), sink);
  // The printer shows references as they are, so it gets a model that has the new ones.
  GRAFT_ASSIGN_OR_RETURN(const std::unique_ptr<Model> laid_out,
                         onnx::ReadModel(Image::Of(std::move(bytes)),
                                         std::make_shared<internal::ModelOrigin>("", true)));
  return PrintTo(sink, *laid_out, /*embed=*/false);
}

// A pipe or a device is written into, not replaced. So is /dev/stdout, wherever it leads.
bool IsStream(const std::string& path) {
  if (path == "-" || FolderOf(path) == "/dev/" || FolderOf(path) == "/dev/fd/") return true;
  const std::optional<FileStamp> stamp = FileStamp::Of(path);
  return stamp && !stamp->is_regular;
}

// Writes one ONNX model to a path or to a stream.
class Saver {
 public:
  // A program that passes null, and so writes only binary ONNX, does not link WriteOthers.
  Saver(Model& model, const std::string& path, const SaveOptions& options,
        decltype(&WriteOthers) write_others = WriteOthers)
      : model_(model),
        options_(options),
        write_others_(write_others),
        path_(IsStream(path) ? "" : path),
        format_(options.format.value_or(FormatOf(path))),
        location_(options.data_file.empty() ? StrCat(FileNameOf(path_), ".data")
                                            : options.data_file) {}

  bool is_stream() const { return path_.empty(); }
  bool is_binary_onnx() const { return !is_caffe2() && format_ == Format::kBinary; }

  // Finds every error but those of the disk, and writes nothing.
  absl::Status Plan() {
    if (options_.threads < 0) return Invalid("`threads` cannot be negative");
    if (is_caffe2()) {
      if (options_.data != DataMode::kExternal) return absl::OkStatus();
      return Invalid("a Caffe2 model keeps its weights in its init net, not in external data");
    }
    if (!options_.init_net.empty()) return Invalid("only a Caffe2 model has an init net");
    if (is_stream() && options_.data == DataMode::kExternal) {
      return Invalid("external data needs a path for the model, not a stream");
    }
    Settle(model_);
    if (options_.on_notice && format_ != Format::kOnnxText && IsTooDeepForProtobuf(model_)) {
      options_.on_notice(
          "the model's subgraphs are nested too deep for protobuf, which reads 100 messages within "
          "each other; onnx and onnxruntime will refuse it");
    }
    if (format_ == Format::kOnnxText && !MayHaveReferences()) return CheckExternalData(model_);
    GRAFT_RETURN_IF_ERROR(LayOut(FirstChoice()));
    if (IsTooLarge() && !is_stream() && options_.data != DataMode::kEmbed) {
      GRAFT_RETURN_IF_ERROR(LayOut(Moved::kLarge));
      moved_unasked_ = true;
    }
    if (!IsTooLarge()) return absl::OkStatus();
    return absl::OutOfRangeError(
        StrCat("cannot write ", is_stream() ? "the model" : Printable(path_), ": it needs ",
               writer_->size(), " bytes, and protobuf allows less than 2 GiB",
               moved_unasked_ ? "" : "; its weights need a data file"));
  }

  absl::Status WriteToPath() {
    GRAFT_RETURN_IF_ERROR(CheckMayReplace(path_, "choose another name"));
    if (!layout_ || !layout_->has_data()) {
      return ReplaceFile(path_, [&](Sink& sink) { return Write(sink); });
    }
    const std::string data_path = StrCat(FolderOf(path_), location_);
    GRAFT_RETURN_IF_ERROR(CheckDataPath(data_path));
    const auto write_model = [&](std::string_view location, Sink& sink) {
      if (location == location_) return Write(sink);
      const onnx::ModelWriter writer(model_, *layout_, location);
      return Write(&writer, sink);
    };
    GRAFT_RETURN_IF_ERROR(ReplaceModelAndData(path_, location_, write_model, [&](Sink& sink) {
      sink.SetPace(options_.threads, options_.on_progress);
      layout_->WriteData(sink);
      return absl::OkStatus();
    }));
    if (moved_unasked_ && options_.on_notice) {
      options_.on_notice(
          StrCat("the model is over protobuf's limit of 2 GiB, so its weights went to ",
                 Printable(data_path)));
    }
    return absl::OkStatus();
  }

  absl::Status WriteToStream(Sink& sink) {
    sink.Update(Write(sink));
    return sink.Finish();
  }

 private:
  bool is_caffe2() const { return model_.dialect() == Model::Dialect::kCaffe2; }

  bool MayHaveReferences() const {
    if (options_.data == DataMode::kExternal) return true;
    if (options_.data != DataMode::kKeep && FirstChoice() == Moved::kNone) return false;
    return Access::Origin(model_) != nullptr && Access::Origin(model_)->has_files();
  }

  Moved FirstChoice() const {
    if (options_.data == DataMode::kExternal) return Moved::kLarge;
    return options_.data == DataMode::kAsLoaded && !is_stream() ? Moved::kExternal : Moved::kNone;
  }

  absl::Status LayOut(Moved moved) {
    DataLayout::Options options = {moved, options_.data == DataMode::kKeep};
    if (!is_stream()) options.folder = FolderOf(path_);
    writer_.reset();
    const absl::Status status =
        writer_.emplace(model_, layout_.emplace(std::move(options)), location_).status();
    return Access::Origin(model_) != nullptr ? Access::Origin(model_)->Blame(status) : status;
  }

  bool IsTooLarge() const { return writer_->size() > wire::kMaxMessageBytes; }

  absl::Status CheckDataPath(const std::string& data_path) const {
    constexpr std::string_view kAdvice = "choose another name with `data_file`";
    if (!StaysBelowFolder(location_)) {
      return Invalid("the data file ", Quoted(location_),
                     " must be a relative path that stays below the model's folder");
    }
    if (FileNameOf(data_path) == FileNameOf(path_) &&
        RealFolder(FolderOf(data_path)) == RealFolder(FolderOf(path_))) {
      return Invalid("the model and its data cannot both be ", Printable(path_), "; ", kAdvice);
    }
    const std::optional<FileId> id = FileId::Of(data_path);
    if (id && Access::Origin(model_) != nullptr && Access::Origin(model_)->IsModel(*id)) {
      return Invalid("the data would replace the input ", Printable(data_path), "; ", kAdvice);
    }
    return CheckMayReplace(data_path, kAdvice);
  }

  // Refuses to replace a data file that the output or the input still needs.
  absl::Status CheckMayReplace(const std::string& path, std::string_view advice) const {
    const DataFolder* origin = Access::Origin(model_).get();
    const std::optional<FileId> id = FileId::Of(path);
    if (!id || origin == nullptr) return absl::OkStatus();
    for (const DataFolder* source : origin->Needing(*id)) {
      if (source->IsModelAt(path_) && !(layout_ && layout_->Keeps(*id))) continue;
      return Invalid("cannot replace ", Printable(path), ", which holds the weights of ",
                     Printable(source->model_path()), "; ", advice);
    }
    return absl::OkStatus();
  }

  absl::Status Write(Sink& sink) { return Write(writer_ ? &*writer_ : nullptr, sink); }

  absl::Status Write(const onnx::ModelWriter* writer, Sink& sink) {
    if (!is_binary_onnx()) return write_others_(model_, writer, format_, options_.threads, sink);
    sink.SetPace(options_.threads, options_.on_progress);
    writer->Write(sink);
    return absl::OkStatus();
  }

  Model& model_;
  const SaveOptions& options_;
  decltype(&WriteOthers) write_others_;
  const std::string path_;  // Empty for a stream.
  const Format format_;
  const std::string location_;
  std::optional<DataLayout> layout_;  // Both are absent for ONNX text without references.
  std::optional<onnx::ModelWriter> writer_;
  bool moved_unasked_ = false;
};

// Other tools take these extensions for formats that graft does not write.
void NoticeMisleadingName(const std::string& path, const SaveOptions& options) {
  for (const char* extension : {".json", ".onnxjson", ".ort"}) {
    if (!options.on_notice || !absl::EndsWithIgnoreCase(path, extension)) continue;
    options.on_notice(StrCat(Printable(path), " holds binary protobuf: graft does not write the ",
                             extension, " format"));
  }
}

absl::Status WriteAnywhere(Saver& saver, const std::string& path) {
  if (!saver.is_stream()) return saver.WriteToPath();
  const Descriptor stream = OpenStream(path);
  const std::string name = path == "-" ? "standard output" : path;
  if (!stream) return FileError("write", name);
  Sink sink(stream.get(), name);
  return saver.WriteToStream(sink);
}

}  // namespace

absl::Status Save(Model& model, const std::string& path, const SaveOptions& options) {
  if (path.empty()) return Invalid("the output's path is empty");
  Saver saver(model, path, options);
  GRAFT_RETURN_IF_ERROR(saver.Plan());
  if (options.init_net == path)
    return Invalid("the predict net and the init net cannot both be ", Printable(path));
  GRAFT_RETURN_IF_ERROR(
      SaveWithInitNet(model, options.init_net, [&] { return WriteAnywhere(saver, path); }));
  if (!options.format) NoticeMisleadingName(path, options);
  NoticeMisleadingName(options.init_net, options);
  return absl::OkStatus();
}

absl::Status SaveBinaryOnnx(Model& model, const std::string& path, const SaveOptions& options) {
  if (path.empty()) return Invalid("the output's path is empty");
  Saver saver(model, path, options, nullptr);
  if (!saver.is_binary_onnx())
    return Invalid("cannot write ", Printable(path), ": this program writes binary ONNX only");
  GRAFT_RETURN_IF_ERROR(saver.Plan());
  GRAFT_RETURN_IF_ERROR(WriteAnywhere(saver, path));
  if (!options.format) NoticeMisleadingName(path, options);
  return absl::OkStatus();
}

absl::StatusOr<std::string> SaveToBytes(Model& model, const SaveOptions& options) {
  Saver saver(model, "-", options);
  GRAFT_RETURN_IF_ERROR(saver.Plan());
  std::string bytes;
  Sink sink(bytes);
  GRAFT_RETURN_IF_ERROR(saver.WriteToStream(sink));
  return bytes;
}

}  // namespace graft
