// The inner loops of the recipes, once for each instruction set. All give the same bits.

#ifndef GRAFT_OPS_RECIPES_KERNELS_H_
#define GRAFT_OPS_RECIPES_KERNELS_H_

#include <cstdint>
#include <vector>

namespace graft::recipes {

// The range of some floats or doubles, as integers that have their order: the bits of a magnitude,
// inverted for a negative number.
template <typename Int>
struct RangeKeys {
  static constexpr Int kMost = static_cast<Int>(~uint64_t{0} >> (65 - 8 * sizeof(Int)));
  static constexpr Int kInfinity = static_cast<Int>(sizeof(Int) == 4 ? 0x7f800000 : 0x7ffLL << 52);

  Int least = kMost;  // Of the finite ones.
  Int greatest = ~kMost;
  Int least_magnitude = kInfinity;  // Zeros aside.
  Int greatest_magnitude = 0;       // Of all.
  Int has_infinity = 0;
};

// Some rows of a matrix, in which each column is a block with a scale of its own.
struct Blocks {
  const float* weights;
  int64_t rows;  // At most kMaxBlockRows.
  int64_t columns;
  int64_t stride;
};
inline constexpr int64_t kMaxBlockRows = 256;

// The search for a 4-bit scale spreads a block's range over each
// of these numbers of steps. The first is plain rounding, so the search never does worse.
inline constexpr float kSearchedSteps[] = {15, 14.25F, 14.625F, 15.25F, 15.5F, 15.75F, 16, 16.5F};
// A smaller scale counts as 0, so that its inverse is finite.
inline constexpr float kLeastScale = 0x1p-120F;

struct Kernels {
  const char* name;

  // Narrowing rounds to nearest even.
  void (*float16s_to_floats)(const uint16_t* in, int64_t count, float* out);
  void (*floats_to_float16s)(const float* in, int64_t count, uint16_t* out);
  void (*bfloat16s_to_floats)(const uint16_t* in, int64_t count, float* out);
  void (*floats_to_bfloat16s)(const float* in, int64_t count, uint16_t* out);
  void (*floats_to_doubles)(const float* in, int64_t count, double* out);
  void (*doubles_to_floats)(const double* in, int64_t count, float* out);

  // With `across`, each number has a factor or a peak of its own; otherwise they share the first.
  void (*multiply)(double* numbers, int64_t count, const double* factors, bool across);
  // Passes over NaNs, and returns whether there were any.
  bool (*raise_peaks)(const double* numbers, int64_t count, double* peaks, bool across);
  void (*widen_float_range)(const float* numbers, int64_t count, RangeKeys<int32_t>& range);
  void (*widen_double_range)(const double* numbers, int64_t count, RangeKeys<int64_t>& range);

  // out[column][row] = in[row][column], for elements of `width` bytes: 1, 2, 4 or 8. The strides
  // count elements.
  void (*transpose)(int width, const char* in, int64_t in_stride, int64_t rows, int64_t columns,
                    char* out, int64_t out_stride);

  // For codes from -127 to 127: the largest magnitude / 127.
  void (*choose_8_bit_scales)(const Blocks& blocks, float* scales);
  // For codes from 0 to 15: of kSearchedSteps, the one whose least-squares fit is best.
  void (*search_4_bit_scales)(const Blocks& blocks, float* scales, uint8_t* zero_points);
  // The low byte of round(clamp(weight * (1 / scale) + zero point, least, most)). Here `blocks` may
  // have any number of rows.
  void (*encode)(const Blocks& blocks, const float* scales, const uint8_t* zero_points, int least,
                 int most, uint8_t* codes, int64_t codes_stride);
  // Two codes to a byte, the first in the low half. `count` is even.
  void (*pack_nibbles)(const uint8_t* codes, int64_t count, uint8_t* out);
};

// What this processor can run, the fastest last.
std::vector<const Kernels*> SupportedKernels();
const Kernels& FastestKernels();

// SSE2 on x86-64, and NEON on AArch64.
extern const Kernels kBaselineKernels;
// Only on x86-64.
extern const Kernels kAvx2Kernels;
extern const Kernels kAvx512Kernels;

}  // namespace graft::recipes

#endif  // GRAFT_OPS_RECIPES_KERNELS_H_
