#include "graft/passes/rules/common/reshape_target.h"

#include "graft/ops/dim_math.h"

namespace graft {

std::optional<IntList> ConstantReshapeTarget(const Type& from, Dims to) {
  IntList target;
  bool has_remainder = false;
  bool others_are_positive = true;
  for (const Dim dim : to) {
    if (dim.is_number() && dim.number() > 0) {
      target.push_back(dim.number());
    } else if (ProvablyEqual(dim, from.dim(static_cast<int64_t>(target.size())))) {
      target.push_back(0);
      others_are_positive &= LowerBound(dim) > 0;
    } else if (!std::exchange(has_remainder, true)) {
      target.push_back(-1);
    } else {
      return std::nullopt;
    }
  }
  if (has_remainder && !others_are_positive) return std::nullopt;
  return target;
}

}  // namespace graft
