// Bringing nodes of any opsets to one.

#ifndef GRAFT_PASSES_OPSET_CONVERTER_H_
#define GRAFT_PASSES_OPSET_CONVERTER_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graft/ir/model.h"
#include "graft/ops/registry.h"
#include "graft/passes/inline_calls.h"

namespace graft::internal {

inline constexpr int64_t kOldestOpset = 7;

// Inlining, then expanding and converting. Calls are bound first, so that a function's nodes are
// converted with their attributes and types known.
struct Conversion {
  std::optional<InlineCallsOptions> inlining;
  // Chooses the standard operators to replace by their bodies. Empty for none.
  std::function<bool(const Node&)> should_expand;
  bool expands_foreign =
      false;  // `should_expand` is also asked about fusions outside the standard.
  int64_t opset = 0;
  // If false, each function keeps its opset, and is inlined only where that is its caller's.
  bool converts_functions = true;
  bool exact = false;
  const OpRegistry* registry = nullptr;  // Null for the default one.
};

// A node that could not be converted.
struct Blocker {
  std::string text;          // Names the node and the cause.
  std::string function;      // The FullName of the function that it is in, if any.
  int64_t needed_opset = 0;  // A newer opset in which this cause is gone, or 0.
};

struct ConversionResult {
  InlineReport report;
  std::vector<Blocker> blockers;  // If there are any, the model is spoiled.
  uint64_t type_misfits = 0;      // Nodes with a type that the opset does not admit.
};

// Linear in the result.
absl::StatusOr<ConversionResult> Convert(Model& model, const Conversion& conversion);
// What Convert would do, tried on a copy.
absl::StatusOr<ConversionResult> Rehearse(const Model& model, const Conversion& conversion);

// `headline`, and a line for each blocker.
absl::Status BlockedBy(std::string_view headline, const std::vector<Blocker>& blockers);

// The same in a model and in its copy.
std::string FullName(const OpName& name);

}  // namespace graft::internal

#endif  // GRAFT_PASSES_OPSET_CONVERTER_H_
