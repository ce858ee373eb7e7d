// The ONNX reader and writer, with the weights in memory and left in the file.

#include <sys/mman.h>
#include <unistd.h>

#include "graft/ir/strings.h"
#include "graft/serialization/onnx/reader.h"
#include "graft/serialization/onnx/schema.h"
#include "graft/serialization/wire/image.h"
#include "graft/tests/fuzz/checks.h"

namespace graft {
namespace {

absl::StatusOr<std::unique_ptr<Model>> LoadWithGaps(const std::string& bytes) {
  const Descriptor memory(memfd_create("model", 0));
  Require(write(memory.get(), bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size()),
          "cannot write the input");
  const auto file =
      std::make_shared<InputFile>(InputFile::Open(StrCat("/dev/fd/", memory.get())).value());
  return onnx::ReadModel(Image::WithoutWeights(file, wire::OnnxModelSchema(), 2).value(),
                         std::make_shared<internal::ModelOrigin>("", false));
}

void Fuzz(const std::string& bytes) {
  const auto whole = LoadFromBytes(bytes, {Format::kBinary});
  const auto cut = LoadWithGaps(bytes);
  if (IsLoadedAndSound(whole)) RequireRoundTrip(**whole, Format::kBinary);
  if (absl::IsAborted(cut.status())) return;
  Require(whole.ok() == cut.ok(), "leaving the weights out changes whether the model loads");
  if (!whole.ok()) return;
  Require(Saved(**whole, Format::kBinary) == Saved(**cut, Format::kBinary),
          "leaving the weights out changes the model");
  for (const Value& value : (*cut)->graph().initializers()) {
    value.initializer()->Load().IgnoreError();
  }
}

}  // namespace
}  // namespace graft

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  graft::Fuzz(graft::BytesOf(data, size));
  return 0;
}
