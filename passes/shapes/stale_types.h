// Declared types that rewrites have shown to be wrong or missing.

#ifndef GRAFT_PASSES_SHAPES_STALE_TYPES_H_
#define GRAFT_PASSES_SHAPES_STALE_TYPES_H_

#include "graft/ir/model.h"

namespace graft::internal {

// Makes the declared types in an inferred main graph or function agree with the inferred ones, as a
// checker demands wherever it can infer them too. The main graph's inputs stay. O(values).
void MendDeclaredTypes(Graph& root);

}  // namespace graft::internal

#endif  // GRAFT_PASSES_SHAPES_STALE_TYPES_H_
