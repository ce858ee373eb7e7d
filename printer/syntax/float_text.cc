#include "graft/printer/syntax/float_text.h"

#include <array>
#include <charconv>
#include <cstdint>
#include <cstring>

#include "absl/base/casts.h"
#include "absl/numeric/bits.h"

namespace graft::syntax {
namespace {

// A float is significand / 2^shift. These shifts cover magnitudes from 2^-13 to under 8, where all
// of the arithmetic is exact in 64 bits, and there is one digit before the point.
constexpr int kLeastShift = 21;
constexpr int kMostShift = 36;
constexpr int kMostPlaces = 11;

constexpr uint64_t Power(uint64_t base, int exponent) {
  return exponent == 0 ? 1 : base * Power(base, exponent - 1);
}

// The fewest decimal places whose unit is no more than the gap between floats.
struct Scale {
  int places;
  uint64_t fives;    // 5^places
  uint64_t padding;  // 10^(kMostPlaces - places)
};

constexpr auto kScales = [] {
  std::array<Scale, kMostShift - kLeastShift + 1> scales = {};
  for (int shift = kLeastShift; shift <= kMostShift; ++shift) {
    int places = 0;
    while (Power(10, places) < Power(2, shift)) ++places;
    scales[shift - kLeastShift] = {places, Power(5, places), Power(10, kMostPlaces - places)};
  }
  return scales;
}();

// The decimal with the fewest digits between the midpoints to both neighbours, times
// 10^kMostPlaces. That interval is 1 to 10 units wide, so it holds at most one multiple of ten; if
// it has none, the nearest unit wins. A midpoint is odd here, and so never a whole unit.
uint64_t ShortestDecimal(uint64_t significand, int shift) {
  const Scale& scale = kScales[shift - kLeastShift];
  const int point = shift + 1 - scale.places;
  const uint64_t exact = 2 * significand * scale.fives;
  const uint64_t tens = ((exact + scale.fives) >> point) / 10 * 10;
  const uint64_t to_even = (uint64_t{1} << (point - 1)) - 1 + (exact >> point & 1);
  const uint64_t nearest = (exact + to_even) >> point;
  return (tens > (exact - scale.fives) >> point ? tens : nearest) * scale.padding;
}

// Numbers under 10,000 in the halves of a word, as digits: one in each byte, the first the lowest.
inline uint64_t DigitsOf(uint64_t fours) {
  const uint64_t high_twos = fours * 10486 >> 20 & 0x0000007f0000007f;
  const uint64_t twos = high_twos | (fours - 100 * high_twos) << 16;
  const uint64_t high_ones = twos * 103 >> 10 & 0x000f000f000f000f;
  return high_ones | (twos - 10 * high_ones) << 8;
}

}  // namespace

char* WriteFloat(float number, char* out) {
  const auto in_general = [&] { return std::to_chars(out, out + kFloatRoom, number).ptr; };
  const auto bits = absl::bit_cast<uint32_t>(number);
  const uint32_t fraction = bits & 0x7fffff;
  const int shift = 150 - static_cast<int>(bits >> 23 & 0xff);
  // A power of two has a nearer neighbour below than above.
  if (shift < kLeastShift || shift > kMostShift || fraction == 0) return in_general();

  const uint64_t decimal = ShortestDecimal(fraction | 0x800000, shift);
  const uint64_t head = DigitsOf(decimal / 100'000'000);  // Up to the third place.
  const auto rest = static_cast<uint32_t>(decimal % 100'000'000);
  const uint64_t tail = DigitsOf(rest / 10'000 | uint64_t{rest % 10'000} << 32);
  // With so few digits an exponent or an integer may be shorter.
  if (tail <= 0xff) return in_general();

  constexpr uint64_t kZeros = 0x3030303030303030;
  const uint64_t text[] = {(head + kZeros) << 8, tail + kZeros};
  *out = '-';
  out += bits >> 31;
  std::memcpy(out, &text[0], sizeof text[0]);
  out[0] = out[1];
  out[1] = '.';
  std::memcpy(out + 5, &text[1], sizeof text[1]);
  return out + 2 + kMostPlaces - absl::countl_zero(tail) / 8;
}

}  // namespace graft::syntax
