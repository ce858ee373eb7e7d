// Operators that read no elements: they share their input's data, or tell its shape.

#include <algorithm>

#include "graft/ir/limits.h"
#include "graft/ops/eval/kernel.h"
#include "graft/ops/eval/view_source.h"
#include "graft/ops/views/movement.h"

namespace graft::eval {
namespace {

bool ShareAs(EvalContext& context, Ints dims) {
  return context.ShareResult(0, 0, context.input(0)->element, dims);
}

bool Identity(EvalContext& context) { return ShareAs(context, context.input(0)->dims); }

bool Dropout(EvalContext& context) {
  const Array* mode = context.input(DropoutOp::kTrainingMode);
  const bool may_train =
      context.version() < 7 ? !DropoutOp(context).is_test() : mode != nullptr && OnlyInt(mode) != 0;
  if (may_train) return context.Decline("Dropout is random in training");
  if (context.node().output(DropoutOp::kMaskResult) == nullptr) return Identity(context);
  if (context.version() < 12) return context.Decline(kUndefined);
  const MutableArray* mask = context.NewResult(1, ElementType::kBool, context.input(0)->dims);
  if (mask == nullptr) return false;
  std::fill_n(mask->writable<uint8_t>(), mask->count, 1);
  return Identity(context);
}

bool Reshape(EvalContext& context) {
  const Array& x = *context.input(0);
  MaybeInts target = ReshapeOp(context).shape();
  if (!target) return false;
  IntList& dims = *target;
  const bool copies_zeros = !ReshapeOp(context).allowzero();
  int64_t* inferred = nullptr;
  int64_t known = 1;
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] == 0 && copies_zeros) {
      if (i >= x.dims.size()) return false;
      dims[i] = x.dims[i];
    }
    if (dims[i] == -1 && inferred == nullptr) {
      inferred = &dims[i];
    } else if (dims[i] < 0 || __builtin_mul_overflow(known, dims[i], &known)) {
      return false;
    }
  }
  if (inferred != nullptr) {
    if (known == 0) return context.Decline(kUndefined);
    *inferred = x.count / known;
  }
  return ShareAs(context, dims);
}

bool Flatten(EvalContext& context) {
  const Ints dims = context.input(0)->dims;
  const int rank = context.input(0)->rank();
  int64_t axis = FlattenOp(context).axis();
  if (axis < -rank || axis > rank) return false;
  if (axis < 0) axis += rank;
  return ShareAs(context, {Product(dims.first(axis)), Product(dims.subspan(axis))});
}

bool Squeeze(EvalContext& context) {
  const Array& x = *context.input(0);
  MaybeInts axes = SqueezeOp(context).axes();
  const std::optional<uint64_t> listed = axes ? NormalizeAxes(*axes, x.rank()) : std::nullopt;
  if (!listed) return false;
  IntList dims;
  for (int i = 0; i < x.rank(); ++i) {
    const bool goes = axes->empty() ? x.dims[i] == 1 : HasAxis(*listed, i);
    if (goes && x.dims[i] != 1) return false;
    if (!goes) dims.push_back(x.dims[i]);
  }
  return ShareAs(context, dims);
}

bool Unsqueeze(EvalContext& context) {
  const Array& x = *context.input(0);
  MaybeInts axes = SqueezeOp(context).axes();
  if (!axes || axes->size() > kMaxRank) return false;
  const int rank = x.rank() + static_cast<int>(axes->size());
  const std::optional<uint64_t> listed = NormalizeAxes(*axes, rank);
  if (!listed) return false;
  IntList dims;
  for (int i = 0, next = 0; i < rank; ++i) dims.push_back(HasAxis(*listed, i) ? 1 : x.dims[next++]);
  return ShareAs(context, dims);
}

bool Shape(EvalContext& context) {
  const Array& x = *context.input(0);
  const auto [start, count] = DimRangeOf(ShapeOp(context), x.rank());
  const MutableArray* out = context.NewResult(0, ElementType::kInt64, {count});
  if (out == nullptr) return false;
  std::copy_n(x.dims.begin() + start, count, out->writable<int64_t>());
  return true;
}

bool Size(EvalContext& context) {
  const MutableArray* out = context.NewResult(0, ElementType::kInt64, {});
  if (out == nullptr) return false;
  *out->writable<int64_t>() = context.input(0)->count;
  return true;
}

constexpr Kernel kKernels[] = {
    {Op::kDropout, Dropout},
    {Op::kFlatten, Flatten, 1, Kernel::kSkipsFirst},
    {Op::kIdentity, Identity, 1, Kernel::kSkipsFirst},
    {Op::kReshape, Reshape, 1, Kernel::kSkipsFirst},
    {Op::kShape, Shape, 1, Kernel::kSkipsFirst},
    {Op::kSize, Size, 1, Kernel::kSkipsFirst},
    {Op::kSqueeze, Squeeze, 1, Kernel::kSkipsFirst},
    {Op::kUnsqueeze, Unsqueeze, 1, Kernel::kSkipsFirst},
};

}  // namespace

absl::Span<const Kernel> ReshapeKernels() { return kKernels; }

}  // namespace graft::eval
