#include "graft/ops/eval/small_floats.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "graft/ir/float16.h"

namespace graft::eval {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Format {
  int mantissa_bits;
  int bias;
  uint8_t sign;
  uint8_t largest;     // The bits of the largest finite number.
  bool unsigned_zero;  // The sign bit alone means NaN.
};

Format FormatOf(ElementType type) {
  switch (type) {
    case ElementType::kFloat8E4M3Fn:
      return {3, 7, 0x80, 0x7e, false};
    case ElementType::kFloat8E4M3Fnuz:
      return {3, 8, 0x80, 0x7f, true};
    case ElementType::kFloat8E5M2:
      return {2, 15, 0x80, 0x7b, false};
    case ElementType::kFloat8E5M2Fnuz:
      return {2, 16, 0x80, 0x7f, true};
    default:
      return {1, 1, 0x08, 0x07, false};
  }
}

std::optional<uint8_t> ToPowerOfTwo(double number, const TinyRounding& rounding) {
  if (std::isnan(number)) return 0xff;
  if (std::signbit(number)) return std::nullopt;
  if (number < 0x1p-127) return rounding.saturate ? 0x00 : 0xff;
  if (number > 0x1p127) return rounding.saturate ? 0xfe : 0xff;
  const int exponent = std::ilogb(number);
  const double mantissa = std::ldexp(number, -exponent);
  bool up = false;
  if (rounding.power_mode == "up") {
    up = mantissa > 1;
  } else if (rounding.power_mode == "nearest") {
    up = mantissa >= 1.5;
  } else if (rounding.power_mode != "down") {
    return std::nullopt;
  }
  return exponent + 127 + (up ? 1 : 0);
}

// The bits of a finite magnitude, as if the exponent had no upper end.
int RoundMagnitude(const Format& format, double magnitude) {
  const int least_exponent = 1 - format.bias;
  const int exponent =
      magnitude == 0 ? least_exponent : std::max(std::ilogb(magnitude), least_exponent);
  const double steps = std::nearbyint(std::ldexp(magnitude, format.mantissa_bits - exponent));
  return ((exponent - least_exponent) << format.mantissa_bits) + static_cast<int>(steps);
}

void NarrowThroughFloats(const double* in, int64_t count, uint16_t* out,
                         void (*narrow)(const float*, int64_t, uint16_t*)) {
  constexpr int64_t kRun = 256;
  float floats[kRun];
  for (int64_t done = 0; done < count; done += kRun) {
    const int64_t size = std::min(kRun, count - done);
    std::transform(in + done, in + done + size, floats,
                   [](double number) { return float16::RoundToOdd(number); });
    narrow(floats, size, out + done);
  }
}

}  // namespace

void Float16sToFloats(const uint16_t* in, int64_t count, float* out) {
  for (int64_t i = 0; i < count; ++i) out[i] = float16::WidenHalf(in[i]);
}

void Bfloat16sToFloats(const uint16_t* in, int64_t count, float* out) {
  for (int64_t i = 0; i < count; ++i) out[i] = float16::WidenBfloat(in[i]);
}

void FloatsToFloat16s(const float* in, int64_t count, uint16_t* out) {
  for (int64_t i = 0; i < count; ++i) out[i] = float16::NarrowToHalf(in[i]);
}

void FloatsToBfloat16s(const float* in, int64_t count, uint16_t* out) {
  for (int64_t i = 0; i < count; ++i) out[i] = float16::NarrowToBfloat(in[i]);
}

void DoublesToFloat16s(const double* in, int64_t count, uint16_t* out) {
  NarrowThroughFloats(in, count, out, FloatsToFloat16s);
}

void DoublesToBfloat16s(const double* in, int64_t count, uint16_t* out) {
  NarrowThroughFloats(in, count, out, FloatsToBfloat16s);
}

double TinyFloatToDouble(ElementType type, uint8_t bits) {
  if (type == ElementType::kFloat8E8M0) return bits == 0xff ? kNan : std::ldexp(1.0, bits - 127);
  const Format format = FormatOf(type);
  if (format.unsigned_zero && bits == format.sign) return kNan;
  const int magnitude = bits & (format.sign - 1);
  const double sign = (bits & format.sign) != 0 ? -1 : 1;
  if (type == ElementType::kFloat8E5M2 && magnitude == format.largest + 1) return sign * kInfinity;
  if (magnitude > format.largest) return std::copysign(kNan, sign);
  const int exponent = std::max(magnitude >> format.mantissa_bits, 1);
  const int steps = magnitude - ((exponent - 1) << format.mantissa_bits);
  return sign * std::ldexp(steps, exponent - format.bias - format.mantissa_bits);
}

std::optional<uint8_t> ToTinyFloat(ElementType type, double number, const TinyRounding& rounding) {
  if (type == ElementType::kFloat8E8M0) return ToPowerOfTwo(number, rounding);
  const Format format = FormatOf(type);
  const bool has_nan = type != ElementType::kFloat4E2M1;
  const uint8_t sign = std::signbit(number) ? format.sign : 0;
  const uint8_t nan = format.unsigned_zero ? format.sign : sign | 0x7f;
  if (std::isnan(number)) return has_nan ? std::optional<uint8_t>(nan) : std::nullopt;
  const bool is_infinite = std::isinf(number);
  if (is_infinite && format.unsigned_zero && rounding.saturate && !rounding.infinity_is_defined) {
    return std::nullopt;
  }
  const int magnitude = is_infinite ? format.largest + 1 : RoundMagnitude(format, std::abs(number));
  if (magnitude == 0 && format.unsigned_zero) return 0;
  if (magnitude <= format.largest) return sign | magnitude;
  if (rounding.saturate || !has_nan) return sign | format.largest;
  return type == ElementType::kFloat8E5M2 ? sign | (format.largest + 1) : nan;
}

}  // namespace graft::eval
