// Which axes of a node's inputs and results belong together, in the manner of an Einsum.

#ifndef GRAFT_PASSES_REBATCH_LABELS_H_
#define GRAFT_PASSES_REBATCH_LABELS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "graft/passes/rebatch/sweep.h"

namespace graft::rebatch {

inline constexpr int64_t kNoLabel = -1;

// Axes with one label have one extent. If the results have the label too, the node treats each
// position along it alone.
struct AxisLabels {
  struct Operand {
    // For the last axes. If it broadcasts, there may be more labels than it has axes.
    IntList labels;
    // An extent of 1, or a missing axis, stands for any.
    bool broadcasts = false;
    // Only its element type matters.
    bool is_ignored = false;

    // Counted from the end, so -1 is the last. 0 unless exactly one has the label.
    int AxisOf(int64_t label) const;
    int64_t LabelOf(int axis_from_end) const;
  };

  std::vector<Operand> inputs;
  std::vector<Operand> results;
};

// Nothing for a node that reshapes, that graft does not know, or whose old ranks are unknown.
std::optional<AxisLabels> LabelsOf(Sweep& sweep, const Node& node);

}  // namespace graft::rebatch

#endif  // GRAFT_PASSES_REBATCH_LABELS_H_
