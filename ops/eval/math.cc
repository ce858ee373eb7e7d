// Functions of one element: signs, rounding, the C library's, and activations.

#include <algorithm>
#include <cmath>

#include "graft/ops/eval/elementwise.h"
#include "graft/ops/eval/kernel.h"
#include "graft/ops/eval/lanes.h"
#include "graft/ops/eval/view_source.h"

namespace graft::eval {
namespace {

constexpr int64_t kStepsPerCall = 8;

// A node's float attributes.
struct Parameters {
  double alpha = 0;
  double beta = 0;
};

using Function = double (*)(double x, Parameters parameters);

// Activations are written as comparisons in some runtimes, and as min and max in others.
enum class Nans : uint8_t { kPass, kDecline };

bool MapReals(EvalContext& context, ElementType element, Function function, Parameters parameters,
              Nans nans) {
  const Array& x = *context.input(0);
  if (!IsFloat(x.element)) return context.Decline(kUnsupported);
  const MutableArray* out = context.NewResult(0, element, x.dims);
  if (out == nullptr || !context.Spend(x.count, kStepsPerCall)) return false;
  double block[kBlock];
  for (int64_t done = 0; done < x.count; done += kBlock) {
    const int64_t size = std::min(kBlock, x.count - done);
    Widen(x, done, size, block);
    for (int64_t i = 0; i < size; ++i) {
      if (nans == Nans::kDecline && !std::isfinite(block[i])) return context.Decline(kUndefined);
      block[i] = function(block[i], parameters);
    }
    if (!Narrow(block, size, *out, done)) return false;
  }
  return true;
}

template <typename Lane, Lane (*kFunction)(Lane)>
bool EachFirst(const Lane* a, const Lane* /*b*/, Lane* out, int64_t count) {
  for (int64_t i = 0; i < count; ++i) out[i] = kFunction(a[i]);
  return true;
}

template <typename Lane, Lane (*kFunction)(Lane)>
bool MapLanes(EvalContext& context) {
  const Array& x = *context.input(0);
  const MutableArray* out = context.NewResult(0, x.element, x.dims);
  return out != nullptr && MapPairs<Lane>(x, x, *out, EachFirst<Lane, kFunction>);
}

template <double (*kFunction)(double)>
bool OnReals(EvalContext& context) {
  const Function function = [](double x, Parameters) { return kFunction(x); };
  return MapReals(context, context.input(0)->element, function, {}, Nans::kPass);
}

// What is applied to whole weights has a vectorized form.
template <float (*kOnFloats)(float), double (*kOnDoubles)(double)>
bool OnWeights(EvalContext& context) {
  return FitsFloat(context.input(0)->element) ? MapLanes<float, kOnFloats>(context)
                                              : OnReals<kOnDoubles>(context);
}

template <int64_t (*kOnIntegers)(int64_t), bool (*kOtherwise)(EvalContext&)>
bool OnNumbers(EvalContext& context) {
  const Array& x = *context.input(0);
  if (!IsInteger(x.element)) return kOtherwise(context);
  return FitsInt64(x) ? MapLanes<int64_t, kOnIntegers>(context) : context.Decline(kUnsupported);
}

bool Activate(EvalContext& context, Function function, Parameters parameters = {}) {
  return MapReals(context, context.input(0)->element, function, parameters, Nans::kDecline);
}

template <double (*kFunction)(double)>
bool Activation(EvalContext& context) {
  return Activate(context, [](double x, Parameters) { return kFunction(x); });
}

// clang-format off
template <typename T> T Negate(T x) { return -x; }
template <typename T> T Magnitude(T x) { return std::abs(x); }
template <typename T> T Root(T x) { return std::sqrt(x); }
template <typename T> T Inverse(T x) { return 1 / x; }
template <typename T> T SignOf(T x) { return x > 0 ? 1 : x < 0 ? -1 : 0; }
template <typename T> T Rectify(T x) { return x < 0 ? 0 : x; }
// clang-format on
int64_t NegateInteger(int64_t x) { return WrappingSub(0, x); }
int64_t IntegerMagnitude(int64_t x) { return x < 0 ? NegateInteger(x) : x; }
int64_t Complement(int64_t x) { return ~x; }
int64_t Deny(int64_t x) { return 1 - x; }

double Logistic(double x) { return 1 / (1 + std::exp(-x)); }
double Softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }
double Softsign(double x) { return x / (1 + std::abs(x)); }
double Mish(double x) { return x * std::tanh(Softplus(x)); }
double HardSwish(double x) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); }
double ErfGelu(double x) { return x / 2 * std::erfc(-x * M_SQRT1_2); }
double TanhGelu(double x) {
  return x / 2 * (1 + std::tanh(M_2_SQRTPI * M_SQRT1_2 * (x + 0.044715 * x * x * x)));
}

bool Celu(EvalContext& context) {
  const Parameters parameters = {CeluOp(context).alpha()};
  const Function celu = [](double x, Parameters p) {
    return x > 0 ? x : p.alpha * std::expm1(x / p.alpha);
  };
  return parameters.alpha > 0 && Activate(context, celu, parameters);
}

double ScaledElu(double x, Parameters p) { return p.beta * (x > 0 ? x : p.alpha * std::expm1(x)); }

bool Elu(EvalContext& context) { return Activate(context, ScaledElu, {EluOp(context).alpha(), 1}); }

bool Selu(EvalContext& context) {
  const SeluOp selu(context);
  return Activate(context, ScaledElu, {selu.alpha(), selu.gamma()});
}

bool Gelu(EvalContext& context) {
  const std::string_view approximate = GeluOp(context).approximate();
  if (approximate == "tanh") return Activation<TanhGelu>(context);
  return approximate == "none" && Activation<ErfGelu>(context);
}

bool HardSigmoid(EvalContext& context) {
  const Function ramp = [](double x, Parameters p) {
    return std::clamp(p.alpha * x + p.beta, 0.0, 1.0);
  };
  return Activate(context, ramp, {HardSigmoidOp(context).alpha(), HardSigmoidOp(context).beta()});
}

bool LeakyRelu(EvalContext& context) {
  const Function leak = [](double x, Parameters p) { return x < 0 ? p.alpha * x : x; };
  return Activate(context, leak, {LeakyReluOp(context).alpha()});
}

bool Shrink(EvalContext& context) {
  const Function shrink = [](double x, Parameters p) {
    return x < -p.alpha ? x + p.beta : x > p.alpha ? x - p.beta : 0;
  };
  return Activate(context, shrink, {ShrinkOp(context).lambd(), ShrinkOp(context).bias()});
}

bool Swish(EvalContext& context) {
  const Function swish = [](double x, Parameters p) { return x * Logistic(p.alpha * x); };
  return Activate(context, swish, {SwishOp(context).alpha()});
}

bool ThresholdedRelu(EvalContext& context) {
  const Function cut = [](double x, Parameters p) { return x > p.alpha ? x : 0; };
  return Activate(context, cut, {ThresholdedReluOp(context).alpha()});
}

bool IsNan(EvalContext& context) {
  const Function test = [](double x, Parameters) { return std::isnan(x) ? 1.0 : 0.0; };
  return MapReals(context, ElementType::kBool, test, {}, Nans::kPass);
}

bool IsInf(EvalContext& context) {
  const Function test = [](double x, Parameters p) {
    return !std::isinf(x) ? 0 : x > 0 ? p.alpha : p.beta;
  };
  const IsInfOp op(context);
  const Parameters detects = {op.detect_positive() ? 1.0 : 0.0, op.detect_negative() ? 1.0 : 0.0};
  return MapReals(context, ElementType::kBool, test, detects, Nans::kPass);
}

bool Not(EvalContext& context) {
  return context.input(0)->element == ElementType::kBool && MapLanes<int64_t, Deny>(context);
}

bool BitwiseNot(EvalContext& context) {
  return IsInteger(context.input(0)->element) && MapLanes<int64_t, Complement>(context);
}

constexpr Kernel Rounding(Op op, bool (*run)(EvalContext&)) {
  return {op, run, 1, Kernel::kRounds};
}

constexpr Kernel kKernels[] = {
    {Op::kAbs, OnNumbers<IntegerMagnitude, OnWeights<Magnitude, Magnitude>>},
    {Op::kBitwiseNot, BitwiseNot},
    {Op::kCeil, OnReals<::ceil>},
    {Op::kFloor, OnReals<::floor>},
    {Op::kIsInf, IsInf},
    {Op::kIsNaN, IsNan},
    {Op::kNeg, OnNumbers<NegateInteger, OnWeights<Negate, Negate>>},
    {Op::kNot, Not},
    {Op::kReciprocal, OnWeights<Inverse, Inverse>},
    {Op::kRelu, OnNumbers<Rectify, Activation<Rectify>>},
    {Op::kRound, OnReals<::nearbyint>},
    {Op::kSign, OnNumbers<SignOf, Activation<SignOf>>},
    {Op::kSqrt, OnWeights<Root, Root>},
    {Op::kThresholdedRelu, ThresholdedRelu},
    Rounding(Op::kAcos, OnReals<::acos>),
    Rounding(Op::kAcosh, OnReals<::acosh>),
    Rounding(Op::kAsin, OnReals<::asin>),
    Rounding(Op::kAsinh, OnReals<::asinh>),
    Rounding(Op::kAtan, OnReals<::atan>),
    Rounding(Op::kAtanh, OnReals<::atanh>),
    Rounding(Op::kCelu, Celu),
    Rounding(Op::kCos, OnReals<::cos>),
    Rounding(Op::kCosh, OnReals<::cosh>),
    Rounding(Op::kElu, Elu),
    Rounding(Op::kErf, Activation<::erf>),
    Rounding(Op::kExp, OnReals<::exp>),
    Rounding(Op::kGelu, Gelu),
    Rounding(Op::kHardSigmoid, HardSigmoid),
    Rounding(Op::kHardSwish, Activation<HardSwish>),
    Rounding(Op::kLeakyRelu, LeakyRelu),
    Rounding(Op::kLog, OnReals<::log>),
    Rounding(Op::kMish, Activation<Mish>),
    Rounding(Op::kSelu, Selu),
    Rounding(Op::kShrink, Shrink),
    Rounding(Op::kSigmoid, OnReals<Logistic>),
    Rounding(Op::kSin, OnReals<::sin>),
    Rounding(Op::kSinh, OnReals<::sinh>),
    Rounding(Op::kSoftplus, Activation<Softplus>),
    Rounding(Op::kSoftsign, Activation<Softsign>),
    Rounding(Op::kSwish, Swish),
    Rounding(Op::kTan, OnReals<::tan>),
    Rounding(Op::kTanh, OnReals<::tanh>),
};

}  // namespace

absl::Span<const Kernel> MathKernels() { return kKernels; }

}  // namespace graft::eval
