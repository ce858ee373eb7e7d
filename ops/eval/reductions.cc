// Operators that combine or rank the elements along axes.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "graft/ops/eval/kernel.h"
#include "graft/ops/eval/lanes.h"
#include "graft/ops/eval/strides.h"
#include "graft/ops/eval/view_source.h"

namespace graft::eval {
namespace {

// Which element of the result each element of the input goes to.
struct Reduction {
  IntList dims;
  IntList strides;
  int64_t terms = 1;  // In each element of the result.
};

Reduction ReductionOver(const Array& x, uint64_t axes, bool keep_dims) {
  Reduction reduction;
  IntList kept = ListOf(x.dims);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (HasAxis(axes, axis)) reduction.terms *= std::exchange(kept[axis], 1);
    if (keep_dims || !HasAxis(axes, axis)) reduction.dims.push_back(kept[axis]);
  }
  reduction.strides = BroadcastStrides(kept, kept);
  return reduction;
}

bool HasNan(const double* numbers, int64_t count) {
  return std::any_of(numbers, numbers + count, [](double x) { return std::isnan(x); });
}

double Step(Op op, double sofar, double x) {
  switch (op) {
    case Op::kReduceL1:
      return sofar + std::abs(x);
    case Op::kReduceL2:
    case Op::kReduceSumSquare:
      return sofar + x * x;
    case Op::kReduceLogSumExp:
      return std::max(sofar, x) + std::log1p(std::exp(-std::abs(sofar - x)));
    case Op::kReduceMax:
      return std::max(sofar, x);
    case Op::kReduceMin:
      return std::min(sofar, x);
    case Op::kReduceProd:
      return sofar * x;
    default:
      return sofar + x;
  }
}

bool ReduceReals(EvalContext& context, Op op, const Reduction& reduction) {
  const Array& x = *context.input(0);
  const bool is_extreme = op == Op::kReduceMax || op == Op::kReduceMin;
  const double initial = op == Op::kReduceMax || op == Op::kReduceLogSumExp ? -HUGE_VAL
                         : op == Op::kReduceMin                             ? HUGE_VAL
                         : op == Op::kReduceProd                            ? 1
                                                                            : 0;
  const Staged<double> out(context, 0, x.element, reduction.dims, initial);
  if (!out.ok() || !context.Spend(x.count, 4)) return false;
  Walker walker(x.dims, reduction.strides);
  double block[kBlock];
  for (int64_t done = 0; done < x.count; done += kBlock) {
    const int64_t size = std::min(kBlock, x.count - done);
    Widen(x, done, size, block);
    if ((is_extreme && HasNan(block, size)) ||
        (op == Op::kReduceLogSumExp && std::count(block, block + size, HUGE_VAL) > 0)) {
      return context.Decline(kUndefined);
    }
    for (int64_t i = 0; i < size; ++i, walker.Next()) {
      out[walker.offset()] = Step(op, out[walker.offset()], block[i]);
    }
  }
  if (op == Op::kReduceLogSumExp && HasNan(out.data(), out.count())) {
    return context.Decline(kUndefined);
  }
  for (int64_t i = 0; i < out.count(); ++i) {
    if (op == Op::kReduceMean) out[i] /= static_cast<double>(reduction.terms);
    if (op == Op::kReduceL2) out[i] = std::sqrt(out[i]);
    if (op == Op::kReduceLogSum) out[i] = std::log(out[i]);
  }
  return out.Store();
}

// False on overflow, where some runtimes wrap and others saturate.
bool Step(Op op, int64_t& sofar, int64_t x) {
  switch (op) {
    case Op::kReduceL1:
      return x < 0 ? !__builtin_sub_overflow(sofar, x, &sofar)
                   : !__builtin_add_overflow(sofar, x, &sofar);
    case Op::kReduceSumSquare:
      return !__builtin_mul_overflow(x, x, &x) && !__builtin_add_overflow(sofar, x, &sofar);
    case Op::kReduceMax:
      sofar = std::max(sofar, x);
      return true;
    case Op::kReduceMin:
      sofar = std::min(sofar, x);
      return true;
    case Op::kReduceProd:
      return !__builtin_mul_overflow(sofar, x, &sofar);
    default:
      return !__builtin_add_overflow(sofar, x, &sofar);
  }
}

bool ReduceIntegers(EvalContext& context, Op op, const Reduction& reduction) {
  const Array& x = *context.input(0);
  const int64_t* numbers = IntegersOf(context, &x);
  if (numbers == nullptr || op == Op::kReduceL2 || op == Op::kReduceLogSum ||
      op == Op::kReduceLogSumExp) {
    return context.Decline(kUnsupported);
  }
  const IntRange range(x.element);
  const int64_t initial = op == Op::kReduceMax    ? range.least
                          : op == Op::kReduceMin  ? range.most
                          : op == Op::kReduceProd ? 1
                                                  : 0;
  if (reduction.terms == 0 && (op == Op::kReduceMax || op == Op::kReduceMin)) {
    return context.Decline(kUndefined);
  }
  const Staged<int64_t> out(context, 0, x.element, reduction.dims, initial);
  if (!out.ok()) return false;
  Walker walker(x.dims, reduction.strides);
  for (int64_t i = 0; i < x.count; ++i, walker.Next()) {
    int64_t& sofar = out[walker.offset()];
    if (!Step(op, sofar, numbers[i]) || !range.Contains(sofar)) return context.Decline(kUndefined);
  }
  for (int64_t i = 0; i < out.count() && op == Op::kReduceMean; ++i) out[i] /= reduction.terms;
  return out.Store();
}

bool ReduceAs(EvalContext& context, Op op, const Reduction& reduction) {
  if (op == Op::kReduceMean && reduction.terms == 0) return context.Decline(kUndefined);
  return IsReal(context.input(0)->element) ? ReduceReals(context, op, reduction)
                                           : ReduceIntegers(context, op, reduction);
}

bool Reduce(EvalContext& context) {
  const ReduceOp reduce(context);
  const Array& x = *context.input(0);
  MaybeInts axes = reduce.axes();
  std::optional<uint64_t> listed = axes ? NormalizeAxes(*axes, x.rank()) : std::nullopt;
  if (!listed) return false;
  if (axes->empty() && !reduce.noop_with_empty_axes()) listed = ~uint64_t{0};
  // With no axes, runtimes differ on whether the elements are still squared, and so on.
  const Op op = reduce.op();
  if (*listed == 0 && (op == Op::kReduceL1 || op == Op::kReduceL2 || op == Op::kReduceLogSum ||
                       op == Op::kReduceSumSquare)) {
    return context.Decline(kUndefined);
  }
  return ReduceAs(context, op, ReductionOver(x, *listed, reduce.keepdims()));
}

template <Op kReduction>
bool GlobalPool(EvalContext& context) {
  const Array& x = *context.input(0);
  return x.rank() >= 3 && x.count > 0 &&
         ReduceAs(context, kReduction, ReductionOver(x, ~uint64_t{3}, /*keep_dims=*/true));
}

// Integers that are ordered as the input's elements are. Null if those have no order.
const int64_t* SortKeys(EvalContext& context, const Array& x) {
  if (!IsReal(x.element)) return IntegersOf(context, &x);
  const double* numbers = RealsOf(context, &x);
  int64_t* keys = NewLanes<int64_t>(context, x.count);
  if (numbers == nullptr || keys == nullptr) return nullptr;
  if (HasNan(numbers, x.count)) {
    context.Decline(kUndefined);
    return nullptr;
  }
  for (int64_t i = 0; i < x.count; ++i) {
    const double magnitude = std::abs(numbers[i]);
    std::memcpy(&keys[i], &magnitude, sizeof magnitude);
    if (numbers[i] < 0) keys[i] = -keys[i];
  }
  return keys;
}

// The position of the first, or last, of a line's largest or smallest keys.
int64_t BestOf(const int64_t* line, const Around& around, bool largest, bool last) {
  int64_t best = 0;
  for (int64_t i = 1; i < around.size; ++i) {
    const int64_t key = line[i * around.inner];
    const int64_t rival = line[best * around.inner];
    if (key == rival ? last : (key > rival) == largest) best = i;
  }
  return best;
}

bool ArgExtreme(EvalContext& context) {
  const ArgReduceOp reduce(context);
  const Array& x = *context.input(0);
  const std::optional<int> axis = AxisOf(context, x.rank());
  if (!axis) return false;
  if (x.count == 0) return context.Decline(kUndefined);
  const Reduction reduction = ReductionOver(x, uint64_t{1} << *axis, reduce.keepdims());
  const MutableArray* out = context.NewResult(0, ElementType::kInt64, reduction.dims);
  const int64_t* keys = SortKeys(context, x);
  if (out == nullptr || keys == nullptr) return false;
  const Around around(x.dims, *axis);
  const bool last = reduce.select_last_index();
  for (int64_t line = 0; line < out->count; ++line) {
    out->writable<int64_t>()[line] =
        BestOf(keys + around.start(line), around, reduce.op() == Op::kArgMax, last);
  }
  return true;
}

bool TopK(EvalContext& context) {
  const TopKOp top(context);
  const Array& x = *context.input(0);
  const std::optional<int> axis = AxisOf(context, x.rank());
  const std::optional<int64_t> k =
      context.version() < 10 ? top.k_attribute(-1) : OnlyInt(context.input(TopKOp::kK));
  if (!axis || !k || *k < 0 || *k > x.dims[*axis]) return false;
  if (!top.sorted() && *k > 1) return context.Decline(kUndefined);
  IntList dims = ListOf(x.dims);
  dims[*axis] = *k;
  const MutableArray* values = context.NewResult(0, x.element, dims);
  const MutableArray* indices = context.NewResult(1, ElementType::kInt64, dims);
  if (values == nullptr || indices == nullptr || !context.Spend(x.count, 32)) return false;
  const Around from(x.dims, *axis);
  const Around to(dims, *axis);
  const int64_t* keys = SortKeys(context, x);
  int64_t* order = NewLanes<int64_t>(context, from.size);
  if (keys == nullptr || order == nullptr) return false;
  const bool largest = top.largest();
  for (int64_t line = 0; line < from.lines(); ++line) {
    const int64_t* key = keys + from.start(line);
    std::iota(order, order + from.size, 0);
    std::partial_sort(order, order + *k, order + from.size, [&](int64_t a, int64_t b) {
      const int64_t left = key[a * from.inner];
      const int64_t right = key[b * from.inner];
      return left == right ? a < b : (left > right) == largest;
    });
    for (int64_t i = 0; i < *k; ++i) {
      const int64_t target = to.start(line) + i * to.inner;
      CopyElements(x, from.start(line) + order[i] * from.inner, *values, target);
      indices->writable<int64_t>()[target] = order[i];
    }
  }
  return true;
}

// The lines that Softmax and its kin work on. Before version 13, all axes from `axis` on are one.
std::optional<Around> SoftmaxLines(const EvalContext& context) {
  const Array& x = *context.input(0);
  const std::optional<int> axis = AxisOf(context, x.rank());
  if (!axis || !IsReal(x.element)) return std::nullopt;
  Around around(x.dims, *axis);
  if (context.version() < 13) around.size *= std::exchange(around.inner, 1);
  return around;
}

bool Hardmax(EvalContext& context) {
  const Array& x = *context.input(0);
  const std::optional<Around> around = SoftmaxLines(context);
  if (!around) return false;
  const Staged<double> out(context, 0, x.element, x.dims);
  const int64_t* keys = SortKeys(context, x);
  if (!out.ok() || keys == nullptr) return false;
  for (int64_t line = 0; line < around->lines() && x.count > 0; ++line) {
    const int64_t start = around->start(line);
    out[start + BestOf(keys + start, *around, /*largest=*/true, /*last=*/false) * around->inner] =
        1;
  }
  return out.Store();
}

bool Softmax(EvalContext& context) {
  const Array& x = *context.input(0);
  const std::optional<Around> around = SoftmaxLines(context);
  if (!around) return false;
  const Staged<double> out(context, 0, x.element, x.dims);
  if (!out.ok() || !context.Spend(x.count, 16)) return false;
  Widen(x, 0, x.count, out.data());
  const bool takes_log = context.node().op() == Op::kLogSoftmax;
  const int64_t step = around->inner;
  const int64_t end = around->size * step;
  for (int64_t line = 0; line < around->lines() && x.count > 0; ++line) {
    double* y = out.data() + around->start(line);
    double largest = -HUGE_VAL;
    double sum = 0;
    for (int64_t i = 0; i < end; i += step) largest = std::max(largest, y[i]);
    for (int64_t i = 0; i < end; i += step) sum += std::exp(y[i] - largest);
    if (std::isnan(sum)) return context.Decline(kUndefined);
    const double log_sum = std::log(sum);
    for (int64_t i = 0; i < end; i += step) {
      y[i] = takes_log ? y[i] - largest - log_sum : std::exp(y[i] - largest) / sum;
    }
  }
  return out.Store();
}

bool Advance(Op op, int64_t& sofar, int64_t x) { return Step(op, sofar, x); }
bool Advance(Op op, double& sofar, double x) {
  sofar = Step(op, sofar, x);
  return true;
}

template <typename Lane>
bool Scan(EvalContext& context, const Around& around, const Lane* numbers) {
  const CumulativeOp scan(context);
  const Array& x = *context.input(0);
  const Staged<Lane> out(context, 0, x.element, x.dims);
  if (numbers == nullptr || !out.ok()) return false;
  const Op op = scan.op() == Op::kCumSum ? Op::kReduceSum : Op::kReduceProd;
  const bool exclusive = scan.exclusive();
  const bool reverse = scan.reverse();
  for (int64_t line = 0; line < around.lines(); ++line) {
    Lane sofar = op == Op::kReduceSum ? 0 : 1;
    for (int64_t i = 0; i < around.size; ++i) {
      const int64_t at = around.start(line) + (reverse ? around.size - 1 - i : i) * around.inner;
      const Lane before = sofar;
      if (!Advance(op, sofar, numbers[at])) return context.Decline(kUndefined);
      out[at] = exclusive ? before : sofar;
    }
  }
  return out.Store();
}

bool Cumulate(EvalContext& context) {
  const Array& x = *context.input(0);
  const std::optional<int64_t> given = OnlyInt(context.input(CumulativeOp::kAxis));
  const std::optional<int> axis = given ? NormalizeAxis(*given, x.rank()) : std::nullopt;
  if (!axis) return false;
  const Around around(x.dims, *axis);
  return IsReal(x.element) ? Scan(context, around, RealsOf(context, &x))
                           : Scan(context, around, IntegersOf(context, &x));
}

constexpr Kernel kKernels[] = {
    {Op::kArgMax, ArgExtreme},
    {Op::kArgMin, ArgExtreme},
    {Op::kCumProd, Cumulate, 2, Kernel::kRounds},
    {Op::kCumSum, Cumulate, 2, Kernel::kRounds},
    {Op::kGlobalAveragePool, GlobalPool<Op::kReduceMean>, 1, Kernel::kRounds},
    {Op::kGlobalMaxPool, GlobalPool<Op::kReduceMax>},
    {Op::kHardmax, Hardmax},
    {Op::kLogSoftmax, Softmax, 1, Kernel::kRounds},
    {Op::kReduceL1, Reduce, 1, Kernel::kRounds},
    {Op::kReduceL2, Reduce, 1, Kernel::kRounds},
    {Op::kReduceLogSum, Reduce, 1, Kernel::kRounds},
    {Op::kReduceLogSumExp, Reduce, 1, Kernel::kRounds},
    {Op::kReduceMax, Reduce},
    {Op::kReduceMean, Reduce, 1, Kernel::kRounds},
    {Op::kReduceMin, Reduce},
    {Op::kReduceProd, Reduce, 1, Kernel::kRounds},
    {Op::kReduceSum, Reduce, 1, Kernel::kRounds},
    {Op::kReduceSumSquare, Reduce, 1, Kernel::kRounds},
    {Op::kSoftmax, Softmax, 1, Kernel::kRounds},
    {Op::kTopK, TopK},
};

}  // namespace

absl::Span<const Kernel> ReductionKernels() { return kKernels; }

}  // namespace graft::eval
