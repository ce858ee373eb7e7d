// Repairs for a dim that operators may work along, such as a height or a sequence length.

#ifndef GRAFT_PASSES_REBATCH_EXTENTS_H_
#define GRAFT_PASSES_REBATCH_EXTENTS_H_

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/passes/rebatch/labels.h"
#include "graft/passes/rebatch/sweep.h"

namespace graft::rebatch {

// Compares each node's old and new shapes to find the sizes that it has built in.
class ExtentRepairer {
 public:
  explicit ExtentRepairer(Sweep& sweep) : sweep_(sweep), math_(sweep.math()) {}

  // Infers the node if the changes reach it, and repairs or refuses it.
  void Repair(Node& node);
  // Likewise, but it refuses in place of any repair.
  void Check(Node& node);
  // The value's shape depends on the changes.
  void NoteResized(const Value& value) { resized_.insert(&value); }
  // Its elements are computed from a changed dim.
  void NoteSize(const Value& value) { sizes_.insert(&value); }

 private:
  // A changed part of an extent or of a shape. `offset` is the old product of what lies outside it.
  struct Factor {
    Dim offset;
    Dim from;
    Dim to;
  };
  using Factors = std::vector<Factor>;

  bool IsReached(const Node& node) const;
  bool HasChanged(const Value& value, int axis) const;
  void Visit(Node& node, bool may_edit);
  void NoteResults(const Node& node);
  // Refuses the node unless it may be edited.
  bool MayRepair(const Node& node, Dim size);
  void RefuseSize(const Node& node, Dim size);

  Factors FactorsOf(const Value& value) const;
  void NoteMerged(Dim from, Dim to, const Factors& factors);
  int AxisOfUnit(const Node& node, const Factor& factor, int old_axis, Dims target) const;
  void Reshape(Node& node);
  void ReshapeOfUnknown(const Node& node);
  void Squeeze(const Node& node);
  void Expand(Node& node);
  void Resize(Node& node);
  void Slice(Node& node);
  void Split(const Node& node);
  void Scan(const Node& node);
  void MatchOperands(Node& node, const AxisLabels& labels);

  Sweep& sweep_;
  DimMath math_;
  bool may_edit_ = false;
  absl::flat_hash_set<const Value*> resized_;
  absl::flat_hash_set<const Value*> sizes_;
  // What Reshapes merged into an extent, by its old and new hash. Empty if they disagree.
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, Factors> merged_;
};

}  // namespace graft::rebatch

#endif  // GRAFT_PASSES_REBATCH_EXTENTS_H_
