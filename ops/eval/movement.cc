// Operators that rearrange elements in a pattern that does not depend on them.

#include "graft/ops/views/movement.h"

#include <algorithm>

#include "graft/ir/limits.h"
#include "graft/ops/eval/kernel.h"
#include "graft/ops/eval/lanes.h"
#include "graft/ops/eval/strides.h"
#include "graft/ops/eval/view_source.h"

namespace graft::eval {
namespace {

bool Transpose(EvalContext& context) {
  const Array& x = *context.input(0);
  const MaybeInts perm = PermutationOf(TransposeOp(context), x.rank());
  if (!perm) return false;
  IntList dims;
  for (const int64_t axis : *perm) dims.push_back(x.dims[axis]);
  const MutableArray* out = context.NewResult(0, x.element, dims);
  if (out != nullptr) CopyTransposed(x, *perm, *out);
  return out != nullptr;
}

bool Expand(EvalContext& context) {
  const Array& x = *context.input(0);
  IntList dims;
  if (!ReadInts(context, ExpandOp::kShape, dims) || !Broadcast(x.dims, dims)) return false;
  const MutableArray* out = context.NewResult(0, x.element, dims);
  if (out != nullptr) CopyStrided(x, 0, dims, BroadcastStrides(x.dims, dims), *out);
  return out != nullptr;
}

bool Tile(EvalContext& context) {
  const Array& x = *context.input(0);
  IntList repeats;
  if (!ReadInts(context, TileOp(context).repeats_index(), repeats) ||
      repeats.size() != x.dims.size())
    return false;
  const IntList own_strides = StridesOf(x.dims);
  IntList dims(x.dims.size());
  IntList walked;
  IntList strides;
  for (size_t i = 0; i < dims.size(); ++i) {
    if (repeats[i] < 0 || __builtin_mul_overflow(repeats[i], x.dims[i], &dims[i])) return false;
    Append(walked, {repeats[i], x.dims[i]});
    Append(strides, {0, own_strides[i]});
  }
  const MutableArray* out = context.NewResult(0, x.element, dims);
  if (out != nullptr) CopyStrided(x, 0, walked, strides, *out);
  return out != nullptr;
}

bool Slice(EvalContext& context) {
  const Array& x = *context.input(0);
  const std::optional<SliceEntries> entries = EntriesOf(SliceOp(context));
  const Array* listed = context.input(SliceOp::kAxes);
  if (!entries || (listed != nullptr && listed->count == 0 && !entries->empty())) return false;
  IntList axes;
  for (const SliceEntry& entry : *entries) axes.push_back(entry.axis);
  if (!NormalizeAxes(axes, x.rank())) return false;
  IntList dims = ListOf(x.dims);
  IntList strides = StridesOf(x.dims);
  int64_t offset = 0;
  for (size_t i = 0; i < axes.size(); ++i) {
    const auto [_, start, end, step] = Clamped((*entries)[i], dims[axes[i]]);
    const int64_t count = start == end ? 0 : (end - start + (step > 0 ? -1 : 1)) / step + 1;
    dims[axes[i]] = count;
    if (count > 0) offset += start * strides[axes[i]];
    if (count > 1) strides[axes[i]] *= step;
  }
  const MutableArray* out = context.NewResult(0, x.element, dims);
  if (out != nullptr) CopyStrided(x, offset, dims, strides, *out);
  return out != nullptr;
}

bool Concat(EvalContext& context) {
  const Array& first = *context.input(0);
  const std::optional<int> axis = AxisOf(context, first.rank());
  if (!axis) return false;
  IntList dims = ListOf(first.dims);
  int64_t total = 0;
  for (size_t i = 0; i < context.num_inputs(); ++i) {
    const Array* part = context.input(i);
    if (part == nullptr || part->element != first.element || part->rank() != first.rank()) {
      return false;
    }
    dims[*axis] = part->dims[*axis];
    if (Ints(dims) != part->dims || __builtin_add_overflow(total, dims[*axis], &total))
      return false;
  }
  dims[*axis] = total;
  const MutableArray* out = context.NewResult(0, first.element, dims);
  if (out == nullptr) return false;
  const Around around(dims, *axis);
  int64_t offset = 0;
  for (size_t i = 0; i < context.num_inputs(); ++i) {
    const Array& part = *context.input(i);
    const int64_t run = part.dims[*axis] * around.inner;
    for (int64_t row = 0; row < around.outer && run > 0; ++row) {
      CopyElements(part, row * run, *out, row * total * around.inner + offset, run);
    }
    offset += run;
  }
  return true;
}

bool Split(EvalContext& context) {
  const Array& x = *context.input(0);
  const std::optional<int> axis = AxisOf(context, x.rank());
  const auto parts = static_cast<int64_t>(context.node().num_outputs());
  const SplitOp split(context);
  MaybeInts listed = split.split();
  if (!axis || parts == 0 || !listed) return false;
  IntList& sizes = *listed;
  const int64_t total = x.dims[*axis];
  if (sizes.empty()) {
    if (split.has_num_outputs() ? split.num_outputs() != parts : total % parts != 0) return false;
    sizes.resize(parts, (total + parts - 1) / parts);
    sizes.back() = total - sizes.back() * (parts - 1);
  }
  if (static_cast<int64_t>(sizes.size()) != parts) return false;
  const IntList strides = StridesOf(x.dims);
  IntList dims = ListOf(x.dims);
  int64_t offset = 0;
  for (int64_t i = 0; i < parts; offset += sizes[i++]) {
    if (sizes[i] < 0 || sizes[i] > total - offset) return false;
    if (context.node().output(i) == nullptr) continue;
    dims[*axis] = sizes[i];
    const MutableArray* out = context.NewResult(i, x.element, dims);
    if (out == nullptr) return false;
    CopyStrided(x, offset * strides[*axis], dims, strides, *out);
  }
  return offset == total;
}

// Sees the input with the dims `blocks`, and permutes those.
bool PermuteBlocks(EvalContext& context, Ints blocks, Ints perm, Ints dims) {
  Array x = *context.input(0);
  x.dims = blocks;
  const MutableArray* out = context.NewResult(0, x.element, dims);
  if (out != nullptr && out->count > 0) CopyTransposed(x, perm, *out);
  return out != nullptr;
}

// Small enough that a dim times its square is in range.
bool IsBlockSize(int64_t size, const Array& x) {
  return x.rank() == 4 && x.count > 0 && size > 0 && size <= x.count / size;
}

bool DepthToSpace(EvalContext& context) {
  const Ints in = context.input(0)->dims;
  const int64_t b = DepthToSpaceOp(context).blocksize();
  if (!IsBlockSize(b, *context.input(0)) || in[1] % (b * b) != 0) return false;
  const int64_t channels = in[1] / (b * b);
  const int64_t dims[] = {in[0], channels, in[2] * b, in[3] * b};
  const std::string_view mode = DepthToSpaceOp(context).mode();
  if (mode == "DCR") {
    return PermuteBlocks(context, {in[0], b, b, channels, in[2], in[3]}, {0, 3, 4, 1, 5, 2}, dims);
  }
  return mode == "CRD" &&
         PermuteBlocks(context, {in[0], channels, b, b, in[2], in[3]}, {0, 1, 4, 2, 5, 3}, dims);
}

bool SpaceToDepth(EvalContext& context) {
  const Ints in = context.input(0)->dims;
  const int64_t b = SpaceToDepthOp(context).blocksize();
  if (!IsBlockSize(b, *context.input(0)) || in[2] % b != 0 || in[3] % b != 0) return false;
  return PermuteBlocks(context, {in[0], in[1], in[2] / b, b, in[3] / b, b}, {0, 3, 5, 1, 2, 4},
                       {in[0], in[1] * b * b, in[2] / b, in[3] / b});
}

enum class PadMode : uint8_t { kConstant, kEdge, kReflect, kWrap };

// The position that padding reads for `position`, or -1 for the constant.
int64_t PadSource(PadMode mode, int64_t position, int64_t size) {
  if (position >= 0 && position < size) return position;
  switch (mode) {
    case PadMode::kEdge:
      return position < 0 ? 0 : size - 1;
    case PadMode::kReflect:
      return position < 0 ? -position : 2 * (size - 1) - position;
    case PadMode::kWrap:
      return (position % size + size) % size;
    default:
      return -1;
  }
}

// Fills `out`, in which the input starts at `before`; the rest keeps the constant.
bool CopyPadded(EvalContext& context, PadMode mode, Ints before, const MutableArray& out) {
  const Array& x = *context.input(0);
  const int64_t* sources[kMaxRank];
  for (int axis = 0; axis < x.rank(); ++axis) {
    int64_t* source = NewLanes<int64_t>(context, out.dims[axis]);
    if (source == nullptr) return false;
    for (int64_t i = 0; i < out.dims[axis]; ++i) {
      source[i] = PadSource(mode, i - before[axis], x.dims[axis]);
    }
    sources[axis] = source;
  }
  CopyByAxis(x, {sources, x.dims.size()}, out);
  return true;
}

bool FillWithPadValue(EvalContext& context, const MutableArray& out) {
  const Array* value = context.input(PadOp::kValue);
  if (value != nullptr) {
    if (value->count != 1 || value->element != out.element) return false;
    Fill(*value, out);
    return true;
  }
  if (context.version() >= 11 || out.count == 0) return FillWithZeros(out);
  const double number = PadOp(context).value_attribute();
  if (!Narrow(&number, 1, out, 0)) return false;
  Fill(out, out);
  return true;
}

// Runtimes differ on what the other modes read after cropping, and past one reflection.
bool IsAgreedPadding(PadMode mode, int64_t size, int64_t before, int64_t after) {
  const int64_t most = std::max(before, after);
  if (mode == PadMode::kConstant || most <= 0) return true;
  if (std::min(before, after) < 0 || size == 0) return false;
  return mode == PadMode::kEdge || most < size + (mode == PadMode::kWrap ? 1 : 0);
}

bool Pad(EvalContext& context) {
  constexpr std::string_view kModes[] = {"constant", "edge", "reflect", "wrap"};
  const Array& x = *context.input(0);
  const PadOp pad(context);
  const auto* name = std::find(std::begin(kModes), std::end(kModes), pad.mode());
  const MaybeInts pads = AmountsOf(pad, x.rank());
  if (name == std::end(kModes) || !pads || pads->size() != 2 * x.dims.size()) return false;
  const auto mode = static_cast<PadMode>(name - kModes);
  IntList dims = ListOf(x.dims);
  for (size_t i = 0; i < dims.size(); ++i) {
    const int64_t size = dims[i];
    const int64_t before = (*pads)[i];
    const int64_t after = (*pads)[i + dims.size()];
    if (std::min(before, after) < -size || std::max(before, after) > kMaxElements) return false;
    if (!IsAgreedPadding(mode, size, before, after)) return context.Decline(kUndefined);
    dims[i] += before + after;
  }
  const MutableArray* out = context.NewResult(0, x.element, dims);
  return out != nullptr && FillWithPadValue(context, *out) &&
         CopyPadded(context, mode, *pads, *out);
}

bool CenterCropPad(EvalContext& context) {
  const Array& x = *context.input(0);
  IntList sizes;
  IntList axes = ListOf(CenterCropPadOp(context).axes());
  for (int i = 0, count = axes.empty() ? x.rank() : 0; i < count; ++i) axes.push_back(i);
  if (!ReadInts(context, CenterCropPadOp::kShape, sizes) || !NormalizeAxes(axes, x.rank()) ||
      sizes.size() != axes.size()) {
    return false;
  }
  IntList dims = ListOf(x.dims);
  for (size_t i = 0; i < axes.size(); ++i) dims[axes[i]] = sizes[i];
  const MutableArray* out = context.NewResult(0, x.element, dims);
  if (out == nullptr) return false;
  IntList starts;
  for (size_t i = 0; i < dims.size(); ++i) starts.push_back((dims[i] - x.dims[i]) / 2);
  return FillWithZeros(*out) && CopyPadded(context, PadMode::kConstant, starts, *out);
}

bool Trilu(EvalContext& context) {
  const Array& x = *context.input(0);
  const Array* given = context.input(TriluOp::kK);
  const std::optional<int64_t> k = given != nullptr ? OnlyInt(given) : 0;
  if (!k || x.rank() < 2) return false;
  const MutableArray* out = context.NewResult(0, x.element, x.dims);
  if (out == nullptr || !FillWithZeros(*out)) return false;
  const int64_t rows = x.dims[x.rank() - 2];
  const int64_t columns = x.dims.back();
  const bool is_upper = TriluOp(context).upper();
  const int64_t shift = std::clamp(*k, -rows, columns) + (is_upper ? 0 : 1);
  for (int64_t row = 0; row * columns < x.count; ++row) {
    const int64_t border = std::clamp<int64_t>(row % rows + shift, 0, columns);
    const int64_t start = row * columns + (is_upper ? border : 0);
    CopyElements(x, start, *out, start, is_upper ? columns - border : border);
  }
  return true;
}

constexpr Kernel kKernels[] = {
    {Op::kCenterCropPad, CenterCropPad, 2},
    {Op::kConcat, Concat},
    {Op::kDepthToSpace, DepthToSpace},
    {Op::kExpand, Expand, 2},
    {Op::kPad, Pad, 1, 0, 2},
    {Op::kSlice, Slice},
    {Op::kSpaceToDepth, SpaceToDepth},
    {Op::kSplit, Split},
    {Op::kTile, Tile, 2, 0, 6},
    {Op::kTranspose, Transpose},
    {Op::kTrilu, Trilu},
};

}  // namespace

absl::Span<const Kernel> MovementKernels() { return kKernels; }

}  // namespace graft::eval
