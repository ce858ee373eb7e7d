// The whole pipeline behind `graft optimize`.

#ifndef GRAFT_PASSES_OPTIMIZE_H_
#define GRAFT_PASSES_OPTIMIZE_H_

#include "absl/status/statusor.h"
#include "graft/ir/model.h"
#include "graft/passes/options.h"
#include "graft/passes/rule.h"
#include "graft/passes/rules/standard.h"  // IWYU pragma: export

namespace graft {

// Inlines, infers, folds, fuses, sinks and cleans up, in place and in linear time. The results, and
// the names and types of the inputs and outputs, stay. An unknown name in the options is an error
// with the code kNotFound, and leaves the model as it was.
absl::StatusOr<OptimizeReport> Optimize(Model& model, const OptimizeOptions& options = {});

}  // namespace graft

#endif  // GRAFT_PASSES_OPTIMIZE_H_
