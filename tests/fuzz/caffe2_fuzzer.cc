// The Caffe2 reader and writer, and the passes on what loads.

#include "graft/passes/caffe2/caffe2.h"
#include "graft/tests/fuzz/checks.h"

namespace graft {
namespace {

void Fuzz(const std::string& bytes) {
  const LoadOptions options = {Format::kBinary, Model::Dialect::kCaffe2};
  const auto model = LoadFromBytes(bytes, options);
  if (!model.ok()) return;
  Require(Verify(**model));
  if (const auto exported = caffe2::ExportToOnnx(**model); exported.ok())
    Require(Verify(*exported->model));

  caffe2::OnnxifiOptions lowering;
  lowering.cut.max_batch_size = lowering.max_seq_size = 4;
  lowering.payload = bytes.size() % 2 == 0 ? caffe2::Payload::kOnnx : caffe2::Payload::kCaffe2;
  lowering.serialize = [](Model& payload) { return SaveToBytes(payload); };
  if (!caffe2::LowerToOnnxifi(**model, lowering).ok()) return;
  Require(Verify(**model));
  Require(Saved(**model, Format::kBinary).status());
}

}  // namespace
}  // namespace graft

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  graft::Fuzz(graft::BytesOf(data, size));
  return 0;
}
