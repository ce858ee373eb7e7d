// The inliner's core, which knows nothing of what operators mean. A program that only loads,
// inlines and saves links little more than the IR with it. Inline, in passes/inline.h, adds opset
// conversion and the bodies of standard operators.

#ifndef GRAFT_PASSES_INLINE_CALLS_H_
#define GRAFT_PASSES_INLINE_CALLS_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graft/ir/limits.h"
#include "graft/ir/model.h"

namespace graft {

// Chooses the calls to replace. It is asked about a call where it is written, and again about each
// copy of it, and must give the same answer. An empty filter chooses all.
using CallFilter = std::function<bool(const Node& call)>;

struct InlineCallsOptions {
  CallFilter filter;
  // Its functions serve for chosen calls of names that the model does not define.
  const Model* library = nullptr;
  // A larger result is refused. Each call counts as a node too.
  int64_t max_nodes = kMaxNodes;
  // Hears of each node that is copied. Whoever sets it takes on converting those nodes: a function
  // is then inlined even if it imports another version of the default domain than its caller.
  std::function<void(const Node& original, Node& copy)> on_copy;
};

struct InlineReport {
  uint64_t calls = 0;                // Replaced by their function's body.
  uint64_t operators = 0;            // Standard ones replaced by their definition.
  uint64_t functions_removed = 0;    // Of the model's own.
  std::vector<std::string> notices;  // What the user should hear, such as why a chosen call stays.
};

// Replaces the chosen calls by their functions' bodies: in the main graph, in subgraphs, in what it
// has just inlined, and in the functions that stay. Then it removes the functions that nothing
// calls. Linear in the result. After an error no graph has changed.
absl::StatusOr<InlineReport> InlineCalls(Model& model, const InlineCallsOptions& options = {});

}  // namespace graft

#endif  // GRAFT_PASSES_INLINE_CALLS_H_
