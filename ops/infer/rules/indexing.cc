// Operators that pick, cut, join or pad.

#include <algorithm>

#include "graft/ir/limits.h"
#include "graft/ops/infer/rules/rules.h"

namespace graft::internal {
namespace {

// The number of elements in the axes of a small tensor from `first` on.
int64_t CountFrom(const Type& type, int first) {
  int64_t count = 1;
  for (const Dim dim : type.dims().subspan(static_cast<size_t>(first))) count *= dim.number();
  return count;
}

// The contents of an input that has some elements.
Dims ElementsOf(const ShapeContext& context, size_t index) {
  const Contents* contents = context.contents(index);
  return contents != nullptr ? contents->elements : Dims();
}

void Gather(ShapeContext& context) {
  const Type& data = context.input(0);
  const Type& indices = context.input(GatherOp::kIndices);
  const std::optional<int> axis = context.Axis(GatherOp(context).axis(), data.rank());
  if (!axis || !indices.has_rank()) return;
  DimList dims(data.dims().begin(), data.dims().begin() + *axis);
  dims.insert(dims.end(), indices.dims().begin(), indices.dims().end());
  dims.insert(dims.end(), data.dims().begin() + *axis + 1, data.dims().end());
  context.SetShape(0, dims);
  const Dims source = ElementsOf(context, 0);
  const Dims picks = source.empty() ? Dims() : ElementsOf(context, GatherOp::kIndices);
  if (picks.empty() || !SmallShape(dims)) return;
  const int64_t extent = data.dim(*axis).number();
  const int64_t inner = CountFrom(data, *axis + 1);
  DimList elements;
  for (const Dim* block = source.begin(); block != source.end(); block += extent * inner) {
    for (const Dim pick : picks) {
      if (!pick.is_number()) {
        elements.resize(elements.size() + static_cast<size_t>(inner));
        continue;
      }
      if (pick.number() < -extent || pick.number() >= extent) {
        return context.Conflict("index ", pick.number(), " is out of range for an extent of ",
                                extent);
      }
      const Dim* row = block + (pick.number() + (pick.number() < 0 ? extent : 0)) * inner;
      elements.insert(elements.end(), row, row + inner);
    }
  }
  context.SetContents(0, elements);
}

void GatherElements(ShapeContext& context) {
  const Type& indices = context.input(GatherOp::kIndices);
  context.Axis(GatherOp(context).axis(), context.input(0).rank());
  if (!indices.has_rank()) return context.SetRank(0, context.input(0).rank());
  context.RequireRank(0, indices.rank());
  context.SetShape(0, indices);
}

void GatherNd(ShapeContext& context) {
  const Type& data = context.input(0);
  const Type& indices = context.input(GatherNDOp::kIndices);
  const Dim depth = indices.dim(-1);
  if (!data.has_rank() || !depth.is_number()) return;
  const int64_t batch = GatherNDOp(context).batch_dims();
  if (batch < 0 || batch > data.rank() || depth.number() > data.rank() - batch) {
    return context.Conflict("the indices have more entries than the data has axes");
  }
  DimList dims(indices.dims().begin(), indices.dims().end() - 1);
  dims.insert(dims.end(), data.dims().begin() + batch + depth.number(), data.dims().end());
  context.SetShape(0, dims);
}

// Exporters assign to a list of dims with it.
void ScatterNd(ShapeContext& context) {
  SameShape(context);
  const Dims data = ElementsOf(context, 0);
  const Type& indices = context.input(ScatterOp::kIndices);
  if (data.empty() || context.input(0).rank() != 1 || !indices.dim(-1).Is(1) ||
      indices.count() != 1 || ScatterOp(context).reduction() != "none") {
    return;
  }
  const Dim index = context.Element(ScatterOp::kIndices);
  if (!index.is_number()) return;
  const std::optional<int> position = NormalizeAxis(index.number(), static_cast<int>(data.size()));
  if (!position) return;
  DimList elements(data.begin(), data.end());
  elements[static_cast<size_t>(*position)] = context.Element(ScatterOp::kUpdates);
  context.SetContents(0, elements);
}

// Where a slice starts along one axis, if that is a number, and how many elements it takes.
struct Cut {
  Dim first;
  Dim length;
};

bool IsPastAnyEnd(Dim index) { return index.is_number() && index.number() >= kMaxElements; }
bool IsBeforeAnyStart(Dim index) { return index.is_number() && index.number() <= -kMaxElements; }
// To onnxruntime, each means "as far as it goes", in either direction.
bool IsOpenEnd(Dim index) { return index.Is(INT32_MAX) || index.Is(INT64_MAX); }

// True or false if that holds in every run.
std::optional<bool> CountsFromEnd(const ShapeContext& context, Dim index) {
  if (context.IsNonNegative(index)) return false;
  if (context.math().ProvablyLess(index, 0)) return true;
  return std::nullopt;
}

// Where an index points, before it is clamped. One that counts from the end is at most `extent`.
struct Position {
  Dim offset;
  bool is_from_end = false;
};

Position PositionOf(const ShapeContext& context, Dim extent, Dim index) {
  const DimMath math = context.math();
  if (const std::optional<bool> from_end = CountsFromEnd(context, index)) {
    return {*from_end ? math.Add(extent, index) : index, *from_end};
  }
  // As in x[-n:], which is all of x where n is 0.
  const Dim count = math.Sub(0, index);
  if (!context.IsNonNegative(count)) return {};
  if (math.ProvablyLessOrEqual(extent, count)) return {0};
  return {math.Sub(math.Mul(extent, math.Min(count, 1)), count), true};
}

Cut CutForward(const ShapeContext& context, Dim extent, Dim start, Dim end, int64_t step) {
  const DimMath math = context.math();
  if (IsPastAnyEnd(start) || IsBeforeAnyStart(end)) return {0, 0};
  Dim stop = extent;
  if (!IsPastAnyEnd(end) && !IsOpenEnd(end) && !ProvablyEqual(end, extent)) {
    const Position last = PositionOf(context, extent, end);
    stop = last.is_from_end ? last.offset : math.Min(last.offset, extent);
  }
  const Position first = IsBeforeAnyStart(start) ? Position{0} : PositionOf(context, extent, start);
  if (first.offset.Is(0) && stop.IdenticalTo(extent)) return {0, CeilDiv(math, extent, step)};
  Dim span = math.Sub(stop, first.offset);
  if (first.is_from_end) span = math.Min(span, stop);
  return {first.offset.is_number() ? math.Max(first.offset, 0) : Dim(),
          AtLeastZero(context, CeilDiv(math, span, step))};
}

Cut CutBackward(const ShapeContext& context, Dim extent, Dim start, Dim end, int64_t stride) {
  const DimMath math = context.math();
  if (IsPastAnyEnd(end)) return {0, 0};
  const Dim last = math.Sub(extent, 1);
  const std::optional<bool> start_from_end = CountsFromEnd(context, start);
  const std::optional<bool> end_from_end = CountsFromEnd(context, end);
  if (!start_from_end || !end_from_end || IsBeforeAnyStart(start)) return {};
  Dim first = last;
  if (!start.Is(-1) && !IsPastAnyEnd(start)) {
    first = math.Min(*start_from_end ? math.Max(math.Add(extent, start), 0) : start, last);
  }
  if (*end_from_end) end = IsBeforeAnyStart(end) ? Dim(-1) : math.Max(math.Add(extent, end), -1);
  return {first, AtLeastZero(context, CeilDiv(math, math.Sub(first, end), stride))};
}

Cut CutOf(ShapeContext& context, Dim extent, Dim start, Dim end, Dim step) {
  if (step.Is(0)) context.Conflict("a step is 0");
  if (!step.is_number() || step.Is(0)) return {};
  if (extent.Is(0)) return {0, 0};
  const int64_t stride = std::clamp(step.number(), -kMaxElements, kMaxElements);
  return stride > 0 ? CutForward(context, extent, start, end, stride)
                    : CutBackward(context, extent, start, end, -stride);
}

void Slice(ShapeContext& context) {
  const Type& input = context.input(0);
  if (!input.has_rank()) return;
  const std::optional<DimList> starts = ListOf(context, SliceOp::kStarts);
  const std::optional<DimList> ends = ListOf(context, SliceOp::kEnds);
  const std::optional<DimList> steps = context.Elements(SliceOp::kSteps);
  MaybeInts axes = SliceOp(context).axes();
  if (!axes || (axes->empty() && !starts)) return context.SetRank(0, input.rank());
  if (axes->empty()) {
    for (size_t i = 0; i < starts->size(); ++i) axes->push_back(static_cast<int64_t>(i));
  }
  const size_t count = axes->size();
  if ((starts && starts->size() != count) || (ends && ends->size() != count) ||
      (steps && !steps->empty() && steps->size() != count)) {
    return context.Conflict("starts, ends, axes and steps differ in length");
  }
  if (!AxisMask(context, *axes, input.rank())) return context.SetRank(0, input.rank());

  const Dims source = ElementsOf(context, 0);
  IntList strides = source.empty() ? IntList() : StridesOf(*SmallShape(input.dims()));
  bool is_tracked = !source.empty();
  int64_t offset = 0;
  DimList dims = DimsOf(input);
  for (size_t i = 0; i < count; ++i) {
    const auto axis = static_cast<size_t>(*NormalizeAxis((*axes)[i], input.rank()));
    const Dim step = !context.has_input(SliceOp::kSteps) ? Dim(1)
                     : steps && !steps->empty()          ? (*steps)[i]
                                                         : Dim();
    const Cut cut =
        starts && ends ? CutOf(context, dims[axis], (*starts)[i], (*ends)[i], step) : Cut();
    dims[axis] = cut.length;
    is_tracked = is_tracked && cut.first.is_number() && cut.length.is_number();
    if (!is_tracked || cut.length.Is(0)) continue;
    offset += cut.first.number() * strides[axis];
    strides[axis] *= cut.length.Is(1) ? 0 : step.number();
  }
  context.SetShape(0, dims);
  const std::optional<IntList> shape = is_tracked ? SmallShape(dims) : std::nullopt;
  if (shape) context.SetContents(0, StridedCopy(source, *shape, strides, offset));
}

void ConcatContents(ShapeContext& context, Dims dims, int axis) {
  const ElementType element = context.input(0).element();
  const std::optional<IntList> shape = IsFloat(element) ? std::nullopt : SmallShape(dims);
  if (!shape) return;
  int64_t rows = 1;
  for (int i = 0; i < axis; ++i) rows *= (*shape)[static_cast<size_t>(i)];
  DimList elements;
  for (int64_t row = 0; row < rows; ++row) {
    for (size_t i = 0; i < context.num_inputs(); ++i) {
      const std::optional<int64_t> count = context.input(i).count();
      if (!count || *count > kMaxContents || *count % rows != 0) return;
      const auto width = static_cast<size_t>(*count / rows);
      const Dims source = ElementsOf(context, i);
      for (size_t k = 0; k < width; ++k) {
        elements.push_back(source.empty() ? Dim() : source[static_cast<size_t>(row) * width + k]);
      }
    }
  }
  context.SetContents(0, elements);
}

Dim Agreed(ShapeContext& context, Dim a, Dim b, bool may_differ) {
  return may_differ && !ProvablyEqual(a, b) ? Dim() : context.Unify(a, b);
}

void Concat(ShapeContext& context) {
  DimList dims;
  std::optional<int> axis;
  Dim symbolic = 0;  // Kept apart, so that each number does not make a new expression.
  Dim number = 0;
  bool all_are_empty = true;
  const DimMath math = context.math();
  for (size_t i = 0; i < context.num_inputs(); ++i) {
    const Type& part = context.input(i);
    if (!part.has_rank()) {
      symbolic = Dim();
      continue;
    }
    if (!axis) {
      axis = context.Axis(ConcatOp(context).axis(), part.rank());
      if (!axis) return;
      dims = DimsOf(part);
    }
    if (!context.RequireRank(i, static_cast<int>(dims.size()))) return;
    // onnxruntime does not hold an empty part to the others' extents.
    const bool is_empty = part.count() == 0;
    if (all_are_empty && !is_empty) dims = DimsOf(part);
    all_are_empty = all_are_empty && is_empty;
    for (size_t k = 0; k < dims.size() && is_empty == all_are_empty; ++k) {
      if (k != static_cast<size_t>(*axis))
        dims[k] = Agreed(context, dims[k], part.dims()[k], is_empty);
    }
    Dim& total = part.dim(*axis).is_number() ? number : symbolic;
    total = math.Add(total, part.dim(*axis));
  }
  if (!axis) return;
  dims[static_cast<size_t>(*axis)] = math.Add(symbolic, number);
  context.SetShape(0, dims);
  ConcatContents(context, dims, *axis);
}

DimList SplitSizes(ShapeContext& context, Dim extent) {
  const size_t count = context.num_outputs();
  const auto parts = static_cast<int64_t>(count);
  const SplitOp split(context);
  const IntSpan listed = split.split_attribute();
  if (!listed.empty()) return {listed.begin(), listed.end()};
  const std::optional<int64_t> length = context.input(SplitOp::kSplit).count();
  if (split.split_input() != nullptr && length != 0) {
    if (length != parts) return context.Elements(SplitOp::kSplit).value_or(DimList(count));
    if (const Dims sizes = ElementsOf(context, SplitOp::kSplit); !sizes.empty())
      return {sizes.begin(), sizes.end()};
    const std::optional<IntList> sizes = context.Ints(SplitOp::kSplit);
    return sizes ? DimList(sizes->begin(), sizes->end()) : DimList(count);
  }
  if (!split.has_num_outputs()) {
    return DimList(count, context.version() < 18 ? Quotient(context, extent, parts) : Dim());
  }
  if (split.num_outputs() != parts) return DimList(count);
  const DimMath math = context.math();
  DimList sizes(count, CeilDiv(math, extent, parts));
  sizes.back() = math.Sub(extent, math.Mul(sizes[0], parts - 1));
  return sizes;
}

void Split(ShapeContext& context) {
  const Type& input = context.input(0);
  const std::optional<int> axis = context.Axis(SplitOp(context).axis(), input.rank());
  if (!axis) return;
  const DimList sizes = SplitSizes(context, input.dim(*axis));
  if (sizes.size() != context.num_outputs()) {
    return context.Conflict("it has ", sizes.size(), " sizes for ", context.num_outputs(),
                            " results");
  }
  const Dims source = ElementsOf(context, 0);
  const IntList strides = source.empty() ? IntList() : StridesOf(*SmallShape(input.dims()));
  DimList dims = DimsOf(input);
  Dim position = 0;
  for (size_t i = 0; i < sizes.size(); ++i) {
    dims[static_cast<size_t>(*axis)] = sizes[i];
    context.SetShape(i, dims);
    const bool is_tracked = !source.empty() && position.is_number() && position.number() >= 0 &&
                            position.number() <= kMaxContents;
    if (const std::optional<IntList> shape = is_tracked ? SmallShape(dims) : std::nullopt) {
      const int64_t offset = position.number() * strides[static_cast<size_t>(*axis)];
      context.SetContents(i, StridedCopy(source, *shape, strides, offset));
    }
    position = sizes[i].is_number() ? context.math().Add(position, sizes[i]) : Dim();
  }
  if (position.is_number() && input.dim(*axis).is_number() &&
      !input.dim(*axis).Is(position.number())) {
    context.Conflict("the sizes add up to ", position.number(), ", not to the extent ",
                     input.dim(*axis).number());
  }
}

// `axes` from 0 to rank - 1 if there are none, and all in range.
std::optional<IntList> AxesOrAll(ShapeContext& context, std::optional<IntList> axes, int rank) {
  if (!axes || !AxisMask(context, *axes, rank)) return std::nullopt;
  for (int64_t& axis : *axes) axis = *NormalizeAxis(axis, rank);
  for (int i = 0, count = axes->empty() ? rank : 0; i < count; ++i) axes->push_back(i);
  return axes;
}

void Pad(ShapeContext& context) {
  const Type& input = context.input(0);
  const PadOp pad(context);
  const MaybeInts axes = AxesOrAll(context, pad.IntsOf(PadOp::kAxes), input.rank());
  if (!axes || context.input(PadOp::kAxes).count() == 0) return context.SetRank(0, input.rank());
  const IntSpan listed = context.version() < 2 ? pad.paddings() : pad.pads_attribute();
  const DimList pads = context.version() < 11
                           ? DimList(listed.begin(), listed.end())
                           : context.Elements(PadOp::kPads).value_or(DimList(2 * axes->size()));
  if (pads.size() != 2 * axes->size()) {
    return context.Conflict("it has ", pads.size(), " pads for ", axes->size(), " axes");
  }
  const DimMath math = context.math();
  DimList dims = DimsOf(input);
  for (size_t i = 0; i < axes->size(); ++i) {
    Dim& dim = dims[static_cast<size_t>((*axes)[i])];
    dim = math.Add(dim, math.Add(pads[i], pads[i + axes->size()]));
  }
  context.SetShape(0, dims);
}

void CenterCropPad(ShapeContext& context) {
  const Type& input = context.input(0);
  const IntSpan listed = CenterCropPadOp(context).axes();
  const MaybeInts axes = AxesOrAll(context, IntList(listed.begin(), listed.end()), input.rank());
  if (!axes) return;
  const DimList sizes = context.Elements(CenterCropPadOp::kShape).value_or(DimList(axes->size()));
  if (sizes.size() != axes->size()) {
    return context.Conflict("it has ", sizes.size(), " sizes for ", axes->size(), " axes");
  }
  DimList dims = DimsOf(input);
  for (size_t i = 0; i < sizes.size(); ++i) dims[static_cast<size_t>((*axes)[i])] = sizes[i];
  context.SetShape(0, dims);
}

// The input's dims with `extent` along the attribute's axis, or that alone if there is no axis.
void SetSelected(ShapeContext& context, Dim extent) {
  const CompressOp op(context);
  if (!op.has_axis()) return context.SetShape(0, {extent});
  const std::optional<int> axis = context.Axis(op.axis(), context.input(0).rank());
  if (!axis) return;
  DimList dims = DimsOf(context.input(0));
  dims[static_cast<size_t>(*axis)] = extent;
  context.SetShape(0, dims);
}

void Compress(ShapeContext& context) { SetSelected(context, Dim()); }

void Unique(ShapeContext& context) {
  const Type& input = context.input(0);
  const Dim count = context.NewSymbol();
  SetSelected(context, count);
  const UniqueOp unique(context);
  const Dim all = input.has_rank() ? context.math().Product(input.dims()) : Dim();
  context.SetShape(UniqueOp::kIndicesResult, {count});
  context.SetShape(UniqueOp::kInverseIndicesResult,
                   {unique.has_axis() && input.has_rank() ? input.dim(unique.axis()) : all});
  context.SetShape(UniqueOp::kCountsResult, {count});
}

void NonZero(ShapeContext& context) {
  const Type& input = context.input(0);
  if (!input.has_rank()) return context.SetRank(0, 2);
  context.SetShape(0, {input.rank(), context.NewSymbol(context.math().Product(input.dims()))});
}

void TopK(ShapeContext& context) {
  const TopKOp top(context);
  const std::optional<int> axis = context.Axis(top.axis(), context.input(0).rank());
  if (!axis) return;
  const Dim k = context.version() < 10 ? Dim(top.k_attribute()) : context.Element(TopKOp::kK);
  DimList dims = DimsOf(context.input(0));
  dims[static_cast<size_t>(*axis)] = k.is_unknown() ? context.NewSymbol() : k;
  context.SetShape(0, dims);
  context.SetShape(1, dims);
}

}  // namespace

ShapeRule IndexingRule(Op op) {
  switch (op) {
    case Op::kGather:
      return Gather;
    case Op::kGatherElements:
      return GatherElements;
    case Op::kGatherND:
      return GatherNd;
    case Op::kScatterND:
      return ScatterNd;
    case Op::kScatter:
    case Op::kScatterElements:
    case Op::kTensorScatter:
    case Op::kReverseSequence:
      return SameShape;
    case Op::kSlice:
      return Slice;
    case Op::kConcat:
      return Concat;
    case Op::kSplit:
      return Split;
    case Op::kPad:
      return Pad;
    case Op::kCenterCropPad:
      return CenterCropPad;
    case Op::kCompress:
      return Compress;
    case Op::kUnique:
      return Unique;
    case Op::kNonZero:
      return NonZero;
    case Op::kTopK:
      return TopK;
    default:
      return nullptr;
  }
}

}  // namespace graft::internal
