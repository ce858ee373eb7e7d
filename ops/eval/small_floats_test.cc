#include "graft/ops/eval/small_floats.h"

#include <cmath>
#include <vector>

#include "gtest/gtest.h"

namespace graft::eval {
namespace {

// Rounding twice would go wrong just beside the midpoint of two neighbours.
void ExpectOneRounding(float (*widen)(uint16_t), uint16_t (*narrow_one)(double),
                       void (*narrow)(const double*, int64_t, uint16_t*)) {
  std::vector<double> numbers = {1e300, 1e-300, 65519.999, 65520, HUGE_VAL};
  for (uint16_t bits = 0; std::isfinite(widen(bits)); ++bits) {
    const double middle = (double{widen(bits)} + widen(bits + 1)) / 2;
    numbers.insert(numbers.end(), {widen(bits), middle, -middle, std::nextafter(middle, 0),
                                   std::nextafter(middle, HUGE_VAL)});
  }
  std::vector<uint16_t> found(numbers.size());
  narrow(numbers.data(), static_cast<int64_t>(numbers.size()), found.data());
  for (size_t i = 0; i < numbers.size(); ++i) {
    ASSERT_EQ(found[i], narrow_one(numbers[i])) << numbers[i];
  }
  const double nan = std::nan("");
  narrow(&nan, 1, found.data());
  EXPECT_TRUE(std::isnan(widen(found[0])));
}

TEST(SmallFloats, DoublesRoundOnce) {
  ExpectOneRounding(Float16ToFloat, ToFloat16, DoublesToFloat16s);
  ExpectOneRounding(Bfloat16ToFloat, ToBfloat16, DoublesToBfloat16s);
}

}  // namespace
}  // namespace graft::eval
