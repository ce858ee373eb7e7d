// The evaluators of the standard operators, and how they read their arguments.

#ifndef GRAFT_OPS_EVAL_KERNEL_H_
#define GRAFT_OPS_EVAL_KERNEL_H_

#include <cstdint>
#include <optional>

#include "absl/types/span.h"
#include "graft/ir/constants.h"
#include "graft/ops/eval_context.h"

namespace graft::eval {

using Ints = absl::Span<const int64_t>;

struct Kernel {
  // On floats, IEEE 754 does not fix every bit of the result.
  static constexpr uint8_t kRounds = 1 << 0;
  // It needs only the type and dims of that input, whose data is null.
  static constexpr uint8_t kSkipsFirst = 1 << 1;
  static constexpr uint8_t kSkipsSecond = 1 << 2;

  Op op;
  // False declines: for the reason given to the context, or else for invalid arguments.
  bool (*run)(EvalContext& context);
  // So many inputs are present when it runs. Nothing else about them has been checked.
  uint8_t required_inputs = 1;
  uint8_t flags = 0;
  uint8_t since_version = 1;
};

absl::Span<const Kernel> ArithmeticKernels();
absl::Span<const Kernel> CastKernels();
absl::Span<const Kernel> GeneratorKernels();
absl::Span<const Kernel> IndexingKernels();
absl::Span<const Kernel> LinearKernels();
absl::Span<const Kernel> MathKernels();
absl::Span<const Kernel> MovementKernels();
absl::Span<const Kernel> NormalizationKernels();
absl::Span<const Kernel> ReductionKernels();
absl::Span<const Kernel> ReshapeKernels();
absl::Span<const Kernel> ResizeKernels();
absl::Span<const Kernel> WindowKernels();

inline constexpr char kUndefined[] = "the result is undefined, or runtimes disagree on it";
inline constexpr char kUnsupported[] = "this type or mode is not evaluated";
inline constexpr char kIndexOutOfRange[] = "an index is out of range";

// The elements of an integer input. False if it is absent, of another type, or too long.
bool ReadInts(EvalContext& context, size_t input, IntList& out);

// The only element of an array. Nothing if it is null, or has another type or count.
std::optional<int64_t> OnlyInt(const Array* array);
std::optional<double> OnlyNumber(const Array* array);

// The attribute `axis` or the operator's default, in [0, rank).
std::optional<int> AxisOf(const EvalContext& context, int rank);
// Brings each axis into [0, rank), and returns them as bits. Nothing if one is out of range or
// comes twice.
std::optional<uint64_t> NormalizeAxes(IntList& axes, int rank);
inline bool HasAxis(uint64_t axes, int axis) { return (axes >> axis & 1) != 0; }

// Of some of an array's dims, which cannot overflow.
inline int64_t Product(Ints dims) {
  int64_t product = 1;
  for (const int64_t dim : dims) product *= dim;
  return product;
}

// An array seen as [outer, size, inner].
struct Around {
  Around(Ints dims, int axis)
      : outer(Product(dims.first(axis))),
        size(dims[axis]),
        inner(Product(dims.subspan(axis + 1))) {}

  // The lines along the axis, and where one starts. Its elements are `inner` apart.
  int64_t lines() const { return outer * inner; }
  int64_t start(int64_t line) const { return line / inner * size * inner + line % inner; }

  int64_t outer;
  int64_t size;
  int64_t inner;
};

inline IntList ListOf(Ints items) { return {items.begin(), items.end()}; }
inline void Append(IntList& list, Ints items) {
  for (const int64_t item : items) list.push_back(item);
}

}  // namespace graft::eval

#endif  // GRAFT_OPS_EVAL_KERNEL_H_
