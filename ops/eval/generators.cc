// Operators that make a tensor from a few numbers.

#include <algorithm>
#include <cmath>

#include "graft/ir/tensor.h"
#include "graft/ops/eval/kernel.h"
#include "graft/ops/eval/lanes.h"
#include "graft/ops/eval/strides.h"
#include "graft/ops/eval/view_source.h"

namespace graft::eval {
namespace {

bool ConstantOfShape(EvalContext& context) {
  IntList dims;
  if (!ReadInts(context, 0, dims)) return false;
  const Tensor* value = ConstantOfShapeOp(context).value();
  alignas(16) char bytes[16] = {};
  if (ConstantOfShapeOp(context).has_value() &&
      (value == nullptr || value->count() != 1 || value->byte_size() == 0 ||
       !value->Read(0, {bytes, std::min<size_t>(value->byte_size(), sizeof bytes)}).ok())) {
    return false;
  }
  const MutableArray* out =
      context.NewResult(0, value != nullptr ? value->element() : ElementType::kFloat, dims);
  if (out == nullptr) return false;
  Fill({out->element, {}, 1, out->width, bytes}, *out);
  return true;
}

bool IntegerRange(EvalContext& context) {
  const std::optional<int64_t> start = OnlyInt(context.input(RangeOp::kStart));
  const std::optional<int64_t> limit = OnlyInt(context.input(RangeOp::kLimit));
  const std::optional<int64_t> delta = OnlyInt(context.input(RangeOp::kDelta));
  int64_t span = 0;
  if (!start || !limit || !delta || *delta == 0 || __builtin_sub_overflow(*limit, *start, &span) ||
      span == INT64_MIN) {
    return false;
  }
  const bool is_empty = span == 0 || (span < 0) != (*delta < 0);
  const int64_t count = is_empty ? 0 : span / *delta + (span % *delta != 0 ? 1 : 0);
  const Staged<int64_t> out(context, 0, context.input(0)->element, {count});
  if (!out.ok()) return false;
  for (int64_t i = 0; i < count; ++i) out[i] = *start + i * *delta;
  return out.Store();
}

bool Range(EvalContext& context) {
  const ElementType element = context.input(0)->element;
  if (context.input(RangeOp::kLimit)->element != element ||
      context.input(RangeOp::kDelta)->element != element)
    return false;
  if (IsInteger(element)) return IntegerRange(context);
  const std::optional<double> start = OnlyNumber(context.input(RangeOp::kStart));
  const std::optional<double> limit = OnlyNumber(context.input(RangeOp::kLimit));
  const std::optional<double> delta = OnlyNumber(context.input(RangeOp::kDelta));
  if (!start || !limit || !delta || *delta == 0 || !std::isfinite(*delta)) return false;
  const double count = std::max(std::ceil((*limit - *start) / *delta), 0.0);
  if (!(count < 0x1p53)) return false;
  const Staged<double> out(context, 0, element, {static_cast<int64_t>(count)});
  if (!out.ok()) return false;
  for (int64_t i = 0; i < out.count(); ++i) out[i] = *start + static_cast<double>(i) * *delta;
  return out.Store();
}

bool EyeLike(EvalContext& context) {
  const Array& x = *context.input(0);
  const EyeLikeOp eye(context);
  const int64_t k = eye.k();
  const MutableArray* out = context.NewResult(0, eye.dtype(x.element), x.dims);
  if (out == nullptr || x.rank() != 2 || !FillWithZeros(*out)) return false;
  const double one = 1;
  for (int64_t row = 0; row < x.dims[0]; ++row) {
    if (k < -row || k >= x.dims[1] - row) continue;
    if (!Narrow(&one, 1, *out, row * x.dims[1] + row + k)) return false;
  }
  return true;
}

bool OneHot(EvalContext& context) {
  const Array& indices = *context.input(0);
  const Array& values = *context.input(OneHotOp::kValues);
  const std::optional<double> depth = OnlyNumber(context.input(OneHotOp::kDepth));
  const std::optional<int> axis = AxisOf(context, indices.rank() + 1);
  if (!depth || !(*depth >= 1 && *depth < 0x1p53) || !axis || values.count != 2 ||
      !IsNumeric(indices.element)) {
    return false;
  }
  IntList dims = ListOf(indices.dims);
  dims.insert(dims.begin() + *axis, static_cast<int64_t>(*depth));
  const MutableArray* out = context.NewResult(0, values.element, dims);
  if (out == nullptr) return false;
  Fill(values, *out);
  const Around around(dims, *axis);
  const auto size = static_cast<double>(around.size);
  for (int64_t i = 0; i < indices.count; ++i) {
    double index = 0;
    Widen(indices, i, 1, &index);
    if (index != std::trunc(index) || (index < 0 && context.version() < 11)) {
      return context.Decline(kUndefined);
    }
    if (index < 0) index += size;
    if (index < 0 || index >= size) continue;
    CopyElements(values, 1, *out, around.start(i) + static_cast<int64_t>(index) * around.inner);
  }
  return true;
}

// a0 - a1 cos(t) + a2 cos(2t), over one period.
bool CosineWindow(EvalContext& context, double a0, double a1, double a2) {
  const std::optional<int64_t> size = OnlyInt(context.input(0));
  const ElementType element = CosineWindowOp(context).output_datatype();
  if (!size || *size < 2 || !IsReal(element)) return context.Decline(kUnsupported);
  const Staged<double> out(context, 0, element, {*size});
  if (!out.ok()) return false;
  const int64_t period = CosineWindowOp(context).periodic() ? *size : *size - 1;
  for (int64_t i = 0; i < *size; ++i) {
    const double angle = 2 * M_PI * static_cast<double>(i) / static_cast<double>(period);
    out[i] = a0 - a1 * std::cos(angle) + a2 * std::cos(2 * angle);
  }
  return out.Store();
}

bool BlackmanWindow(EvalContext& context) { return CosineWindow(context, 0.42, 0.5, 0.08); }
bool HammingWindow(EvalContext& context) { return CosineWindow(context, 25.0 / 46, 21.0 / 46, 0); }
bool HannWindow(EvalContext& context) { return CosineWindow(context, 0.5, 0.5, 0); }

constexpr Kernel kKernels[] = {
    {Op::kBlackmanWindow, BlackmanWindow, 1, Kernel::kRounds},
    {Op::kConstantOfShape, ConstantOfShape},
    {Op::kEyeLike, EyeLike},
    {Op::kHammingWindow, HammingWindow, 1, Kernel::kRounds},
    {Op::kHannWindow, HannWindow, 1, Kernel::kRounds},
    {Op::kOneHot, OneHot, 3},
    {Op::kRange, Range, 3, Kernel::kRounds},
};

}  // namespace

absl::Span<const Kernel> GeneratorKernels() { return kKernels; }

}  // namespace graft::eval
