// The habits of runtimes that rules ask about. standard.cc describes each.

#ifndef GRAFT_PASSES_TARGETS_STANDARD_H_
#define GRAFT_PASSES_TARGETS_STANDARD_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "graft/ir/node.h"
#include "graft/passes/options.h"
#include "graft/passes/target.h"

namespace graft {

// A pattern that a target may keep, or a form that it may mishandle.
enum class Habit : uint8_t {
  kAttentionMask,
  kIntegerKernel,
  kQuantizedLayer,
  kQuantizedGemm,
  kScaledMatMul,
  kTransposedMatMul,
  kLayerActivation,
  kGeluFactor,
  kNormalizationMean,
  kBroadcastPower,
  kIntegerPower,
  kSplitWithoutKeepdims,
  kWideGlobalPool,
  kEmptyPool,
  kInnerSoftmax,
  kMovedNarrowType,
  kBroadcastGain,
  kBroadcastAttentionMask,
  kCappedAttentionMask,
  kEmptyAttention,
  kShapeRange,
  kDividedRmsNorm,
  kGatherBeforeConv,
  kRmsNormalization,
  kLoneRecurrentResult,
  kPaddedPointwiseConv,
  kVolumeGlobalPool,
};

bool HasHabit(const Target& target, Habit habit);

// The reason to decline, if the target has the habit and `node` is a case of it; else null.
const char* Objection(const Target& target, Habit habit, const Node& node);

// Whether the target takes `element` as the operator's first input, where the default domain has
// version `opset`. Nothing if it has no entry for the operator.
std::optional<bool> HasKernel(const Target& target, std::string_view domain, std::string_view op,
                              ElementType element, int64_t opset);

// The target of a run, without the habits that would hold back what the caller asks for: a rule
// that `passes` names, or an operator of the `opset` that the model is raised to.
Target TargetOf(const OptimizeOptions& options);

// Fails on a name that is no pattern or no form.
absl::Status CheckHabits(const Target& target);

}  // namespace graft

#endif  // GRAFT_PASSES_TARGETS_STANDARD_H_
