// Convolutions, pools and resampling.

#include <algorithm>
#include <cmath>

#include "graft/ir/limits.h"
#include "graft/ops/infer/rules/rules.h"

namespace graft::internal {
namespace {

// How a window moves along one spatial axis.
struct Stepping {
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;
  int64_t after = 0;
};
using Steppings = absl::InlinedVector<Stepping, 3>;

Steppings SteppingsOf(ShapeContext& context, size_t count) {
  Steppings steppings(count);
  const auto read = [&](Attr name, size_t per_axis, int64_t least) -> absl::Span<const int64_t> {
    const absl::Span<const int64_t> list = context.IntsAttr(name);
    if (!list.empty() && list.size() != per_axis * count) {
      context.Conflict(NameOf(name), " has ", list.size(), " entries for ", count, " spatial axes");
      return {};
    }
    for (const int64_t entry : list) {
      if (entry >= least && entry <= INT32_MAX) continue;
      context.Conflict(NameOf(name), " has the entry ", entry);
      return {};
    }
    return list;
  };
  const absl::Span<const int64_t> strides = read(Attr::kStrides, 1, 1);
  const absl::Span<const int64_t> dilations = read(Attr::kDilations, 1, 1);
  const absl::Span<const int64_t> pads = read(Attr::kPads, 2, INT32_MIN);
  for (size_t i = 0; i < count; ++i) {
    if (!strides.empty()) steppings[i].stride = strides[i];
    if (!dilations.empty()) steppings[i].dilation = dilations[i];
    if (pads.empty()) continue;
    steppings[i].before = pads[i];
    steppings[i].after = pads[i + count];
  }
  return steppings;
}

bool PadsToSame(const ShapeContext& context) {
  const std::string_view mode = context.StringAttr(Attr::kAutoPad);
  return mode == "SAME_UPPER" || mode == "SAME_LOWER";
}

// The number of elements that a dilated kernel reaches over.
Dim Reach(const DimMath& math, Dim kernel, const Stepping& stepping) {
  return math.Add(math.Mul(math.Sub(kernel, 1), stepping.dilation), 1);
}

// The positions that a window takes.
Dim Positions(const ShapeContext& context, Dim extent, Dim kernel, const Stepping& stepping) {
  const DimMath math = context.math();
  const int64_t stride = stepping.stride;
  if (PadsToSame(context)) return CeilDiv(math, extent, stride);
  const Dim margin =
      math.Sub(stepping.before + stepping.after + stride, Reach(math, kernel, stepping));
  if (context.IntAttr(Attr::kCeilMode) == 0) return math.FloorDiv(math.Add(extent, margin), stride);
  // A last window that would start in the padding is left out.
  const Dim all = CeilDiv(math, math.Add(extent, margin), stride);
  const Dim inside = CeilDiv(math, math.Add(extent, stepping.before), stride);
  return math.Max(math.Min(all, inside), math.Sub(all, 1));
}

// The kernel's extents, from the attribute or else from the weights.
std::optional<DimList> KernelOf(ShapeContext& context, const Type& weights) {
  const absl::Span<const int64_t> listed = context.IntsAttr(Attr::kKernelShape);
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

void Convolve(ShapeContext& context, const Type& weights) {
  const Type& input = context.input(0);
  const std::optional<DimList> kernel = KernelOf(context, weights);
  if (!kernel) return;
  const Dim channels = context.math().Mul(weights.dim(1), context.IntAttr(Attr::kGroup, 1));
  if (channels.is_number() && input.dim(1).is_number() && !input.dim(1).Is(channels.number())) {
    return context.Conflict("the input has ", input.dim(1).number(),
                            " channels, but the weights are for ", channels.number());
  }
  const Steppings steppings = SteppingsOf(context, kernel->size());
  DimList dims = {input.dim(0), weights.dim(0)};
  for (size_t i = 0; i < kernel->size(); ++i) {
    const Dim extent = input.dim(static_cast<int64_t>(i) + 2);
    dims.push_back(Positions(context, extent, (*kernel)[i], steppings[i]));
  }
  context.SetShape(0, dims);
}

void Conv(ShapeContext& context) { Convolve(context, context.input(1)); }
void QLinearConv(ShapeContext& context) { Convolve(context, context.input(3)); }

void Pool(ShapeContext& context) {
  const Type& input = context.input(0);
  const std::optional<DimList> kernel = KernelOf(context, context.types().Unknown());
  if (!kernel) return;
  const Steppings steppings = SteppingsOf(context, kernel->size());
  DimList dims = {input.dim(0), input.dim(1)};
  for (size_t i = 0; i < kernel->size(); ++i) {
    const Dim extent = input.dim(static_cast<int64_t>(i) + 2);
    dims.push_back(Positions(context, extent, (*kernel)[i], steppings[i]));
  }
  context.SetShape(0, dims);
  context.SetShape(1, dims);
}

// The extent whose windows have `positions`.
Dim Unwound(const DimMath& math, Dim positions, Dim kernel, const Stepping& stepping) {
  const Dim margin = math.Sub(Reach(math, kernel, stepping), stepping.before + stepping.after);
  return math.Add(math.Mul(math.Sub(positions, 1), stepping.stride), margin);
}

void ConvTranspose(ShapeContext& context) {
  const Type& input = context.input(0);
  const Type& weights = context.input(1);
  const std::optional<DimList> kernel = KernelOf(context, weights);
  if (!kernel) return;
  const DimMath math = context.math();
  context.Unify(input.dim(1), weights.dim(0));
  const size_t count = kernel->size();
  const Steppings steppings = SteppingsOf(context, count);
  const absl::Span<const int64_t> given = context.IntsAttr(Attr::kOutputShape);
  const absl::Span<const int64_t> extra = context.IntsAttr(Attr::kOutputPadding);
  DimList dims = {input.dim(0), math.Mul(weights.dim(1), context.IntAttr(Attr::kGroup, 1))};
  dims.resize(count + 2);
  for (size_t i = 0; i < count && (extra.empty() || extra.size() == count); ++i) {
    const Stepping& stepping = steppings[i];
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
  if (context.has_input(2))
    return context.SetShape(0, context.Elements(2).value_or(DimList(count + 2)));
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
  const absl::Span<const int64_t> pooled = context.IntsAttr(Attr::kPooledShape);
  if (pooled.size() != 2) return context.Conflict("pooled_shape must have 2 entries");
  context.SetShape(0, {context.input(1).dim(0), context.input(0).dim(1), pooled[0], pooled[1]});
}

void RoiAlign(ShapeContext& context) {
  context.RequireRank(0, 4);
  context.SetShape(
      0, {context.Unify(context.input(1).dim(0), context.input(2).dim(0)), context.input(0).dim(1),
          context.IntAttr(Attr::kOutputHeight, 1), context.IntAttr(Attr::kOutputWidth, 1)});
}

void GridSample(ShapeContext& context) {
  const Type& input = context.input(0);
  const Type& grid = context.input(1);
  const int rank = std::max(input.rank(), grid.rank());
  if (rank < 3) return;
  context.RequireRank(0, rank);
  context.RequireRank(1, rank);
  DimList dims = {context.Unify(input.dim(0), grid.dim(0)), input.dim(1)};
  for (int i = 1; i < rank - 1; ++i) dims.push_back(grid.dim(i));
  context.SetShape(0, dims);
}

void AffineGrid(ShapeContext& context) {
  std::optional<DimList> dims = context.Elements(1);
  if (!dims) return;
  if (dims->size() != 4 && dims->size() != 5)
    return context.Conflict("size must have 4 or 5 entries");
  dims->erase(dims->begin() + 1);
  dims->push_back(static_cast<int64_t>(dims->size()) - 1);
  context.SetShape(0, *dims);
}

void Col2Im(ShapeContext& context) {
  const std::optional<DimList> image = context.Elements(1);
  if (!image) return;
  const std::optional<DimList> block = context.Elements(2);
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

std::optional<NumberList> ScalesOf(const ShapeContext& context) {
  if (context.op() == Op::kResize) return context.Numbers(context.version() < 11 ? 1 : 2);
  if (context.version() >= 9) return context.Numbers(1);
  const Attribute* scales = context.FindAttribute(Attr::kScales);
  if (scales != nullptr) return NumberList(scales->floats().begin(), scales->floats().end());
  const Attribute* height = context.FindAttribute(Attr::kHeightScale);
  const Attribute* width = context.FindAttribute(Attr::kWidthScale);
  if (height == nullptr || width == nullptr) return std::nullopt;
  return NumberList{1, 1, height->f(), width->f()};
}

void Resize(ShapeContext& context) {
  const Type& input = context.input(0);
  const absl::Span<const int64_t> listed = context.IntsAttr(Attr::kAxes);
  std::optional<DimList> sizes = context.Elements(3);
  const bool has_sizes = context.has_input(3) && !(sizes && sizes->empty());
  const std::string_view policy = context.StringAttr(Attr::kKeepAspectRatioPolicy, "stretch");
  if (!input.has_rank() && has_sizes && sizes && listed.empty() && policy == "stretch") {
    return context.SetShape(0, *sizes);
  }
  if (!AxisMask(context, listed, input.rank())) return;
  IntList axes(listed.begin(), listed.end());
  for (int i = 0; listed.empty() && i < input.rank(); ++i) axes.push_back(i);
  const std::optional<NumberList> scales = has_sizes ? std::nullopt : ScalesOf(context);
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
