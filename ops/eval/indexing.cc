// Operators that move elements to or from the places that another input names.

#include <algorithm>
#include <cmath>

#include "graft/ops/eval/elementwise.h"
#include "graft/ops/eval/kernel.h"
#include "graft/ops/eval/lanes.h"
#include "graft/ops/eval/strides.h"
#include "graft/ops/eval/view_source.h"

namespace graft::eval {
namespace {

// `index` in [0, size), where a negative one counts from the end; -1 if it is out of range.
int64_t PositionOf(int64_t index, int64_t size) {
  if (index < -size || index >= size) return -1;
  return index < 0 ? index + size : index;
}

// Runs of an array's elements, each as long as the others.
struct Places {
  const int64_t* starts = nullptr;  // Null if the indices are invalid.
  int64_t count = 0;
  int64_t run = 1;
};

// For GatherElements and ScatterElements.
Places PlacesAlongAxis(EvalContext& context, const Array& x, const Array& indices) {
  const std::optional<int> axis = AxisOf(context, x.rank());
  if (!axis || indices.rank() != x.rank()) return {};
  for (int i = 0; i < x.rank(); ++i) {
    if (i != *axis && indices.dims[i] > x.dims[i]) return {};
  }
  const int64_t* index = IntegersOf(context, &indices);
  int64_t* starts = NewLanes<int64_t>(context, indices.count);
  if (index == nullptr || starts == nullptr) return {};
  IntList strides = StridesOf(x.dims);
  const int64_t stride = std::exchange(strides[*axis], 0);
  Walker walker(indices.dims, strides);
  for (int64_t i = 0; i < indices.count; ++i, walker.Next()) {
    const int64_t position = PositionOf(index[i], x.dims[*axis]);
    if (position < 0) {
      context.Decline(kIndexOutOfRange);
      return {};
    }
    starts[i] = walker.offset() + position * stride;
  }
  return {starts, indices.count, 1};
}

// For GatherND and ScatterND. `dims` become those of all the places together.
Places PlacesOfTuples(EvalContext& context, const Array& x, const Array& indices,
                      int64_t batch_rank, IntList& dims) {
  if (batch_rank < 0 || batch_rank >= std::min(x.rank(), indices.rank())) return {};
  const int64_t depth = indices.dims.back();
  if (depth < 1 || depth > x.rank() - batch_rank ||
      x.dims.first(batch_rank) != indices.dims.first(batch_rank)) {
    return {};
  }
  dims = ListOf(indices.dims.first(indices.rank() - 1));
  const int64_t count = Product(dims);
  const int64_t per_batch = Product(Ints(dims).subspan(batch_rank));
  const Ints slice = x.dims.subspan(batch_rank + depth);
  Append(dims, slice);
  const int64_t* index = IntegersOf(context, &indices);
  int64_t* starts = NewLanes<int64_t>(context, count);
  if (index == nullptr || starts == nullptr) return {};
  const int64_t run = Product(slice);
  for (int64_t i = 0; i < count; ++i) {
    int64_t place = i / per_batch;
    for (const int64_t size : x.dims.subspan(batch_rank, depth)) {
      const int64_t position = PositionOf(*index++, size);
      if (position < 0) {
        context.Decline(kIndexOutOfRange);
        return {};
      }
      place = place * size + position;
    }
    starts[i] = place * run;
  }
  return {starts, count, run};
}

bool GatherFrom(EvalContext& context, const Places& places, Ints dims) {
  if (places.starts == nullptr) return false;
  const Array& x = *context.input(0);
  const MutableArray* out = context.NewResult(0, x.element, dims);
  if (out == nullptr) return false;
  for (int64_t i = 0; i < places.count; ++i) {
    CopyElements(x, places.starts[i], *out, i * places.run, places.run);
  }
  return true;
}

// Takes the positions `index` along the middle axis of `around`.
bool TakeAlong(EvalContext& context, const Around& around, Ints index, Ints dims) {
  for (const int64_t each : index) {
    if (PositionOf(each, around.size) < 0) return context.Decline(kIndexOutOfRange);
  }
  const Array& x = *context.input(0);
  const MutableArray* out = context.NewResult(0, x.element, dims);
  if (out == nullptr) return false;
  for (int64_t row = 0, done = 0; done < out->count; ++row) {
    for (const int64_t each : index) {
      const int64_t source = row * around.size + PositionOf(each, around.size);
      CopyElements(x, source * around.inner, *out, done, around.inner);
      done += around.inner;
    }
  }
  return true;
}

bool Gather(EvalContext& context) {
  const Array& x = *context.input(0);
  const Array& indices = *context.input(GatherOp::kIndices);
  const std::optional<int> axis = AxisOf(context, x.rank());
  const int64_t* index = IntegersOf(context, &indices);
  if (!axis || index == nullptr) return false;
  IntList dims = ListOf(x.dims.first(*axis));
  Append(dims, indices.dims);
  Append(dims, x.dims.subspan(*axis + 1));
  return TakeAlong(context, Around(x.dims, *axis), Ints(index, indices.count), dims);
}

bool GatherElements(EvalContext& context) {
  const Array& indices = *context.input(GatherOp::kIndices);
  return GatherFrom(context, PlacesAlongAxis(context, *context.input(0), indices), indices.dims);
}

bool GatherND(EvalContext& context) {
  IntList dims;
  const Places places =
      PlacesOfTuples(context, *context.input(0), *context.input(GatherNDOp::kIndices),
                     GatherNDOp(context).batch_dims(), dims);
  return GatherFrom(context, places, dims);
}

bool Compress(EvalContext& context) {
  const Array& x = *context.input(0);
  const Array& condition = *context.input(CompressOp::kCondition);
  const bool is_flat = !CompressOp(context).has_axis();
  IntList dims = is_flat ? IntList{x.count} : ListOf(x.dims);
  const std::optional<int> axis = AxisOf(context, static_cast<int>(dims.size()));
  int64_t* index = NewLanes<int64_t>(context, condition.count);
  if (!axis || index == nullptr || condition.element != ElementType::kBool) return false;
  const Around around(dims, *axis);
  int64_t& count = dims[*axis] = 0;
  for (int64_t i = 0; i < condition.count; ++i) {
    if (condition.data[i] != 0) index[count++] = i;
  }
  return TakeAlong(context, around, Ints(index, count), dims);
}

bool Overwrite(EvalContext& context, const Places& places, const MutableArray& out) {
  const MutableArray* taken = context.NewScratch(ElementType::kBool, {out.count});
  if (taken == nullptr || !FillWithZeros(*taken)) return false;
  for (int64_t i = 0; i < places.count && places.run > 0; ++i) {
    if (std::exchange(taken->writable<uint8_t>()[places.starts[i]], 1) != 0) {
      return context.Decline(kUndefined);
    }
    CopyElements(*context.input(ScatterOp::kUpdates), i * places.run, out, places.starts[i],
                 places.run);
  }
  return true;
}

int64_t Sum(int64_t a, int64_t b) { return WrappingAdd(a, b); }
double Sum(double a, double b) { return a + b; }
int64_t Times(int64_t a, int64_t b) { return WrappingMul(a, b); }
double Times(double a, double b) { return a * b; }

template <typename Lane>
bool Combine(EvalContext& context, std::string_view reduction, const Places& places,
             const Lane* updates, const MutableArray& out) {
  const bool adds = reduction == "add";
  const bool multiplies = reduction == "mul";
  const bool maximizes = reduction == "max";
  if (updates == nullptr || !(adds || multiplies || maximizes || reduction == "min")) return false;
  for (int64_t i = 0; i < places.count * places.run; ++i) {
    const int64_t target = places.starts[i / places.run] + i % places.run;
    Lane old = 0;
    Widen(out, target, 1, &old);
    if (std::isnan(old) || std::isnan(updates[i])) return context.Decline(kUndefined);
    const Lane combined = adds         ? Sum(old, updates[i])
                          : multiplies ? Times(old, updates[i])
                          : maximizes  ? std::max(old, updates[i])
                                       : std::min(old, updates[i]);
    Narrow(&combined, 1, out, target);
  }
  return true;
}

bool ScatterTo(EvalContext& context, const Places& places, Ints dims) {
  const Array& x = *context.input(0);
  const Array& updates = *context.input(ScatterOp::kUpdates);
  if (places.starts == nullptr || updates.element != x.element || updates.dims != dims)
    return false;
  const MutableArray* out = context.NewResult(0, x.element, x.dims);
  if (out == nullptr || !context.Spend(updates.count)) return false;
  CopyElements(x, 0, *out, 0, x.count);
  const std::string_view reduction = ScatterOp(context).reduction();
  if (reduction == "none") return Overwrite(context, places, *out);
  if (IsReal(x.element) && !context.exact()) {
    return Combine(context, reduction, places, RealsOf(context, &updates), *out);
  }
  if (!IsInteger(x.element) || !FitsInt64(x)) return context.Decline(kUnsupported);
  return Combine(context, reduction, places, IntegersOf(context, &updates), *out);
}

bool ScatterElements(EvalContext& context) {
  const Array& indices = *context.input(ScatterOp::kIndices);
  return ScatterTo(context, PlacesAlongAxis(context, *context.input(0), indices), indices.dims);
}

bool ScatterND(EvalContext& context) {
  IntList dims;
  const Places places =
      PlacesOfTuples(context, *context.input(0), *context.input(ScatterOp::kIndices), 0, dims);
  return ScatterTo(context, places, dims);
}

bool NonZero(EvalContext& context) {
  const Array& x = *context.input(0);
  if (!IsNumeric(x.element)) return context.Decline(kUnsupported);
  double* numbers = NewLanes<double>(context, x.count);
  if (numbers == nullptr) return false;
  Widen(x, 0, x.count, numbers);
  const int64_t count = x.count - std::count(numbers, numbers + x.count, 0.0);
  const MutableArray* out = context.NewResult(0, ElementType::kInt64, {x.rank(), count});
  if (out == nullptr) return false;
  IntList position(x.dims.size());
  for (int64_t i = 0, found = 0; i < x.count; ++i, NextPosition(x.dims, position)) {
    if (numbers[i] == 0) continue;
    for (int axis = 0; axis < x.rank(); ++axis) {
      out->writable<int64_t>()[axis * count + found] = position[axis];
    }
    ++found;
  }
  return true;
}

bool ReverseSequence(EvalContext& context) {
  const Array& x = *context.input(0);
  const int64_t batch_axis = ReverseSequenceOp(context).batch_axis();
  const int64_t time_axis = ReverseSequenceOp(context).time_axis();
  const int64_t* lengths = IntegersOf(context, context.input(ReverseSequenceOp::kSequenceLens));
  if (x.rank() < 2 || (batch_axis != 0 && batch_axis != 1) || time_axis != 1 - batch_axis ||
      lengths == nullptr ||
      context.input(ReverseSequenceOp::kSequenceLens)->count != x.dims[batch_axis]) {
    return false;
  }
  const MutableArray* out = context.NewResult(0, x.element, x.dims);
  if (out == nullptr) return false;
  const IntList strides = StridesOf(x.dims);
  for (int64_t batch = 0; batch < x.dims[batch_axis]; ++batch) {
    const int64_t length = lengths[batch];
    // onnxruntime leaves a sequence of length 0 unwritten.
    if (length < 1 || length > x.dims[time_axis]) return context.Decline(kUndefined);
    const int64_t start = batch * strides[batch_axis];
    for (int64_t time = 0; time < x.dims[time_axis]; ++time) {
      const int64_t source = time < length ? length - 1 - time : time;
      CopyElements(x, start + source * strides[time_axis], *out, start + time * strides[time_axis],
                   strides[1]);
    }
  }
  return true;
}

constexpr Kernel kKernels[] = {
    {Op::kCompress, Compress, 2},
    {Op::kGather, Gather, 2},
    {Op::kGatherElements, GatherElements, 2},
    {Op::kGatherND, GatherND, 2},
    {Op::kNonZero, NonZero},
    {Op::kReverseSequence, ReverseSequence, 2},
    {Op::kScatter, ScatterElements, 3},
    {Op::kScatterElements, ScatterElements, 3},
    {Op::kScatterND, ScatterND, 3},
};

}  // namespace

absl::Span<const Kernel> IndexingKernels() { return kKernels; }

}  // namespace graft::eval
