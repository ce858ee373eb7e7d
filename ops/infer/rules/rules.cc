#include "graft/ops/infer/rules/rules.h"

#include "graft/ir/limits.h"

namespace graft::internal {
namespace {

size_t CountOf(absl::Span<const int64_t> shape) {
  size_t count = 1;
  for (const int64_t extent : shape) count *= static_cast<size_t>(extent);
  return count;
}

}  // namespace

ShapeRule ShapeRuleOf(const OpSchema& schema) {
  if (schema.shape_rule != nullptr) return schema.shape_rule;
  for (const auto family : {ElementwiseRule, ReshapingRule, IndexingRule, GeneratorRule,
                            LinearAlgebraRule, WindowRule, NetworkRule, SequenceRule, MlRule}) {
    if (const ShapeRule rule = family(schema.op)) return rule;
  }
  if (schema.Has(kBroadcasting)) return BroadcastShape;
  return schema.Has(kElementwise) ? SameShape : nullptr;
}

void SameShape(ShapeContext& context) { context.SetShape(0, context.input(0)); }

void BroadcastShape(ShapeContext& context) {
  // Most often one input has the whole shape, and no type need be made.
  const Type* widest = &context.input(0);
  std::optional<DimList> dims;
  for (size_t i = 0; i < context.num_inputs(); ++i) {
    const Type& type = context.input(i);
    if (!type.has_rank()) return;
    if (&type == widest || type.rank() == 0) continue;
    if (!dims && widest->rank() == 0) {
      widest = &type;
    } else {
      dims = context.Broadcast(dims ? Dims(*dims) : widest->dims(), type.dims());
    }
  }
  if (dims && !ProvablyEqual(*dims, widest->dims())) return context.SetShape(0, *dims);
  context.SetShape(0, *widest);
}

std::optional<DimList> ListOf(const ShapeContext& context, Argument argument) {
  const Attribute* listed = context.FindAttribute(argument.attribute);
  if (listed == nullptr) return context.Elements(argument);
  return DimList(listed->ints().begin(), listed->ints().end());
}

ElementType ElementAttr(ShapeContext& context, Attr name, ElementType fallback) {
  const Attribute* attribute = context.FindAttribute(name);
  if (attribute == nullptr) return fallback;
  if (attribute->i() <= 0 || attribute->i() >= kNumElementTypes) {
    context.Conflict("attribute '", NameOf(name), "' names no element type: ", attribute->i());
    return ElementType::kUndefined;
  }
  return static_cast<ElementType>(attribute->i());
}

std::optional<uint64_t> AxisMask(ShapeContext& context, absl::Span<const int64_t> axes, int rank) {
  if (rank < 0 || rank > kMaxRank) return std::nullopt;
  uint64_t mask = 0;
  for (const int64_t axis : axes) {
    const std::optional<int> normal = context.Axis(axis, rank);
    // Runtimes differ on whether a repeated axis is an error.
    if (!normal || HasAxis(mask, static_cast<size_t>(*normal))) return std::nullopt;
    mask |= uint64_t{1} << *normal;
  }
  return mask;
}

Dim CeilDiv(const DimMath& math, Dim a, int64_t b) { return math.FloorDiv(math.Add(a, b - 1), b); }

Dim Quotient(ShapeContext& context, Dim a, Dim b) {
  if (a.is_number() && b.is_number() && b.number() > 0 && a.number() % b.number() != 0) {
    context.Conflict("an extent of ", a.number(), " is not divisible by ", b.number());
  }
  return context.math().FloorDiv(a, b);
}

Dim AtLeastZero(const ShapeContext& context, Dim dim) {
  return context.IsNonNegative(dim) ? dim : context.math().Max(dim, 0);
}

std::optional<IntList> SmallShape(Dims dims) {
  IntList shape;
  int64_t count = 1;
  for (const Dim dim : dims) {
    if (!dim.is_number() || dim.number() < 0 || dim.number() > kMaxContents) return std::nullopt;
    count *= dim.Is(0) ? 1 : dim.number();
    if (count > kMaxContents) return std::nullopt;
    shape.push_back(dim.number());
  }
  return shape;
}

IntList StridesOf(absl::Span<const int64_t> shape) {
  IntList strides(shape.size(), 1);
  for (size_t i = shape.size(); i-- > 1;) strides[i - 1] = strides[i] * shape[i];
  return strides;
}

DimList StridedCopy(Dims source, absl::Span<const int64_t> shape, absl::Span<const int64_t> strides,
                    int64_t offset) {
  DimList elements(CountOf(shape));
  for (size_t i = 0; i < elements.size(); ++i) {
    int64_t position = offset;
    auto rest = static_cast<int64_t>(i);
    for (size_t axis = shape.size(); axis-- > 0 && rest > 0; rest /= shape[axis]) {
      position += rest % shape[axis] * strides[axis];
    }
    if (static_cast<size_t>(position) < source.size()) {
      elements[i] = source[static_cast<size_t>(position)];
    }
  }
  return elements;
}

DimList BroadcastElements(const ShapeContext& context, size_t index,
                          absl::Span<const int64_t> shape) {
  const Contents* contents = context.contents(index);
  const size_t count = CountOf(shape);
  if (contents == nullptr) return DimList(count);
  const Dims source = contents->elements;
  if (source.size() == 1) return DimList(count, source[0]);
  if (source.size() == count) return {source.begin(), source.end()};
  std::optional<IntList> own = SmallShape(context.input(index).dims());
  if (!own || own->size() > shape.size()) return DimList(count);
  own->insert(own->begin(), shape.size() - own->size(), 1);
  IntList strides = StridesOf(*own);
  for (size_t i = 0; i < strides.size(); ++i) {
    if ((*own)[i] == 1) strides[i] = 0;
  }
  return StridedCopy(source, shape, strides);
}

}  // namespace graft::internal
