// The types of a tensor's elements.

#ifndef GRAFT_IR_ELEMENT_TYPE_H_
#define GRAFT_IR_ELEMENT_TYPE_H_

#include <cstdint>
#include <optional>
#include <string_view>

namespace graft {

// Numbered as in ONNX. A file from a later IR version may hold a number that is not listed.
enum class ElementType : int32_t {
  kUndefined = 0,
  kFloat = 1,
  kUint8 = 2,
  kInt8 = 3,
  kUint16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kString = 8,
  kBool = 9,
  kFloat16 = 10,
  kDouble = 11,
  kUint32 = 12,
  kUint64 = 13,
  kComplex64 = 14,
  kComplex128 = 15,
  kBfloat16 = 16,
  kFloat8E4M3Fn = 17,
  kFloat8E4M3Fnuz = 18,
  kFloat8E5M2 = 19,
  kFloat8E5M2Fnuz = 20,
  kUint4 = 21,
  kInt4 = 22,
  kFloat4E2M1 = 23,
  kFloat8E8M0 = 24,
  kUint2 = 25,
  kInt2 = 26,
};
inline constexpr int kNumElementTypes = 27;

// The name in ONNX's text syntax ("float", "int64"); "undefined" for a type that is not listed.
std::string_view NameOf(ElementType type);
std::optional<ElementType> ElementTypeNamed(std::string_view name);

// The width of one element: 8 for bool, and 0 for strings and types that are not listed.
int BitsOf(ElementType type);
// The size of `count` packed elements, rounded up to whole bytes.
inline uint64_t BytesOf(ElementType type, int64_t count) {
  return (static_cast<uint64_t>(count) * static_cast<uint64_t>(BitsOf(type)) + 7) / 8;
}

bool IsFloat(ElementType type);  // Of any width, and not complex.
bool IsSignedInteger(ElementType type);
bool IsUnsignedInteger(ElementType type);  // Not bool.
inline bool IsInteger(ElementType type) { return IsSignedInteger(type) || IsUnsignedInteger(type); }

// The 16-bit floats as bit patterns. Narrowing rounds once, to nearest even.
float Float16ToFloat(uint16_t bits);
float Bfloat16ToFloat(uint16_t bits);
uint16_t ToFloat16(double number);
uint16_t ToBfloat16(double number);

}  // namespace graft

#endif  // GRAFT_IR_ELEMENT_TYPE_H_
