// Operators that change the element type. DequantizeLinear is left out on purpose: its constant
// inputs are quantized weights.

#include <algorithm>
#include <cmath>
#include <string>

#include "graft/ops/eval/kernel.h"
#include "graft/ops/eval/lanes.h"
#include "graft/ops/eval/small_floats.h"
#include "graft/ops/eval/view_source.h"

namespace graft::eval {
namespace {

template <typename Lane>
bool ConvertThrough(const Array& x, const MutableArray& out) {
  if (x.element == kElementOf<Lane>) return Narrow(x.as<Lane>(), x.count, out, 0);
  if (out.element == kElementOf<Lane>) {
    Widen(x, 0, x.count, out.writable<Lane>());
    return true;
  }
  Lane block[kBlock];
  for (int64_t done = 0; done < x.count; done += kBlock) {
    const int64_t size = std::min(kBlock, x.count - done);
    Widen(x, done, size, block);
    if (!Narrow(block, size, out, done)) return false;
  }
  return true;
}

bool ConvertToTinyFloats(EvalContext& context, const Array& x, const MutableArray& out) {
  const CastOp cast(context);
  const TinyRounding rounding = {cast.saturate(), context.version() >= 24, cast.round_mode()};
  if (!context.Spend(x.count, 8)) return false;
  for (int64_t i = 0; i < x.count; ++i) {
    double number = 0;
    Widen(x, i, 1, &number);
    const std::optional<uint8_t> bits = ToTinyFloat(out.element, number, rounding);
    if (!bits || bits != ToTinyFloat(out.element, static_cast<float>(number), rounding))
      return false;
    out.writable<uint8_t>()[i] = *bits;
  }
  return true;
}

// `out` holds the 16-bit floats that `x` also gives by way of float.
bool RoundsAlikeTwice(const Array& x, const MutableArray& out) {
  double wide[kBlock];
  float narrow[kBlock];
  uint16_t twice[kBlock];
  for (int64_t done = 0; done < x.count; done += kBlock) {
    const int64_t size = std::min(kBlock, x.count - done);
    Widen(x, done, size, wide);
    for (int64_t i = 0; i < size; ++i) narrow[i] = static_cast<float>(wide[i]);
    if (out.element == ElementType::kFloat16) {
      FloatsToFloat16s(narrow, size, twice);
    } else {
      FloatsToBfloat16s(narrow, size, twice);
    }
    for (int64_t i = 0; i < size; ++i) {
      if (twice[i] != out.as<uint16_t>()[done + i] && !std::isnan(wide[i])) return false;
    }
  }
  return true;
}

bool Convert(EvalContext& context, const Array& x, const MutableArray& out) {
  if (IsIntegral(x.element) &&
      (IsIntegral(out.element) || (out.element == ElementType::kFloat && FitsInt64(x)))) {
    return ConvertThrough<int64_t>(x, out);
  }
  if (FitsFloat(x.element) && FitsFloat(out.element)) return ConvertThrough<float>(x, out);
  if (IsTinyFloat(out.element)) return ConvertToTinyFloats(context, x, out);
  if (x.element == ElementType::kUint64 && out.element == ElementType::kFloat) {
    // A double between them would round too.
    std::transform(x.as<uint64_t>(), x.as<uint64_t>() + x.count, out.writable<float>(),
                   [](uint64_t number) { return static_cast<float>(number); });
    return true;
  }
  const bool is_half =
      out.element == ElementType::kFloat16 || out.element == ElementType::kBfloat16;
  return ConvertThrough<double>(x, out) && (!is_half || RoundsAlikeTwice(x, out));
}

bool CastTo(EvalContext& context, ElementType to) {
  const Array& x = *context.input(0);
  // E5M2 has infinities, which a saturating Cast to the same type may or may not keep.
  if (x.element == to && to != ElementType::kFloat8E5M2)
    return context.ShareResult(0, 0, to, x.dims);
  if (!IsNumeric(x.element) || !IsNumeric(to) || x.element == to) {
    return context.Decline(kUnsupported);
  }
  const MutableArray* out = context.NewResult(0, to, x.dims);
  return out != nullptr && (Convert(context, x, *out) || context.Decline(kUndefined));
}

bool Cast(EvalContext& context) {
  if (context.version() >= 6) return CastTo(context, CastOp(context).to());
  std::string name(context.node().String(Attr::kTo));
  for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return CastTo(context, ElementTypeNamed(name).value_or(ElementType::kUndefined));
}

bool CastLike(EvalContext& context) {
  return CastTo(context, context.input(CastOp::kTargetType)->element);
}

bool BitCast(EvalContext& context) {
  const Array& x = *context.input(0);
  const ElementType to = BitCastOp(context).to();
  if (to == ElementType::kBool && x.element != to) return context.Decline(kUndefined);
  return to != ElementType::kString && context.ShareResult(0, 0, to, x.dims);
}

// Which scale and zero point an element of QuantizeLinear's input has.
class Granularity {
 public:
  // False if the scale's dims do not suit the input's.
  bool Init(const EvalContext& context, const Array& x, const Array& scale) {
    block_ = QuantizeOp(context).block_size();
    is_per_tensor_ = block_ == 0 && scale.count == 1 && scale.rank() <= 1;
    if (is_per_tensor_) return true;
    const std::optional<int> axis = AxisOf(context, x.rank());
    if (!axis || block_ < 0) return false;
    const Around around(x.dims, *axis);
    size_ = around.size;
    inner_ = around.inner;
    if (block_ == 0) return scale.rank() == 1 && scale.count == size_;
    IntList dims = ListOf(x.dims);
    blocks_ = dims[*axis] = size_ / block_ + (size_ % block_ != 0 ? 1 : 0);
    return Ints(dims) == scale.dims;
  }

  int64_t ParameterOf(int64_t element) const {
    if (is_per_tensor_) return 0;
    const int64_t row = element / inner_;
    if (block_ == 0) return row % size_;
    return (row / size_ * blocks_ + row % size_ / block_) * inner_ + element % inner_;
  }

 private:
  bool is_per_tensor_ = false;
  int64_t block_ = 0;
  int64_t blocks_ = 0;
  int64_t size_ = 0;
  int64_t inner_ = 0;
};

bool QuantizeLinear(EvalContext& context) {
  const Array& x = *context.input(0);
  const Array& scale = *context.input(QuantizeOp::kScale);
  const Array* zero = context.input(QuantizeOp::kZeroPoint);
  const QuantizeOp op(context);
  const ElementType chosen = op.Has(Attr::kOutputDtype) ? op.output_dtype() : ElementType::kUint8;
  const ElementType to = zero != nullptr ? zero->element : chosen;
  // Runtimes divide narrower floats in different precisions.
  if (x.element != ElementType::kFloat || scale.element != x.element || !IsInteger(to) ||
      BitsOf(to) > 16 || op.precision() > ElementType::kFloat) {
    return context.Decline(kUnsupported);
  }
  Granularity granularity;
  if (!granularity.Init(context, x, scale)) return false;
  if (zero != nullptr && zero->count != scale.count) return false;
  const int64_t* zeros =
      zero != nullptr ? IntegersOf(context, zero) : NewLanes<int64_t>(context, scale.count);
  const MutableArray* out = context.NewResult(0, to, x.dims);
  if (zeros == nullptr || out == nullptr || !context.Spend(x.count, 8)) return false;
  const IntRange range(to);
  int64_t block[kBlock];
  for (int64_t done = 0; done < x.count; done += kBlock) {
    const int64_t size = std::min(kBlock, x.count - done);
    for (int64_t i = 0; i < size; ++i) {
      const int64_t parameter = granularity.ParameterOf(done + i);
      const float steps = std::nearbyint(x.as<float>()[done + i] / scale.as<float>()[parameter]);
      if (std::isnan(steps)) return context.Decline(kUndefined);
      block[i] = std::clamp(static_cast<int64_t>(std::clamp(steps, -1e6F, 1e6F)) + zeros[parameter],
                            range.least, range.most);
    }
    Narrow(block, size, *out, done);
  }
  return true;
}

constexpr Kernel kKernels[] = {
    {Op::kBitCast, BitCast, 1, Kernel::kSkipsFirst},
    {Op::kCast, Cast},
    {Op::kCastLike, CastLike, 2, Kernel::kSkipsSecond},
    {Op::kQuantizeLinear, QuantizeLinear, 2},
};

}  // namespace

absl::Span<const Kernel> CastKernels() { return kKernels; }

}  // namespace graft::eval
