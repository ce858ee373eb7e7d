#include "graft/verbs/dialects.h"

#include "absl/strings/match.h"
#include "graft/io/io.h"
#include "graft/ir/status.h"
#include "graft/passes/infer_shapes.h"
#include "graft/passes/targets/op_list.h"

namespace graft::verbs {
namespace {

bool IsOnnx(const Model& model) { return model.dialect() == Model::Dialect::kOnnx; }

}  // namespace

absl::StatusOr<caffe2::Export> ExportFor(const Model& model, const std::string& path) {
  const bool wants_onnx =
      FormatOf(path) == Format::kOnnxText || absl::EndsWithIgnoreCase(path, ".onnx");
  if (IsOnnx(model) || !wants_onnx) return caffe2::Export();
  return caffe2::ExportToOnnx(model);
}

Findings Check(Model& model, const FitOptions& fit) {
  Findings found;
  if (IsOnnx(model)) {
    found.faults = CheckTypes(model, fit.registry);
  } else if (const absl::Status shapes = caffe2::CheckShapes(model); !shapes.ok()) {
    found.faults.emplace_back(MessageOf(shapes));
  }
  if (!found.faults.empty() || (fit.ops.empty() && !fit.opset && !fit.static_shapes)) return found;
  NoteMisspeltOps(fit.ops, model, found.notices);
  found.misfits = FindMisfits(model, fit);
  return found;
}

absl::StatusOr<std::vector<BoundShape>> Bounds(Model& model, const BoundOptions& options) {
  return IsOnnx(model) ? InferBounds(model, options) : caffe2::InferBounds(model, options);
}

absl::Status Ssa(Model& model) {
  return IsOnnx(model) ? absl::OkStatus() : caffe2::RewriteToSsa(model);
}

absl::Status CheckOptions(const Model& model, const CutOptions& options) {
  if (IsOnnx(model) && options.payload == caffe2::Payload::kCaffe2)
    return Invalid("`payload` caffe2 is for a Caffe2 net");
  if (!IsOnnx(model) && !options.cut.max_batch_size)
    return Invalid("a Caffe2 net needs `max_batch_size`");
  return absl::OkStatus();
}

absl::StatusOr<PartitionReport> Partition(Model& model, CutOptions options) {
  GRAFT_RETURN_IF_ERROR(CheckOptions(model, options));
  if (IsOnnx(model)) return graft::Partition(model, options.cut);
  options.serialize = [](Model& payload) { return SaveToBytes(payload); };
  return caffe2::LowerToOnnxifi(model, options);
}

}  // namespace graft::verbs
