// Recipes and scans that look at each number: Cast, ScaledByChannel, RangeOf and PeaksOf.

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "absl/base/casts.h"
#include "graft/ir/status.h"
#include "graft/ops/recipes/convert.h"
#include "graft/ops/recipes/kernels.h"
#include "graft/ops/recipes/recipes.h"
#include "graft/ops/recipes/source.h"

namespace graft::recipes {
namespace {

class CastRecipe final : public ArrayRecipe {
 public:
  CastRecipe(Source source, ElementType to)
      : ArrayRecipe(to, source.count(), source.row_length(), source.depth()),
        source_(std::move(source)) {}

  absl::Status Compute(const Window& window, char* out, Scratch& scratch) const override {
    const Scratch::Lease in(scratch, BytesOf(source_.element(), window.count()));
    GRAFT_RETURN_IF_ERROR(source_.Read(window, in.data(), scratch));
    Convert(source_.element(), in.data(), window.count(), element(), out);
    return absl::OkStatus();
  }

 private:
  const Source source_;
};

// Calls visit(index in the window, position in the array, count) for runs of at most kRun.
template <typename Visit>
void ForEachRun(const Window& window, const Visit& visit) {
  for (int64_t row = 0; row < window.rows; ++row) {
    for (int64_t done = 0; done < window.width; done += kRun) {
      visit(row * window.width + done, window.first + row * window.stride + done,
            std::min(kRun, window.width - done));
    }
  }
}

// Tells which output channels the elements of a weight have.
class Channels {
 public:
  Channels(ChannelLayout layout, int64_t count)
      : layout_(layout), inner_(count / (layout.groups * layout.rows * layout.channels)) {}

  // Neighbours are in successive channels, and not in the same.
  bool across() const { return inner_ == 1; }

  // Calls visit(index from `position`, count, first channel) for each stretch of such neighbours.
  template <typename Visit>
  void ForEachStretch(int64_t position, int64_t count, const Visit& visit) const {
    const int64_t length = across() ? layout_.channels : inner_;
    int64_t row = position / inner_ / layout_.channels;
    int64_t channel = position / inner_ % layout_.channels;
    int64_t group_start = row / layout_.rows * layout_.channels;
    for (int64_t done = 0, skipped = position % length; done < count; skipped = 0) {
      const int64_t size = std::min(length - skipped, count - done);
      visit(done, size, group_start + channel);
      done += size;
      if (!across() && ++channel < layout_.channels) continue;
      channel = 0;
      if (++row % layout_.rows == 0) group_start += layout_.channels;
    }
  }

 private:
  ChannelLayout layout_;
  int64_t inner_;
};

class ScaledRecipe final : public ArrayRecipe {
 public:
  ScaledRecipe(Source source, ChannelLayout layout, absl::Span<const double> factors)
      : ArrayRecipe(source.element(), source.count(), source.row_length(), source.depth()),
        channels_(layout, source.count()),
        source_(std::move(source)),
        factors_(factors.begin(), factors.end()) {}

  absl::Status Compute(const Window& window, char* out, Scratch& scratch) const override {
    GRAFT_RETURN_IF_ERROR(source_.Read(window, out, scratch));
    const Kernels& kernels = FastestKernels();
    ForEachRun(window, [&](int64_t index, int64_t position, int64_t count) {
      double numbers[kRun];
      Convert(element(), out + index * width(), count, ElementType::kDouble, numbers);
      channels_.ForEachStretch(position, count, [&](int64_t first, int64_t size, int64_t channel) {
        kernels.multiply(numbers + first, size, &factors_[channel], channels_.across());
      });
      Convert(ElementType::kDouble, numbers, count, element(), out + index * width());
    });
    return absl::OkStatus();
  }

 private:
  const Channels channels_;
  const Source source_;
  const std::vector<double> factors_;
};

template <typename Float, typename Int>
Range RangeFrom(const RangeKeys<Int>& keys) {
  const auto number = [](Int key) {
    return key < 0 ? -absl::bit_cast<Float>(~key) : absl::bit_cast<Float>(key);
  };
  Range range;
  if (keys.least <= keys.greatest) {
    range.least = number(keys.least);
    range.greatest = number(keys.greatest);
  }
  if (keys.least_magnitude < keys.kInfinity) range.least_magnitude = number(keys.least_magnitude);
  range.has_nan = keys.greatest_magnitude > keys.kInfinity;
  range.has_infinity = keys.has_infinity != 0;
  return range;
}

}  // namespace

bool CanCompute(ElementType type) { return IsFloat(type) && BitsOf(type) >= 16; }

absl::StatusOr<const Tensor*> Cast(const Tensor& tensor, ElementType to) {
  GRAFT_ASSIGN_OR_RETURN(Source source, Source::Keep(tensor));
  return TensorOf(std::make_shared<CastRecipe>(std::move(source), to), to, tensor.dims(),
                  tensor.model(), tensor.is_external());
}

absl::StatusOr<const Tensor*> ScaledByChannel(const Tensor& tensor, ChannelLayout layout,
                                              absl::Span<const double> factors) {
  GRAFT_ASSIGN_OR_RETURN(Source source, Source::Keep(tensor));
  return TensorOf(std::make_shared<ScaledRecipe>(std::move(source), layout, factors),
                  tensor.element(), tensor.dims(), tensor.model(), tensor.is_external());
}

absl::StatusOr<Range> RangeOf(const Tensor& tensor) {
  const ElementType type = tensor.element();
  const Source whole(tensor);
  const Source* source = &whole;
  while (source->recipe() != nullptr && source->recipe()->permuted_source() != nullptr) {
    source = source->recipe()->permuted_source();
  }
  const Kernels& kernels = FastestKernels();
  RangeKeys<int32_t> floats;
  RangeKeys<int64_t> doubles;
  GRAFT_RETURN_IF_ERROR(source->Scan([&](const Window& window, const char* elements) {
    if (type == ElementType::kDouble) {
      kernels.widen_double_range(reinterpret_cast<const double*>(elements), window.count(),
                                 doubles);
    } else if (type == ElementType::kFloat) {
      kernels.widen_float_range(reinterpret_cast<const float*>(elements), window.count(), floats);
    } else {
      ForEachRun(window, [&](int64_t index, int64_t /*position*/, int64_t count) {
        float numbers[kRun];
        Convert(type, elements + BytesOf(type, index), count, ElementType::kFloat, numbers);
        kernels.widen_float_range(numbers, count, floats);
      });
    }
  }));
  return type == ElementType::kDouble ? RangeFrom<double>(doubles) : RangeFrom<float>(floats);
}

absl::StatusOr<Peaks> PeaksOf(const Tensor& tensor, ChannelLayout layout) {
  const ElementType type = tensor.element();
  const Channels channels(layout, tensor.count());
  const Kernels& kernels = FastestKernels();
  Peaks peaks = {std::vector<double>(static_cast<size_t>(layout.groups * layout.channels))};
  GRAFT_RETURN_IF_ERROR(Source(tensor).Scan([&](const Window& window, const char* elements) {
    ForEachRun(window, [&](int64_t index, int64_t position, int64_t count) {
      double numbers[kRun];
      Convert(type, elements + BytesOf(type, index), count, ElementType::kDouble, numbers);
      channels.ForEachStretch(position, count, [&](int64_t first, int64_t size, int64_t channel) {
        peaks.has_nan |= kernels.raise_peaks(numbers + first, size, &peaks.of_channel[channel],
                                             channels.across());
      });
    });
  }));
  return peaks;
}

}  // namespace graft::recipes
