// Each instruction set of this machine against plain scalar code, bit for bit.

#include "graft/ops/recipes/kernels.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "graft/ir/element_type.h"
#include "graft/ir/float16.h"
#include "gtest/gtest.h"

namespace graft::recipes {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <typename T>
bool SameBits(const std::vector<T>& a, const std::vector<T>& b) {
  return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0;
}

// Each upper half, with the lower halves on which rounding turns.
std::vector<float> HardFloats() {
  std::vector<float> floats;
  for (uint32_t upper = 0; upper < 0x10000; ++upper) {
    for (const uint32_t lower : {0, 0xfff, 0x1000, 0x1001, 0x3000, 0x8000, 0x8001}) {
      floats.push_back(absl::bit_cast<float>(upper << 16 | lower));
    }
  }
  return floats;
}

// Columns of many magnitudes, one of zeros, one of one sign, and one too small to scale.
std::vector<float> Weights(int64_t rows, int64_t columns) {
  std::mt19937 random(7);
  std::student_t_distribution<float> draw(4);
  std::vector<float> weights(rows * columns);
  for (size_t i = 0; i < weights.size(); ++i) {
    const int column = static_cast<int>(i % columns);
    const float number = std::ldexp(draw(random), column == 3 ? -135 : column % 200 - 100);
    weights[i] = column == 1 ? 0 : column == 2 ? std::abs(number) : number;
  }
  return weights;
}

float InverseOf(float scale) { return scale < kLeastScale ? 0 : 1 / scale; }

void SearchPlainly(const std::vector<float>& block, float& scale, uint8_t& zero_point) {
  const float low = std::min(0.0F, *std::min_element(block.begin(), block.end()));
  const float span = std::max(0.0F, *std::max_element(block.begin(), block.end())) - low;
  float best = scale = zero_point = 0;
  for (const float steps : kSearchedSteps) {
    const float inverse = InverseOf(span) * steps;
    const float zero = std::clamp(std::nearbyint(-low * inverse - (steps - 15) / 2), 0.0F, 15.0F);
    float products = 0;
    float squares = 0;
    for (const float weight : block) {
      const float code = std::clamp(std::nearbyint(weight * inverse), -zero, 15 - zero);
      products += code * (weight * inverse);
      squares += code * code;
    }
    const float fit = products / (std::max(squares, 1.0F) * steps);
    if (fit * fit * squares > best) {
      best = fit * fit * squares;
      scale = fit * span;
      zero_point = static_cast<uint8_t>(zero);
    }
  }
}

class KernelsTest : public testing::TestWithParam<const Kernels*> {
 protected:
  const Kernels& kernels = *GetParam();
};

// Short runs, since one with a NaN may take another way.
template <typename From, typename To, typename Plain>
void ExpectConverts(void (*convert)(const From*, int64_t, To*), const std::vector<From>& in,
                    Plain plain) {
  std::vector<To> got(in.size());
  for (size_t i = 0; i < in.size(); i += 77) {
    convert(&in[i], std::min<int64_t>(77, in.size() - i), &got[i]);
  }
  std::vector<To> wanted(in.size());
  std::transform(in.begin(), in.end(), wanted.begin(), plain);
  EXPECT_TRUE(SameBits(got, wanted));
}

TEST_P(KernelsTest, Convert) {
  const std::vector<float> floats = HardFloats();
  std::vector<uint16_t> halves(0x10000);
  std::vector<double> doubles(halves.size());
  for (size_t i = 0; i < halves.size(); ++i) {
    halves[i] = static_cast<uint16_t>(i);
    doubles[i] = floats[i * 7] * (1 + 0x1p-24);
  }
  ExpectConverts(kernels.float16s_to_floats, halves, Float16ToFloat);
  ExpectConverts(kernels.bfloat16s_to_floats, halves, Bfloat16ToFloat);
  ExpectConverts(kernels.floats_to_float16s, floats, float16::NarrowToHalf);
  ExpectConverts(kernels.floats_to_bfloat16s, floats, float16::NarrowToBfloat);
  ExpectConverts(kernels.floats_to_doubles, floats, [](float x) { return double{x}; });
  ExpectConverts(kernels.doubles_to_floats, doubles,
                 [](double x) { return static_cast<float>(x); });
}

TEST_P(KernelsTest, MultiplyAndFindPeaks) {
  const std::vector<float> floats = Weights(2, 101);
  const std::vector<double> factors(floats.begin() + 101, floats.end());
  for (const bool across : {false, true}) {
    std::vector<double> numbers(floats.begin(), floats.begin() + 101);
    std::vector<double> peaks(101, 0.5);
    EXPECT_FALSE(kernels.raise_peaks(numbers.data(), 9, peaks.data(), across));
    numbers[40] = std::nan("");
    std::vector<double> wanted_peaks(101, 0.5);
    std::vector<double> products = numbers;
    for (size_t i = 0; i < numbers.size(); ++i) {
      wanted_peaks[across ? i : 0] = std::fmax(wanted_peaks[across ? i : 0], std::abs(numbers[i]));
      products[i] *= factors[across ? i : 0];
    }
    EXPECT_TRUE(kernels.raise_peaks(numbers.data(), 101, peaks.data(), across));
    EXPECT_TRUE(SameBits(peaks, wanted_peaks));
    kernels.multiply(numbers.data(), 101, factors.data(), across);
    EXPECT_TRUE(SameBits(numbers, products));
  }
}

template <typename Float, typename Int>
void ExpectFindsRange(void (*widen)(const Float*, int64_t, RangeKeys<Int>&)) {
  for (int place = 0; place < 70; ++place) {
    std::vector<Float> numbers(75, 1);
    const Float odd[] = {-3, 5, 0, -0.25, -kInfinity, std::nanf("")};
    std::copy(std::begin(odd), std::end(odd), numbers.begin() + place);
    RangeKeys<Int> keys;
    widen(numbers.data(), 75, keys);
    EXPECT_EQ(keys.least, ~absl::bit_cast<Int>(Float{3}));
    EXPECT_EQ(keys.greatest, absl::bit_cast<Int>(Float{5}));
    EXPECT_EQ(keys.least_magnitude, absl::bit_cast<Int>(Float{0.25}));
    EXPECT_GT(keys.greatest_magnitude, keys.kInfinity);
    EXPECT_TRUE(keys.has_infinity);
  }
}

TEST_P(KernelsTest, FindRanges) {
  ExpectFindsRange(kernels.widen_float_range);
  ExpectFindsRange(kernels.widen_double_range);
}

TEST_P(KernelsTest, Transpose) {
  constexpr int kRows = 83;
  constexpr int kColumns = 37;
  std::mt19937 random(1);
  for (const int width : {1, 2, 4, 8}) {
    std::string in(kRows * 40 * width, 0);
    for (char& byte : in) byte = static_cast<char>(random());
    std::string got(kColumns * 90 * width, '?');
    std::string wanted = got;
    for (int i = 0; i < kRows * kColumns; ++i) {
      wanted.replace((i % kColumns * 90 + i / kColumns) * width, width, in,
                     (i / kColumns * 40 + i % kColumns) * width, width);
    }
    kernels.transpose(width, in.data(), 40, kRows, kColumns, got.data(), 90);
    EXPECT_TRUE(got == wanted) << width;
  }
}

TEST_P(KernelsTest, Quantize) {
  constexpr int64_t kStride = 540;
  constexpr int64_t kColumns = 533;
  for (const int64_t rows : {1, 32, 256}) {
    const std::vector<float> weights = Weights(rows, kStride);
    const Blocks blocks = {weights.data(), rows, kColumns, kStride};
    for (const int bits : {4, 8}) {
      const int least = bits == 4 ? 0 : -127;
      const int most = bits == 4 ? 15 : 127;
      std::vector<float> scales(kColumns), wanted_scales(kColumns);
      std::vector<uint8_t> zeros(kColumns), wanted_zeros(kColumns);
      std::vector<uint8_t> codes(rows * kColumns), wanted_codes(rows * kColumns);
      if (bits == 4) kernels.search_4_bit_scales(blocks, scales.data(), zeros.data());
      if (bits == 8) kernels.choose_8_bit_scales(blocks, scales.data());
      kernels.encode(blocks, scales.data(), zeros.data(), least, most, codes.data(), kColumns);

      for (int64_t column = 0; column < kColumns; ++column) {
        std::vector<float> block;
        float& scale = wanted_scales[column];
        for (int64_t row = 0; row < rows; ++row) {
          block.push_back(weights[row * kStride + column]);
          scale = std::max(scale, std::abs(block.back()) / 127);
        }
        if (bits == 4) SearchPlainly(block, scale, wanted_zeros[column]);
        for (int64_t row = 0; row < rows; ++row) {
          const double exact = double{block[row] * InverseOf(scale)} + wanted_zeros[column];
          wanted_codes[row * kColumns + column] =
              static_cast<uint8_t>(std::clamp<int>(std::lrint(exact), least, most));
        }
      }
      EXPECT_TRUE(SameBits(scales, wanted_scales)) << rows << " rows, " << bits << " bits";
      EXPECT_TRUE(SameBits(zeros, wanted_zeros)) << rows << " rows, " << bits << " bits";
      EXPECT_TRUE(SameBits(codes, wanted_codes)) << rows << " rows, " << bits << " bits";
    }
  }
}

TEST_P(KernelsTest, PackNibbles) {
  std::vector<uint8_t> codes;
  std::vector<uint8_t> wanted;
  for (int byte = 0; byte < 255; ++byte) {
    codes.insert(codes.end(), {static_cast<uint8_t>(byte % 16), static_cast<uint8_t>(byte / 16)});
    wanted.push_back(static_cast<uint8_t>(byte));
  }
  std::vector<uint8_t> got(wanted.size());
  kernels.pack_nibbles(codes.data(), static_cast<int64_t>(codes.size()), got.data());
  EXPECT_EQ(got, wanted);
}

INSTANTIATE_TEST_SUITE_P(Each, KernelsTest, testing::ValuesIn(SupportedKernels()),
                         [](const auto& info) { return std::string(info.param->name); });

}  // namespace
}  // namespace graft::recipes
