#include "graft/ops/eval/kernel.h"

#include "graft/ir/limits.h"
#include "graft/ops/eval/lanes.h"
#include "graft/ops/eval/view_source.h"

namespace graft::eval {

bool ReadInts(EvalContext& context, size_t input, IntList& out) {
  const Array* array = context.input(input);
  if (array == nullptr || !IsInteger(array->element)) return false;
  if (!context.Spend(array->count, sizeof(int64_t)) || !FitsInt64(*array)) return false;
  out.resize(array->count);
  Widen(*array, 0, array->count, out.data());
  return true;
}

std::optional<int64_t> OnlyInt(const Array* array) {
  if (array == nullptr || array->count != 1 || !IsIntegral(array->element) || !FitsInt64(*array)) {
    return std::nullopt;
  }
  int64_t number = 0;
  Widen(*array, 0, 1, &number);
  return number;
}

std::optional<double> OnlyNumber(const Array* array) {
  if (array == nullptr || array->count != 1 || !IsNumeric(array->element)) return std::nullopt;
  double number = 0;
  Widen(*array, 0, 1, &number);
  return number;
}

std::optional<int> AxisOf(const EvalContext& context, int rank) {
  return NormalizeAxis(AxisOp(context).axis(), rank);
}

std::optional<uint64_t> NormalizeAxes(IntList& axes, int rank) {
  if (rank > kMaxRank) return std::nullopt;
  uint64_t seen = 0;
  for (int64_t& axis : axes) {
    const std::optional<int> normal = NormalizeAxis(axis, rank);
    if (!normal || HasAxis(seen, *normal)) return std::nullopt;
    axis = *normal;
    seen |= uint64_t{1} << axis;
  }
  return seen;
}

}  // namespace graft::eval
