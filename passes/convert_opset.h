// Converting a model to another version of the default domain.

#ifndef GRAFT_PASSES_CONVERT_OPSET_H_
#define GRAFT_PASSES_CONVERT_OPSET_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graft/ir/model.h"

namespace graft {

class OpRegistry;

struct ConvertOpsetOptions {
  // Chooses operators to replace by their definitions, beside those that the opset lacks.
  std::function<bool(const Node&)> should_expand;
  // Does not take a size that is computed from dims to be positive, where a Reshape cannot have
  // `allowzero` or a Split needs `num_outputs`. That may add nodes.
  bool exact = false;
  // For the types of custom operators' results. Null for DefaultRegistry().
  const OpRegistry* registry = nullptr;
};

struct ConvertOpsetReport {
  std::vector<std::string> notices;  // What the user should hear.
};

// Raises or lowers the main graph, the functions and all subgraphs to `opset`, from 7 to 27, with
// the same results. The IR version follows. A function that cannot be converted on its own is
// inlined. An error names every node in the way, and leaves the model as it was. Linear.
absl::StatusOr<ConvertOpsetReport> ConvertOpset(Model& model, int64_t opset,
                                                const ConvertOpsetOptions& options = {});

}  // namespace graft

#endif  // GRAFT_PASSES_CONVERT_OPSET_H_
