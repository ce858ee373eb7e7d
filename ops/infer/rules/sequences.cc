// Sequences, optionals and strings. A dim of a sequence's tensors is known if all of them have it.

#include <algorithm>

#include "graft/ir/limits.h"
#include "graft/ops/infer/rules/rules.h"
#include "graft/ops/infer/type_lattice.h"

namespace graft::internal {
namespace {

void SetSequence(ShapeContext& context, const Type& item) {
  context.SetType(0, context.types().Sequence(item));
}

// The node that made the first input, if it is `op`.
const Node* Source(const ShapeContext& context, Op op) {
  return context.has_input(0) ? context.value(0)->ProducerIf(op) : nullptr;
}

void SequenceEmpty(ShapeContext& context) {
  const ElementType element = ElementAttr(context, Attr::kDtype, ElementType::kFloat);
  SetSequence(context, context.types().UnrankedTensor(element));
}

const Type& JoinItems(ShapeContext& context, const Type& a, const Type& b) {
  if (a.element() != b.element() && a.element() != ElementType::kUndefined &&
      b.element() != ElementType::kUndefined) {
    context.Conflict("a sequence cannot hold both ", NameOf(a.element()), " and ",
                     NameOf(b.element()));
  }
  return Join(context.types(), a, b);
}

void SequenceConstruct(ShapeContext& context) {
  const Type* item = &context.input(0);
  for (size_t i = 1; i < context.num_inputs(); ++i)
    item = &JoinItems(context, *item, context.input(i));
  SetSequence(context, *item);
}

void SequenceInsert(ShapeContext& context) {
  const Type& item =
      JoinItems(context, context.input(0).inner(), context.input(SequenceInsertOp::kTensor));
  SetSequence(context, Source(context, Op::kSequenceEmpty)
                           ? context.input(SequenceInsertOp::kTensor)
                           : item);
}

void SequenceErase(ShapeContext& context) { context.SetType(0, context.input(0)); }

void SequenceAt(ShapeContext& context) {
  context.SetType(0, context.input(0).inner());
  const Node* construct = Source(context, Op::kSequenceConstruct);
  const Dim position = context.Element(SequenceAtOp::kPosition);
  if (construct == nullptr || !position.is_number()) return;
  const auto index = NormalizeAxis(position.number(), static_cast<int>(construct->num_inputs()));
  const Value* item = index ? construct->input(static_cast<size_t>(*index)) : nullptr;
  if (item != nullptr && item->type().has_rank()) context.SetType(0, item->type());
}

// The number of tensors in the first input.
Dim LengthOf(const ShapeContext& context) {
  if (Source(context, Op::kSequenceEmpty) != nullptr) return 0;
  const Node* construct = Source(context, Op::kSequenceConstruct);
  return construct != nullptr ? Dim(static_cast<int64_t>(construct->num_inputs())) : Dim();
}

void SequenceLength(ShapeContext& context) {
  context.SetRank(0, 0);
  context.SetContents(0, {LengthOf(context)});
}

// The extent that all of SplitToSequence's parts have.
Dim PartExtent(const ShapeContext& context, Dim extent) {
  const std::optional<DimList> sizes = context.Elements(SplitToSequenceOp::kSplit);
  if (!sizes || sizes->empty()) return {};
  const Dim size = (*sizes)[0];
  if (context.input(SplitToSequenceOp::kSplit).rank() == 0) {
    return context.math().ExactDiv(extent, size).is_unknown() ? Dim() : size;
  }
  const auto is_size = [&](Dim other) { return ProvablyEqual(other, size); };
  return std::all_of(sizes->begin(), sizes->end(), is_size) ? size : Dim();
}

void SplitToSequence(ShapeContext& context) {
  const Type& input = context.input(0);
  TypePool& types = context.types();
  SetSequence(context, WithoutShape(types, input));
  const SplitToSequenceOp op(context);
  const std::optional<int> axis = context.Axis(op.axis(), input.rank());
  if (!axis) return;
  DimList dims = DimsOf(input);
  Dim& extent = dims[static_cast<size_t>(*axis)];
  extent = op.split() ? PartExtent(context, extent) : Dim(1);
  if (LowerBound(extent) < 0) extent = Dim();
  if (!op.keepdims() && !op.split()) dims.erase(dims.begin() + *axis);
  SetSequence(context, types.Tensor(input.element(), dims));
}

void ConcatFromSequence(ShapeContext& context) {
  const Type& item = context.input(0).inner();
  context.SetElement(0, item.element());
  if (!item.has_rank()) return;
  const ConcatFromSequenceOp concat(context);
  const bool stacks = concat.new_axis();
  const std::optional<int> axis = context.Axis(concat.axis(), item.rank() + (stacks ? 1 : 0));
  if (!axis) return;
  DimList dims = DimsOf(item);
  if (stacks) dims.insert(dims.begin() + *axis, 1);
  Dim& extent = dims[static_cast<size_t>(*axis)];
  extent = context.math().Mul(extent, LengthOf(context));
  context.SetShape(0, dims);
}

void Optional(ShapeContext& context) {
  TypePool& types = context.types();
  const Type* declared = OptionalOp(context).type();
  if (context.has_input(0)) return context.SetType(0, types.Optional(context.input(0)));
  if (declared == nullptr) return context.Conflict("it has neither an input nor a type");
  const auto number = [](Dim dim) { return dim.is_number() && dim.number() >= 0 ? dim : Dim(); };
  context.SetType(0, types.Optional(MapDims(types, *declared, number)));
}

void OptionalGetElement(ShapeContext& context) {
  const Type& input = context.input(0);
  context.SetType(0, input.kind() == Type::Kind::kOptional ? input.inner() : input);
}

void Scalar(ShapeContext& context) { context.SetRank(0, 0); }

void StringSplit(ShapeContext& context) {
  const Type& input = context.input(0);
  context.SetShape(1, input);
  if (!input.has_rank()) return;
  DimList dims = DimsOf(input);
  dims.emplace_back();
  context.SetShape(0, dims);
}

void StringNormalizer(ShapeContext& context) {
  const int rank = context.input(0).rank();
  if (rank == 1) context.SetRank(0, 1);
  if (rank == 2) context.SetShape(0, {1, Dim()});
}

void TfIdfVectorizer(ShapeContext& context) {
  const IntSpan indexes = TfIdfVectorizerOp(context).ngram_indexes();
  if (indexes.empty()) return;
  const Dim width = context.math().Add(*std::max_element(indexes.begin(), indexes.end()), 1);
  const Type& input = context.input(0);
  if (input.rank() == 1) context.SetShape(0, {width});
  if (input.rank() == 2) context.SetShape(0, {input.dim(0), width});
}

}  // namespace

ShapeRule SequenceRule(Op op) {
  switch (op) {
    case Op::kSequenceEmpty:
      return SequenceEmpty;
    case Op::kSequenceConstruct:
      return SequenceConstruct;
    case Op::kSequenceInsert:
      return SequenceInsert;
    case Op::kSequenceErase:
      return SequenceErase;
    case Op::kSequenceAt:
      return SequenceAt;
    case Op::kSequenceLength:
      return SequenceLength;
    case Op::kSplitToSequence:
      return SplitToSequence;
    case Op::kConcatFromSequence:
      return ConcatFromSequence;
    case Op::kOptional:
      return Optional;
    case Op::kOptionalGetElement:
      return OptionalGetElement;
    case Op::kOptionalHasElement:
      return Scalar;
    case Op::kStringSplit:
      return StringSplit;
    case Op::kStringNormalizer:
      return StringNormalizer;
    case Op::kTfIdfVectorizer:
      return TfIdfVectorizer;
    default:
      return nullptr;
  }
}

}  // namespace graft::internal
