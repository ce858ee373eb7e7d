// Rules that are data, as the driver sees them.

#ifndef GRAFT_PASSES_ENGINE_LOADED_RULES_H_
#define GRAFT_PASSES_ENGINE_LOADED_RULES_H_

#include <string_view>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "graft/passes/rewriter.h"

namespace graft::internal {

class LoadedRules {
 public:
  virtual ~LoadedRules() = default;

  // Tries them on a node, which may be opaque. The name of the one that fired, or else empty.
  virtual std::string_view Apply(Node& node, Rewriter& rewriter, absl::Status& error) = 0;
};

// As the public one. `loaded`, unless it is null, gets a sweep before all others.
absl::Status ApplyRules(Model& model, absl::Span<const Rule* const> rules, LoadedRules* loaded,
                        const OpRegistry& registry, const OptimizeOptions& options,
                        OptimizeReport& report);

}  // namespace graft::internal

#endif  // GRAFT_PASSES_ENGINE_LOADED_RULES_H_
