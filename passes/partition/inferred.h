// The first step of every verb that cuts a model.

#ifndef GRAFT_PASSES_PARTITION_INFERRED_H_
#define GRAFT_PASSES_PARTITION_INFERRED_H_

#include <optional>

#include "graft/ir/model.h"
#include "graft/ir/settle.h"
#include "graft/ops/inference.h"
#include "graft/ops/registry.h"

namespace graft {

// Gives every value under the main graph its name and its facts.
class Inferred {
 public:
  // A null registry is DefaultRegistry().
  Inferred(Model& model, const OpRegistry* registry)
      : inference_(model,
                   registry != nullptr ? *registry : own_registry_.emplace(DefaultRegistry())) {
    Settle(model);
    inference_.InferAll(model.graph());
  }

  Inference& inference() { return inference_; }

 private:
  std::optional<OpRegistry> own_registry_;
  Inference inference_;
};

}  // namespace graft

#endif  // GRAFT_PASSES_PARTITION_INFERRED_H_
