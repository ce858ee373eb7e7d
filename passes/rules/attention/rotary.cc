// RotaryEmbedding: each pair (a, b) of a head's elements becomes (a cos - b sin, a sin + b cos).

#include <cstddef>
#include <cstdint>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "graft/ops/views/operators.h"
#include "graft/passes/rewriter.h"
#include "graft/passes/rules/attention/layouts.h"
#include "graft/passes/rules/attention/rotary_tables.h"
#include "graft/passes/rules/common/operands.h"
#include "graft/passes/rules/common/reshaping.h"
#include "graft/passes/rules/common/slice_ranges.h"
#include "graft/passes/rules/families.h"

namespace graft {
namespace {

constexpr int64_t kMaxWidth = int64_t{1} << 20;

// Evenly spaced elements along the last axis of `whole`.
struct Part {
  bool operator==(const Part& other) const {
    return whole == other.whole && start == other.start && count == other.count &&
           step == other.step;
  }

  Value* whole = nullptr;
  int64_t start = 0;
  int64_t count = 0;
  int64_t step = 1;
};

// The size of the last axis, if that is a moderate number; else 0.
int64_t WidthOf(const Value& value) {
  const Dim dim = value.type().dim(-1);
  return dim.is_number() && dim.number() < kMaxWidth ? dim.number() : 0;
}

// `longer` is `shorter` with its last axis split in two, of which the second has `size` elements.
bool SplitsLastAxis(const Value& shorter, const Value& longer, int64_t size) {
  const Dims from = shorter.type().dims();
  const Dims to = longer.type().dims();
  return from.size() == 4 && to.size() == 5 && to[4].Is(size) && WidthOf(shorter) > 0 &&
         WidthOf(shorter) % size == 0 && to[3].Is(WidthOf(shorter) / size) &&
         ProvablyEqual(from.first(3), to.first(3));
}

// What the producer of `value`, which has rank 4, takes it from. `count` is left out.
std::optional<Part> CutOf(const Value& value) {
  const Node* node = value.producer();
  if (node == nullptr || node->is_opaque()) return std::nullopt;
  if (node->Is(Op::kSplit) && AxisOf(*node) == kSizeAxis && node->num_outputs() <= kMaxScanned) {
    Part part = {node->input(0)};
    for (size_t i = 0; i < value.index(); ++i) {
      if (node->output(i) == nullptr || WidthOf(*node->output(i)) == 0) return std::nullopt;
      part.start += WidthOf(*node->output(i));
    }
    return part;
  }
  if (node->Is(Op::kGather) && AxisOf(*node) == kSizeAxis + 1) {
    const Node* pairs = ReshapingProducer(*node->input(0));
    const std::optional<int64_t> index = OnlyIndexOf(*node, kSizeAxis + 1);
    if (pairs == nullptr || !index || !SplitsLastAxis(*pairs->input(0), *pairs->output(), 2)) {
      return std::nullopt;
    }
    return Part{pairs->input(0), *index, 0, 2};
  }
  const std::optional<SliceRanges> ranges = RangesOf(*node);
  if (!ranges || ranges->size() != 1) return std::nullopt;
  const SliceRange& range = ranges->front();
  if (range.axis != kSizeAxis || range.step < 1 || range.step > 2) return std::nullopt;
  return Part{node->input(0), range.start, 0, range.step};
}

// `value` as a part of the earliest tensor that it is cut from.
Part PartOf(Value* value) {
  Part part = {value, 0, value->type().rank() == 4 ? WidthOf(*value) : 0, 1};
  for (size_t i = 0; i < kMaxScanned && part.count > 0; ++i) {
    const std::optional<Part> cut = CutOf(*part.whole);
    if (!cut || cut->whole->type().rank() != 4 || WidthOf(*cut->whole) == 0) break;
    part = {cut->whole, cut->start + part.start * cut->step, part.count, part.step * cut->step};
  }
  return part;
}

// The elements of which `a` and `b` are the halves, or the even and the odd ones.
std::optional<Part> PairedIn(Value* a, Value* b, bool interleaved) {
  const Part first = PartOf(a);
  const int64_t step = interleaved ? 2 : 1;
  const Part second = {first.whole, first.start + (interleaved ? 1 : first.count), first.count,
                       step};
  if (first.count == 0 || first.step != step || !(PartOf(b) == second)) return std::nullopt;
  return Part{first.whole, first.start, 2 * first.count, 1};
}

// Two tensors that are joined along the last axis: one after the other, or in turns.
struct Join {
  Value* first;
  Value* second;
  bool interleaved;
  bool negates_first;
};

// Steps back over a Neg, if `negated` allows it, and over an Unsqueeze at the end.
Value* BeforeJoin(Value* value, bool& negated) {
  for (size_t i = 0; i < 2; ++i) {
    const Node* node = value->producer();
    if (node == nullptr) break;
    if (node->Is(Op::kNeg)) {
      negated = !negated;
    } else if (!IsReshaping(*node) || !SplitsLastAxis(*node->input(0), *value, 1)) {
      break;
    }
    value = node->input(0);
  }
  return value;
}

// A Concat of halves may have a third input, which is not looked at.
std::optional<Join> JoinAt(const Node* node) {
  if (node == nullptr || node->output() == nullptr || node->output()->type().rank() != 4) {
    return std::nullopt;
  }
  const bool interleaved = IsReshaping(*node);
  if (interleaved && !SplitsLastAxis(*node->output(), *node->input(0), 2)) return std::nullopt;
  const Node* concat = interleaved ? node->input(0)->producer() : node;
  if (concat == nullptr || !concat->Is(Op::kConcat) || concat->num_inputs() < 2 ||
      concat->num_inputs() > (interleaved ? 2 : 3) ||
      AxisOf(*concat) != kSizeAxis + (interleaved ? 1 : 0)) {
    return std::nullopt;
  }
  bool negates_first = false, negates_second = false;
  Value* first = BeforeJoin(concat->input(0), negates_first);
  Value* second = BeforeJoin(concat->input(1), negates_second);
  if (negates_second) return std::nullopt;
  return Join{first, second, interleaved, negates_first};
}

struct Rotation {
  Part data;
  Value* cos;
  Value* sin;
  bool interleaved;
  bool has_wide_tables;  // They have an entry for each element, and not for each pair.
};

// x * cos + join(-b, a) * sin
std::optional<Rotation> RotationBySum(const Node& add) {
  const Node* products[] = {SoleProducer(add, 0, Op::kMul), SoleProducer(add, 1, Op::kMul)};
  if (products[0] == nullptr || products[1] == nullptr) return std::nullopt;
  for (size_t side = 0; side < 2; ++side) {
    const Node& straight = *products[1 - side];
    for (const auto& [turned, sin] : EitherSide(*products[side])) {
      const std::optional<Join> join = JoinAt(turned);
      if (!join || !join->negates_first) continue;
      const std::optional<Part> data = PairedIn(join->second, join->first, join->interleaved);
      if (!data || WidthOf(*turned->output()) != data->count) continue;
      for (const auto& [x, cos] : EitherOrder(straight.input(0), straight.input(1))) {
        if (PartOf(x) == *data) return Rotation{*data, cos, sin, join->interleaved, true};
      }
    }
  }
  return std::nullopt;
}

// join(a * cos - b * sin, a * sin + b * cos)
std::optional<Rotation> RotationByJoin(const Node& node) {
  const std::optional<Join> join = JoinAt(&node);
  if (!join || join->negates_first) return std::nullopt;
  const Node* real = join->first->ProducerIf(Op::kSub);
  const Node* imaginary = join->second->ProducerIf(Op::kAdd);
  if (real == nullptr || imaginary == nullptr) return std::nullopt;
  const Node* a_cos = SoleProducer(*real, 0, Op::kMul);
  const Node* b_sin = SoleProducer(*real, 1, Op::kMul);
  if (a_cos == nullptr || b_sin == nullptr) return std::nullopt;
  const auto is_product = [](const Value* product, const Value* x, const Value* y) {
    const Node* mul = product->ProducerIf(Op::kMul);
    return mul != nullptr && OperandBeside(*mul, x) == y;
  };
  for (const auto& [a, cos] : EitherOrder(a_cos->input(0), a_cos->input(1))) {
    for (const auto& [b, sin] : EitherOrder(b_sin->input(0), b_sin->input(1))) {
      for (const auto& [one, other] : EitherOrder(imaginary->input(0), imaginary->input(1))) {
        if (!is_product(one, a, sin) || !is_product(other, b, cos)) continue;
        if (const std::optional<Part> data = PairedIn(a, b, join->interleaved)) {
          return Rotation{*data, cos, sin, join->interleaved, false};
        }
      }
    }
  }
  return std::nullopt;
}

// The last input of `concat` is what follows `data` in its tensor: how many elements. Else 0.
int64_t RestIn(const Node& concat, const Part& data) {
  const Part rest = PartOf(concat.input(concat.num_inputs() - 1));
  const bool follows = AxisOf(concat) == kSizeAxis &&
                       rest == Part{data.whole, data.start + data.count, rest.count, 1};
  return follows ? rest.count : 0;
}

// The axis of the data, 1 or 2, along which both tables are alike: that of the heads.
std::optional<int> HeadAxisOf(const Rotation& rotation, DimMath math) {
  const Type& data = rotation.data.whole->type();
  const int64_t width = rotation.data.count / (rotation.has_wide_tables ? 1 : 2);
  bool is_shared[] = {true, true, true};
  for (const Value* table : {rotation.cos, rotation.sin}) {
    const Type& type = table->type();
    if (type.rank() > 4 || !type.dim(-1).Is(width)) return std::nullopt;
    for (int axis = 4 - type.rank(); axis < kSizeAxis; ++axis) {
      if (!StaysWithin(type.dim(axis - 4), data.dim(axis), math)) return std::nullopt;
      is_shared[axis] = is_shared[axis] && type.dim(axis - 4).Is(1);
    }
  }
  for (const int axis : {1, 2}) {
    const Dim heads = data.dim(axis);
    if (is_shared[axis] && heads.is_number() && heads.number() > 0 && heads.number() < kMaxWidth) {
      return axis;
    }
  }
  return std::nullopt;
}

// [batch, length, pairs], since the operator broadcasts nothing.
Value* TableFor(Value* table, const Rotation& rotation, int head_axis, Rewriter& rewriter) {
  table = rewriter.Squeeze(WithRank(table, 4, rewriter), {head_axis});
  if (rotation.has_wide_tables) {
    const int64_t width = rotation.data.count;
    table = Sliced(
        table, {rotation.interleaved ? SliceRange{2, 0, width, 2} : SliceRange{2, 0, width / 2}},
        rewriter);
  }
  Value* data = rotation.data.whole;
  const int length_axis = 3 - head_axis;
  if (ProvablyEqual(table->type().dims().first(2),
                    {data->type().dim(kBatchAxis), data->type().dim(length_axis)})) {
    return table;
  }
  Value* shape = rewriter.Concat({Extent(data, kBatchAxis, rewriter),
                                  Extent(data, length_axis, rewriter), rewriter.Int64List({1})},
                                 0);
  return rewriter.Add(Op::kExpand, {table, shape});
}

// Rotates the elements of `rotation`, and passes on `rest` more.
Value* Rotate(const Rotation& rotation, int64_t rest, int head_axis, Rewriter& rewriter) {
  const Part& part = rotation.data;
  Value* cos = TableFor(rotation.cos, rotation, head_axis, rewriter);
  Value* sin = TableFor(rotation.sin, rotation, head_axis, rewriter);
  const int64_t size = part.count + rest;
  Value* x = Sliced(part.whole, {SliceRange{kSizeAxis, part.start, part.start + size}}, rewriter);
  absl::InlinedVector<Attribute, 3> attributes;
  if (rotation.interleaved) attributes.push_back(attr::Interleaved(true));
  if (rest > 0) attributes.push_back(attr::RotaryEmbeddingDim(part.count));
  // Ahead of the Transpose that moves the heads, it lets an attention take packed operands.
  Value* by_length = head_axis == kHeadAxis ? BeforeHeadsMoved(*x) : x;
  if (by_length == nullptr || !by_length->type().dim(2).is_number() ||
      WidthOf(*by_length) != size) {
    return rewriter.Add(Op::kRotaryEmbedding, {x, cos, sin}, attributes);
  }
  const int64_t heads = by_length->type().dim(2).number();
  attributes.push_back(attr::NumHeads(heads));
  Value* y = rewriter.Add(Op::kRotaryEmbedding,
                          {JoinHeads(by_length, heads * size, rewriter), cos, sin}, attributes);
  y = SplitHeads(y, heads, size, rewriter);
  return head_axis == kHeadAxis ? SwapHeadsAndLength(y, rewriter) : y;
}

Outcome FuseRotary(Node& node, Rewriter& rewriter) {
  if (node.output()->type().rank() != 4) return NoMatch();
  const std::optional<Rotation> rotation =
      node.op() == Op::kAdd ? RotationBySum(node) : RotationByJoin(node);
  if (!rotation) return NoMatch();
  if (!CanFuseInto(Op::kRotaryEmbedding, ElementOf(node.output()), rewriter))
    return Declined(kNoKernel);
  for (const Op op : {Op::kConcat, Op::kExpand, Op::kGather, Op::kReshape, Op::kShape, Op::kSlice,
                      Op::kSqueeze, Op::kUnsqueeze}) {
    if (!rewriter.CanCreate(op))
      return Declined("the target lacks an operator that the tables need");
  }
  const std::optional<int> head_axis = HeadAxisOf(*rotation, rewriter.math());
  if (!head_axis) return Declined("the tables differ between heads, or may enlarge the data");
  if (rotation->has_wide_tables &&
      !(HoldsEachAngleTwice(*rotation->cos, rotation->interleaved, rewriter) &&
        HoldsEachAngleTwice(*rotation->sin, rotation->interleaved, rewriter))) {
    return Declined("the two elements of a pair may turn by different angles");
  }
  // A partial rotation ends in the Concat that appends the other elements.
  Node* last = &node;
  int64_t rest = 0;
  if (node.op() == Op::kConcat && node.num_inputs() == 3) {
    rest = RestIn(node, rotation->data);
    if (rest == 0) return Declined("other elements than the rest of the head follow the pairs");
  } else if (Node* concat = SoleReader(*node.output(), Op::kConcat)) {
    rest = concat->num_inputs() == 2 ? RestIn(*concat, rotation->data) : 0;
    if (rest > 0) last = concat;
  }
  return rewriter.Replace(*last, Rotate(*rotation, rest, *head_axis, rewriter));
}

constexpr Rule kRules[] = {
    Rule("fuse-rotary", FuseRotary, "x * cos + Concat(-x2, x1) * sin => RotaryEmbedding(x)")
        .At({Op::kAdd, Op::kConcat, Op::kReshape})
        .Since(23)
        .In(Phase::kFuse)
        .Inexact(),
};

}  // namespace

RuleFamily RotaryRules() { return {"rotary", kRules}; }

}  // namespace graft
