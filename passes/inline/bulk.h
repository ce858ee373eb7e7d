// What a copy of a node or a graph takes, in memory or in the saved model.

#ifndef GRAFT_PASSES_INLINE_BULK_H_
#define GRAFT_PASSES_INLINE_BULK_H_

#include <cstdint>

#include "graft/ir/model.h"

namespace graft::internal {

struct Bulk {
  uint64_t data = 0;   // Names, tensors, lists, types and riders, as a file holds them.
  uint64_t parts = 0;  // The IR's own objects for operands, values and attributes.
};

// None counts the subgraphs, and a graph's does not count its nodes.
Bulk BulkOf(const Attribute& attribute);
Bulk BulkOf(const Node& node);
Bulk BulkOf(const Graph& graph);

}  // namespace graft::internal

#endif  // GRAFT_PASSES_INLINE_BULK_H_
