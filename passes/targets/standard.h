// The habits of runtimes that rules ask about. standard.cc describes each.

#ifndef GRAFT_PASSES_TARGETS_STANDARD_H_
#define GRAFT_PASSES_TARGETS_STANDARD_H_

#include <cstdint>

#include "absl/status/status.h"
#include "graft/ir/node.h"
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
};

bool HasHabit(const Target& target, Habit habit);

// The reason to decline, if the target has the habit and `node` is a case of it; else null.
const char* Objection(const Target& target, Habit habit, const Node& node);

// Fails on a name that is no pattern or no form.
absl::Status CheckHabits(const Target& target);

}  // namespace graft

#endif  // GRAFT_PASSES_TARGETS_STANDARD_H_
