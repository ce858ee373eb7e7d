#include "graft/ops/shape_context.h"

#include <algorithm>

#include "graft/ir/limits.h"
#include "graft/ops/infer/dim_numbers.h"
#include "graft/ops/infer/float_contents.h"
#include "graft/ops/infer/inference_engine.h"
#include "graft/ops/infer/type_lattice.h"

namespace graft {

const Contents* ShapeContext::contents(size_t index) const {
  return has_input(index) ? engine_.ContentsOf(*inputs_[index]) : nullptr;
}

std::optional<DimList> ShapeContext::Elements(size_t index) const {
  if (const Contents* known = contents(index)) {
    return DimList(known->elements.begin(), known->elements.end());
  }
  const std::optional<int64_t> count = input(index).count();
  if (!count || *count > int64_t{2} * kMaxRank) return std::nullopt;
  return DimList(static_cast<size_t>(*count));
}

Dim ShapeContext::Element(size_t index) const {
  const Contents* known = contents(index);
  return known != nullptr && known->elements.size() == 1 ? known->elements[0] : Dim();
}

std::optional<IntList> ShapeContext::Ints(size_t index) const {
  if (input(index).count() == 0) return IntList();
  const Contents* known = contents(index);
  return known != nullptr ? NumbersIn(known->elements) : ConstantInts(value(index));
}

std::optional<NumberList> ShapeContext::Numbers(size_t index) const {
  if (!has_input(index)) return std::nullopt;
  return internal::KnownNumbers(*inputs_[index]);
}

std::optional<IntList> ShapeContext::IntsArgument(Attr attribute, size_t index) const {
  // No list of axes is longer, and a node does not pay for a large constant that many share.
  if (input(index).count() > int64_t{2} * kMaxRank) return std::nullopt;
  if (has_input(index)) return Ints(index);
  const absl::Span<const int64_t> ints = IntsAttr(attribute);
  return IntList(ints.begin(), ints.end());
}

const Attribute* ShapeContext::Resolve(const Attribute& reference) const {
  return engine_.Resolve(reference);
}

void ShapeContext::SetElement(size_t index, ElementType element) {
  if (index < results_.size()) results_[index].element = element;
}

void ShapeContext::SetShape(size_t index, Dims dims) {
  if (!has_output(index) || dims.size() > kMaxRank) return;
  for (const Dim dim : dims) {
    if (dim.is_number() && dim.number() < 0) {
      return Conflict("result ", index, " would have an extent of ", dim.number());
    }
  }
  results_[index].type = &types_.Tensor(results_[index].element, dims);
}

void ShapeContext::SetShape(size_t index, const Type& like) {
  if (index < results_.size() && like.is_tensor()) results_[index].type = &like;
}

void ShapeContext::SetRank(size_t index, int64_t rank) {
  if (rank >= 0 && rank <= kMaxRank) SetShape(index, DimList(static_cast<size_t>(rank)));
}

void ShapeContext::SetType(size_t index, const Type& type) {
  if (index >= results_.size()) return;
  results_[index].type = &type;
  results_[index].element = type.is_tensor() ? type.element() : ElementType::kUndefined;
}

void ShapeContext::SetContents(size_t index, Dims elements) {
  if (!has_output(index) || elements.size() > kMaxContents) return;
  const auto is_unknown = [](Dim dim) { return dim.is_unknown(); };
  if (!elements.empty() && std::all_of(elements.begin(), elements.end(), is_unknown)) return;
  results_[index].contents = &types_.ContentsOf(elements);
}

void ShapeContext::SetContents(size_t index, const Contents* contents) {
  if (index < results_.size()) results_[index].contents = contents;
}

Dim ShapeContext::NewSymbol(Dim at_most) {
  const Dim symbol = engine_.NewSymbol(node_.graph(), at_most);
  first_new_symbol_ = std::min(first_new_symbol_, symbol.expr()->id);
  return symbol;
}

bool ShapeContext::IsNonNegative(Dim dim) const { return engine_.IsNonNegative(dim); }

bool ShapeContext::is_exact() const { return engine_.options().exact; }

Dim ShapeContext::Unify(Dim a, Dim b) {
  if (a.IdenticalTo(b)) return a;
  if (a.is_number() && b.is_number()) {
    Conflict("extents ", a.number(), " and ", b.number(), " must be equal");
  }
  return internal::IsBetterKnown(b, a) ? b : a;
}

Dim ShapeContext::Broadcast(Dim a, Dim b) {
  if (b.Is(1) || a.IdenticalTo(b)) return a;
  if (a.Is(1)) return b;
  if (a.is_number() && b.is_number()) {
    Conflict("extents ", a.number(), " and ", b.number(), " do not broadcast");
  }
  return engine_.Broadcast(a, b);
}

DimList ShapeContext::Broadcast(Dims a, Dims b) {
  const Dims longer = a.size() >= b.size() ? a : b;
  DimList dims(longer.begin(), longer.end());
  for (size_t i = 1; i <= std::min(a.size(), b.size()); ++i) {
    dims[dims.size() - i] = Broadcast(a[a.size() - i], b[b.size() - i]);
  }
  return dims;
}

std::optional<int> ShapeContext::Axis(int64_t axis, int rank) {
  if (rank < 0) return std::nullopt;
  const std::optional<int> normal = NormalizeAxis(axis, rank);
  if (!normal) Conflict("axis ", axis, " is out of range for rank ", rank);
  return normal;
}

bool ShapeContext::RequireRank(size_t index, int rank) {
  const Type& type = input(index);
  if (type.has_rank() && type.rank() != rank) {
    Conflict("input ", index, " must have rank ", rank, ", not ", type.rank());
  }
  return type.rank() == rank;
}

}  // namespace graft
