// Where a value has its batch.

#ifndef GRAFT_PASSES_PARTITION_BATCH_H_
#define GRAFT_PASSES_PARTITION_BATCH_H_

#include <cstdint>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/constants.h"
#include "graft/ir/limits.h"
#include "graft/ir/model.h"
#include "graft/ops/dim_math.h"

namespace graft {

// The one dynamic axis of a value, whose extent is `factor` times the batch. Padding appends to it.
struct BatchAxis {
  int axis = 0;
  int64_t factor = 1;
};

// A model's batch and its bound.
class Batch {
 public:
  // `input` has the batch on axis 0.
  Batch(Value& input, int64_t bound) : input_(input), size_(input.type().dim(0)), bound_(bound) {}

  Value& input() const { return input_; }
  Dim size() const { return size_; }
  int64_t bound() const { return bound_; }

  // Nothing for a null value, a static one, or one that padding would not make static.
  std::optional<BatchAxis> AxisOf(const Value* value) const {
    if (value == nullptr || !value->type().is_tensor() || value->type().is_static())
      return std::nullopt;
    const auto [known, is_new] = axes_.try_emplace(&value->type());
    if (is_new) known->second = FindAxis(value->type());
    return known->second;
  }

  // The dims of a static or batched value at the largest batch.
  IntList PaddedDims(const Value& value) const {
    const std::optional<BatchAxis> batched = AxisOf(&value);
    IntList dims;
    for (const Dim dim : value.type().dims()) {
      dims.push_back(dim.is_number() ? dim.number() : batched->factor * bound_);
    }
    return dims;
  }

 private:
  std::optional<BatchAxis> FindAxis(const Type& type) const {
    std::optional<BatchAxis> found;
    IntList padded;
    for (const Dim dim : type.dims()) {
      if (dim.is_number()) {
        padded.push_back(dim.number());
        continue;
      }
      const Dim factor =
          dim.IdenticalTo(size_) ? Dim(1) : DimMath(input_.model().types()).ExactDiv(dim, size_);
      if (found || !factor.is_number() || factor.number() > kMaxElements / bound_)
        return std::nullopt;
      found = BatchAxis{static_cast<int>(padded.size()), factor.number()};
      padded.push_back(factor.number() * bound_);
    }
    return CountElements(padded).value_or(0) > 0 ? found : std::nullopt;
  }

  Value& input_;
  Dim size_;
  int64_t bound_;
  mutable absl::flat_hash_map<const Type*, std::optional<BatchAxis>> axes_;
};

}  // namespace graft

#endif  // GRAFT_PASSES_PARTITION_BATCH_H_
