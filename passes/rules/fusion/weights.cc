#include "graft/passes/rules/fusion/weights.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "graft/ops/eval/small_floats.h"
#include "graft/passes/rules/common/operands.h"

namespace graft {
namespace {

const Tensor& TensorOfBuffer(const Tensor& source, absl::Span<const int64_t> dims,
                             std::shared_ptr<Buffer> buffer, bool is_external) {
  TensorSpec spec;
  spec.element = source.element();
  spec.dims = dims;
  spec.blob = std::move(buffer);
  spec.is_external = is_external;
  return source.model().NewTensor(spec);
}

// Multiplies a weight's elements, which come in runs of any length, by their channels' factors.
class Scaler {
 public:
  Scaler(size_t count, WeightLayout layout, absl::Span<const double> factors)
      : factors_(factors),
        channels_(static_cast<size_t>(layout.channels)),
        rows_(static_cast<size_t>(layout.rows)),
        inner_(count / factors.size() / rows_),
        peaks_(factors.size()) {}

  template <typename In, typename Out>
  void Scale(const In* in, size_t count, Out* out) {
    if (inner_ == 1) return ScaleAcrossChannels(in, count, out);
    for (size_t i = 0; i < count;) {
      const size_t end = std::min(count, i + inner_ - done_);
      const double factor = factors_[channel_];
      double peak = peaks_[channel_];
      done_ += end - i;
      for (; i < end; ++i) {
        const double number = in[i];
        peak = std::max(peak, std::abs(number));
        out[i] = static_cast<Out>(number * factor);
      }
      peaks_[channel_] = peak;
      if (done_ == inner_) PassChannels(1);
    }
  }

  // The largest magnitude that each channel had, NaNs aside.
  const std::vector<double>& peaks() const { return peaks_; }

 private:
  template <typename In, typename Out>
  void ScaleAcrossChannels(const In* in, size_t count, Out* out) {
    for (size_t first = 0; first < count;) {
      const size_t size = std::min(count - first, group_end_ - channel_);
      const double* factors = &factors_[channel_];
      double* peaks = &peaks_[channel_];
      for (size_t i = 0; i < size; ++i) {
        const double number = in[first + i];
        peaks[i] = std::max(peaks[i], std::abs(number));
        out[first + i] = static_cast<Out>(number * factors[i]);
      }
      first += size;
      PassChannels(size);
    }
  }

  void PassChannels(size_t count) {
    done_ = 0;
    channel_ += count;
    if (channel_ < group_end_) return;
    if (++row_ % rows_ == 0) group_end_ += channels_;
    channel_ = group_end_ - channels_;
  }

  const absl::Span<const double> factors_;
  const size_t channels_;
  const size_t rows_;
  const size_t inner_;
  std::vector<double> peaks_;
  size_t group_end_ = channels_;
  size_t row_ = 0;
  size_t channel_ = 0;
  size_t done_ = 0;  // Of the current `inner_` elements.
};

template <typename Float>
void ScaleNative(Scaler& scaler, Buffer& buffer) {
  auto* elements = reinterpret_cast<Float*>(buffer.data());
  scaler.Scale(elements, buffer.size() / sizeof(Float), elements);
}

void ScaleNarrow(Scaler& scaler, Buffer& buffer, bool is_half) {
  constexpr int64_t kRun = 512;
  auto* elements = reinterpret_cast<uint16_t*>(buffer.data());
  const auto count = static_cast<int64_t>(buffer.size() / sizeof *elements);
  float numbers[kRun];
  double products[kRun];
  for (int64_t done = 0; done < count; done += kRun) {
    const int64_t size = std::min(kRun, count - done);
    (is_half ? eval::Float16sToFloats : eval::Bfloat16sToFloats)(elements + done, size, numbers);
    scaler.Scale(numbers, static_cast<size_t>(size), products);
    (is_half ? eval::DoublesToFloat16s : eval::DoublesToBfloat16s)(products, size, elements + done);
  }
}

}  // namespace

bool IsCheapToChange(const Value& weight, const Rewriter& rewriter) {
  const size_t other_uses = weight.num_uses() - 1;
  return other_uses == 0 ||
         weight.constant()->byte_size() <= rewriter.options().fold_limit / other_uses;
}

const Tensor* ScaleChannels(const Tensor& weight, WeightLayout layout,
                            absl::Span<const double> factors) {
  const int64_t num_runs = layout.rows * static_cast<int64_t>(factors.size());
  if (weight.count() == 0 || weight.count() % num_runs != 0) return nullptr;
  auto buffer = std::make_shared<Buffer>(weight.byte_size());
  if (!weight.Read(0, {buffer->data(), buffer->size()}).ok()) return nullptr;
  const ElementType type = weight.element();
  Scaler scaler(static_cast<size_t>(weight.count()), layout, factors);
  if (type == ElementType::kFloat) {
    ScaleNative<float>(scaler, *buffer);
  } else if (type == ElementType::kDouble) {
    ScaleNative<double>(scaler, *buffer);
  } else {
    ScaleNarrow(scaler, *buffer, type == ElementType::kFloat16);
  }
  const std::vector<double>& peaks = scaler.peaks();
  for (size_t channel = 0; channel < peaks.size(); ++channel) {
    const double peak = peaks[channel] * std::abs(factors[channel]);
    if (!(peak <= LargestOf(type))) return nullptr;
    // Subnormal halves have few digits, yet are large enough to matter.
    if (type == ElementType::kFloat16 && peak > 0 && peak < SmallestNormalOf(type)) return nullptr;
  }
  return &TensorOfBuffer(weight, weight.dims(), std::move(buffer), weight.is_external());
}

const Tensor* JoinColumns(absl::Span<const Tensor* const> parts) {
  const Tensor& first = *parts[0];
  IntList dims(first.dims().begin(), first.dims().end());
  dims.back() = 0;
  size_t size = 0;
  bool is_external = false;
  for (const Tensor* part : parts) {
    dims.back() += part->dims().back();
    size += part->byte_size();
    is_external |= part->is_external();
  }
  const size_t rows = first.rank() == 2 ? static_cast<size_t>(dims[0]) : 1;
  auto buffer = std::make_shared<Buffer>(size);
  char* column = buffer->data();
  for (const Tensor* part : parts) {
    const absl::StatusOr<TensorData> data = part->Load();
    if (!data.ok()) return nullptr;
    const size_t width = part->byte_size() / rows;
    for (size_t row = 0; row < rows; ++row) {
      std::memcpy(column + row * (size / rows), data->bytes().data() + row * width, width);
    }
    column += width;
  }
  return &TensorOfBuffer(first, dims, std::move(buffer), is_external);
}

Value* AddSuccessor(const Tensor& tensor, const Value* source, Rewriter& rewriter) {
  Value* value = rewriter.Constant(tensor);
  if (source != nullptr && source->has_one_use()) value->set_name(Stable(source->name()));
  return value;
}

}  // namespace graft
