// Operators that read a shape or give the same elements another one.

#include <algorithm>

#include "graft/ir/limits.h"
#include "graft/ops/infer/narrowed_contents.h"
#include "graft/ops/infer/rules/rules.h"
#include "graft/ops/views/movement.h"

namespace graft::internal {
namespace {

void Shape(ShapeContext& context) {
  const Type& input = context.input(0);
  if (!input.has_rank()) return context.SetRank(0, 1);
  const auto [start, count] = DimRangeOf(ShapeOp(context), input.rank());
  context.SetShape(0, {count});
  context.SetContents(0,
                      input.dims().subspan(static_cast<size_t>(start), static_cast<size_t>(count)));
}

void Size(ShapeContext& context) {
  context.SetRank(0, 0);
  const Type& input = context.input(0);
  if (input.has_rank()) context.SetContents(0, {context.math().Product(input.dims())});
}

void SetReshaped(ShapeContext& context, Dims dims) {
  context.SetShape(0, dims);
  context.SetContents(0, context.contents(0));
}

// The extent that gives `known` as many elements as `input` has, in the runs where one does.
Dim MissingExtent(ShapeContext& context, Dims input, Dims known) {
  DimList above(input.begin(), input.end());
  DimList below;
  for (const Dim dim : known) {
    auto* twin =
        std::find_if(above.begin(), above.end(), [&](Dim x) { return ProvablyEqual(x, dim); });
    if (twin != above.end()) {
      *twin = 1;
    } else {
      below.push_back(dim);
    }
  }
  return context.math().FloorDiv(context.math().Product(above), context.math().Product(below));
}

// What one entry of a Reshape's target makes the extent. Unknown for -1.
Dim ExtentOfEntry(const ShapeContext& context, Dim entry, size_t index, bool has_minus_one) {
  const Type& input = context.input(0);
  const bool zero_copies = !ReshapeOp(context).allowzero();
  const Dim copied = input.dim(static_cast<int64_t>(index));
  if (entry.is_number()) return entry.Is(0) && zero_copies ? copied : entry.Is(-1) ? Dim() : entry;
  if (ProvablyEqual(entry, copied)) return entry;
  const auto is_entry = [&](Dim dim) { return ProvablyEqual(dim, entry); };
  if (!has_minus_one && !context.IsNonNegative(entry) &&
      std::none_of(input.dims().begin(), input.dims().end(), is_entry)) {
    return {};
  }
  const bool may_copy = zero_copies && !(input.has_rank() && copied.is_unknown());
  return context.is_exact() && may_copy && !context.math().ProvablyLess(0, entry) ? Dim() : entry;
}

// A quotient that was rounded hides the number of elements, which an earlier shape may still show.
Dims DimsWithPlainCount(const ShapeContext& context) {
  const Value* value = context.value(0);
  const auto has_quotient = [](const Type& type) {
    return std::any_of(type.dims().begin(), type.dims().end(), [](Dim dim) {
      return dim.is_symbolic() && dim.expr()->kind == DimExpr::Kind::kFloorDiv;
    });
  };
  for (int step = 0; step < 4 && has_quotient(value->type()); ++step) {
    const Node* producer = value->ProducerIf(Op::kReshape);
    if (producer == nullptr) producer = value->ProducerIf(Op::kTranspose);
    if (producer == nullptr || producer->input(0) == nullptr) break;
    value = producer->input(0);
    if (value->type().has_rank() && !has_quotient(value->type())) return value->type().dims();
  }
  return {};
}

void FillMissingExtent(ShapeContext& context, DimList& dims, size_t index, bool is_minus_one) {
  DimList others = dims;
  others.erase(others.begin() + static_cast<ptrdiff_t>(index));
  // Beside a 0, a -1 fails and any other entry goes.
  for (const Dim dim : others) {
    if (dim.Is(0) || (LowerBound(dim) < 1 && !is_minus_one)) return;
  }
  dims[index] = MissingExtent(context, context.input(0).dims(), others);
  if (dims[index].is_number()) return;
  const Dims earlier = DimsWithPlainCount(context);
  if (earlier.empty()) return;
  const Dim other = MissingExtent(context, earlier, others);
  if (other.is_number() ||
      (other.is_symbolic() &&
       (dims[index].is_unknown() || other.expr()->size < dims[index].expr()->size))) {
    dims[index] = other;
  }
}

// A target that went through int32, if it would have the input's number of elements. Two entries
// that wrapped would take 2^62 elements, and one is put right by the count, unless another is 0.
std::optional<DimList> UnwrappedTarget(const ShapeContext& context) {
  if (context.is_exact() || !context.has_input(ReshapeOp::kShape) || !context.input(0).has_rank()) {
    return std::nullopt;
  }
  std::optional<DimList> target = UnwrappedElements(*context.value(ReshapeOp::kShape));
  const auto is_size = [](Dim dim) { return LowerBound(dim) >= 0 && !dim.Is(0); };
  const DimMath math = context.math();
  const bool is_proved =
      target && std::all_of(target->begin(), target->end(), is_size) &&
      ProvablyEqual(math.Product(*target), math.Product(context.input(0).dims()));
  return is_proved ? target : std::nullopt;
}

void Reshape(ShapeContext& context) {
  const Type& input = context.input(0);
  const std::optional<DimList> target = ListOf(context, ReshapeOp::kShape);
  if (!target || target->size() > kMaxRank || (context.version() < 5 && target->empty())) return;
  const auto num_minus_ones =
      std::count_if(target->begin(), target->end(), [](Dim dim) { return dim.Is(-1); });
  if (num_minus_ones > 1) return context.Conflict("the target has more than one -1");
  DimList dims;
  size_t num_missing = 0;
  size_t missing = 0;
  for (size_t i = 0; i < target->size(); ++i) {
    dims.push_back(ExtentOfEntry(context, (*target)[i], i, num_minus_ones == 1));
    if (!dims.back().is_unknown()) continue;
    if ((*target)[i].Is(0) && input.has_rank()) {
      return context.Conflict("the target copies axis ", i, " of an input of rank ", input.rank());
    }
    ++num_missing;
    missing = i;
  }
  const std::optional<DimList> unwrapped =
      num_missing > 0 && num_minus_ones == 0 ? UnwrappedTarget(context) : std::nullopt;
  if (unwrapped) {
    dims = *unwrapped;
  } else if (num_missing == 1 && input.has_rank()) {
    FillMissingExtent(context, dims, missing, num_minus_ones == 1);
  }
  if (input.count()) {
    const bool is_static =
        std::all_of(dims.begin(), dims.end(), [](Dim x) { return x.is_number(); });
    const Dim count = is_static ? context.math().Product(dims) : Dim();
    if (count.is_number() && count.number() != *input.count()) {
      return context.Conflict("the target does not suit the ", *input.count(), " elements of ",
                              ToString(input));
    }
  }
  SetReshaped(context, dims);
}

void Flatten(ShapeContext& context) {
  const Type& input = context.input(0);
  int64_t axis = FlattenOp(context).axis();
  if (!input.has_rank()) return context.SetShape(0, {axis == 0 ? Dim(1) : Dim(), Dim()});
  if (axis != input.rank() && !context.Axis(axis, input.rank())) return;
  if (axis < 0) axis += input.rank();
  const auto split = static_cast<size_t>(axis);
  SetReshaped(context, {context.math().Product(input.dims().first(split)),
                        context.math().Product(input.dims().subspan(split))});
}

void Squeeze(ShapeContext& context) {
  const Type& input = context.input(0);
  const MaybeInts axes = SqueezeOp(context).axes();
  if (!axes) return;
  const std::optional<uint64_t> mask = AxisMask(context, *axes, input.rank());
  if (!mask) return;
  DimList dims;
  for (size_t i = 0; i < input.dims().size(); ++i) {
    const Dim dim = input.dims()[i];
    if (HasAxis(*mask, i)) {
      context.Unify(dim, 1);
    } else if (!axes->empty() || context.math().ProvablyDifferent(dim, 1)) {
      dims.push_back(dim);
    } else if (!dim.Is(1)) {
      return;
    }
  }
  SetReshaped(context, dims);
}

void Unsqueeze(ShapeContext& context) {
  const Type& input = context.input(0);
  if (!input.has_rank()) return;
  const MaybeInts axes = SqueezeOp(context).axes();
  if (!axes) {
    if (const auto count = context.input(SqueezeOp::kAxes).count())
      context.SetRank(0, input.rank() + *count);
    return;
  }
  if (axes->size() > kMaxRank) return;
  const size_t rank = input.dims().size() + axes->size();
  const std::optional<uint64_t> mask = AxisMask(context, *axes, static_cast<int>(rank));
  if (!mask) return;
  DimList dims(rank, 1);
  for (size_t i = 0, next = 0; i < rank; ++i) {
    if (!HasAxis(*mask, i)) dims[i] = input.dims()[next++];
  }
  SetReshaped(context, dims);
}

void Transpose(ShapeContext& context) {
  const Type& input = context.input(0);
  const IntSpan listed = TransposeOp(context).perm();
  if (!input.has_rank()) {
    if (!listed.empty()) context.SetRank(0, static_cast<int64_t>(listed.size()));
    return;
  }
  const size_t rank = input.dims().size();
  if (!listed.empty() && listed.size() != rank) {
    return context.Conflict("perm has ", listed.size(), " entries for an input of rank ", rank);
  }
  const auto source = [&](size_t i) {
    return listed.empty() ? rank - 1 - i : static_cast<size_t>(listed[i]);
  };
  DimList dims(rank);
  uint64_t seen = 0;
  for (size_t i = 0; i < rank; ++i) {
    if (source(i) >= rank || HasAxis(seen, source(i))) {
      return context.Conflict("perm is not a permutation of the axes");
    }
    seen |= uint64_t{1} << source(i);
    dims[i] = input.dims()[source(i)];
  }
  context.SetShape(0, dims);
  const Contents* contents = context.contents(0);
  const std::optional<IntList> shape = contents ? SmallShape(dims) : std::nullopt;
  if (!shape) return;
  const IntList old_strides = StridesOf(*SmallShape(input.dims()));
  IntList strides;
  for (size_t i = 0; i < rank; ++i) strides.push_back(old_strides[source(i)]);
  context.SetContents(0, StridedCopy(contents->elements, *shape, strides));
}

void Expand(ShapeContext& context) {
  const std::optional<DimList> target = context.Elements(ExpandOp::kShape);
  if (!target) return;
  const Type& input = context.input(0);
  if (!input.has_rank()) return;
  const DimList dims = context.Broadcast(input.dims(), *target);
  context.SetShape(0, dims);
  const std::optional<IntList> shape = context.contents(0) ? SmallShape(dims) : std::nullopt;
  if (shape) context.SetContents(0, BroadcastElements(context, 0, *shape));
}

void Tile(ShapeContext& context) {
  const Type& input = context.input(0);
  const std::optional<DimList> repeats = context.Elements(TileOp(context).repeats_index());
  if (!repeats) return context.SetRank(0, input.rank());
  const auto rank = static_cast<int>(repeats->size());
  if (!context.RequireRank(0, rank)) return context.SetRank(0, rank);
  DimList dims;
  DimList interleaved;  // Each axis as repeats by extent.
  for (size_t i = 0; i < repeats->size(); ++i) {
    dims.push_back(context.math().Mul(input.dims()[i], (*repeats)[i]));
    interleaved.insert(interleaved.end(), {(*repeats)[i], input.dims()[i]});
  }
  context.SetShape(0, dims);
  const Contents* contents = context.contents(0);
  const std::optional<IntList> shape = contents ? SmallShape(interleaved) : std::nullopt;
  if (!shape) return;
  IntList strides;
  for (const int64_t stride : StridesOf(*SmallShape(input.dims()))) {
    strides.insert(strides.end(), {0, stride});
  }
  context.SetContents(0, StridedCopy(contents->elements, *shape, strides));
}

void MoveBlocks(ShapeContext& context) {
  const int64_t block = DepthToSpaceOp(context).blocksize();
  if (block <= 0) return context.Conflict("blocksize must be positive");
  context.RequireRank(0, 4);
  const Type& input = context.input(0);
  const DimMath math = context.math();
  const bool to_space = context.op() == Op::kDepthToSpace;
  const auto scale = [&](int axis, Dim factor, bool grows) {
    return grows ? math.Mul(input.dim(axis), factor) : Quotient(context, input.dim(axis), factor);
  };
  context.SetShape(0, {input.dim(0), scale(1, math.Mul(block, block), !to_space),
                       scale(2, block, to_space), scale(3, block, to_space)});
}

}  // namespace

ShapeRule ReshapingRule(Op op) {
  switch (op) {
    case Op::kShape:
      return Shape;
    case Op::kSize:
      return Size;
    case Op::kReshape:
      return Reshape;
    case Op::kFlatten:
      return Flatten;
    case Op::kSqueeze:
      return Squeeze;
    case Op::kUnsqueeze:
      return Unsqueeze;
    case Op::kTranspose:
      return Transpose;
    case Op::kExpand:
      return Expand;
    case Op::kTile:
      return Tile;
    case Op::kDepthToSpace:
    case Op::kSpaceToDepth:
      return MoveBlocks;
    default:
      return nullptr;
  }
}

}  // namespace graft::internal
