// The largest shapes that values can have.

#ifndef GRAFT_PASSES_PARTITION_BOUNDS_H_
#define GRAFT_PASSES_PARTITION_BOUNDS_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "graft/ir/model.h"
#include "graft/ops/registry.h"

namespace graft {

// What a value's first dim is. Numbered as in Caffe2.
enum class DimType : uint8_t { kUnknown = 0, kConstant = 1, kBatch = 2, kSeq = 3 };
// "UNKNOWN", "CONSTANT", "BATCH", "SEQ".
std::string_view NameOf(DimType type);

struct BoundOptions {
  // The batch is the dynamic dim on axis 0 of the first input that has one.
  int64_t max_batch_size = 1;
  // Bounds every other dynamic dim of the inputs.
  std::optional<int64_t> max_seq_size;
  // Null for DefaultRegistry().
  const OpRegistry* registry = nullptr;
};

struct BoundShape {
  Value* value = nullptr;
  ElementType element = ElementType::kUndefined;
  // Nothing if the rank is unknown. A dim is -1 where no bound is known.
  std::optional<std::vector<int64_t>> dims;
  DimType dim_type = DimType::kUnknown;
};

// The bounds of the main graph's inputs, initializers and results, in that order. Linear.
absl::StatusOr<std::vector<BoundShape>> InferBounds(Model& model, const BoundOptions& options);

}  // namespace graft

#endif  // GRAFT_PASSES_PARTITION_BOUNDS_H_
