// Telling how large a model will be once it is inlined.

#ifndef GRAFT_PASSES_INLINE_SIZE_H_
#define GRAFT_PASSES_INLINE_SIZE_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "graft/ir/model.h"

namespace graft::internal {

// The number of nodes that inlining the chosen calls makes. It is an error if the result would pass
// `max_nodes` or kMaxGraphNesting, or a chosen call does not fit its function. Copies of too many
// bytes are one with the code kResourceExhausted. Linear in the model as it is now.
absl::StatusOr<int64_t> CountInlinedNodes(const Model& model,
                                          absl::FunctionRef<bool(const Node&)> is_chosen,
                                          int64_t max_nodes);

// The function's default for the attribute `name`, or null.
const Attribute* DefaultOf(const Function& function, std::string_view name);

// For messages: "'domain:name'", with the overload if it has one.
std::string QuotedName(const OpName& name);

}  // namespace graft::internal

#endif  // GRAFT_PASSES_INLINE_SIZE_H_
