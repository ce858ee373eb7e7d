// Converting a model between float and the floats of 16 bits.

#ifndef GRAFT_PASSES_PRECISION_FLOATS_H_
#define GRAFT_PASSES_PRECISION_FLOATS_H_

#include "absl/status/status.h"
#include "graft/ir/model.h"
#include "graft/ops/registry.h"
#include "graft/passes/precision.h"
#include "graft/passes/precision/keep_list.h"

namespace graft::precision {

// Whether `options.precision` and `options.convert_ports` suit each other and the model.
absl::Status CheckFloats(const Model& model, const PrecisionOptions& options);

// For options that have a precision.
absl::Status ConvertFloats(Model& model, const PrecisionOptions& options, const KeepList& keep,
                           const OpRegistry& registry, PrecisionReport& report);

}  // namespace graft::precision

#endif  // GRAFT_PASSES_PRECISION_FLOATS_H_
