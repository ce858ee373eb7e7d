#include "graft/printer/syntax/float_text.h"

#include <charconv>
#include <cstdint>
#include <cstring>
#include <random>
#include <string>

#include "gtest/gtest.h"

namespace graft::syntax {
namespace {

void ExpectStandardSpelling(float number) {
  char ours[kFloatRoom];
  char standard[kFloatRoom];
  EXPECT_EQ(std::string(ours, WriteFloat(number, ours)),
            std::string(standard, std::to_chars(standard, standard + kFloatRoom, number).ptr));
}

void ExpectStandardSpellingOfBits(uint32_t bits) {
  float number = 0;
  std::memcpy(&number, &bits, sizeof number);
  ExpectStandardSpelling(number);
}

TEST(FloatText, SpellsEveryMagnitudeAsTheStandardDoes) {
  std::mt19937 random(1);
  for (uint32_t sign_and_exponent = 0; sign_and_exponent < 512; ++sign_and_exponent) {
    const uint32_t power = sign_and_exponent << 23;
    for (const uint32_t fraction : {0, 1, 0x7fffff}) ExpectStandardSpellingOfBits(power | fraction);
    // Few bits make ties between two decimals.
    for (int i = 0; i < 230; ++i)
      ExpectStandardSpellingOfBits(power | random() >> 9 >> i % 23 << i % 23);
  }
}

TEST(FloatText, SpellsShortDecimalsAsTheStandardDoes) {
  for (int count = 1; count <= 1200; ++count) {
    for (const double unit : {1.0, 1e-2, 1e-4, 1e-5, 1e-6}) {
      ExpectStandardSpelling(static_cast<float>(count * unit));
    }
  }
}

}  // namespace
}  // namespace graft::syntax
