// Upper bounds on symbolic dims, from bounds on the inputs' symbols.

#ifndef GRAFT_PASSES_PARTITION_DIM_BOUNDS_H_
#define GRAFT_PASSES_PARTITION_DIM_BOUNDS_H_

#include <cstdint>
#include <optional>

#include "absl/container/flat_hash_set.h"
#include "graft/ir/model.h"
#include "graft/passes/partition/bounds.h"

namespace graft {

// The first input, without a default, whose axis 0 is dynamic; null if there is none. Inference
// must have run.
Value* BatchInput(const Graph& main);

class DimBounds {
 public:
  DimBounds(const Graph& main, int64_t max_batch_size, std::optional<int64_t> max_seq_size);

  // Nothing if it holds a symbol with no bound, or overflows.
  std::optional<int64_t> Largest(Dim dim) const;
  BoundShape BoundOf(Value& value) const;

 private:
  struct Range {
    int64_t least;
    int64_t largest;
  };

  std::optional<Range> RangeOf(Dim dim) const;
  static std::optional<Range> Combine(DimExpr::Kind kind, Range a, Range b);
  bool IsSequence(Dim dim) const;
  DimType DimTypeOf(const Value& value) const;

  Dim batch_;
  int64_t max_batch_size_;
  std::optional<int64_t> max_seq_size_;
  absl::flat_hash_set<const DimExpr*> input_symbols_;
};

}  // namespace graft

#endif  // GRAFT_PASSES_PARTITION_DIM_BOUNDS_H_
