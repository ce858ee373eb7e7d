#include "graft/passes/rules/weights.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "graft/passes/rules/operands.h"

namespace graft::operands {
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

// Scales in place, and gives the largest magnitude that each channel had, NaNs aside.
template <typename Stored, typename Widen, typename Narrow>
std::vector<double> Scale(Buffer& buffer, WeightLayout layout, absl::Span<const double> factors,
                          Widen widen, Narrow narrow) {
  const auto channels = static_cast<size_t>(layout.channels);
  const auto rows = static_cast<size_t>(layout.rows);
  const size_t inner = buffer.size() / sizeof(Stored) / factors.size() / rows;
  std::vector<double> peaks(factors.size());
  auto* element = reinterpret_cast<Stored*>(buffer.data());
  for (size_t first = 0; first < factors.size(); first += channels) {
    for (size_t row = 0; row < rows; ++row) {
      for (size_t channel = first; channel < first + channels; ++channel) {
        const double factor = factors[channel];
        double peak = peaks[channel];
        for (const Stored* end = element + inner; element != end; ++element) {
          const double number = widen(*element);
          peak = std::max(peak, std::abs(number));
          *element = narrow(number * factor);
        }
        peaks[channel] = peak;
      }
    }
  }
  return peaks;
}

template <typename Float>
std::vector<double> ScaleNative(Buffer& buffer, WeightLayout layout,
                                absl::Span<const double> factors) {
  return Scale<Float>(
      buffer, layout, factors, [](Float number) { return number; },
      [](double number) { return static_cast<Float>(number); });
}

}  // namespace

bool IsCheapToChange(const Value& weight, const Rewriter& rewriter) {
  const size_t other_uses = weight.num_uses() - 1;
  return other_uses == 0 ||
         weight.constant()->byte_size() <= rewriter.options().fold_limit / other_uses;
}

const Tensor* ScaleChannels(const Tensor& weight, WeightLayout layout,
                            absl::Span<const double> factors) {
  if (weight.count() == 0) return nullptr;
  auto buffer = std::make_shared<Buffer>(weight.byte_size());
  if (!weight.Read(0, {buffer->data(), buffer->size()}).ok()) return nullptr;
  const ElementType type = weight.element();
  std::vector<double> peaks;
  if (type == ElementType::kFloat) {
    peaks = ScaleNative<float>(*buffer, layout, factors);
  } else if (type == ElementType::kDouble) {
    peaks = ScaleNative<double>(*buffer, layout, factors);
  } else {
    const bool is_half = type == ElementType::kFloat16;
    peaks = Scale<uint16_t>(*buffer, layout, factors, is_half ? Float16ToFloat : Bfloat16ToFloat,
                            is_half ? ToFloat16 : ToBfloat16);
  }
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

}  // namespace graft::operands
