// The 16-bit floats as bit patterns. Narrowing rounds once, to nearest even. Nothing here branches,
// so that a loop around it vectorizes.

#ifndef GRAFT_IR_FLOAT16_H_
#define GRAFT_IR_FLOAT16_H_

#include <cstdint>

#include "absl/base/casts.h"

namespace graft::float16 {

inline uint32_t BitsOf(float number) { return absl::bit_cast<uint32_t>(number); }

// As a mask, since GCC does not vectorize a branch around floating-point arithmetic.
inline uint32_t Select(bool condition, uint32_t yes, uint32_t no) {
  const uint32_t mask = 0U - static_cast<uint32_t>(condition);
  return (yes & mask) | (no & ~mask);
}

inline float WidenHalf(uint16_t half) {
  const uint32_t magnitude = half & 0x7fffU;
  const uint32_t subnormal = BitsOf(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F);
  const uint32_t rebias = Select(magnitude >= 0x7c00, (255U - 31) << 23, (127U - 15) << 23);
  const uint32_t bits = Select(magnitude < 0x400, subnormal, (magnitude << 13) + rebias);
  return absl::bit_cast<float>(bits | (half & 0x8000U) << 16);
}

inline float WidenBfloat(uint16_t bfloat) { return absl::bit_cast<float>(uint32_t{bfloat} << 16); }

inline uint16_t NarrowToHalf(float number) {
  const uint32_t bits = BitsOf(number);
  const uint32_t magnitude = bits & 0x7fffffff;
  // Floats next to 0.5 are 2^-24 apart, as subnormal halves are, so the addition rounds.
  const uint32_t subnormal = BitsOf(absl::bit_cast<float>(magnitude) + 0.5F) - BitsOf(0.5F);
  const uint32_t normal = (magnitude - ((127U - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  uint32_t half = Select(magnitude < BitsOf(0x1p-14F), subnormal, normal);
  half = Select(magnitude >= BitsOf(0x1p16F), 0x7c00, half);
  half = Select(magnitude > 0x7f800000, 0x7e00, half);
  return static_cast<uint16_t>(half | (bits >> 16 & 0x8000));
}

inline uint16_t NarrowToBfloat(float number) {
  const uint32_t bits = BitsOf(number);
  const bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
  return static_cast<uint16_t>(Select(is_nan, bits | 0x400000, bits + 0x7fff + (bits >> 16 & 1)) >>
                               16);
}

// The way from a double to 16 bits. It keeps 13 bits after the point, the last of them set if any
// later one was. A float holds that exactly, and it rounds as the double does.
inline float RoundToOdd(double number) {
  constexpr uint64_t kDropped = (uint64_t{1} << (52 - 13)) - 1;
  const auto bits = absl::bit_cast<uint64_t>(number);
  return static_cast<float>(
      absl::bit_cast<double>((bits | ((bits & kDropped) + kDropped)) & ~kDropped));
}

}  // namespace graft::float16

#endif  // GRAFT_IR_FLOAT16_H_
