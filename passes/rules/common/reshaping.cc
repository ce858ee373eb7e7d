#include "graft/passes/rules/common/reshaping.h"

#include <algorithm>
#include <utility>

#include "graft/ops/views/operators.h"
#include "graft/passes/rules/common/reshape_target.h"

namespace graft {
namespace {

constexpr int64_t kFirstOpsetWithAllowZero = 14;
constexpr int64_t kFirstOpsetWithFlattenOfAnyType = 9;

// The axes of `longer` that `shorter` lacks, if they are all unit dims.
std::optional<IntList> ExtraUnitAxes(Dims longer, Dims shorter) {
  if (longer.size() <= shorter.size()) return std::nullopt;
  IntList axes;
  size_t matched = 0;
  for (size_t axis = 0; axis < longer.size(); ++axis) {
    if (matched < shorter.size() && ProvablyEqual(longer[axis], shorter[matched])) {
      ++matched;
    } else if (longer[axis].Is(1)) {
      axes.push_back(static_cast<int64_t>(axis));
    } else {
      return std::nullopt;
    }
  }
  if (matched != shorter.size()) return std::nullopt;
  return axes;
}

std::optional<int64_t> FlatteningAxis(Dims from, Dims to, DimMath math) {
  if (to.size() != 2) return std::nullopt;
  for (size_t axis = 0; axis <= from.size(); ++axis) {
    if (ProvablyEqual(math.Product(from.first(axis)), to[0]) &&
        ProvablyEqual(math.Product(from.subspan(axis)), to[1])) {
      return static_cast<int64_t>(axis);
    }
  }
  return std::nullopt;
}

// `reshape` with its own target, unless a 0 in that would copy another dim from a `from`.
std::optional<Reshaping> WithSameTarget(const Node& reshape, const Type& from,
                                        const Rewriter& rewriter) {
  Reshaping reshaping{
      Op::kReshape, {}, ReshapeOp(reshape).shape_input(), ReshapeOp(reshape).allowzero()};
  if (reshaping.target == nullptr) return std::nullopt;
  if (reshaping.allow_zero) return reshaping;
  const Contents* target = rewriter.ContentsOf(reshaping.target);
  if (target == nullptr) return std::nullopt;

  bool size_may_be_zero = false;
  bool all_are_sizes = true;
  int64_t axis = -1;
  for (const Dim entry : target->elements) {
    ++axis;
    if (LowerBound(entry) > 0) continue;
    const bool is_size =
        entry.is_symbolic() && ProvablyEqual(entry, reshape.output()->type().dim(axis));
    all_are_sizes &= is_size;
    if (entry.Is(-1) || ProvablyEqual(from.dim(axis), reshape.input(0)->type().dim(axis))) continue;
    if (!is_size) return std::nullopt;
    size_may_be_zero = true;
  }
  if (!size_may_be_zero) return reshaping;
  reshaping.allow_zero = all_are_sizes && rewriter.opset() >= kFirstOpsetWithAllowZero;
  if (!reshaping.allow_zero && rewriter.options().exact) return std::nullopt;
  return reshaping;
}

// The lengths of the shortest run at the front, or at the back, of two shapes.
std::optional<std::pair<int, int>> ShortestRun(Dims from, Dims to, bool at_back, DimMath math) {
  const auto at = [at_back](Dims dims, size_t i) {
    return i < dims.size() ? dims[at_back ? dims.size() - 1 - i : i] : Dim();
  };
  Dim from_product = at(from, 0);
  Dim to_product = at(to, 0);
  if (from_product.Is(1) != to_product.Is(1)) {
    return from_product.Is(1) ? std::pair(1, 0) : std::pair(0, 1);
  }
  int from_length = 1;
  int to_length = 1;
  while (!ProvablyEqual(from_product, to_product)) {
    if (from_product.is_unknown() || to_product.is_unknown() || to_product.Is(0)) {
      return std::nullopt;
    }
    if (math.ExactDiv(from_product, to_product).is_unknown()) {
      from_product = math.Mul(from_product, at(from, from_length++));
    } else {
      to_product = math.Mul(to_product, at(to, to_length++));
    }
    if (from_length > static_cast<int>(from.size()) || to_length > static_cast<int>(to.size())) {
      return std::nullopt;
    }
  }
  return std::pair(from_length, to_length);
}

}  // namespace

Value* Reshaping::Of(Value* data, Rewriter& rewriter) const {
  switch (op) {
    case Op::kSqueeze:
      return rewriter.Squeeze(data, argument);
    case Op::kUnsqueeze:
      return rewriter.Unsqueeze(data, argument);
    case Op::kFlatten:
      return rewriter.Add(op, {data}, {attr::Axis(argument[0])});
    case Op::kReshape:
      if (target == nullptr) return rewriter.Reshape(data, argument);
      if (!allow_zero) return rewriter.Add(op, {data, target});
      return rewriter.Add(op, {data, target}, {attr::Allowzero(true)});
    default:
      return data;
  }
}

std::optional<Reshaping> ReshapingBetween(const Type& from, Dims to, const Rewriter& rewriter) {
  if (from.has_rank() && ProvablyEqual(from.dims(), to)) return Reshaping();
  // Reshape took the types from float8 on before the other reshapings did.
  const bool may_use_axes = from.has_rank() && from.element() <= ElementType::kBfloat16;
  if (may_use_axes) {
    if (auto axes = ExtraUnitAxes(from.dims(), to); axes && rewriter.CanCreate(Op::kSqueeze)) {
      return Reshaping{Op::kSqueeze, *std::move(axes)};
    }
    if (auto axes = ExtraUnitAxes(to, from.dims()); axes && rewriter.CanCreate(Op::kUnsqueeze)) {
      return Reshaping{Op::kUnsqueeze, *std::move(axes)};
    }
  }
  if (rewriter.CanCreate(Op::kReshape)) {
    if (auto target = ConstantReshapeTarget(from, to))
      return Reshaping{Op::kReshape, *std::move(target)};
  }
  if (may_use_axes && rewriter.opset() >= kFirstOpsetWithFlattenOfAnyType &&
      rewriter.CanCreate(Op::kFlatten)) {
    if (auto axis = FlatteningAxis(from.dims(), to, rewriter.math())) {
      return Reshaping{Op::kFlatten, {*axis}};
    }
  }
  return std::nullopt;
}

std::optional<Reshaping> ReshapingInPlaceOf(const Node& reshaping, const Type& from,
                                            const Rewriter& rewriter) {
  const Type& result = reshaping.output()->type();
  if (ProvablySameShape(from, result)) return Reshaping();
  std::optional<Reshaping> same_target;
  if (reshaping.op() == Op::kReshape) same_target = WithSameTarget(reshaping, from, rewriter);
  if (same_target && same_target->target->constant() != nullptr) return same_target;
  if (result.has_rank()) {
    if (auto constant = ReshapingBetween(from, result.dims(), rewriter)) return constant;
  }
  return same_target;
}

bool ReaderAbsorbsReshaping(const Value& value, const Type& from, const Rewriter& rewriter) {
  const Node* reader = SoleReader(value);
  return reader != nullptr && IsReshaping(*reader) && reader->input(0) == &value &&
         ReshapingInPlaceOf(*reader, from, rewriter).has_value();
}

Node* ReductionAbsorbingUnitAxes(const Value& value, const Rewriter& rewriter) {
  const Value* reduced = &value;
  Node* reader = SoleReader(value);
  if (reader != nullptr && reader->Is(Op::kGather) && GatherOp(*reader).indices() == &value &&
      GatherOp(*reader).axis() == 0) {
    reduced = reader->output();
    reader = SoleReader(*reduced);
  }
  if (reader == nullptr || !rewriter.HasTraits(*reader, kReduction) ||
      reader->input(0) != reduced || ReduceOp(*reader).keepdims() || !reduced->type().has_rank()) {
    return nullptr;
  }
  const std::optional<IntList> axes = ReduceOp(*reader).axes();
  const bool are_valid = axes && std::all_of(axes->begin(), axes->end(), [&](int64_t axis) {
                           return NormalizeAxis(axis, reduced->type().rank()).has_value();
                         });
  return are_valid && !axes->empty() ? reader : nullptr;
}

Runs SplitIntoRuns(Dims from, Dims to, DimMath math) {
  Run rest{0, static_cast<int>(from.size()), 0, static_cast<int>(to.size())};
  const auto shortest = [&](bool at_back) {
    return ShortestRun(from.subspan(rest.from_begin, rest.from_end - rest.from_begin),
                       to.subspan(rest.to_begin, rest.to_end - rest.to_begin), at_back, math);
  };
  Runs runs;
  while (const auto lengths = shortest(/*at_back=*/false)) {
    runs.push_back({rest.from_begin, rest.from_begin + lengths->first, rest.to_begin,
                    rest.to_begin + lengths->second});
    rest.from_begin += lengths->first;
    rest.to_begin += lengths->second;
  }
  const size_t num_front = runs.size();
  while (const auto lengths = shortest(/*at_back=*/true)) {
    runs.push_back({rest.from_end - lengths->first, rest.from_end, rest.to_end - lengths->second,
                    rest.to_end});
    rest.from_end -= lengths->first;
    rest.to_end -= lengths->second;
  }
  if (rest.from_begin < rest.from_end || rest.to_begin < rest.to_end) runs.push_back(rest);
  std::reverse(runs.begin() + num_front, runs.end());
  return runs;
}

std::optional<int> AxisAtSameOffset(Dims from, Dims to, int axis, DimMath math) {
  const Dim wanted = math.Product(to.first(axis));
  std::optional<int> found;
  Dim product = 1;
  for (size_t i = 0; i < from.size(); ++i) {
    if (ProvablyEqual(product, wanted)) found = static_cast<int>(i);
    product = math.Mul(product, from[i]);
  }
  return found;
}

}  // namespace graft
