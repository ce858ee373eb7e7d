// The worklist that applies rules.

#ifndef GRAFT_PASSES_DRIVER_H_
#define GRAFT_PASSES_DRIVER_H_

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "graft/ir/model.h"
#include "graft/ops/registry.h"
#include "graft/passes/options.h"
#include "graft/passes/rule.h"

namespace graft {

// Applies exactly these rules to the main graph, the functions and all subgraphs, and removes dead
// code. It adds what happened to `report`, and leaves the inferred facts on the values. A program
// that calls this in place of Optimize links only the rules that it names.
absl::Status ApplyRules(Model& model, absl::Span<const Rule* const> rules,
                        const OpRegistry& registry, const OptimizeOptions& options,
                        OptimizeReport& report);

}  // namespace graft

#endif  // GRAFT_PASSES_DRIVER_H_
