#include "graft/ops/infer/narrowed_contents.h"

#include <algorithm>

#include "graft/ir/limits.h"
#include "graft/ops/dim_math.h"
#include "graft/ops/infer/float_contents.h"
#include "graft/ops/views/operators.h"

namespace graft::internal {
namespace {

constexpr int kMaxProducers = 48;

bool IsShortList(const Type& type) {
  return (type.element() == ElementType::kInt32 || type.element() == ElementType::kInt64) &&
         type.rank() <= 1 && type.count().value_or(INT64_MAX) <= kMaxRank;
}

std::optional<DimList> Gathered(const Node& gather, Dims list) {
  const Value* positions = GatherOp(gather).indices();
  if (positions == nullptr || !IsShortList(positions->type())) return std::nullopt;
  const std::optional<IntList> indices = ConstantInts(positions);
  if (!indices) return std::nullopt;
  DimList picked;
  for (const int64_t index : *indices) {
    const std::optional<int> at = NormalizeAxis(index, static_cast<int>(list.size()));
    if (!at) return std::nullopt;
    picked.push_back(list[*at]);
  }
  return picked;
}

// The inferred length tells where it ends.
std::optional<DimList> Sliced(const Node& slice, Dims list) {
  const SliceOp op(slice);
  if (op.starts_input() && !IsShortList(op.starts_input()->type())) return std::nullopt;
  const MaybeInts starts = op.starts();
  if (!starts || starts->size() != 1 || (op.steps() && ConstantInt(op.steps()) != 1)) {
    return std::nullopt;
  }
  const std::optional<int> start = NormalizeAxis(starts->front(), static_cast<int>(list.size()));
  if (!start) return std::nullopt;
  const Dims part = list.subspan(*start, *slice.output()->type().count());
  return DimList(part.begin(), part.end());
}

// A product of sizes that is within int32 has a factor of 0, or only factors that are within it.
std::optional<DimList> Multiplied(const Node& node, Dims factors) {
  if (std::any_of(factors.begin(), factors.end(), [](Dim dim) { return LowerBound(dim) < 0; })) {
    return std::nullopt;
  }
  return DimList{DimMath(node.model().types()).Product(factors)};
}

std::optional<DimList> Unwrap(const Value* value, int& budget);

std::optional<DimList> UnwrapInputs(const Node& node, int& budget) {
  DimList all;
  for (const Use& use : node.operands()) {
    const std::optional<DimList> part = Unwrap(use.value(), budget);
    if (!part) return std::nullopt;
    all.insert(all.end(), part->begin(), part->end());
  }
  return all;
}

std::optional<DimList> UnwrapResult(const Node& node, int& budget) {
  const Op op = node.op();
  if (op == Op::kConcat) return UnwrapInputs(node, budget);
  const bool multiplies = op == Op::kMul || op == Op::kReduceProd;
  if (!multiplies && !KeepsElements(op) && op != Op::kCast && op != Op::kGather &&
      op != Op::kSlice) {
    return std::nullopt;
  }
  std::optional<DimList> list =
      op == Op::kMul ? UnwrapInputs(node, budget) : Unwrap(node.input(0), budget);
  if (!list) return std::nullopt;
  if (op == Op::kGather) return Gathered(node, *list);
  if (op == Op::kSlice) return Sliced(node, *list);
  return multiplies ? Multiplied(node, *list) : list;
}

bool AreKnown(Dims elements) {
  return std::none_of(elements.begin(), elements.end(), [](Dim dim) { return dim.is_unknown(); });
}

std::optional<DimList> Unwrap(const Value* value, int& budget) {
  if (value == nullptr || --budget < 0 || !IsShortList(value->type())) return std::nullopt;
  std::optional<DimList> elements;
  if (const std::optional<IntList> numbers = ConstantInts(value)) {
    elements.emplace(numbers->begin(), numbers->end());
  } else if (value->contents() != nullptr && AreKnown(value->contents()->elements)) {
    elements.emplace(value->contents()->elements.begin(), value->contents()->elements.end());
  } else if (const Node* node = PlainProducer(*value)) {
    elements = UnwrapResult(*node, budget);
  }
  // This also turns away a product that has more than one element.
  const bool fits = elements && value->type().count() == static_cast<int64_t>(elements->size());
  return fits && AreKnown(*elements) ? elements : std::nullopt;
}

}  // namespace

std::optional<DimList> UnwrappedElements(const Value& value) {
  int budget = kMaxProducers;
  return Unwrap(&value, budget);
}

}  // namespace graft::internal
