// Arguments of Clip, Resize, Dropout and BatchNormalization, as far as the graph's constants tell.

#ifndef GRAFT_OPS_VIEWS_CONSTANT_ARGUMENTS_H_
#define GRAFT_OPS_VIEWS_CONSTANT_ARGUMENTS_H_

#include <optional>
#include <utility>

#include "graft/ops/views/operators.h"

namespace graft {

// The lower and the upper bound. Where an input is absent, that is `limit` or its negative.
inline std::optional<std::pair<double, double>> LimitsOf(const ClipOp& clip, double limit) {
  if (clip.version() < 11) return {{clip.min_attribute(), clip.max_attribute()}};
  const std::optional<double> low = clip.min_input() ? ConstantNumber(clip.min_input()) : -limit;
  const std::optional<double> high = clip.max_input() ? ConstantNumber(clip.max_input()) : limit;
  if (!low || !high) return std::nullopt;
  return {{*low, *high}};
}

// One for each axis, or each of `axes`. Empty if the node has none, as when it gives sizes.
inline std::optional<NumberList> ScalesOf(const ResizeOp& resize) {
  if (resize.scales_input() != nullptr) return ConstantNumbers(resize.scales_input());
  if (resize.has_height_scale()) {
    return NumberList{1, 1, resize.height_scale(), resize.width_scale()};
  }
  const FloatSpan listed = resize.scales_attribute();
  return NumberList(listed.begin(), listed.end());
}

// It is known to pass its data through.
inline bool IsInference(const DropoutOp& dropout) {
  if (dropout.version() < 7) return dropout.is_test();
  return dropout.training_mode() == nullptr || ConstantInt(dropout.training_mode()) == 0;
}

// It normalizes with the statistics that it is given, and computes none.
inline bool IsInference(const BatchNormalizationOp& norm) {
  for (size_t i = 1; i < norm.node().num_outputs(); ++i) {
    if (norm.node().output(i) != nullptr) return false;
  }
  return norm.version() < 7 ? norm.is_test() : !norm.training_mode();
}

}  // namespace graft

#endif  // GRAFT_OPS_VIEWS_CONSTANT_ARGUMENTS_H_
