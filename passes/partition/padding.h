// Padding a batch to its bound and trimming it back, with standard operators.

#ifndef GRAFT_PASSES_PARTITION_PADDING_H_
#define GRAFT_PASSES_PARTITION_PADDING_H_

#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/builder.h"
#include "graft/passes/partition/batch.h"

namespace graft {

// Slice takes computed bounds from this opset on.
inline constexpr int64_t kOldestOpsetForPadding = 10;

// Serves one graph, in the order of its nodes, and shares work between calls. Both steps fail at
// run time for a batch over the bound, where a Pad or a Slice alone would cut it short.
class Padder {
 public:
  explicit Padder(const Batch& batch) : batch_(batch) {}

  // `value` with zeros appended along its batch axis.
  Value* Pad(Builder& builder, Value& value);
  // The rows of `padded` that belong to `original`.
  Value* Trim(Builder& builder, Value& padded, const Value& original);

 private:
  Value* AddPadded(Builder& builder, Value& value);
  Value* SpareRows(Builder& builder);
  Value* RealRows(Builder& builder, int64_t factor);

  const Batch& batch_;
  Value* spare_rows_ = nullptr;
  absl::flat_hash_map<int64_t, Value*> real_rows_;
  absl::flat_hash_map<const Type*, Value*> zeros_;
  absl::flat_hash_map<const Value*, Value*> padded_;
};

}  // namespace graft

#endif  // GRAFT_PASSES_PARTITION_PADDING_H_
