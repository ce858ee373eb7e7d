// Convolutions, pools and resampling.

#include "graft/ops/views/windows.h"

#include <algorithm>
#include <cmath>

#include "graft/ir/limits.h"
#include "graft/ops/infer/rules/rules.h"
#include "graft/ops/views/constant_arguments.h"

namespace graft::internal {
namespace {

using Steppings = absl::InlinedVector<WindowAxis, 3>;

// How a window moves along each spatial axis.
Steppings SteppingsOf(ShapeContext& context, size_t count) {
  const auto is_valid = [&](const char* name, IntSpan list, size_t per_axis, int64_t least) {
    if (!list.empty() && list.size() != per_axis * count) {
      context.Conflict(name, " has ", list.size(), " entries for ", count, " spatial axes");
      return false;
    }
    for (const int64_t entry : list) {
      if (entry >= least && entry <= INT32_MAX) continue;
      context.Conflict(name, " has the entry ", entry);
      return false;
    }
    return true;
  };
  const WindowOp window(context);
  Steppings steppings(count, {1, 1, 0, 0});
  if (is_valid("strides", window.strides(), 1, 1) &&
      is_valid("dilations", window.dilations(), 1, 1) &&
      is_valid("pads", window.pads(), 2, INT32_MIN)) {
    for (size_t i = 0; i < count; ++i) steppings[i] = *WindowAxisOf(window, i, count);
  }
  return steppings;
}

bool PadsToSame(const ShapeContext& context) {
  const std::string_view mode = WindowOp(context).auto_pad();
  return mode == "SAME_UPPER" || mode == "SAME_LOWER";
}

// The number of elements that a dilated kernel reaches over.
Dim Reach(const DimMath& math, Dim kernel, const WindowAxis& stepping) {
  return math.Add(math.Mul(math.Sub(kernel, 1), stepping.dilation), 1);
}

// The positions that a window takes.
Dim Positions(const ShapeContext& context, Dim extent, Dim kernel, const WindowAxis& stepping) {
  const DimMath math = context.math();
  const int64_t stride = stepping.stride;
  if (PadsToSame(context)) return CeilDiv(math, extent, stride);
  const Dim margin =
      math.Sub(stepping.pad_before + stepping.pad_after + stride, Reach(math, kernel, stepping));
  if (!WindowOp(context).ceil_mode()) return math.FloorDiv(math.Add(extent, margin), stride);
  // A last window that would start in the padding is left out.
  const Dim all = CeilDiv(math, math.Add(extent, margin), stride);
  const Dim inside = CeilDiv(math, math.Add(extent, stepping.pad_before), stride);
  return math.Max(math.Min(all, inside), math.Sub(all, 1));
}

// The kernel's extents, from the attribute or else from the weights.
std::optional<DimList> KernelOf(ShapeContext& context, const Type& weights) {
  const IntSpan listed = WindowOp(context).kernel_shape();
  DimList kernel(listed.begin(), listed.end());
  if (listed.empty()) {
    const int rank = weights.has_rank() ? weights.rank() : context.input(0).rank();
    if (rank < 2) return std::nullopt;
    for (int i = 2; i < rank; ++i) kernel.push_back(weights.dim(i));
  }
  if (kernel.size() + 2 > kMaxRank) return std::nullopt;
  const auto rank = static_cast<int>(kernel.size() + 2);
  context.RequireRank(0, rank);
  if (weights.has_rank() && weights.rank() != rank) {
    context.Conflict("the weights must have rank ", rank, ", not ", weights.rank());
  }
  return kernel;
}

// `dims` are the batch and the channels.
void SetWindowed(ShapeContext& context, DimList dims, Dims kernel) {
  const Steppings steppings = SteppingsOf(context, kernel.size());
  for (size_t i = 0; i < kernel.size(); ++i) {
    const Dim extent = context.input(0).dim(static_cast<int64_t>(i) + 2);
    dims.push_back(Positions(context, extent, kernel[i], steppings[i]));
  }
  context.SetShape(0, dims);
  context.SetShape(PoolOp::kIndicesResult, dims);
}

void Convolve(ShapeContext& context, const Type& weights) {
  const Type& input = context.input(0);
  const std::optional<DimList> kernel = KernelOf(context, weights);
  if (!kernel) return;
  const Dim channels = context.math().Mul(weights.dim(1), ConvOp(context).group());
  if (channels.is_number() && input.dim(1).is_number() && !input.dim(1).Is(channels.number())) {
    return context.Conflict("the input has ", input.dim(1).number(),
                            " channels, but the weights are for ", channels.number());
  }
  SetWindowed(context, {input.dim(0), weights.dim(0)}, *kernel);
}

void Conv(ShapeContext& context) { Convolve(context, context.input(ConvOp::kWeights)); }
void QLinearConv(ShapeContext& context) {
  Convolve(context, context.input(QLinearConvOp::kWeights));
}

void Pool(ShapeContext& context) {
  const Type& input = context.input(0);
  const std::optional<DimList> kernel = KernelOf(context, context.types().Unknown());
  if (kernel) SetWindowed(context, {input.dim(0), input.dim(1)}, *kernel);
}

// The extent whose windows have `positions`.
Dim Unwound(const DimMath& math, Dim positions, Dim kernel, const WindowAxis& stepping) {
  const Dim margin =
      math.Sub(Reach(math, kernel, stepping), stepping.pad_before + stepping.pad_after);
  return math.Add(math.Mul(math.Sub(positions, 1), stepping.stride), margin);
}

void ConvTranspose(ShapeContext& context) {
  const Type& input = context.input(0);
  const Type& weights = context.input(ConvOp::kWeights);
  const std::optional<DimList> kernel = KernelOf(context, weights);
  if (!kernel) return;
  const DimMath math = context.math();
  context.Unify(input.dim(1), weights.dim(0));
  const size_t count = kernel->size();
  const Steppings steppings = SteppingsOf(context, count);
  const IntSpan given = ConvOp(context).output_shape();
  const IntSpan extra = ConvOp(context).output_padding();
  DimList dims = {input.dim(0), math.Mul(weights.dim(1), ConvOp(context).group())};
  dims.resize(count + 2);
  for (size_t i = 0; i < count && (extra.empty() || extra.size() == count); ++i) {
    const WindowAxis& stepping = steppings[i];
    const Dim extent = input.dim(static_cast<int64_t>(i) + 2);
    const Dim full =
        math.Add(Unwound(math, extent, (*kernel)[i], stepping), extra.empty() ? 0 : extra[i]);
    if (!given.empty()) {
      if (given.size() == count || given.size() == count + 2)
        dims[i + 2] = given[given.size() - count + i];
    } else {
      dims[i + 2] = PadsToSame(context) ? math.Mul(extent, stepping.stride) : full;
    }
  }
  context.SetShape(0, dims);
}

void MaxUnpool(ShapeContext& context) {
  const Type& input = context.input(0);
  const std::optional<DimList> kernel = KernelOf(context, context.types().Unknown());
  if (!kernel) return;
  const size_t count = kernel->size();
  if (context.has_input(MaxUnpoolOp::kOutputShape))
    return context.SetShape(
        0, context.Elements(MaxUnpoolOp::kOutputShape).value_or(DimList(count + 2)));
  const Steppings steppings = SteppingsOf(context, count);
  DimList dims = {input.dim(0), input.dim(1)};
  for (size_t i = 0; i < count; ++i) {
    const Dim extent = input.dim(static_cast<int64_t>(i) + 2);
    dims.push_back(Unwound(context.math(), extent, (*kernel)[i], steppings[i]));
  }
  dims.resize(count + 2);
  context.SetShape(0, dims);
}

void GlobalPool(ShapeContext& context) {
  const Type& input = context.input(0);
  if (input.rank() < 2) return;
  DimList dims = {input.dim(0), input.dim(1)};
  dims.resize(input.dims().size(), 1);
  context.SetShape(0, dims);
}

void MaxRoiPool(ShapeContext& context) {
  const IntSpan pooled = MaxRoiPoolOp(context).pooled_shape();
  if (pooled.size() != 2) return context.Conflict("pooled_shape must have 2 entries");
  context.SetShape(0, {context.input(MaxRoiPoolOp::kRois).dim(0), context.input(0).dim(1),
                       pooled[0], pooled[1]});
}

void RoiAlign(ShapeContext& context) {
  context.RequireRank(0, 4);
  const RoiAlignOp op(context);
  const Dim count = context.Unify(context.input(RoiAlignOp::kRois).dim(0),
                                  context.input(RoiAlignOp::kBatchIndices).dim(0));
  context.SetShape(0, {count, context.input(0).dim(1), op.output_height(), op.output_width()});
}

void GridSample(ShapeContext& context) {
  const Type& input = context.input(0);
  const Type& grid = context.input(GridSampleOp::kGrid);
  const int rank = std::max(input.rank(), grid.rank());
  if (rank < 3) return;
  context.RequireRank(0, rank);
  context.RequireRank(GridSampleOp::kGrid, rank);
  DimList dims = {context.Unify(input.dim(0), grid.dim(0)), input.dim(1)};
  for (int i = 1; i < rank - 1; ++i) dims.push_back(grid.dim(i));
  context.SetShape(0, dims);
}

void AffineGrid(ShapeContext& context) {
  std::optional<DimList> dims = context.Elements(AffineGridOp::kSize);
  if (!dims) return;
  if (dims->size() != 4 && dims->size() != 5)
    return context.Conflict("size must have 4 or 5 entries");
  dims->erase(dims->begin() + 1);
  dims->push_back(static_cast<int64_t>(dims->size()) - 1);
  context.SetShape(0, *dims);
}

void Col2Im(ShapeContext& context) {
  const std::optional<DimList> image = context.Elements(Col2ImOp::kImageShape);
  if (!image) return;
  const std::optional<DimList> block = context.Elements(Col2ImOp::kBlockShape);
  const Type& input = context.input(0);
  const Dim area = block ? context.math().Product(*block) : Dim();
  DimList dims = {input.dim(0), Quotient(context, input.dim(1), area)};
  dims.insert(dims.end(), image->begin(), image->end());
  context.SetShape(0, dims);
}

// floor(extent * scale). Runtimes multiply in float or in double, so it must not matter which. A
// symbolic extent is taken to be one that a float holds.
Dim Scaled(const DimMath& math, Dim extent, double scale) {
  if (!(scale > 0 && scale < 65536)) return {};
  if (scale == 1) return extent;
  if (extent.is_number()) {
    const double product = std::floor(static_cast<double>(extent.number()) * scale);
    const float narrow =
        std::floor(static_cast<float>(extent.number()) * static_cast<float>(scale));
    return product == narrow && product < 1e15 ? Dim(static_cast<int64_t>(product)) : Dim();
  }
  constexpr int64_t kDenominator = 64;
  const double numerator = scale * kDenominator;
  if (numerator != std::floor(numerator)) return {};
  return math.FloorDiv(math.Mul(extent, static_cast<int64_t>(numerator)), kDenominator);
}

// Sizes under a policy that keeps the aspect ratio.
void FitAspectRatio(const Type& input, const IntList& axes, bool not_larger, DimList& sizes) {
  const size_t count = sizes.size();
  double scale = not_larger ? HUGE_VAL : 0;
  for (size_t i = 0; i < count; ++i) {
    const Dim extent = input.dim(axes[i]);
    if (!sizes[i].is_number() || !extent.is_number() || extent.Is(0))
      return sizes.assign(count, Dim());
    const double ratio =
        static_cast<double>(sizes[i].number()) / static_cast<double>(extent.number());
    scale = not_larger ? std::min(scale, ratio) : std::max(scale, ratio);
  }
  for (size_t i = 0; i < count; ++i) {
    const auto extent = static_cast<double>(input.dim(axes[i]).number());
    const double size = std::round(scale * extent);
    const bool agrees = size == std::round(static_cast<float>(scale) * static_cast<float>(extent));
    sizes[i] = agrees && std::abs(size) < 1e15 ? Dim(static_cast<int64_t>(size)) : Dim();
  }
}

// Inference knows more numbers than the graph's constants.
std::optional<NumberList> KnownScales(const ShapeContext& context) {
  const ResizeOp resize(context);
  if (context.version() >= 9) return context.Numbers(resize.scales_index());
  const bool is_given =
      resize.has_scales() || (resize.has_height_scale() && resize.has_width_scale());
  return is_given ? ScalesOf(resize) : std::nullopt;
}

void Resize(ShapeContext& context) {
  const Type& input = context.input(0);
  const IntSpan listed = ResizeOp(context).axes();
  std::optional<DimList> sizes = context.Elements(ResizeOp::kSizes);
  const bool has_sizes = context.has_input(ResizeOp::kSizes) && !(sizes && sizes->empty());
  const std::string_view policy = ResizeOp(context).keep_aspect_ratio_policy();
  if (!input.has_rank() && has_sizes && sizes && listed.empty() && policy == "stretch") {
    return context.SetShape(0, *sizes);
  }
  if (!AxisMask(context, listed, input.rank())) return;
  IntList axes(listed.begin(), listed.end());
  for (int i = 0; listed.empty() && i < input.rank(); ++i) axes.push_back(i);
  const std::optional<NumberList> scales = has_sizes ? std::nullopt : KnownScales(context);
  const size_t count = has_sizes && sizes ? sizes->size() : scales ? scales->size() : axes.size();
  if (count != axes.size()) {
    return context.Conflict("it has ", count, " sizes or scales for ", axes.size(), " axes");
  }
  if (!has_sizes || !sizes) sizes = DimList(count);
  if (has_sizes && policy != "stretch") FitAspectRatio(input, axes, policy == "not_larger", *sizes);
  DimList dims = DimsOf(input);
  for (size_t i = 0; i < count; ++i) {
    Dim& dim = dims[static_cast<size_t>(*NormalizeAxis(axes[i], input.rank()))];
    dim = scales ? Scaled(context.math(), dim, (*scales)[i]) : (*sizes)[i];
  }
  context.SetShape(0, dims);
}

}  // namespace

ShapeRule WindowRule(Op op) {
  switch (op) {
    case Op::kConv:
    case Op::kConvInteger:
    case Op::kDeformConv:
      return Conv;
    case Op::kQLinearConv:
      return QLinearConv;
    case Op::kConvTranspose:
      return ConvTranspose;
    case Op::kAveragePool:
    case Op::kLpPool:
    case Op::kMaxPool:
      return Pool;
    case Op::kMaxUnpool:
      return MaxUnpool;
    case Op::kGlobalAveragePool:
    case Op::kGlobalLpPool:
    case Op::kGlobalMaxPool:
      return GlobalPool;
    case Op::kMaxRoiPool:
      return MaxRoiPool;
    case Op::kRoiAlign:
      return RoiAlign;
    case Op::kGridSample:
      return GridSample;
    case Op::kAffineGrid:
      return AffineGrid;
    case Op::kCol2Im:
      return Col2Im;
    case Op::kResize:
    case Op::kUpsample:
      return Resize;
    default:
      return nullptr;
  }
}

}  // namespace graft::internal
