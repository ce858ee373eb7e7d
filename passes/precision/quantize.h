// The quantizing half of ChangePrecision.

#ifndef GRAFT_PASSES_PRECISION_QUANTIZE_H_
#define GRAFT_PASSES_PRECISION_QUANTIZE_H_

#include "absl/status/status.h"
#include "graft/ir/model.h"
#include "graft/ops/registry.h"
#include "graft/passes/precision.h"
#include "graft/passes/precision/keep_list.h"

namespace graft::precision {

// kNotFound for options that no model could satisfy.
absl::Status CheckQuantizing(const PrecisionOptions& options);

// An error leaves the model as it was.
absl::Status Quantize(Model& model, const PrecisionOptions& options, const KeepList& keep,
                      const OpRegistry& registry, PrecisionReport& report);

}  // namespace graft::precision

#endif  // GRAFT_PASSES_PRECISION_QUANTIZE_H_
