#include "graft/io/caffe2_files.h"

#include "graft/io/sniff.h"
#include "graft/ir/status.h"
#include "graft/serialization/caffe2/caffe2.h"
#include "graft/serialization/caffe2/schema.h"
#include "graft/serialization/files/file.h"
#include "graft/serialization/files/replace.h"
#include "graft/serialization/textproto/textproto.h"
#include "graft/serialization/wire/schema.h"

namespace graft {
namespace {

bool IsWellFormed(std::string_view bytes) {
  wire::Fault fault;
  wire::Reader reader(bytes, fault);
  while (const uint32_t tag = reader.Next()) reader.Skip(tag);
  return !fault;
}

absl::Status TooLarge(std::string_view name) {
  return Invalid(Printable(name), ": it has 2 GiB or more, which protobuf does not allow");
}

// Caffe2 goes by the contents, not by the extension. A binary net may start with a long name, and
// so look like text.
absl::StatusOr<caffe2::NetFile> AsWire(std::string_view name, std::shared_ptr<const Image> image) {
  const std::string_view bytes = image->bytes();
  // Such is the init net of a model without weights.
  if (bytes.empty()) return caffe2::NetFile{name, std::move(image)};
  if (bytes.size() > wire::kMaxMessageBytes) return TooLarge(name);
  if (caffe2::LooksLikeNet(bytes)) return caffe2::NetFile{name, std::move(image)};
  if (wire::StartsLikeTextProto(bytes, wire::Caffe2NetSchema()) ||
      (FormatOf(name) != Format::kBinary && LooksLikeText(bytes))) {
    GRAFT_ASSIGN_OR_RETURN(std::string encoded,
                           wire::TextToWire(bytes, wire::Caffe2NetSchema(), name));
    return caffe2::NetFile{name, Image::Of(std::move(encoded))};
  }
  if (bytes[0] == wire::VarintTag(1))
    return Invalid(Printable(name), ": not a Caffe2 net: it starts like an ONNX model");
  const std::string_view instead =
      IsWellFormed(bytes) ? "" : WhatItIsInstead(bytes, Format::kBinary);
  if (!instead.empty()) return Invalid(Printable(name), ": not a Caffe2 net: ", instead);
  return caffe2::NetFile{name, std::move(image)};
}

absl::Status WriteAs(Format format, std::string_view net, Sink& sink) {
  if (format != Format::kBinary) return wire::WireToText(net, wire::Caffe2NetSchema(), sink);
  sink.Write(net);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Image>> ReadCaffe2File(const InputFile& file) {
  if (file.size() > wire::kMaxMessageBytes) return TooLarge(file.path());
  return Image::OfFile(file);
}

absl::StatusOr<std::unique_ptr<Model>> LoadCaffe2(std::string_view name,
                                                  std::shared_ptr<const Image> image,
                                                  const LoadOptions& options) {
  const std::string& init_path = options.init_net;
  // An empty file is a valid net, but more often a download that failed.
  const auto notice_if_empty = [&](const caffe2::NetFile& net, std::string_view lack) {
    if (!options.on_notice || !net.image->bytes().empty()) return;
    options.on_notice(
        StrCat(Printable(net.name), ": it is empty, so the Caffe2 net has no ", lack));
  };
  GRAFT_ASSIGN_OR_RETURN(const caffe2::NetFile predict, AsWire(name, std::move(image)));
  notice_if_empty(predict, "operators");
  caffe2::NetFile init;
  if (!init_path.empty()) {
    GRAFT_ASSIGN_OR_RETURN(const InputFile file, InputFile::Open(init_path));
    GRAFT_ASSIGN_OR_RETURN(image, file.is_regular() ? ReadCaffe2File(file)
                                                    : Image::OfStream(file.fd(), init_path,
                                                                      wire::kMaxMessageBytes + 1));
    GRAFT_ASSIGN_OR_RETURN(init, AsWire(init_path, std::move(image)));
    notice_if_empty(init, "weights");
  }
  return caffe2::ReadModel(predict, init);
}

bool IsCaffe2Net(std::string_view bytes) {
  if (caffe2::LooksLikeNet(bytes)) return true;
  if (!wire::StartsLikeTextProto(bytes, wire::Caffe2NetSchema())) return false;
  const absl::StatusOr<std::string> encoded = wire::TextToWire(bytes, wire::Caffe2NetSchema(), "");
  return encoded.ok() && caffe2::LooksLikeNet(*encoded);
}

absl::Status WriteCaffe2(const Model& model, Format format, Sink& sink) {
  if (format == Format::kOnnxText)
    return Invalid("ONNX text cannot hold a Caffe2 net; export the model first");
  if (format == Format::kBinary) return caffe2::WriteNet(model, sink);
  std::string bytes;
  Sink memory(bytes);
  GRAFT_RETURN_IF_ERROR(caffe2::WriteNet(model, memory));
  GRAFT_RETURN_IF_ERROR(memory.Finish());
  return WriteAs(format, bytes, sink);
}

absl::Status SaveWithInitNet(const Model& model, const std::string& init_path,
                             absl::FunctionRef<absl::Status()> save_predict_net) {
  if (init_path.empty()) return save_predict_net();
  if (!caffe2::HasInitNet(model))
    return Invalid("cannot write ", Printable(init_path), ": the model has no init net");
  GRAFT_ASSIGN_OR_RETURN(const std::string target, FollowLinks(init_path));
  GRAFT_ASSIGN_OR_RETURN(PendingFile init, PendingFile::Write(target, [&](Sink& sink) {
                           return WriteAs(FormatOf(init_path), caffe2::InitNetOf(model), sink);
                         }));
  GRAFT_RETURN_IF_ERROR(save_predict_net());
  return init.Publish(target);
}

}  // namespace graft
