#include "graft/ir/element_type.h"

#include <cmath>

#include "graft/ir/float16.h"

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

float Float16ToFloat(uint16_t bits) { return float16::WidenHalf(bits); }
float Bfloat16ToFloat(uint16_t bits) { return float16::WidenBfloat(bits); }
uint16_t ToFloat16(double number) { return float16::NarrowToHalf(float16::RoundToOdd(number)); }

uint16_t ToBfloat16(double number) {
  if (std::isnan(number)) return std::signbit(number) ? 0xffc0 : 0x7fc0;  // Without a payload.
  return float16::NarrowToBfloat(float16::RoundToOdd(number));
}

}  // namespace graft
