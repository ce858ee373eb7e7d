#include "graft/ops/eval/small_floats.h"

#include <cmath>
#include <cstdint>
#include <vector>

#include "gtest/gtest.h"

namespace graft::eval {
namespace {

// Rounding twice would go wrong just beside the midpoint of two neighbours.
void ExpectOneRounding(float (*widen)(uint16_t),
                       void (*narrow)(const double*, int64_t, uint16_t*)) {
  std::vector<double> numbers;
  std::vector<int> expected;
  int bits = 0;
  for (; std::isfinite(widen(bits)); ++bits) {
    const double low = widen(bits);
    const double step = std::isinf(widen(bits + 1)) ? low - widen(bits - 1) : widen(bits + 1) - low;
    const double middle = low + step / 2;
    const int even = bits + bits % 2;
    numbers.insert(numbers.end(), {low, middle, -middle, std::nextafter(middle, 0),
                                   std::nextafter(middle, HUGE_VAL)});
    expected.insert(expected.end(), {bits, even, even | 0x8000, bits, bits + 1});
  }
  numbers.insert(numbers.end(), {1e-300, 1e300, HUGE_VAL});
  expected.insert(expected.end(), {0, bits, bits});
  std::vector<uint16_t> found(numbers.size());
  narrow(numbers.data(), static_cast<int64_t>(numbers.size()), found.data());
  for (size_t i = 0; i < numbers.size(); ++i) ASSERT_EQ(found[i], expected[i]) << numbers[i];
  const double nan = std::nan("");
  narrow(&nan, 1, found.data());
  EXPECT_TRUE(std::isnan(widen(found[0])));
}

TEST(SmallFloats, DoublesRoundOnce) {
  ExpectOneRounding(Float16ToFloat, DoublesToFloat16s);
  ExpectOneRounding(Bfloat16ToFloat, DoublesToBfloat16s);
}

}  // namespace
}  // namespace graft::eval
