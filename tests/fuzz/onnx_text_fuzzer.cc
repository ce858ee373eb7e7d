// The parser and the printer of ONNX text.

#include "graft/tests/fuzz/checks.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using graft::Format;
  const auto model = graft::LoadFromBytes(graft::BytesOf(data, size), {Format::kOnnxText});
  if (!graft::IsLoadedAndSound(model)) return 0;
  graft::RequireRoundTrip(**model, Format::kOnnxText);
  graft::RequireRoundTrip(**model, Format::kBinary);
  return 0;
}
