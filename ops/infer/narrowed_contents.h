// Shapes that an exporter computes in int32, as TensorFlow's does. A product of dims may not fit
// there, so it is in no value's contents, and this looks back through a bounded number of
// producers.

#ifndef GRAFT_OPS_INFER_NARROWED_CONTENTS_H_
#define GRAFT_OPS_INFER_NARROWED_CONTENTS_H_

#include <optional>

#include "graft/ir/constants.h"

namespace graft::internal {

// What the elements of a short list of integers would be if no Cast wrapped. Each is right in the
// runs where it is within the range of int32. Nothing if one of them is unknown.
std::optional<DimList> UnwrappedElements(const Value& value);

}  // namespace graft::internal

#endif  // GRAFT_OPS_INFER_NARROWED_CONTENTS_H_
