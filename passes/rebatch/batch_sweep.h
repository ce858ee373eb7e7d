// The inside of ChangeBatch. batch.cc follows the batch from node to node, batch_labels.cc lines up
// the operands of a node, batch_movement.cc has the nodes that cut or index the batch's axis, and
// batch_control.cc those with subgraphs.

#ifndef GRAFT_PASSES_REBATCH_BATCH_SWEEP_H_
#define GRAFT_PASSES_REBATCH_BATCH_SWEEP_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/passes/rebatch/batch.h"
#include "graft/passes/rebatch/extents.h"
#include "graft/passes/rebatch/labels.h"
#include "graft/passes/rebatch/rows.h"

namespace graft::rebatch {

class BatchSweep {
 public:
  BatchSweep(Model& model, const OpRegistry& registry, absl::Span<const Change> changes,
             SizeReading reading);

  absl::StatusOr<BatchReport> Run();

 private:
  enum class Kind : uint8_t {
    kSame,  // As in the old model.
    kRows,  // See Rows.
    kSize,  // It has its old shape, and elements that are computed from the batch size.
    kLost,  // It depends on the batch in some other way.
  };
  struct State {
    Kind kind = Kind::kSame;
    Place place;
    bool is_chosen = false;
  };
  // The label of the axes that hold a node's batch.
  struct Choice {
    int64_t label;
    Dim outer;
    bool is_chosen;
  };

  struct Iteration;

  // batch.cc
  Kind KindOf(const Value* value) const;
  Rows RowsOf(Value* value) const;
  void SetRows(Value& value, Place place, bool is_chosen);
  void SetKind(const Value& value, Kind kind);
  // The node's inferred results must have the batch there and else their old dims.
  void Expect(const Node& node, Value& result, Place place, bool is_chosen);
  void Visit(Node& node);
  void ReadSize(Node& node);
  void ComputeFromSize(Node& node);
  void Unknown(Node& node);
  void Mix(Node& node, std::string_view how);
  void Doubt(const Node& node, std::string_view cause);
  void Lose(Node& node);
  std::optional<int> OnlyScaledAxis(const Value& value) const;
  void Reshape(Node& node);
  void Finish();

  // batch_labels.cc. Those that return a bool leave the node alone if it is false.
  void Align(Node& node, const AxisLabels& labels);
  bool WorksAcrossSamples(const Node& node, const AxisLabels& labels) const;
  std::optional<Dim> ExtentOf(const Node& node, const AxisLabels& labels, int64_t label) const;
  std::optional<Choice> Choose(const Node& node, const AxisLabels& labels) const;
  Value* Aligned(const Node& node, const Rows& rows, const AxisLabels::Operand& operand,
                 const Choice& choice, Dim extent);
  Value* Spread(const Node& node, const Rows& rows, Place place, bool broadcasts);
  void RepairSizes(Node& node, int axis_from_end);

  // batch_movement.cc
  bool MoveAlongBatch(Node& node);
  bool Slice(Node& node, const Rows& data);
  bool Split(Node& node, const Rows& data);
  bool Concat(Node& node);
  bool Tile(Node& node, const Rows& data);
  bool GatherEach(Node& node);
  bool OnExtraAxis(Node& node);

  // batch_control.cc. Those that return a bool have lost track of the batch if it is false.
  void Control(Node& node);
  bool IsSameForAll(const Node& node, const Value* control);
  void VisitBody(Graph& body);
  // `value` can have the batch where `model` has it.
  bool Fits(const Value* value, const Rows& model) const;
  // Makes an output of `body` have it there.
  bool Return(Graph& body, size_t index, const Rows& model);
  void Declare(Value& value, Place place, bool is_chosen);
  bool Branch(Node& node);
  absl::flat_hash_set<const Value*> Reached(const Node& node, const Iteration& iteration) const;
  bool Enter(Node& node, const Iteration& iteration, size_t index, bool is_reached);
  bool Iterate(Node& node, const Iteration& iteration);

  Sweep sweep_;
  DimMath math_;
  int64_t old_size_;
  RowMover mover_;
  ExtentRepairer checker_;
  SizeReading reading_;
  absl::flat_hash_map<const Value*, State> states_;
  BatchReport report_;
};

}  // namespace graft::rebatch

#endif  // GRAFT_PASSES_REBATCH_BATCH_SWEEP_H_
