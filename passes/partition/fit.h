// Asking whether a back end takes a model whole.

#ifndef GRAFT_PASSES_PARTITION_FIT_H_
#define GRAFT_PASSES_PARTITION_FIT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graft/ir/model.h"
#include "graft/ops/registry.h"

namespace graft {

struct FitOptions {
  // The operators that it has, as in PartitionOptions. Empty for all.
  std::vector<std::string> ops;
  // The newest version of the default domain that it knows.
  std::optional<int64_t> opset;
  // It needs every dim to be a number.
  bool static_shapes = false;
  // Null for DefaultRegistry().
  const OpRegistry* registry = nullptr;
};

// One line for each input and each node that the back end would refuse, with the causes. Nodes in
// subgraphs and in called functions count. Linear.
std::vector<std::string> FindMisfits(Model& model, const FitOptions& options);

}  // namespace graft

#endif  // GRAFT_PASSES_PARTITION_FIT_H_
