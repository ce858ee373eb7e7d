// Rewritten weights that take no memory: each result's blob computes its bytes on request from the
// tensors that it came from. Results may be given to these functions again.
//
// A result is in its source's model, and external if that is. An error means that the source's
// data cannot be read. Making a result is O(1) in the data, but a small one is computed at once.

#ifndef GRAFT_OPS_RECIPES_RECIPES_H_
#define GRAFT_OPS_RECIPES_RECIPES_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/ir/tensor.h"

namespace graft::recipes {

// A dense tensor whose elements are 1, 2, 4 or 8 bytes wide.
bool CanRearrange(const Tensor& tensor);
// float, float16, bfloat16 or double.
bool CanCompute(ElementType type);

// For a tensor that CanRearrange. `perm` is a permutation of its axes.
absl::StatusOr<const Tensor*> Transposed(const Tensor& tensor, absl::Span<const int64_t> perm);

// For matrices of one type and height that CanRearrange: side by side. Vectors go end to end.
absl::StatusOr<const Tensor*> JoinedColumns(absl::Span<const Tensor* const> parts);

// The rest is for dense tensors of the types that CanCompute.

// Rounds once, to nearest even. What is too large becomes an infinity.
absl::StatusOr<const Tensor*> Cast(const Tensor& tensor, ElementType to);

// A weight seen as [groups, rows, channels, inner], where inner is whatever is left. The output
// channel of an element is its group * channels + its channel.
struct ChannelLayout {
  int64_t groups = 1;
  int64_t rows = 1;
  int64_t channels = 1;
};

// Each output channel times its factor, computed in double.
absl::StatusOr<const Tensor*> ScaledByChannel(const Tensor& tensor, ChannelLayout layout,
                                              absl::Span<const double> factors);

// Scans, for those who must decide first. They read everything once, in constant memory.

struct Range {
  bool is_finite() const { return !has_nan && !has_infinity; }
  double peak() const { return -least > greatest ? -least : greatest; }

  // Of the finite elements; 0 if there are none.
  double least = 0;
  double greatest = 0;
  double least_magnitude = 0;  // Zeros aside.
  bool has_nan = false;
  bool has_infinity = false;
};
absl::StatusOr<Range> RangeOf(const Tensor& tensor);

struct Peaks {
  std::vector<double> of_channel;  // The largest magnitude, NaNs aside.
  bool has_nan = false;
};
absl::StatusOr<Peaks> PeaksOf(const Tensor& tensor, ChannelLayout layout);

}  // namespace graft::recipes

#endif  // GRAFT_OPS_RECIPES_RECIPES_H_
