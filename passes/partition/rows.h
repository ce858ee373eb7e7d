// Which nodes may run on a padded batch.

#ifndef GRAFT_PASSES_PARTITION_ROWS_H_
#define GRAFT_PASSES_PARTITION_ROWS_H_

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "graft/ir/model.h"
#include "graft/ops/inference.h"
#include "graft/passes/partition/batch.h"

namespace graft {

// A node may run on padded values if its shapes are then static, the real rows of its results come
// out the same whatever the padding holds, and the padding cannot make it fail.
class RowChecker {
 public:
  // `batch` is null for a model that has none.
  RowChecker(const Batch* batch, Inference& inference) : batch_(batch), inference_(inference) {}

  // Why `node` must not, or else an empty string. Ask about a graph's nodes in order, and only
  // about those that are lowered if the answer allows it.
  std::string Objection(const Node& node);

 private:
  // -1 if it is absent or static.
  int AxisOf(const Value* value) const;
  std::string ShapeObjection(const Value& value) const;
  std::string BodyObjection(const Node& node) const;
  bool KeepsRowsApart(const Node& node) const;
  bool SharesRows(const Value* input, const Value& batched) const;
  bool BroadcastsTo(const Value* input, const Value& batched) const;
  bool Broadcasts(const Node& node) const;
  bool OnlyFirstInputIsBatched(const Node& node) const;
  bool SparesBatchAxis(const Node& node) const;
  bool MultipliesRowsApart(const Node& node) const;
  bool HasArbitraryPadding(const Value* value) const;
  bool MayFailOnPadding(const Node& node) const;

  const Batch* batch_;
  Inference& inference_;
  // By id, the batched results of lowered nodes whose padding need not be zero any more.
  std::vector<bool> has_arbitrary_padding_;
};

// Its elements are computed from a dynamic dim.
bool ShowsDynamicSize(const Value* value);

// The input of a batched node that only says its result's shape, and becomes a constant in a part.
std::optional<size_t> ShapeOperandOf(const Node& node);

}  // namespace graft

#endif  // GRAFT_PASSES_PARTITION_ROWS_H_
