#include "graft/passes/precision.h"

#include <optional>

#include "graft/ir/settle.h"
#include "graft/ir/status.h"
#include "graft/ops/registry.h"
#include "graft/passes/precision/floats.h"
#include "graft/passes/precision/keep_list.h"
#include "graft/passes/precision/quantize.h"

namespace graft {

absl::StatusOr<PrecisionReport> ChangePrecision(Model& model, const PrecisionOptions& options) {
  if (model.dialect() != Model::Dialect::kOnnx) {
    return Invalid("the precision of a Caffe2 net cannot be changed; convert it to ONNX first");
  }
  GRAFT_RETURN_IF_ERROR(precision::CheckQuantizing(options));
  GRAFT_RETURN_IF_ERROR(precision::CheckFloats(model, options));
  if (!options.keep_float.empty() && !options.precision &&
      options.quantize == Quantization::kNone) {
    return absl::NotFoundError("`keep_float` needs `precision` or `quantize`");
  }
  // What a rule has made gets the name that the report of an earlier run gave it.
  if (!options.keep_float.empty()) Settle(model);
  const precision::KeepList keep(options.keep_float);
  GRAFT_RETURN_IF_ERROR(keep.Check(model));
  std::optional<OpRegistry> own_registry;
  const OpRegistry& registry =
      options.registry != nullptr ? *options.registry : own_registry.emplace(DefaultRegistry());

  PrecisionReport report;
  if (options.precision) {
    GRAFT_RETURN_IF_ERROR(precision::ConvertFloats(model, options, keep, registry, report));
  }
  if (options.quantize != Quantization::kNone) {
    GRAFT_RETURN_IF_ERROR(precision::Quantize(model, options, keep, registry, report));
  }
  return report;
}

}  // namespace graft
