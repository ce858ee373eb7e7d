// Matrices as integer codes: weight = (code - zero point) * scale. The results are recipes.

#ifndef GRAFT_OPS_RECIPES_QUANTIZED_H_
#define GRAFT_OPS_RECIPES_QUANTIZED_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/ir/tensor.h"

namespace graft::recipes {

// How a matrix [K, N] is stored. A block is `block_size` successive rows of one column, and B is
// the number of blocks in a column. The last may be short.
struct BlockFormat {
  enum class Order : uint8_t {
    // codes [K, N], scales and zero points [B, N]. The codes are uint4 or int8.
    kRows,
    // int8 codes [N, K], and scales [N, B]. For 8 bits only.
    kColumns,
    // uint8 codes [N, B, block_size * bits / 8], scales [N, B], and uint8 zero points [N, B / 2
    // rounded up]. 8-bit codes lie around 128.
    kPackedColumns,
  };

  // 4 bits have zero points, and their scales are searched. 8 bits are symmetric.
  int bits = 4;
  int64_t block_size = 32;  // Even, and at most 256.
  Order order = Order::kRows;
};

struct QuantizedMatrix {
  const Tensor* codes = nullptr;
  const Tensor* scales = nullptr;
  const Tensor* zero_points = nullptr;  // Null for 8 bits.
  // The RMS of the error over that of the weights. Of a large matrix, a sample is taken.
  double error = 0;
};

// `matrix` is not empty, and has finite elements of float, float16 or bfloat16, within half of the
// type's range. The scales have its type.
absl::StatusOr<QuantizedMatrix> QuantizedInBlocks(const Tensor& matrix, BlockFormat format);

// int8 codes in kRows or kColumns, and float scales [N]. `peaks` has the largest magnitude in each
// column.
absl::StatusOr<QuantizedMatrix> QuantizedByColumn(const Tensor& matrix,
                                                  absl::Span<const double> peaks,
                                                  BlockFormat::Order order);

}  // namespace graft::recipes

#endif  // GRAFT_OPS_RECIPES_QUANTIZED_H_
