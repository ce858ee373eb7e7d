#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "graft/io/binary.h"
#include "graft/io/caffe2_files.h"
#include "graft/io/io.h"
#include "graft/io/sniff.h"
#include "graft/ir/access.h"
#include "graft/ir/status.h"
#include "graft/ir/strings.h"
#include "graft/printer/parser.h"
#include "graft/serialization/files/file.h"
#include "graft/serialization/onnx/data_folder.h"
#include "graft/serialization/onnx/data_layout.h"
#include "graft/serialization/onnx/reader.h"
#include "graft/serialization/onnx/schema.h"
#include "graft/serialization/textproto/textproto.h"
#include "graft/serialization/wire/image.h"
#include "graft/serialization/wire/schema.h"

namespace graft {
namespace {

using ModelOr = absl::StatusOr<std::unique_ptr<Model>>;

// A smaller file is read whole: that is quicker than stepping over its weights.
constexpr uint64_t kMaxWholeFileBytes = uint64_t{32} << 20;
// In a larger one, a tensor with this many bytes stays in the file.
constexpr size_t kMinGapBytes = 2048;

// Reads one input. Errors start with its name.
class Loader {
 public:
  // For what is not binary ONNX. A program links only those that it names.
  struct Others {
    ModelOr (Loader::*read)(const std::shared_ptr<const Image>& image, Format format);
    bool (*is_caffe2_net)(std::string_view bytes);
  };

  // `path` is empty for an input that has no folder.
  Loader(std::string_view name, const std::string& path, const LoadOptions& options, Others others)
      : name_(name),
        options_(options),
        others_(others),
        origin_(std::make_shared<internal::ModelOrigin>(path, options.trust_external_paths)) {}

  ModelOr FromFile(const std::shared_ptr<const InputFile>& file, Format format) {
    if (!is_caffe2() && format == Format::kBinary && file->size() > kMaxWholeFileBytes) {
      std::string head(kSniffedBytes, '\0');
      GRAFT_RETURN_IF_ERROR(file->Read(0, head.size(), head.data()));
      ModelOr model = FromLargeFile(file);
      if (!absl::IsAborted(model.status())) return Explained(std::move(model), head, format);
    }
    GRAFT_ASSIGN_OR_RETURN(const std::shared_ptr<const Image> image,
                           is_caffe2() ? ReadCaffe2File(*file) : Image::OfFile(*file));
    return FromImage(image, format);
  }

  ModelOr FromStream(int fd, std::optional<Format> format) {
    GRAFT_ASSIGN_OR_RETURN(const std::shared_ptr<const Image> image,
                           Image::OfStream(fd, name_, wire::kMaxMessageBytes + 1));
    return image->bytes().size() > wire::kMaxMessageBytes ? TooLarge() : FromImage(image, format);
  }

  ModelOr FromImage(const std::shared_ptr<const Image>& image, std::optional<Format> stated) {
    const std::string_view bytes = image->bytes();
    const Format format =
        stated.value_or(LooksLikeText(bytes) ? Format::kOnnxText : Format::kBinary);
    if (is_caffe2() || format != Format::kBinary) return (this->*others_.read)(image, format);
    return Explained(FromWire(image), bytes, format);
  }

  ModelOr ReadOthers(const std::shared_ptr<const Image>& image, Format format) {
    if (is_caffe2()) return LoadCaffe2(name_, image, options_);
    const std::string_view bytes = image->bytes();
    if (format == Format::kOnnxText && wire::StartsLikeTextProto(bytes, wire::OnnxModelSchema())) {
      format = Format::kProtoText;
    }
    return Explained(format == Format::kOnnxText ? FromOnnxText(bytes) : FromProtoText(bytes),
                     bytes, format);
  }

  ModelOr RefuseOthers(const std::shared_ptr<const Image>& /*image*/, Format /*format*/) {
    return Invalid(Printable(name_), ": this program reads binary ONNX only");
  }

 private:
  bool is_caffe2() const {
    return options_.dialect == Model::Dialect::kCaffe2 || !options_.init_net.empty();
  }

  ModelOr FromLargeFile(const std::shared_ptr<const InputFile>& file) {
    if (file->size() > wire::kMaxMessageBytes) return TooLarge();
    GRAFT_ASSIGN_OR_RETURN(const std::shared_ptr<const Image> image,
                           Image::WithoutWeights(file, wire::OnnxModelSchema(), kMinGapBytes));
    return FromWire(image);
  }

  ModelOr FromWire(const std::shared_ptr<const Image>& image) {
    if (image->bytes().size() > wire::kMaxMessageBytes) return TooLarge();
    ModelOr model = onnx::ReadModel(image, origin_);
    return model.ok() ? std::move(model) : Within(Printable(name_), model.status());
  }

  ModelOr FromProtoText(std::string_view text) {
    GRAFT_ASSIGN_OR_RETURN(std::string bytes,
                           wire::TextToWire(text, wire::OnnxModelSchema(), name_));
    return FromWire(Image::Of(std::move(bytes)));
  }

  ModelOr FromOnnxText(std::string_view text) {
    ParseOptions options;
    options.file_name = name_;
    options.bind_external = [&](TensorSpec& spec) { return origin_->Resolve(spec); };
    GRAFT_ASSIGN_OR_RETURN(std::unique_ptr<Model> model, ParseModel(text, options));
    Access::SetOrigin(*model, origin_);
    return model;
  }

  // Where the input is plainly something else, that says more than the first bad byte does.
  ModelOr Explained(ModelOr model, std::string_view head, Format format) const {
    if (model.ok()) return model;
    const std::string_view instead = others_.is_caffe2_net(head)
                                         ? "it is a Caffe2 net; read it with `caffe2` or `init`"
                                         : WhatItIsInstead(head, format);
    if (instead.empty()) return model;
    return Invalid(Printable(name_), ": not an ONNX model: ", instead);
  }

  absl::Status TooLarge() const {
    return Invalid(Printable(name_),
                   ": it has 2 GiB or more, which protobuf does not allow; "
                   "a model this large keeps its weights in external data");
  }

  std::string_view name_;
  const LoadOptions& options_;
  Others others_;
  std::shared_ptr<internal::ModelOrigin> origin_;
};

constexpr Loader::Others kAllFormats = {&Loader::ReadOthers, IsCaffe2Net};
constexpr Loader::Others kBinaryOnly = {&Loader::RefuseOthers,
                                        [](std::string_view) { return false; }};

absl::Status CheckTensor(const Tensor& tensor, std::string_view name) {
  if (!tensor.is_sparse()) return CheckData(tensor, name);
  GRAFT_RETURN_IF_ERROR(CheckData(*tensor.sparse_values(), name));
  return tensor.sparse_indices() ? CheckData(*tensor.sparse_indices(), name) : absl::OkStatus();
}

ModelOr LoadPath(const std::string& path, const LoadOptions& options, Loader::Others others) {
  if (path == "-")
    return Loader("standard input", "", options, others).FromStream(kStandardInput, options.format);
  GRAFT_ASSIGN_OR_RETURN(InputFile file, InputFile::Open(path));
  const Format format = options.format.value_or(FormatOf(path));
  Loader loader(path, path, options, others);
  if (file.is_regular())
    return loader.FromFile(std::make_shared<InputFile>(std::move(file)), format);
  // A pipe's name, such as /dev/fd/63, seldom tells its format.
  return loader.FromStream(file.fd(), format == Format::kBinary ? options.format : format);
}

}  // namespace

ModelOr Load(const std::string& path, const LoadOptions& options) {
  return LoadPath(path, options, kAllFormats);
}

ModelOr LoadBinaryOnnx(const std::string& path, const LoadOptions& options) {
  return LoadPath(path, options, kBinaryOnly);
}

ModelOr LoadFromBytes(std::string bytes, const LoadOptions& options) {
  return Loader("the input", "", options, kAllFormats)
      .FromImage(Image::Of(std::move(bytes)), options.format);
}

absl::Status CheckExternalData(const Model& model) {
  if (Access::Origin(model) == nullptr || !Access::Origin(model)->has_files())
    return absl::OkStatus();
  absl::Status status;
  const auto check_attributes = [&](absl::Span<const Attribute> attributes) {
    for (const Attribute& attribute : attributes) {
      for (const Tensor* tensor : attribute.tensors()) {
        if (status.ok()) status = CheckTensor(*tensor, tensor->name());
      }
    }
  };
  ForEachGraph(model, [&](const Graph& graph) {
    for (const Value& value : graph.initializers()) {
      if (status.ok()) status = CheckTensor(*value.initializer(), value.name());
    }
    for (const Node& node : graph.nodes()) check_attributes(node.attributes());
  });
  for (const Function* function : model.functions()) check_attributes(function->defaults());
  return Access::Origin(model)->Blame(status);
}

}  // namespace graft
