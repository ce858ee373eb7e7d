// Resampling, which exports apply to tables of position embeddings.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "graft/ir/limits.h"
#include "graft/ops/eval/kernel.h"
#include "graft/ops/eval/lanes.h"
#include "graft/ops/eval/strides.h"
#include "graft/ops/eval/view_source.h"

namespace graft::eval {
namespace {

// Up to this size a float holds every position.
constexpr int64_t kMaxSize = int64_t{1} << 23;

struct Axis {
  int64_t from;
  int64_t to;
  double scale = 1;
};

// Before version 11 there are only scales, and one way to find a source.
bool IsLegacy(const EvalContext& context) { return context.version() < 11; }

bool ReadScales(EvalContext& context, std::vector<double>& scales) {
  const Array* input = context.input(ResizeOp(context).scales_index());
  if (input == nullptr) {
    const FloatSpan given = ResizeOp(context).scales_attribute();
    scales.assign(given.begin(), given.end());
    return true;
  }
  if (input->element != ElementType::kFloat || input->count > kMaxRank) return false;
  scales.assign(input->as<float>(), input->as<float>() + input->count);
  return true;
}

bool ReadAxes(EvalContext& context, std::vector<Axis>& axes) {
  const Array& x = *context.input(0);
  IntList listed = ListOf(ResizeOp(context).axes());
  if (listed.empty()) {
    listed.resize(x.dims.size());
    std::iota(listed.begin(), listed.end(), 0);
  }
  IntList sizes;
  std::vector<double> scales;
  if (!NormalizeAxes(listed, x.rank()) || !ReadScales(context, scales) ||
      (context.input(ResizeOp::kSizes) != nullptr && !ReadInts(context, ResizeOp::kSizes, sizes)) ||
      sizes.empty() == scales.empty() || sizes.size() + scales.size() != listed.size()) {
    return false;
  }
  for (const int64_t size : x.dims) axes.push_back({size, size});
  for (size_t i = 0; i < listed.size(); ++i) {
    Axis& axis = axes[listed[i]];
    const auto from = static_cast<double>(axis.from);
    axis.scale = sizes.empty() ? scales[i] : static_cast<double>(sizes[i]) / from;
    const double to = sizes.empty() ? from * axis.scale : static_cast<double>(sizes[i]);
    if (!(to >= 1 && to <= kMaxSize && axis.from <= kMaxSize)) return false;
    axis.to = static_cast<int64_t>(to);
    if (static_cast<int64_t>(static_cast<float>(to)) != axis.to) return context.Decline(kUndefined);
  }
  return true;
}

// Where position `i` of the result lies in the input. Nothing if runtimes disagree.
template <typename Real>
std::optional<Real> SourceOf(std::string_view mode, const Axis& axis, int64_t i) {
  const auto at = static_cast<Real>(i);
  const auto scale = static_cast<Real>(axis.scale);
  const auto from = static_cast<Real>(axis.from);
  const auto to = static_cast<Real>(axis.to);
  const Real centered = (at + Real{0.5}) / scale - Real{0.5};
  if (mode == "asymmetric") return at / scale;
  if (mode == "half_pixel" || (mode == "pytorch_half_pixel" && axis.to > 1)) return centered;
  if (mode == "half_pixel_symmetric") return from / 2 * (1 - to / (scale * from)) + centered;
  const bool is_whole = std::abs(axis.scale * static_cast<double>(axis.from) - to) < 1e-6;
  if (mode == "align_corners" && is_whole) return axis.to > 1 ? at * (from - 1) / (to - 1) : 0;
  return std::nullopt;
}

std::optional<int64_t> Nearest(std::string_view mode, std::optional<double> source) {
  if (!source) return std::nullopt;
  if (mode == "floor") return static_cast<int64_t>(std::floor(*source));
  if (mode == "ceil") return static_cast<int64_t>(std::ceil(*source));
  if (mode == "round_prefer_floor") return static_cast<int64_t>(std::ceil(*source - 0.5));
  if (mode == "round_prefer_ceil") return static_cast<int64_t>(std::floor(*source + 0.5));
  return std::nullopt;
}

bool ResizeNearest(EvalContext& context, const std::vector<Axis>& axes, Ints dims) {
  const std::string_view coordinates = ResizeOp(context).coordinate_transformation_mode();
  const std::string_view rounding = ResizeOp(context).nearest_mode();
  // onnxruntime computes these in mixed precision, so the test for ties below would not hold.
  if (coordinates == "half_pixel_symmetric") return context.Decline(kUndefined);
  const MutableArray* out = context.NewResult(0, context.input(0)->element, dims);
  if (out == nullptr) return false;
  std::vector<const int64_t*> sources;
  for (const Axis& axis : axes) {
    int64_t* source = NewLanes<int64_t>(context, axis.to);
    if (source == nullptr) return false;
    if (IsLegacy(context) && axis.scale < 1) return context.Decline(kUndefined);
    for (int64_t i = 0; i < axis.to; ++i) {
      const std::optional<int64_t> at =
          axis.scale == 1 ? i : Nearest(rounding, SourceOf<double>(coordinates, axis, i));
      // Near a tie, the choice depends on the precision that a runtime computes in.
      if (!at ||
          (axis.scale != 1 && at != Nearest(rounding, SourceOf<float>(coordinates, axis, i)))) {
        return context.Decline(kUndefined);
      }
      source[i] = std::clamp<int64_t>(*at, 0, axis.from - 1);
    }
    sources.push_back(source);
  }
  CopyByAxis(*context.input(0), sources, *out);
  return true;
}

// The weights of the four elements around `source`, from the one before its floor on.
std::array<double, 4> WeightsAround(const ResizeOp& op, bool is_cubic, double source,
                                    int64_t size) {
  const double a = op.cubic_coeff_a();
  const bool excludes_outside = op.exclude_outside();
  std::array<double, 4> weights = {};
  double sum = 0;
  for (size_t k = 0; k < weights.size(); ++k) {
    const double at = std::floor(source) - 1 + static_cast<double>(k);
    if (excludes_outside && (at < 0 || at >= static_cast<double>(size))) continue;
    const double d = std::abs(at - source);
    weights[k] = !is_cubic ? std::max(1 - d, 0.0)
                 : d <= 1  ? ((a + 2) * d - (a + 3)) * d * d + 1
                           : a * (((d - 5) * d + 8) * d - 4);
    sum += weights[k];
  }
  for (double& weight : weights) weight /= sum;
  return weights;
}

// Resamples one axis of `numbers`, which has `dims`. Null if it declines.
const double* Interpolate(EvalContext& context, bool is_cubic, const double* numbers, int index,
                          const Axis& axis, IntList& dims) {
  const ResizeOp op(context);
  const Around around(dims, index);
  dims[index] = axis.to;
  const MutableArray* scratch = context.NewScratch(ElementType::kDouble, dims);
  if (scratch == nullptr || !FillWithZeros(*scratch)) return nullptr;
  for (int64_t i = 0; i < axis.to; ++i) {
    const std::optional<double> source =
        SourceOf<double>(op.coordinate_transformation_mode(), axis, i);
    if (!source) return nullptr;
    int64_t at = static_cast<int64_t>(std::floor(*source)) - 1;
    for (const double weight : WeightsAround(op, is_cubic, *source, axis.from)) {
      const int64_t clamped = std::clamp<int64_t>(at++, 0, axis.from - 1);
      for (int64_t row = 0; row < around.outer && weight != 0; ++row) {
        const double* in = numbers + (row * axis.from + clamped) * around.inner;
        double* out = scratch->writable<double>() + (row * axis.to + i) * around.inner;
        for (int64_t k = 0; k < around.inner; ++k) out[k] += weight * in[k];
      }
    }
  }
  return scratch->as<double>();
}

bool Resize(EvalContext& context) {
  const ResizeOp op(context);
  const Array& x = *context.input(0);
  if (op.antialias() || op.coordinate_transformation_mode().substr(0, 3) == "tf_" ||
      op.keep_aspect_ratio_policy() != "stretch") {
    return context.Decline(kUnsupported);
  }
  std::vector<Axis> axes;
  if (x.count == 0 || !ReadAxes(context, axes)) return false;
  IntList dims;
  for (const Axis& axis : axes) {
    // onnxruntime skips an axis that keeps its size, whatever its scale.
    if (axis.to == axis.from && axis.scale != 1) return context.Decline(kUndefined);
    dims.push_back(axis.to);
  }
  const std::string_view mode = op.mode();
  if (mode == "nearest") return ResizeNearest(context, axes, dims);
  if ((mode != "linear" && mode != "cubic") || context.exact())
    return context.Decline(kUnsupported);
  const MutableArray* out = context.NewResult(0, x.element, dims);
  const double* numbers = out != nullptr ? RealsOf(context, &x) : nullptr;
  // Runtimes differ on whether an element counts if its weight is 0.
  if (numbers != nullptr && !AreFinite(numbers, x.count)) return context.Decline(kUndefined);
  dims = ListOf(x.dims);
  for (int i = 0; i < x.rank() && numbers != nullptr; ++i) {
    if (axes[i].scale != 1)
      numbers = Interpolate(context, mode == "cubic", numbers, i, axes[i], dims);
  }
  return numbers != nullptr ? Narrow(numbers, out->count, *out, 0) : context.Decline(kUnsupported);
}

constexpr Kernel kKernels[] = {
    {Op::kResize, Resize},
    {Op::kUpsample, Resize, 1, 0, 7},
};

}  // namespace

absl::Span<const Kernel> ResizeKernels() { return kKernels; }

}  // namespace graft::eval
