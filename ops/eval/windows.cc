// Operators that slide a window over the spatial axes.

#include "graft/ops/views/windows.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "graft/ops/eval/kernel.h"
#include "graft/ops/eval/lanes.h"
#include "graft/ops/eval/strides.h"
#include "graft/ops/eval/view_source.h"

namespace graft::eval {
namespace {

// With arguments up to this, no position overflows.
constexpr int64_t kMaxArgument = int64_t{1} << 30;
// What a window's tap reads where it is not on the input.
constexpr int64_t kOnPadding = -1;
constexpr int64_t kPastPadding = -2;

// Where the windows of a node lie in one channel of its first input.
class Windows {
 public:
  // False if the attributes are invalid, or runtimes disagree on them.
  bool Init(EvalContext& context, Ints kernel) {
    const WindowOp window(context);
    const Ints sizes = context.input(0)->dims.subspan(2);
    const size_t rank = sizes.size();
    if (kernel.size() != rank || !AreInRange(kernel, 1) || !AreInRange(window.strides(), 1) ||
        !AreInRange(window.dilations(), 1) || !AreInRange(window.pads(), 0)) {
      return false;
    }
    kernel_ = ListOf(kernel);
    for (size_t i = 0; i < rank; ++i) {
      const std::optional<WindowAxis> stepping = WindowAxisOf(window, i, rank);
      if (!stepping) return false;
      Axis axis = {*stepping, sizes[i]};
      const int64_t count = Place(window, (kernel[i] - 1) * axis.dilation + 1, axis);
      if (count < 1 || __builtin_mul_overflow(taps_, kernel[i], &taps_)) return false;
      axes_.push_back(axis);
      dims_.push_back(count);
    }
    position_.resize(rank);
    offsets_ = NewLanes<int64_t>(context, taps_);
    return offsets_ != nullptr;
  }

  Ints dims() const { return dims_; }
  int64_t taps() const { return taps_; }

  // For each tap of the next window, its offset in the channel, kOnPadding or kPastPadding.
  Ints Next() {
    IntList tap(axes_.size());
    for (int64_t i = 0; i < taps_; ++i, NextPosition(kernel_, tap)) offsets_[i] = OffsetOf(tap);
    NextPosition(dims_, position_);
    return {offsets_, static_cast<size_t>(taps_)};
  }

 private:
  struct Axis : WindowAxis {
    int64_t size;
  };

  static bool AreInRange(Ints list, int64_t least) {
    return std::all_of(list.begin(), list.end(),
                       [&](int64_t number) { return number >= least && number <= kMaxArgument; });
  }

  // Settles the axis's padding, and returns the number of windows; 0 to decline.
  static int64_t Place(const WindowOp& window, int64_t extent, Axis& axis) {
    const std::string_view mode = window.auto_pad();
    const bool rounds_up = window.ceil_mode();
    if (mode != "NOTSET" && (axis.pad_before != 0 || axis.pad_after != 0 || rounds_up)) return 0;
    if (mode == "SAME_UPPER" || mode == "SAME_LOWER") {
      const int64_t count = (axis.size + axis.stride - 1) / axis.stride;
      const int64_t total = (count - 1) * axis.stride + extent - axis.size;
      axis.pad_before = (mode == "SAME_UPPER" ? total : total + 1) / 2;
      axis.pad_after = total - axis.pad_before;
      return total >= 0 && axis.dilation == 1 ? count : 0;
    }
    const int64_t room = axis.size + axis.pad_before + axis.pad_after - extent;
    if ((mode != "NOTSET" && mode != "VALID") || room < 0) return 0;
    const int64_t last = (room + (rounds_up ? axis.stride - 1 : 0)) / axis.stride;
    // Rounding up adds no window that starts past the input.
    return rounds_up && last * axis.stride >= axis.size + axis.pad_before ? last : last + 1;
  }

  int64_t OffsetOf(Ints tap) const {
    int64_t offset = 0;
    for (size_t i = 0; i < axes_.size(); ++i) {
      const Axis& axis = axes_[i];
      const int64_t at = position_[i] * axis.stride + tap[i] * axis.dilation - axis.pad_before;
      if (at >= axis.size + axis.pad_after) return kPastPadding;
      offset = offset < 0 || at < 0 || at >= axis.size ? kOnPadding : offset * axis.size + at;
    }
    return offset;
  }

  std::vector<Axis> axes_;
  IntList kernel_;
  IntList dims_;
  IntList position_;
  int64_t taps_ = 1;
  int64_t* offsets_ = nullptr;
};

bool Conv(EvalContext& context) {
  const Array& x = *context.input(0);
  const Array& w = *context.input(ConvOp::kWeights);
  const Array* b = context.input(ConvOp::kBias);
  const int64_t groups = ConvOp(context).group();
  Windows windows;
  if (x.rank() < 3 || w.rank() != x.rank() || x.count == 0 || w.count == 0 || groups < 1 ||
      x.dims[1] % groups != 0 || x.dims[1] / groups != w.dims[1] || w.dims[0] % groups != 0 ||
      (b != nullptr && b->count != w.dims[0]) || !windows.Init(context, w.dims.subspan(2))) {
    return false;
  }
  const int64_t filters = w.dims[0];
  const int64_t filter_size = w.count / filters;
  IntList dims = {x.dims[0], filters};
  Append(dims, windows.dims());
  const Staged<double> out(context, 0, x.element, dims);
  if (!out.ok() || !context.Spend(out.count(), 2 * filter_size)) return false;
  const double* input = RealsOf(context, &x);
  const double* weights = RealsOf(context, &w);
  const double* bias = b != nullptr ? RealsOf(context, b) : NewLanes<double>(context, filters);
  if (input == nullptr || weights == nullptr || bias == nullptr) return false;
  const int64_t channel_size = Product(x.dims.subspan(2));
  const int64_t places = Product(windows.dims());
  for (int64_t place = 0; place < places; ++place) {
    const Ints taps = windows.Next();
    for (int64_t plane = 0; plane < x.dims[0] * filters; ++plane) {
      const int64_t filter = plane % filters;
      const int64_t first = plane / filters * x.dims[1] + filter / (filters / groups) * w.dims[1];
      const double* weight = weights + filter * filter_size;
      double sum = bias[filter];
      for (int64_t channel = first; channel < first + w.dims[1]; ++channel) {
        for (const int64_t tap : taps) {
          sum += *weight++ * (tap >= 0 ? input[channel * channel_size + tap] : 0);
        }
      }
      out[plane * places + place] = sum;
    }
  }
  return out.Store();
}

// Nothing where runtimes disagree.
std::optional<double> PoolWindow(const PoolOp& pool, const double* channel, Ints taps) {
  const auto power = static_cast<double>(pool.p());
  double sofar = pool.op() == Op::kMaxPool ? -HUGE_VAL : 0;
  int64_t inside = 0;
  for (const int64_t tap : taps) {
    if (tap < 0) continue;
    const double x = channel[tap];
    if (!std::isfinite(x)) return std::nullopt;
    ++inside;
    sofar = pool.op() == Op::kMaxPool  ? std::max(sofar, x)
            : pool.op() == Op::kLpPool ? sofar + std::pow(std::abs(x), power)
                                       : sofar + x;
  }
  if (inside == 0 || power < 1) return std::nullopt;
  if (pool.op() == Op::kMaxPool) return sofar;
  if (pool.op() == Op::kLpPool) return std::pow(sofar, 1 / power);
  if (!pool.count_include_pad()) return sofar / static_cast<double>(inside);
  if (std::count(taps.begin(), taps.end(), kPastPadding) > 0) return std::nullopt;
  return sofar / static_cast<double>(taps.size());
}

bool Pool(EvalContext& context) {
  const Array& x = *context.input(0);
  const PoolOp pool(context);
  Windows windows;
  if (x.rank() < 3 || x.count == 0 || !windows.Init(context, pool.kernel_shape())) return false;
  IntList dims = ListOf(x.dims.first(2));
  Append(dims, windows.dims());
  const Staged<double> out(context, 0, x.element, dims);
  const double* input = RealsOf(context, &x);
  if (!out.ok() || input == nullptr || !context.Spend(out.count(), 8 * windows.taps()))
    return false;
  const int64_t channel_size = Product(x.dims.subspan(2));
  const int64_t places = Product(windows.dims());
  for (int64_t place = 0; place < places; ++place) {
    const Ints taps = windows.Next();
    for (int64_t plane = 0; plane < dims[0] * dims[1]; ++plane) {
      const std::optional<double> pooled = PoolWindow(pool, input + plane * channel_size, taps);
      if (!pooled) return context.Decline(kUndefined);
      out[plane * places + place] = *pooled;
    }
  }
  return out.Store();
}

constexpr Kernel kKernels[] = {
    {Op::kAveragePool, Pool, 1, Kernel::kRounds},
    {Op::kConv, Conv, 2, Kernel::kRounds},
    {Op::kLpPool, Pool, 1, Kernel::kRounds, 2},
    {Op::kMaxPool, Pool},
};

}  // namespace

absl::Span<const Kernel> WindowKernels() { return kKernels; }

}  // namespace graft::eval
