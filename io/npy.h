// Reading NumPy's .npy files.

#ifndef GRAFT_IO_NPY_H_
#define GRAFT_IO_NPY_H_

#include <string>

#include "absl/status/statusor.h"
#include "graft/ir/model.h"

namespace graft {

// An array of numbers or bools, as a tensor of `model`. Its data stays in the file until it is
// needed, unless it is big-endian or in Fortran order. The error names the file and the cause.
absl::StatusOr<const Tensor*> LoadNpy(const std::string& path, Model& model);

}  // namespace graft

#endif  // GRAFT_IO_NPY_H_
