// Dims that are known numbers.

#ifndef GRAFT_OPS_INFER_DIM_NUMBERS_H_
#define GRAFT_OPS_INFER_DIM_NUMBERS_H_

#include <optional>

#include "graft/ir/constants.h"

namespace graft {

// Nothing unless each dim is a number.
inline std::optional<IntList> NumbersIn(Dims dims) {
  IntList numbers;
  for (const Dim dim : dims) {
    if (!dim.is_number()) return std::nullopt;
    numbers.push_back(dim.number());
  }
  return numbers;
}

}  // namespace graft

#endif  // GRAFT_OPS_INFER_DIM_NUMBERS_H_
