// Cutting out the part of a model between named values.

#ifndef GRAFT_PASSES_PARTITION_EXTRACT_H_
#define GRAFT_PASSES_PARTITION_EXTRACT_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graft/ir/model.h"
#include "graft/ops/registry.h"

namespace graft {

struct ExtractOptions {
  // Names of values of the main graph. Without inputs, those of the model that the outputs need
  // serve; without outputs, all of the model's.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  // Null for DefaultRegistry().
  const OpRegistry* registry = nullptr;
};

// A new model that computes the outputs from the inputs, with inferred types, the functions that it
// calls, and only its own weights, which it shares with `model`. Linear.
absl::StatusOr<std::unique_ptr<Model>> Extract(Model& model, const ExtractOptions& options);

}  // namespace graft

#endif  // GRAFT_PASSES_PARTITION_EXTRACT_H_
