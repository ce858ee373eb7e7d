// The multiply-adds that a rewriting verb shows before and after, at as little expense as can be.

#ifndef GRAFT_PASSES_COST_SUMMARY_H_
#define GRAFT_PASSES_COST_SUMMARY_H_

#include <cstdint>
#include <optional>

#include "graft/ir/model.h"

namespace graft {

class OpRegistry;

namespace cost {

// Nothing unless it is a number and complete. A model with a dynamic input, or with no node that
// multiplies, is not inferred. `is_inferred` says that its values have their facts already.
std::optional<int64_t> MacsForSummary(Model& model, const OpRegistry* registry, bool is_inferred);

}  // namespace cost
}  // namespace graft

#endif  // GRAFT_PASSES_COST_SUMMARY_H_
