// Operators that combine several inputs element by element.

#include <algorithm>
#include <cmath>
#include <string_view>

#include "graft/ops/eval/elementwise.h"
#include "graft/ops/eval/kernel.h"
#include "graft/ops/eval/lanes.h"
#include "graft/ops/eval/strides.h"
#include "graft/ops/eval/view_source.h"

namespace graft::eval {
namespace {

// clang-format off
template <typename T> T Plus(T a, T b) { return a + b; }
template <typename T> T Minus(T a, T b) { return a - b; }
template <typename T> T Times(T a, T b) { return a * b; }
template <typename T> T Over(T a, T b) { return a / b; }
// A NaN on either side wins.
template <typename T> T Larger(T a, T b) { return a < b || std::isnan(b) ? b : a; }
template <typename T> T Smaller(T a, T b) { return b < a || std::isnan(b) ? b : a; }
template <typename T> T IsEqual(T a, T b) { return a == b ? 1 : 0; }
template <typename T> T IsLess(T a, T b) { return a < b ? 1 : 0; }
template <typename T> T IsLessOrEqual(T a, T b) { return a <= b ? 1 : 0; }
template <typename T> T IsGreater(T a, T b) { return a > b ? 1 : 0; }
template <typename T> T IsGreaterOrEqual(T a, T b) { return a >= b ? 1 : 0; }
// clang-format on
int64_t BitAnd(int64_t a, int64_t b) { return a & b; }
int64_t BitOr(int64_t a, int64_t b) { return a | b; }
int64_t BitXor(int64_t a, int64_t b) { return a ^ b; }
int64_t ShiftLeft(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) << b);
}
int64_t ShiftRight(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) >> b);
}
int64_t Remainder(int64_t a, int64_t b) { return a % b; }
int64_t FlooredRemainder(int64_t a, int64_t b) {
  const int64_t rest = a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}
double FloatRemainder(double a, double b) { return std::fmod(a, b); }
double Power(double a, double b) { return std::pow(a, b); }
double Leak(double x, double slope) { return x < 0 ? x * slope : x; }
int64_t LeakInteger(int64_t x, int64_t slope) { return x < 0 ? WrappingMul(x, slope) : x; }

template <int64_t (*kFunction)(int64_t, int64_t)>
bool EachQuotient(const int64_t* a, const int64_t* b, int64_t* out, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    if (b[i] == 0 || (b[i] == -1 && a[i] == INT64_MIN)) return false;
    out[i] = kFunction(a[i], b[i]);
  }
  return true;
}

// Runtimes go through doubles, so only powers that those hold exactly are agreed on.
bool EachIntegerPower(const double* a, const double* b, double* out, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    out[i] = std::pow(a[i], b[i]);
    if (!(b[i] >= 0 && b[i] < 0x1p53 && std::abs(out[i]) < 0x1p53)) return false;
  }
  return true;
}

// One operation in each lane that it has. Floats without a lane of their own go through doubles.
struct Operation {
  BinaryBlock<int64_t> on_integers = nullptr;
  BinaryBlock<double> on_doubles = nullptr;
  BinaryBlock<float> on_floats = nullptr;
  bool ignores_sign = false;  // It is right for all of uint64.
  bool gives_bool = false;
};

template <int64_t (*kOnIntegers)(int64_t, int64_t), double (*kOnDoubles)(double, double)>
constexpr Operation Comparison(bool ignores_sign = false) {
  return {EachPair<int64_t, kOnIntegers>, EachPair<double, kOnDoubles>, nullptr, ignores_sign,
          true};
}

template <int64_t (*kFunction)(int64_t, int64_t)>
constexpr Operation OnBits() {
  return {EachPair<int64_t, kFunction>, nullptr, nullptr, true};
}

constexpr Operation kAdd = {EachPair<int64_t, WrappingAdd>, EachPair<double, Plus>,
                            EachPair<float, Plus>, true};
constexpr Operation kSub = {EachPair<int64_t, WrappingSub>, EachPair<double, Minus>,
                            EachPair<float, Minus>, true};
constexpr Operation kMul = {EachPair<int64_t, WrappingMul>, EachPair<double, Times>,
                            EachPair<float, Times>, true};
constexpr Operation kDiv = {EachQuotient<Over>, EachPair<double, Over>, EachPair<float, Over>};
constexpr Operation kMax = {EachPair<int64_t, Larger>, EachPair<double, Larger>};
constexpr Operation kMin = {EachPair<int64_t, Smaller>, EachPair<double, Smaller>};
constexpr Operation kEqual = Comparison<IsEqual, IsEqual>(/*ignores_sign=*/true);
constexpr Operation kLess = Comparison<IsLess, IsLess>();
constexpr Operation kLessOrEqual = Comparison<IsLessOrEqual, IsLessOrEqual>();
constexpr Operation kGreater = Comparison<IsGreater, IsGreater>();
constexpr Operation kGreaterOrEqual = Comparison<IsGreaterOrEqual, IsGreaterOrEqual>();
constexpr Operation kAnd = OnBits<BitAnd>();
constexpr Operation kOr = OnBits<BitOr>();
constexpr Operation kXor = OnBits<BitXor>();

bool Apply(EvalContext& context, const Operation& operation, const Array& a, const Array& b,
           const MutableArray& out) {
  if (a.element != b.element || !context.Spend(out.count)) return false;
  bool defined = false;
  if (FitsFloat(a.element) && operation.on_floats != nullptr) {
    defined = MapPairs(a, b, out, operation.on_floats);
  } else if (IsReal(a.element) && operation.on_doubles != nullptr) {
    defined = MapPairs(a, b, out, operation.on_doubles);
  } else if (IsIntegral(a.element) && operation.on_integers != nullptr &&
             (operation.ignores_sign || (FitsInt64(a) && FitsInt64(b)))) {
    defined = MapPairs(a, b, out, operation.on_integers);
  } else {
    return context.Decline(kUnsupported);
  }
  return defined || context.Decline(kUndefined);
}

// The result that all inputs broadcast to.
const MutableArray* BroadcastResult(EvalContext& context, ElementType element) {
  IntList dims;
  for (size_t i = 0; i < context.num_inputs(); ++i) {
    if (context.input(i) == nullptr || !Broadcast(context.input(i)->dims, dims)) return nullptr;
  }
  return context.NewResult(0, element, dims);
}

// The two inputs and the result of a binary operator.
struct Operands {
  Operands(EvalContext& context, ElementType element) : a(*context.input(0)), b(*context.input(1)) {
    // Up to version 6, `axis` says where the second input's dims start among the first's.
    const LegacyBroadcastOp legacy(context);
    if (context.version() >= 7 || !legacy.has_axis() || !legacy.broadcast()) {
      out = BroadcastResult(context, element);
      return;
    }
    const std::optional<int> axis = AxisOf(context, a.rank());
    if (!axis || *axis + b.rank() > a.rank()) return;
    aligned_dims = ListOf(b.dims);
    aligned_dims.resize(a.rank() - *axis, 1);
    b.dims = aligned_dims;
    if (BroadcastsTo(b.dims, a.dims)) out = context.NewResult(0, element, a.dims);
  }

  const Array& a;
  Array b;
  IntList aligned_dims;
  const MutableArray* out = nullptr;
};

bool Binary(EvalContext& context, const Operation& operation) {
  const Operands operands(context,
                          operation.gives_bool ? ElementType::kBool : context.input(0)->element);
  return operands.out != nullptr &&
         Apply(context, operation, operands.a, operands.b, *operands.out);
}

template <const Operation& kOperation>
bool Binary(EvalContext& context) {
  return Binary(context, kOperation);
}

// Combines all inputs from left to right. Null if it declines.
const MutableArray* Accumulate(EvalContext& context, const Operation& operation) {
  const Array* sofar = context.input(0);
  const MutableArray* out = BroadcastResult(context, sofar->element);
  if (out != nullptr && context.num_inputs() == 1) CopyElements(*sofar, 0, *out, 0, out->count);
  for (size_t i = 1; out != nullptr && i < context.num_inputs(); ++i, sofar = out) {
    if (!Apply(context, operation, *sofar, *context.input(i), *out)) return nullptr;
  }
  return out;
}

template <const Operation& kOperation>
bool Variadic(EvalContext& context) {
  return Accumulate(context, kOperation) != nullptr;
}

Array ScalarArray(const double& number) {
  return {ElementType::kDouble, {}, 1, sizeof number, reinterpret_cast<const char*>(&number)};
}

// Sum and Mean. Partial sums are not rounded to the element type, where float16 would overflow.
bool Total(EvalContext& context) {
  const ElementType element = context.input(0)->element;
  const bool is_mean = context.node().op() == Op::kMean;
  if (!IsReal(element)) return !is_mean && Variadic<kAdd>(context);
  const MutableArray* out = BroadcastResult(context, element);
  if (out == nullptr) return false;
  const MutableArray* sum =
      BitsOf(element) == 16 ? context.NewScratch(ElementType::kFloat, out->dims) : out;
  if (sum == nullptr) return false;
  const Array* sofar = context.input(0);
  for (size_t i = 1; i < context.num_inputs(); ++i, sofar = sum) {
    const Array& term = *context.input(i);
    if (term.element != element || !context.Spend(out->count) ||
        !MapPairs(*sofar, term, *sum, kAdd.on_doubles)) {
      return false;
    }
  }
  const double divisor = is_mean ? static_cast<double>(context.num_inputs()) : 1;
  return MapPairs(*sofar, ScalarArray(divisor), *out, kDiv.on_doubles);
}

bool Equal(EvalContext& context) {
  if (context.input(0)->element != ElementType::kString) return Binary(context, kEqual);
  const Array& a = *context.input(0);
  const Array& b = *context.input(1);
  const MutableArray* out = BroadcastResult(context, ElementType::kBool);
  if (out == nullptr || b.element != a.element) return false;
  Walker walker(out->dims, BroadcastStrides(a.dims, out->dims),
                BroadcastStrides(b.dims, out->dims));
  for (int64_t i = 0; i < out->count; ++i, walker.Next()) {
    const std::string_view left = a.as<std::string_view>()[walker.offset(0)];
    if (!context.Spend(static_cast<int64_t>(left.size()))) return false;
    out->writable<uint8_t>()[i] = left == b.as<std::string_view>()[walker.offset(1)] ? 1 : 0;
  }
  return true;
}

// onnxruntime takes the C remainder of integers through doubles.
bool EachSmallRemainder(const int64_t* a, const int64_t* b, int64_t* out, int64_t count) {
  const auto is_small = [](int64_t n) { return n >= -(int64_t{1} << 53) && n <= int64_t{1} << 53; };
  return std::all_of(a, a + count, is_small) && std::all_of(b, b + count, is_small) &&
         EachQuotient<Remainder>(a, b, out, count);
}

bool Mod(EvalContext& context) {
  if (!ModOp(context).fmod()) return Binary(context, {EachQuotient<FlooredRemainder>});
  return Binary(context, {EachSmallRemainder, EachPair<double, FloatRemainder>});
}

bool Pow(EvalContext& context) {
  const ElementType base = context.input(0)->element;
  const Operands operands(context, base);
  if (operands.out == nullptr || !IsNumeric(base) || !IsNumeric(operands.b.element) ||
      !context.Spend(operands.out->count, 8)) {
    return false;
  }
  return MapPairs<double>(operands.a, operands.b, *operands.out,
                          IsFloat(base) ? EachPair<double, Power> : EachIntegerPower) ||
         context.Decline(kUndefined);
}

bool BitShift(EvalContext& context) {
  const Array& amounts = *context.input(1);
  const int64_t* shifts = IntegersOf(context, &amounts);
  if (shifts == nullptr || !IsUnsignedInteger(amounts.element)) return false;
  const int bits = BitsOf(amounts.element);
  if (std::any_of(shifts, shifts + amounts.count, [&](int64_t shift) { return shift >= bits; })) {
    return context.Decline(kUndefined);
  }
  const std::string_view direction = BitShiftOp(context).direction();
  if (direction == "LEFT") return Binary(context, OnBits<ShiftLeft>());
  return direction == "RIGHT" && Binary(context, OnBits<ShiftRight>());
}

// Some runtimes multiply every element by its slope, and some only the negative ones.
bool EachLeak(const double* x, const double* slopes, double* out, int64_t count) {
  return std::all_of(slopes, slopes + count, [](double slope) { return std::isfinite(slope); }) &&
         EachPair<double, Leak>(x, slopes, out, count);
}

bool PRelu(EvalContext& context) {
  return BroadcastsTo(context.input(PReluOp::kSlope)->dims, context.input(0)->dims) &&
         Binary(context, {EachPair<int64_t, LeakInteger>, EachLeak});
}

bool ClipByAttributes(EvalContext& context, const Array& x, const MutableArray& out) {
  const double low = ClipOp(context).min_attribute();
  const double high = ClipOp(context).max_attribute();
  return IsReal(x.element) && low <= high && MapPairs(x, ScalarArray(low), out, kMax.on_doubles) &&
         MapPairs(out, ScalarArray(high), out, kMin.on_doubles);
}

bool HasElement(EvalContext& context, const Array& array, double wanted) {
  const double* numbers = RealsOf(context, &array);
  return numbers != nullptr && std::count(numbers, numbers + array.count, wanted) > 0;
}

bool Clip(EvalContext& context) {
  const Array& x = *context.input(0);
  const MutableArray* out = context.NewResult(0, x.element, x.dims);
  if (out == nullptr) return false;
  if (context.version() < 11) return ClipByAttributes(context, x, *out);
  CopyElements(x, 0, *out, 0, x.count);
  for (const Argument i : {ClipOp::kMin, ClipOp::kMax}) {
    if (context.input(i) == nullptr) {
      // Some take an absent bound for the largest finite number, and some for none.
      if (HasElement(context, *out, i == ClipOp::kMin ? -HUGE_VAL : HUGE_VAL)) {
        return context.Decline(kUndefined);
      }
      continue;
    }
    const std::optional<double> bound = OnlyNumber(context.input(i));
    if (!bound || std::isnan(*bound) ||
        !Apply(context, i == ClipOp::kMin ? kMax : kMin, *out, *context.input(i), *out)) {
      return false;
    }
  }
  return true;
}

bool Where(EvalContext& context) {
  const Array& condition = *context.input(0);
  const Array& yes = *context.input(1);
  const Array& no = *context.input(2);
  if (condition.element != ElementType::kBool || yes.element != no.element) return false;
  const MutableArray* out = BroadcastResult(context, yes.element);
  if (out == nullptr) return false;
  Walker walker(out->dims, BroadcastStrides(condition.dims, out->dims),
                BroadcastStrides(yes.dims, out->dims), BroadcastStrides(no.dims, out->dims));
  for (int64_t i = 0; i < out->count; ++i, walker.Next()) {
    const bool holds = condition.data[walker.offset(0)] != 0;
    CopyElements(holds ? yes : no, walker.offset(holds ? 1 : 2), *out, i);
  }
  return true;
}

constexpr Kernel kKernels[] = {
    {Op::kAdd, Binary<kAdd>, 2},
    {Op::kAnd, Binary<kAnd>, 2},
    {Op::kBitShift, BitShift, 2},
    {Op::kBitwiseAnd, Binary<kAnd>, 2},
    {Op::kBitwiseOr, Binary<kOr>, 2},
    {Op::kBitwiseXor, Binary<kXor>, 2},
    {Op::kClip, Clip},
    {Op::kDiv, Binary<kDiv>, 2},
    {Op::kEqual, Equal, 2},
    {Op::kGreater, Binary<kGreater>, 2},
    {Op::kGreaterOrEqual, Binary<kGreaterOrEqual>, 2},
    {Op::kLess, Binary<kLess>, 2},
    {Op::kLessOrEqual, Binary<kLessOrEqual>, 2},
    {Op::kMax, Variadic<kMax>},
    {Op::kMean, Total, 1, Kernel::kRounds},
    {Op::kMin, Variadic<kMin>},
    {Op::kMod, Mod, 2},
    {Op::kMul, Binary<kMul>, 2},
    {Op::kOr, Binary<kOr>, 2},
    {Op::kPRelu, PRelu, 2, 0, 7},
    {Op::kPow, Pow, 2, Kernel::kRounds},
    {Op::kSub, Binary<kSub>, 2},
    {Op::kSum, Total, 1, Kernel::kRounds},
    {Op::kWhere, Where, 3},
    {Op::kXor, Binary<kXor>, 2},
};

}  // namespace

absl::Span<const Kernel> ArithmeticKernels() { return kKernels; }

}  // namespace graft::eval
