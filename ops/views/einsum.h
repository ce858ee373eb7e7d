// What an Einsum's equation says of each axis.

#ifndef GRAFT_OPS_VIEWS_EINSUM_H_
#define GRAFT_OPS_VIEWS_EINSUM_H_

#include <optional>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "graft/ir/constants.h"

namespace graft {

// A label for each axis: a letter's code, or from 256 on an axis of the ellipsis, counted from its
// end. The inputs have these `ranks`, and the result comes last. Nothing if they do not fit.
std::optional<std::vector<IntList>> EinsumLabels(std::string_view equation,
                                                 absl::Span<const int> ranks);

}  // namespace graft

#endif  // GRAFT_OPS_VIEWS_EINSUM_H_
