// Operators that slide a window over the spatial axes.

#include <algorithm>
#include <cmath>
#include <vector>

#include "graft/ops/eval/kernel.h"
#include "graft/ops/eval/lanes.h"
#include "graft/ops/eval/strides.h"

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
    const Node& node = context.node();
    const Ints sizes = context.input(0)->dims.subspan(2);
    const size_t rank = sizes.size();
    IntList strides;
    IntList dilations;
    IntList pads;
    if (!Read(kernel, rank, 1, kernel_) || kernel.empty() ||
        !Read(node.Ints(Attr::kStrides), rank, 1, strides) ||
        !Read(node.Ints(Attr::kDilations), rank, 1, dilations) ||
        !Read(node.Ints(Attr::kPads), 2 * rank, 0, pads)) {
      return false;
    }
    for (size_t i = 0; i < rank; ++i) {
      Axis axis = {sizes[i], strides[i], dilations[i], pads[i], pads[i + rank]};
      const int64_t count = Place(node, (kernel[i] - 1) * axis.dilation + 1, axis);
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
  struct Axis {
    int64_t size;
    int64_t stride;
    int64_t dilation;
    int64_t before;
    int64_t after;
  };

  static bool Read(Ints given, size_t count, int64_t least, IntList& out) {
    out = given.empty() ? IntList(count, least) : ListOf(given);
    return out.size() == count && std::all_of(out.begin(), out.end(), [&](int64_t number) {
             return number >= least && number <= kMaxArgument;
           });
  }

  // Settles the axis's padding, and returns the number of windows; 0 to decline.
  static int64_t Place(const Node& node, int64_t extent, Axis& axis) {
    const std::string_view mode = node.String(Attr::kAutoPad, "NOTSET");
    const bool rounds_up = node.Int(Attr::kCeilMode) != 0;
    if (mode != "NOTSET" && (axis.before != 0 || axis.after != 0 || rounds_up)) return 0;
    if (mode == "SAME_UPPER" || mode == "SAME_LOWER") {
      const int64_t count = (axis.size + axis.stride - 1) / axis.stride;
      const int64_t total = (count - 1) * axis.stride + extent - axis.size;
      axis.before = (mode == "SAME_UPPER" ? total : total + 1) / 2;
      axis.after = total - axis.before;
      return total >= 0 && axis.dilation == 1 ? count : 0;
    }
    const int64_t room = axis.size + axis.before + axis.after - extent;
    if ((mode != "NOTSET" && mode != "VALID") || room < 0) return 0;
    const int64_t last = (room + (rounds_up ? axis.stride - 1 : 0)) / axis.stride;
    // Rounding up adds no window that starts past the input.
    return rounds_up && last * axis.stride >= axis.size + axis.before ? last : last + 1;
  }

  int64_t OffsetOf(Ints tap) const {
    int64_t offset = 0;
    for (size_t i = 0; i < axes_.size(); ++i) {
      const Axis& axis = axes_[i];
      const int64_t at = position_[i] * axis.stride + tap[i] * axis.dilation - axis.before;
      if (at >= axis.size + axis.after) return kPastPadding;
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
  const Array& w = *context.input(1);
  const Array* b = context.input(2);
  const int64_t groups = context.node().Int(Attr::kGroup, 1);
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
std::optional<double> PoolWindow(const Node& node, const double* channel, Ints taps) {
  const auto power = static_cast<double>(node.Int(Attr::kP, 2));
  double sofar = node.op() == Op::kMaxPool ? -HUGE_VAL : 0;
  int64_t inside = 0;
  for (const int64_t tap : taps) {
    if (tap < 0) continue;
    const double x = channel[tap];
    if (!std::isfinite(x)) return std::nullopt;
    ++inside;
    sofar = node.op() == Op::kMaxPool  ? std::max(sofar, x)
            : node.op() == Op::kLpPool ? sofar + std::pow(std::abs(x), power)
                                       : sofar + x;
  }
  if (inside == 0 || power < 1) return std::nullopt;
  if (node.op() == Op::kMaxPool) return sofar;
  if (node.op() == Op::kLpPool) return std::pow(sofar, 1 / power);
  if (node.Int(Attr::kCountIncludePad) == 0) return sofar / static_cast<double>(inside);
  if (std::count(taps.begin(), taps.end(), kPastPadding) > 0) return std::nullopt;
  return sofar / static_cast<double>(taps.size());
}

bool Pool(EvalContext& context) {
  const Array& x = *context.input(0);
  Windows windows;
  if (x.rank() < 3 || x.count == 0 ||
      !windows.Init(context, context.node().Ints(Attr::kKernelShape))) {
    return false;
  }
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
      const std::optional<double> pooled =
          PoolWindow(context.node(), input + plane * channel_size, taps);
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
