// The bytes of a graph's values that are alive at once.

#ifndef GRAFT_PASSES_COST_MEMORY_H_
#define GRAFT_PASSES_COST_MEMORY_H_

#include <vector>

#include "graft/ir/model.h"
#include "graft/passes/cost/formula.h"

namespace graft::cost {

struct Memory {
  std::vector<Formula> at_node;  // By node id.
  Formula peak;
  std::vector<const Value*> unknown;  // They count as nothing.
};

// For an inferred model whose nodes run in order. A value lives from its node to its last reader.
// Weights and what is computed from them alone take nothing, nor does another shape of a value.
Memory MemoryOf(const Model& model);

}  // namespace graft::cost

#endif  // GRAFT_PASSES_COST_MEMORY_H_
