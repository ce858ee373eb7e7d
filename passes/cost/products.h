// What each operator multiplies.

#ifndef GRAFT_PASSES_COST_PRODUCTS_H_
#define GRAFT_PASSES_COST_PRODUCTS_H_

#include <optional>

#include "graft/ir/node.h"
#include "graft/passes/cost/formula.h"

namespace graft::cost {

// For one run of an inferred node. Nothing if graft has no count for the operator, as for all that
// sum no products.
std::optional<Formula> ProductsOf(const Node& node);

// The elements of a weight that `use` unpacks from bytes, if it does.
std::optional<int64_t> UnpackedCount(const Use& use);

}  // namespace graft::cost

#endif  // GRAFT_PASSES_COST_PRODUCTS_H_
