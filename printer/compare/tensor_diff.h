// How two tensors differ.

#ifndef GRAFT_PRINTER_COMPARE_TENSOR_DIFF_H_
#define GRAFT_PRINTER_COMPARE_TENSOR_DIFF_H_

#include <string>

#include "absl/status/statusor.h"
#include "graft/ir/tensor.h"

namespace graft::diff {

// "in 3 of 12 elements, first at [0,2], by at most 0.5"; empty if they have the same type, dims
// and bits. It streams both.
absl::StatusOr<std::string> CompareTensors(const Tensor& a, const Tensor& b);

}  // namespace graft::diff

#endif  // GRAFT_PRINTER_COMPARE_TENSOR_DIFF_H_
