#include "graft/ops/infer/type_lattice.h"

#include "graft/ir/constants.h"

namespace graft::internal {
namespace {

using Kind = Type::Kind;

bool HasInner(const Type& type) {
  return type.kind() == Kind::kSequence || type.kind() == Kind::kOptional ||
         type.kind() == Kind::kMap;
}

const Type& WithInner(TypePool& pool, const Type& type, const Type& inner) {
  if (type.kind() == Kind::kMap) return pool.Map(type.element(), inner);
  return type.kind() == Kind::kSequence ? pool.Sequence(inner) : pool.Optional(inner);
}

// Between two that rest on unnamed symbols the newer wins, since it agrees with the node's inputs.
Dim Meet(Dim old, Dim found) {
  if (old.is_symbolic() && old.expr()->has_unnamed_symbol && !found.is_unknown()) return found;
  return IsBetterKnown(found, old) ? found : old;
}

DimList Meet(Dims old, Dims found) {
  DimList dims(old.size());
  for (size_t i = 0; i < dims.size(); ++i) dims[i] = Meet(old[i], found[i]);
  return dims;
}

}  // namespace

bool IsBetterKnown(Dim a, Dim b) {
  if (a.is_unknown() || b.is_number()) return false;
  if (a.is_number() || b.is_unknown()) return true;
  const DimExpr& x = *a.expr();
  const DimExpr& y = *b.expr();
  return x.has_unnamed_symbol != y.has_unnamed_symbol ? y.has_unnamed_symbol : x.size < y.size;
}

bool IsPlaceholder(std::string_view name) {
  return name.empty() || name == "?" || name == "*" || name == "-1" || name == "None";
}

const Type& MapDims(TypePool& pool, const Type& type, absl::FunctionRef<Dim(Dim)> map) {
  if (HasInner(type)) return WithInner(pool, type, MapDims(pool, type.inner(), map));
  if (!type.has_rank()) return type.plain();
  DimList dims;
  for (const Dim dim : type.dims()) dims.push_back(map(dim));
  return type.is_tensor() ? pool.Tensor(type.element(), dims)
                          : pool.SparseTensor(type.element(), Dims(dims));
}

const Type& WithoutShape(TypePool& pool, const Type& type) {
  if (HasInner(type)) return WithInner(pool, type, WithoutShape(pool, type.inner()));
  if (!type.has_rank()) return type.plain();
  return type.is_tensor() ? pool.UnrankedTensor(type.element())
                          : pool.SparseTensor(type.element(), std::nullopt);
}

const Type& Join(TypePool& pool, const Type& a, const Type& b) {
  if (&a == &b) return a;
  // A value of a valid model has one element type, whichever way it came.
  if (a.is_unknown() && b.is_tensor()) return WithoutShape(pool, b);
  if (b.is_unknown() && a.is_tensor()) return WithoutShape(pool, a);
  if (a.kind() != b.kind()) return pool.Unknown();
  if (HasInner(a)) return WithInner(pool, a, Join(pool, a.inner(), b.inner()));
  const ElementType element = a.element() != ElementType::kUndefined ? a.element() : b.element();
  if (!a.is_tensor() || (b.element() != element && b.element() != ElementType::kUndefined)) {
    return pool.Unknown();
  }
  if (!a.has_rank() || a.rank() != b.rank()) return pool.UnrankedTensor(element);
  DimList dims(a.dims().begin(), a.dims().end());
  for (size_t i = 0; i < dims.size(); ++i) {
    if (!ProvablyEqual(dims[i], b.dims()[i])) dims[i] = Dim();
  }
  return pool.Tensor(element, dims);
}

const Type& Meet(TypePool& pool, const Type& old, const Type& found) {
  if (old.is_unknown()) return found;
  if (&old == &found || old.kind() != found.kind()) return old;
  if (HasInner(old)) return WithInner(pool, old, Meet(pool, old.inner(), found.inner()));
  if (!old.is_tensor()) return old;
  const ElementType element =
      old.element() != ElementType::kUndefined ? old.element() : found.element();
  if (!old.has_rank()) return pool.WithElement(found, element);
  if (old.rank() != found.rank()) return pool.WithElement(old, element);
  return pool.Tensor(element, Meet(old.dims(), found.dims()));
}

const Contents* Meet(TypePool& pool, const Contents* old, const Contents* found) {
  if (old == nullptr) return found;
  if (found == nullptr || old == found || old->elements.size() != found->elements.size())
    return old;
  return &pool.ContentsOf(Meet(old->elements, found->elements));
}

}  // namespace graft::internal
