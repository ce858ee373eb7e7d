// Load, optimize and save, from binary or from text.

#include "graft/passes/optimize.h"
#include "graft/tests/fuzz/checks.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto model = graft::LoadFromBytes(graft::BytesOf(data, size));
  if (model.ok() && graft::Optimize(**model).ok()) {
    graft::RequireRoundTrip(**model, graft::Format::kBinary);
  }
  return 0;
}
