// The constants that a user types for an input.

#ifndef GRAFT_PASSES_EDIT_LITERAL_H_
#define GRAFT_PASSES_EDIT_LITERAL_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "graft/ir/model.h"

namespace graft::internal {

// Reads a tensor in ONNX's text syntax, or bare elements that take what they lack from `type`:
// "0.5" fills a static shape, and "1, 2" and "[[1, 2], [3, 4]]" list the elements.
absl::StatusOr<const Tensor*> ParseLiteral(std::string_view text, const Type& type, Model& model);

}  // namespace graft::internal

#endif  // GRAFT_PASSES_EDIT_LITERAL_H_
