// The shapes of a net's blobs, in terms of the batch and the lengths of index lists.

#ifndef GRAFT_PASSES_CAFFE2_SHAPES_H_
#define GRAFT_PASSES_CAFFE2_SHAPES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "graft/ops/caffe2/translation.h"
#include "graft/passes/partition/batch.h"
#include "graft/passes/partition/dim_bounds.h"
#include "graft/passes/partition/rows.h"

namespace graft::caffe2 {

class NetShapes {
 public:
  NetShapes(int64_t max_batch_size, std::optional<int64_t> max_seq_size);

  // An operator that cannot be translated leaves its results unknown. A conflict is an error.
  absl::Status Infer(const Graph& net);

  // Nothing unless the rank is known.
  std::optional<BoundShape> BoundOf(Value& blob) const;

  // Why `op` cannot be lowered, or else an empty string. Ask in the order of the net.
  std::string Objection(const Node& op, bool pads);

 private:
  // The nodes that one operator became.
  struct Translated {
    Node* first = nullptr;
    Node* last = nullptr;
    std::string failure;
  };

  void TakeHint(const Value& blob, bool is_index_list);
  std::string PaddingObjection(const Node& op);

  const OpRegistry registry_;
  Model onnx_;
  Translation translation_;
  const Batch batch_;
  RowChecker rows_;
  const DimBounds bounds_;
  std::vector<Translated> translated_;  // By the operator's id.
};

}  // namespace graft::caffe2

#endif  // GRAFT_PASSES_CAFFE2_SHAPES_H_
