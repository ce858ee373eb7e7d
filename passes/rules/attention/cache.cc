#include "graft/passes/rules/attention/cache.h"

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "graft/ops/views/movement.h"
#include "graft/passes/rules/attention/layouts.h"
#include "graft/passes/rules/common/match.h"
#include "graft/passes/rules/common/slice_ranges.h"

namespace graft {
namespace {

const Node* ConcatOf(const Factor& factor, const Attention& attention, const Node& matmul) {
  const Value& present = *factor.source;
  const Node* concat = present.ProducerIf(Op::kConcat);
  if (concat == nullptr || concat->num_inputs() != 2 || present.type().rank() != 4 ||
      AxisOf(*concat) != kLengthAxis || &concat->graph() != &matmul.graph() || !factor.dies ||
      present.is_pinned() || present.num_uses() > kMaxScanned) {
    return nullptr;
  }
  // With a key for each query, the new part is not empty, which kernels refuse.
  const Type& part = concat->input(1)->type();
  if (part.rank() != 4 || concat->input(0)->type().rank() != 4 ||
      !ProvablyEqual(part.dim(kLengthAxis), attention.num_queries) ||
      !part.dim(kHeadAxis).is_number() || !part.dim(kSizeAxis).is_number()) {
    return nullptr;
  }
  for (const Use& use : present.uses()) {
    const Node& reader = use.user();
    if (&reader.graph() != &matmul.graph()) return nullptr;
    const bool can_wait = use.is_graph_output() || matmul.IsBefore(reader);
    if (!can_wait && &reader != factor.reader && !reader.Is(Op::kShape)) return nullptr;
  }
  return concat;
}

// The mask is often cut to the length of the cache, which must then be known beforehand.
void ReadShapeFromParts(Node& shape, const Node& concat, Rewriter& rewriter) {
  rewriter.InsertBefore(shape);
  const auto [start, count] = DimRangeOf(ShapeOp(shape), 4);
  absl::InlinedVector<Value*, 4> dims;
  for (auto axis = static_cast<int>(start); axis < start + count; ++axis) {
    dims.push_back(Extent(concat.input(1), axis, rewriter));
    if (axis != kLengthAxis) continue;
    dims.back() = rewriter.Add(Op::kAdd, {Extent(concat.input(0), axis, rewriter), dims.back()});
  }
  rewriter.Replace(shape, dims.empty() ? rewriter.Int64List({}) : rewriter.Concat(dims, 0));
}

}  // namespace

std::optional<Cache> CacheOf(const Attention& attention, const Node& matmul) {
  if (attention.may_broadcast || !attention.key.is_transposed ||
      attention.key_size != attention.value_size) {
    return std::nullopt;
  }
  const Node* keys = ConcatOf(attention.key, attention, matmul);
  const Node* values = ConcatOf(attention.value, attention, matmul);
  if (keys == nullptr || values == nullptr || keys == values ||
      !ProvablyEqual(keys->input(0)->type().dim(kLengthAxis),
                     values->input(0)->type().dim(kLengthAxis))) {
    return std::nullopt;
  }
  return Cache{keys, values};
}

void HandOver(const Node& concat, Value& present, Node& matmul, Rewriter& rewriter) {
  for (const Use& use : concat.output()->uses()) {
    Node& reader = use.user();
    if (reader.Is(Op::kShape) && reader.IsBefore(matmul))
      ReadShapeFromParts(reader, concat, rewriter);
  }
  rewriter.InsertBefore(matmul);
  rewriter.Replace(*concat.output(), present);
}

}  // namespace graft
