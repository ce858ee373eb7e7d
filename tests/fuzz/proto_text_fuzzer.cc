// The transcoder between protobuf text and wire bytes, with both schemas.

#include "graft/serialization/caffe2/schema.h"
#include "graft/serialization/onnx/schema.h"
#include "graft/serialization/textproto/textproto.h"
#include "graft/tests/fuzz/checks.h"

namespace graft {
namespace {

absl::StatusOr<std::string> TextOf(std::string_view bytes, const wire::MessageSchema& schema) {
  std::string text;
  Sink sink(text);
  sink.Update(wire::WireToText(bytes, schema, sink));
  if (absl::Status status = sink.Finish(); !status.ok()) return status;
  return text;
}

void Fuzz(const std::string& input, const wire::MessageSchema& schema) {
  const absl::StatusOr<std::string> bytes = wire::TextToWire(input, schema, "input");
  const absl::StatusOr<std::string> text = TextOf(bytes.value_or(input), schema);
  if (!text.ok()) return;
  // Bytes may give a field twice, which text may not.
  const absl::StatusOr<std::string> again = wire::TextToWire(*text, schema, "printed");
  if (!again.ok()) {
    return Require(again.status().message().find(" given ") != std::string_view::npos,
                   again.status().ToString());
  }
  Require(TextOf(*again, schema) == text, "a second round trip changes the text");
}

}  // namespace
}  // namespace graft

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  graft::Fuzz(graft::BytesOf(data, size), graft::wire::OnnxModelSchema());
  graft::Fuzz(graft::BytesOf(data, size), graft::wire::Caffe2NetSchema());
  return 0;
}
