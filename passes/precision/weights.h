// Finding the weights that can be quantized, and their readers.

#ifndef GRAFT_PASSES_PRECISION_WEIGHTS_H_
#define GRAFT_PASSES_PRECISION_WEIGHTS_H_

#include <cstdint>
#include <vector>

#include "graft/ir/model.h"
#include "graft/passes/precision/keep_list.h"

namespace graft::precision {

// A weight is quantized as the matrix [K, N] of a product x * matrix. For a table, K is the length
// of an entry.
struct Weight {
  int64_t rows() const { return value->constant()->dims()[is_transposed ? 1 : 0]; }

  Value* value = nullptr;
  // Why it stays float; null if nothing is in the way.
  const char* obstacle = nullptr;
  bool is_transposed = false;     // It is stored as [N, K].
  std::vector<Node*> products;    // MatMul and Gemm.
  std::vector<Node*> lookups;     // Gather.
  std::vector<Node*> transposes;  // Between it and some of the products.
};

// The stored floats that a product reads, or a Gather with `with_tables`, in the model's order. The
// model must have been inferred. It reads no data. Linear.
std::vector<Weight> FindWeights(const Model& model, bool with_tables, const KeepList& keep);

}  // namespace graft::precision

#endif  // GRAFT_PASSES_PRECISION_WEIGHTS_H_
