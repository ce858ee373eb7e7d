#include "graft/ir/element_type.h"

#include <algorithm>
#include <cmath>

#include "absl/base/casts.h"

namespace graft {
namespace {

enum class Family : uint8_t { kOther, kFloat, kSigned, kUnsigned };

struct Row {
  std::string_view name;
  int bits;
  Family family;
};

constexpr Row kRows[kNumElementTypes] = {
    {"undefined", 0, Family::kOther},      {"float", 32, Family::kFloat},
    {"uint8", 8, Family::kUnsigned},       {"int8", 8, Family::kSigned},
    {"uint16", 16, Family::kUnsigned},     {"int16", 16, Family::kSigned},
    {"int32", 32, Family::kSigned},        {"int64", 64, Family::kSigned},
    {"string", 0, Family::kOther},         {"bool", 8, Family::kOther},
    {"float16", 16, Family::kFloat},       {"double", 64, Family::kFloat},
    {"uint32", 32, Family::kUnsigned},     {"uint64", 64, Family::kUnsigned},
    {"complex64", 64, Family::kOther},     {"complex128", 128, Family::kOther},
    {"bfloat16", 16, Family::kFloat},      {"float8e4m3fn", 8, Family::kFloat},
    {"float8e4m3fnuz", 8, Family::kFloat}, {"float8e5m2", 8, Family::kFloat},
    {"float8e5m2fnuz", 8, Family::kFloat}, {"uint4", 4, Family::kUnsigned},
    {"int4", 4, Family::kSigned},          {"float4e2m1", 4, Family::kFloat},
    {"float8e8m0", 8, Family::kFloat},     {"uint2", 2, Family::kUnsigned},
    {"int2", 2, Family::kSigned},
};

const Row& RowOf(ElementType type) {
  const auto index = static_cast<uint32_t>(type);
  return kRows[index < kNumElementTypes ? index : 0];
}

// Rounds to an IEEE 754 format of 16 bits, `fraction_bits` of them after the point.
uint16_t Narrow(double number, int fraction_bits) {
  const uint64_t sign = std::signbit(number) ? 0x8000 : 0;
  const uint64_t infinity = uint64_t{0x7fff} >> fraction_bits << fraction_bits;
  if (std::isnan(number)) return static_cast<uint16_t>(sign | infinity | 1U << (fraction_bits - 1));

  const auto bits = absl::bit_cast<uint64_t>(std::fabs(number));
  const int bias = (1 << (14 - fraction_bits)) - 1;
  const int exponent = static_cast<int>(bits >> 52) - 1023 + bias;
  const int dropped = 52 - fraction_bits + std::max(0, 1 - exponent);
  if (dropped > 53) return static_cast<uint16_t>(sign);
  const uint64_t significand = (bits & ((uint64_t{1} << 52) - 1)) | uint64_t{1} << 52;
  const uint64_t to_even = (uint64_t{1} << (dropped - 1)) - 1 + (significand >> dropped & 1);
  // The significand's leading bit, and a carry out of it, add themselves to the exponent.
  const uint64_t magnitude = (static_cast<uint64_t>(std::max(0, exponent - 1)) << fraction_bits) +
                             ((significand + to_even) >> dropped);
  return static_cast<uint16_t>(sign | std::min(magnitude, infinity));
}

}  // namespace

std::string_view NameOf(ElementType type) { return RowOf(type).name; }

std::optional<ElementType> ElementTypeNamed(std::string_view name) {
  for (int index = 0; index < kNumElementTypes; ++index) {
    if (kRows[index].name == name) return static_cast<ElementType>(index);
  }
  return std::nullopt;
}

int BitsOf(ElementType type) { return RowOf(type).bits; }
bool IsFloat(ElementType type) { return RowOf(type).family == Family::kFloat; }
bool IsSignedInteger(ElementType type) { return RowOf(type).family == Family::kSigned; }
bool IsUnsignedInteger(ElementType type) { return RowOf(type).family == Family::kUnsigned; }

float Float16ToFloat(uint16_t bits) {
  const uint32_t sign = (bits & 0x8000U) << 16;
  const uint32_t shifted = (bits & 0x7fffU) << 13;
  if ((bits & 0x7c00U) == 0x7c00U) return absl::bit_cast<float>(sign | 0x7f800000U | shifted);
  const float magnitude = (bits & 0x7c00U) == 0 ? static_cast<float>(bits & 0x3ffU) * 0x1p-24F
                                                : absl::bit_cast<float>(shifted + (112U << 23));
  return sign != 0 ? -magnitude : magnitude;
}

float Bfloat16ToFloat(uint16_t bits) { return absl::bit_cast<float>(uint32_t{bits} << 16); }
uint16_t ToFloat16(double number) { return Narrow(number, 10); }
uint16_t ToBfloat16(double number) { return Narrow(number, 7); }

}  // namespace graft
