// The choices of ChangePrecision as a user types them.

#ifndef GRAFT_VERBS_PRECISION_NAMES_H_
#define GRAFT_VERBS_PRECISION_NAMES_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "graft/passes/precision.h"

namespace graft::verbs {

absl::StatusOr<ElementType> PrecisionNamed(std::string_view name);
absl::StatusOr<Quantization> QuantizationNamed(std::string_view name);

}  // namespace graft::verbs

#endif  // GRAFT_VERBS_PRECISION_NAMES_H_
