// Operators that scale elements by the statistics of their neighbours.

#include <cmath>
#include <functional>

#include "graft/ops/eval/kernel.h"
#include "graft/ops/eval/lanes.h"
#include "graft/ops/eval/strides.h"
#include "graft/ops/eval/view_source.h"
#include "graft/ops/views/constant_arguments.h"

namespace graft::eval {
namespace {

struct Moments {
  double mean = 0;
  double inverse_deviation = 0;
};

Moments Standardize(double* x, int64_t count, double epsilon, bool centers) {
  Moments moments;
  for (int64_t i = 0; i < count && centers; ++i) moments.mean += x[i];
  moments.mean /= static_cast<double>(count);
  double squares = 0;
  for (int64_t i = 0; i < count; ++i) {
    x[i] -= moments.mean;
    squares += x[i] * x[i];
  }
  moments.inverse_deviation = 1 / std::sqrt(squares / static_cast<double>(count) + epsilon);
  for (int64_t i = 0; i < count; ++i) x[i] *= moments.inverse_deviation;
  return moments;
}

// The first input as doubles, in the first result.
class InPlace : public Staged<double> {
 public:
  InPlace(EvalContext& context, ElementType element)
      : Staged(context, 0, element, context.input(0)->dims), context_(context) {
    const Array& x = *context.input(0);
    is_loaded_ = Staged::ok() && IsReal(x.element) && x.count > 0 && context.Spend(x.count, 8);
    if (is_loaded_) Widen(x, 0, x.count, data());
  }

  bool is_loaded() const { return is_loaded_; }

  // Combines each element with its counterpart in `input`, which is seen with `dims`.
  template <typename Function>
  bool Update(size_t input, Ints dims, const Function& function) const {
    const Ints own = context_.input(0)->dims;
    const double* numbers = RealsOf(context_, context_.input(input));
    if (numbers == nullptr || !BroadcastsTo(dims, own) ||
        Product(dims) != context_.input(input)->count) {
      return false;
    }
    Walker walker(own, BroadcastStrides(dims, own));
    for (int64_t i = 0; i < count(); ++i, walker.Next()) {
      data()[i] = function(data()[i], numbers[walker.offset()]);
    }
    return true;
  }
  bool Scale(size_t input, Ints dims) const { return Update(input, dims, std::multiplies<>()); }
  bool Shift(size_t input, Ints dims) const { return Update(input, dims, std::plus<>()); }

 private:
  EvalContext& context_;
  bool is_loaded_;
};

// The dims under which a list with one number for each channel broadcasts.
IntList ChannelDims(const Array& x) {
  IntList dims(x.rank() - 1, 1);
  dims[0] = x.dims[1];
  return dims;
}

bool BatchNormalization(EvalContext& context) {
  using Norm = BatchNormalizationOp;
  const Norm norm(context);
  const Array& x = *context.input(0);
  if (!IsInference(norm) || !norm.spatial() || x.rank() < 2) return context.Decline(kUnsupported);
  const InPlace y(context, x.element);
  const IntList dims = ChannelDims(x);
  const double epsilon = norm.epsilon();
  // A runtime that first multiplies the mean by the scale gets NaN in place of an infinity.
  bool divides_by_zero = false;
  const auto divide = [&](double centered, double var) {
    divides_by_zero = divides_by_zero || var + epsilon == 0;
    return centered / std::sqrt(var + epsilon);
  };
  return y.is_loaded() && y.Update(Norm::kMean, dims, std::minus<>()) &&
         y.Update(Norm::kVar, dims, divide) && (!divides_by_zero || context.Decline(kUndefined)) &&
         y.Scale(Norm::kScale, dims) && y.Shift(Norm::kBias, dims) && y.Store();
}

bool NormalizeGroups(EvalContext& context, int64_t groups) {
  using Norm = GroupNormalizationOp;
  const Array& x = *context.input(0);
  const InPlace y(context, x.element);
  if (!y.is_loaded() || groups < 1 || x.dims[1] % groups != 0) return false;
  const int64_t size = x.count / x.dims[0] / groups;
  for (int64_t start = 0; start < x.count; start += size) {
    Standardize(y.data() + start, size, Norm(context).epsilon(), /*centers=*/true);
  }
  return y.Scale(Norm::kScale, ChannelDims(x)) && y.Shift(Norm::kBias, ChannelDims(x)) && y.Store();
}

bool InstanceNormalization(EvalContext& context) {
  return context.input(0)->rank() >= 3 && NormalizeGroups(context, context.input(0)->dims[1]);
}

bool GroupNormalization(EvalContext& context) {
  return context.input(0)->rank() >= 2 &&
         NormalizeGroups(context, GroupNormalizationOp(context).num_groups());
}

// Also RMSNormalization, which does not center.
bool LayerNormalization(EvalContext& context) {
  using Norm = LayerNormalizationOp;
  const Norm norm(context);
  const Array& x = *context.input(0);
  const std::optional<int> axis = AxisOf(context, x.rank());
  if (norm.stash_type() != ElementType::kFloat) return context.Decline(kUnsupported);
  const InPlace y(context, context.input(Norm::kScale)->element);
  if (!axis || !y.is_loaded()) return false;
  IntList row_dims = ListOf(x.dims.first(*axis));
  row_dims.resize(x.dims.size(), 1);
  const MutableArray* statistics[2] = {};
  for (const size_t i : {0, 1}) {
    if (norm.node().output(i + 1) == nullptr) continue;
    statistics[i] = context.NewResult(i + 1, ElementType::kFloat, row_dims);
    if (statistics[i] == nullptr) return false;
  }
  const int64_t size = Product(x.dims.subspan(*axis));
  for (int64_t row = 0; row * size < x.count; ++row) {
    const Moments moments = Standardize(y.data() + row * size, size, norm.epsilon(),
                                        norm.op() == Op::kLayerNormalization);
    if (statistics[0] != nullptr) Narrow(&moments.mean, 1, *statistics[0], row);
    if (statistics[1] != nullptr) Narrow(&moments.inverse_deviation, 1, *statistics[1], row);
  }
  return y.Scale(Norm::kScale, context.input(Norm::kScale)->dims) &&
         (context.input(Norm::kBias) == nullptr ||
          y.Shift(Norm::kBias, context.input(Norm::kBias)->dims)) &&
         y.Store();
}

bool LpNormalization(EvalContext& context) {
  const Array& x = *context.input(0);
  const std::optional<int> axis = AxisOf(context, x.rank());
  const int64_t p = LpNormalizationOp(context).p();
  const InPlace y(context, x.element);
  if (!axis || (p != 1 && p != 2) || !y.is_loaded()) return false;
  const Around around(x.dims, *axis);
  const int64_t end = around.size * around.inner;
  for (int64_t line = 0; line < around.lines(); ++line) {
    double* at = y.data() + around.start(line);
    double norm = 0;
    for (int64_t i = 0; i < end; i += around.inner)
      norm += p == 1 ? std::abs(at[i]) : at[i] * at[i];
    if (p == 2) norm = std::sqrt(norm);
    for (int64_t i = 0; i < end && norm != 0; i += around.inner) at[i] /= norm;
  }
  return y.Store();
}

constexpr Kernel kKernels[] = {
    {Op::kBatchNormalization, BatchNormalization, 5, Kernel::kRounds},
    {Op::kGroupNormalization, GroupNormalization, 3, Kernel::kRounds, 21},
    {Op::kInstanceNormalization, InstanceNormalization, 3, Kernel::kRounds},
    {Op::kLayerNormalization, LayerNormalization, 2, Kernel::kRounds},
    {Op::kLpNormalization, LpNormalization, 1, Kernel::kRounds},
    {Op::kRMSNormalization, LayerNormalization, 2, Kernel::kRounds},
};

}  // namespace

absl::Span<const Kernel> NormalizationKernels() { return kKernels; }

}  // namespace graft::eval
