// Matching the names that users type, and answering those that match nothing.

#ifndef GRAFT_PASSES_COMMON_NAMES_H_
#define GRAFT_PASSES_COMMON_NAMES_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "graft/ir/graph.h"

namespace graft::internal {

// `pattern` has a `*`, which stands for any text, and matches all of `name`.
bool MatchesPattern(std::string_view pattern, std::string_view name);

// In any letter case, and by NumPy's names too.
std::optional<ElementType> ElementTypeAsTyped(std::string_view name);

// Those of `names` that are a few slips away from `name`, the nearest first. Linear in `names`.
std::vector<std::string_view> NearNames(std::string_view name,
                                        absl::Span<const std::string_view> names);
// A few of those, and then of the names that contain it.
std::vector<std::string_view> SimilarNames(std::string_view name,
                                           absl::Span<const std::string_view> names);

// "'a', 'b'", with each name once and cut short if there are many; or "none".
std::string QuotedList(absl::Span<const std::string_view> names);

// The inputs, the other initializers, and then the nodes' results; not those of subgraphs.
void ForEachValue(const Graph& graph, absl::FunctionRef<void(Value&)> visit);

// The NotFound error for a name that no value of the main graph has, with what may be meant.
absl::Status NoSuchValue(Graph& main, std::string_view name);

}  // namespace graft::internal

#endif  // GRAFT_PASSES_COMMON_NAMES_H_
