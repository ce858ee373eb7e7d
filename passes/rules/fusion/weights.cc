#include "graft/passes/rules/fusion/weights.h"

#include <cmath>
#include <cstddef>
#include <vector>

#include "graft/passes/rules/common/operands.h"

namespace graft {

bool IsCheapToChange(const Value& weight, const Rewriter& rewriter) {
  const size_t other_uses = weight.num_uses() - 1;
  return other_uses == 0 ||
         weight.constant()->byte_size() <= rewriter.options().fold_limit / other_uses;
}

const Tensor* ScaleChannels(const Tensor& weight, WeightLayout layout,
                            absl::Span<const double> factors) {
  const int64_t num_runs = layout.rows * static_cast<int64_t>(factors.size());
  if (weight.count() == 0 || weight.count() % num_runs != 0) return nullptr;
  const absl::StatusOr<recipes::Peaks> scanned = recipes::PeaksOf(weight, layout);
  if (!scanned.ok()) return nullptr;
  const ElementType type = weight.element();
  const std::vector<double>& peaks = scanned->of_channel;
  for (size_t channel = 0; channel < peaks.size(); ++channel) {
    const double peak = peaks[channel] * std::abs(factors[channel]);
    if (!(peak <= LargestOf(type))) return nullptr;
    // Subnormal halves have few digits, yet are large enough to matter.
    if (type == ElementType::kFloat16 && peak > 0 && peak < SmallestNormalOf(type)) return nullptr;
  }
  return recipes::ScaledByChannel(weight, layout, factors).value_or(nullptr);
}

const Tensor* JoinColumns(absl::Span<const Tensor* const> parts) {
  return recipes::JoinedColumns(parts).value_or(nullptr);
}

Value* AddSuccessor(const Tensor& tensor, const Value* source, Rewriter& rewriter) {
  Value* value = rewriter.Constant(tensor);
  if (source != nullptr && source->has_one_use()) value->set_name(Stable(source->name()));
  return value;
}

}  // namespace graft
