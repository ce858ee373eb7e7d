// Load, optimize and save, from binary or from text. The input's size picks the options, and a pass
// to run first.

#include "graft/passes/convert_opset.h"
#include "graft/passes/infer_shapes.h"
#include "graft/passes/inline.h"
#include "graft/passes/optimize.h"
#include "graft/passes/partition/partition.h"
#include "graft/tests/fuzz/checks.h"

namespace graft {
namespace {

int64_t OpsetFor(size_t choice) { return static_cast<int64_t>(7 + choice % 21); }

absl::Status RunFirstPass(Model& model, size_t choice) {
  InlineOptions inlining;
  inlining.schema_functions = true;
  PartitionOptions cutting;
  cutting.block_ops = {"Relu", "Softmax"};
  if (choice % 2 == 0) cutting.max_batch_size = 4;
  switch (choice % 7) {
    case 0:
      InferShapes(model);
      return absl::OkStatus();
    case 1:
      return Inline(model, inlining).status();
    case 2:
      return Partition(model, cutting).status();
    case 3:
      return ConvertOpset(model, OpsetFor(choice / 7)).status();
    default:
      return absl::OkStatus();
  }
}

void Fuzz(const std::string& bytes) {
  const auto model = LoadFromBytes(bytes);
  if (!IsLoadedAndSound(model)) return;
  const size_t choice = bytes.size();
  RunFirstPass(**model, choice).IgnoreError();
  Require(Verify(**model));
  OptimizeOptions options;
  options.exact = choice % 3 == 0;
  if (choice % 5 == 0) options.opset = OpsetFor(choice / 5);
  if (Optimize(**model, options).ok()) RequireRoundTrip(**model, Format::kBinary);
}

}  // namespace
}  // namespace graft

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  graft::Fuzz(graft::BytesOf(data, size));
  return 0;
}
