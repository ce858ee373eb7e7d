// Joining two models into one. docs/editing.md is the guide.

#ifndef GRAFT_PASSES_COMPOSE_H_
#define GRAFT_PASSES_COMPOSE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "graft/ir/model.h"

namespace graft {

class OpRegistry;

struct ComposeOptions {
  // An output or an input of the first model, and the input of the second that it feeds. If there
  // are none, equal names are connected.
  std::vector<std::pair<std::string, std::string>> connections;
  // For the types of custom operators' results. Null for DefaultRegistry().
  const OpRegistry* registry = nullptr;
};

struct Composition {
  std::unique_ptr<Model> model;
  uint64_t num_connections = 0;
  uint64_t shared_bytes = 0;         // Of the weights that gave way to equal ones.
  std::vector<std::string> notices;  // What the user should hear.
};

// A model that runs `first` and then `second`, and refers to their weights. Its inputs and outputs
// are those that are left unconnected. The error is NotFound if a name matches nothing. Linear, and
// reads in full only weights whose samples are equal.
absl::StatusOr<Composition> Compose(const Model& first, const Model& second,
                                    const ComposeOptions& options = {});

}  // namespace graft

#endif  // GRAFT_PASSES_COMPOSE_H_
