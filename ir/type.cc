#include "graft/ir/type.h"

#include <algorithm>

#include "graft/ir/constants.h"
#include "graft/ir/hash.h"
#include "graft/ir/hash_table.h"
#include "graft/ir/limits.h"

namespace graft {
namespace {

uint64_t MixDims(uint64_t hash, Dims dims) {
  for (const Dim dim : dims) hash = Mix(hash, dim.Hash());
  return hash;
}

bool Identical(Dims a, Dims b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](Dim x, Dim y) { return x.IdenticalTo(y); });
}

// Of a list of Dims or of numbers.
template <typename List>
uint64_t HashOfTensor(ElementType element, List dims) {
  uint64_t hash = static_cast<uint64_t>(element) << 40;
  for (const Dim dim : dims) hash = Mix(hash, dim.Hash());
  return Mix(hash, 0);
}

// Most types are tensors that are there already, and this finds them without a pattern.
template <typename List>
const Type* FindTensor(const HashTable<const Type*>& types, ElementType element, List dims) {
  const Type* const* found = types.Find(HashOfTensor(element, dims), [&](const Type* type) {
    return type->is_tensor() && type->element() == element &&
           type->rank() == static_cast<int>(dims.size()) &&
           std::equal(dims.begin(), dims.end(), type->dims().begin(),
                      [](Dim x, Dim y) { return x.IdenticalTo(y); });
  });
  return found != nullptr ? *found : nullptr;
}

// -1 past the limits. All of `dims` are numbers.
int64_t CountOf(Dims dims) {
  IntList numbers;
  for (const Dim dim : dims) numbers.push_back(dim.number());
  return CountElements(numbers).value_or(-1);
}

}  // namespace

bool ProvablyEqual(Dims a, Dims b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](Dim x, Dim y) { return ProvablyEqual(x, y); });
}

struct TypePool::Tables {
  HashTable<const Type*> types;
  HashTable<const DimExpr*> symbols;
  HashTable<const DimExpr*> operations;
  HashTable<const Contents*> contents;
  uint32_t num_types = 0;
  uint32_t num_exprs = 0;
  uint32_t num_contents = 0;
};

TypePool::TypePool(Arena& arena) : arena_(arena), tables_(std::make_unique<Tables>()) {
  Type* unknown = arena_.New<Type>();
  unknown->inner_ = unknown->plain_ = unknown;
  unknown->id_ = tables_->num_types++;
  unknown_ = unknown;
}

TypePool::~TypePool() = default;

const Type& TypePool::Intern(const Type& pattern) {
  const Type* inner = pattern.inner_ != nullptr ? pattern.inner_ : unknown_;
  const uint64_t head = uint64_t{static_cast<uint32_t>(pattern.element_)} << 40 ^
                        uint64_t { inner->id_ } << 8 ^ static_cast<uint64_t>(pattern.kind_);
  uint64_t hash = pattern.is_tensor() && pattern.has_rank()
                      ? HashOfTensor(pattern.element_, pattern.dims())
                      : MixDims(Mix(head, pattern.has_rank()), pattern.dims());
  if (pattern.opaque_ != nullptr) {
    hash = MixBytes(MixBytes(hash, pattern.opaque_domain()), pattern.opaque_name());
  }
  const Type*& slot = tables_->types.FindOrInsert(hash, [&](const Type* type) {
    return type->kind_ == pattern.kind_ && type->element_ == pattern.element_ &&
           type->rank_ == pattern.rank_ && type->inner_ == inner &&
           Identical(type->dims(), pattern.dims()) &&
           type->opaque_domain() == pattern.opaque_domain() &&
           type->opaque_name() == pattern.opaque_name();
  });
  if (slot != nullptr) return *slot;

  Type* type = arena_.New<Type>(pattern);
  const Dims dims = arena_.Copy(pattern.dims());
  type->dims_ = dims.data();
  type->inner_ = inner;
  type->plain_ = type;
  type->id_ = tables_->num_types++;
  type->is_static_ = type->has_rank() && std::all_of(dims.begin(), dims.end(), [](Dim dim) {
                       return dim.is_number() && dim.number() >= 0;
                     });
  type->count_ = type->is_static_ ? CountOf(dims) : -1;
  if (pattern.opaque_ != nullptr) {
    type->opaque_ = arena_.New<Property>(arena_.Copy(pattern.opaque_domain()),
                                         arena_.Copy(pattern.opaque_name()));
  }
  slot = type;
  return *type;
}

const Type& TypePool::Tensor(ElementType element, Dims dims) {
  if (const Type* known = FindTensor(tables_->types, element, dims)) return *known;
  Type pattern;
  pattern.kind_ = Type::Kind::kTensor;
  pattern.element_ = element;
  pattern.rank_ = static_cast<int32_t>(dims.size());
  pattern.dims_ = dims.data();
  return Intern(pattern);
}

const Type& TypePool::StaticTensor(ElementType element, absl::Span<const int64_t> dims) {
  if (const Type* known = FindTensor(tables_->types, element, dims)) return *known;
  return Tensor(element, DimList(dims.begin(), dims.end()));
}

const Type& TypePool::UnrankedTensor(ElementType element) {
  Type pattern;
  pattern.kind_ = Type::Kind::kTensor;
  pattern.element_ = element;
  return Intern(pattern);
}

const Type& TypePool::SparseTensor(ElementType element, std::optional<Dims> dims) {
  Type pattern;
  pattern.kind_ = Type::Kind::kSparseTensor;
  pattern.element_ = element;
  if (dims) {
    pattern.rank_ = static_cast<int32_t>(dims->size());
    pattern.dims_ = dims->data();
  }
  return Intern(pattern);
}

const Type& TypePool::Sequence(const Type& inner) {
  Type pattern;
  pattern.kind_ = Type::Kind::kSequence;
  pattern.inner_ = &inner.plain();
  return Intern(pattern);
}

const Type& TypePool::Optional(const Type& inner) {
  Type pattern;
  pattern.kind_ = Type::Kind::kOptional;
  pattern.inner_ = &inner.plain();
  return Intern(pattern);
}

const Type& TypePool::Map(ElementType key, const Type& inner) {
  Type pattern;
  pattern.kind_ = Type::Kind::kMap;
  pattern.element_ = key;
  pattern.inner_ = &inner.plain();
  return Intern(pattern);
}

const Type& TypePool::Opaque(std::string_view domain, std::string_view name) {
  const Property identity{domain, name};
  Type pattern;
  pattern.kind_ = Type::Kind::kOpaque;
  pattern.opaque_ = &identity;
  return Intern(pattern);
}

const Type& TypePool::WithElement(const Type& shape, ElementType element) {
  if (shape.is_tensor() && shape.element() == element) return shape.plain();
  return shape.has_rank() ? Tensor(element, shape.dims()) : UnrankedTensor(element);
}

const Type& TypePool::WithRider(const Type& type, Rider rider) {
  Type* copy = arena_.New<Type>(type);
  copy->rider_ = rider;
  copy->id_ = tables_->num_types++;
  return *copy;
}

const Type& TypePool::Import(const Type& foreign) {
  const Type* plain = unknown_;
  if (!foreign.is_unknown()) {
    DimList dims;
    for (const Dim dim : foreign.dims()) {
      const bool is_named = dim.is_symbolic() && !dim.expr()->has_unnamed_symbol &&
                            dim.expr()->kind == DimExpr::Kind::kSymbol;
      dims.push_back(is_named ? Symbol(dim.expr()->name) : dim.is_number() ? dim : Dim());
    }
    Type pattern = foreign;
    pattern.dims_ = dims.data();
    pattern.inner_ = &Import(foreign.inner());
    pattern.rider_ = {};
    plain = &Intern(pattern);
  }
  return &foreign == &foreign.plain() ? *plain : WithRider(*plain, foreign.rider().CopyTo(arena_));
}

Dim TypePool::Symbol(std::string_view name) {
  const DimExpr*& slot = tables_->symbols.FindOrInsert(
      MixBytes(0, name), [name](const DimExpr* symbol) { return symbol->name == name; });
  if (slot == nullptr) {
    slot = arena_.New<DimExpr>(DimExpr::Kind::kSymbol, false, 1U, tables_->num_exprs++, 0,
                               arena_.Copy(name), Dims());
  }
  return Dim(*slot);
}

bool TypePool::HasSymbol(std::string_view name) const {
  const auto is_it = [name](const DimExpr* symbol) { return symbol->name == name; };
  return tables_->symbols.Find(MixBytes(0, name), is_it) != nullptr;
}

Dim TypePool::NewSymbol(int64_t lower_bound) {
  return Dim(*arena_.New<DimExpr>(DimExpr::Kind::kSymbol, true, 1U, tables_->num_exprs++,
                                  lower_bound, std::string_view(), Dims()));
}

Dim TypePool::Operation(DimExpr::Kind kind, Dims operands, int64_t lower_bound) {
  const DimExpr*& slot = tables_->operations.FindOrInsert(
      MixDims(static_cast<uint64_t>(kind), operands), [&](const DimExpr* expr) {
        return expr->kind == kind && Identical(expr->operands, operands);
      });
  if (slot == nullptr) {
    uint32_t size = 1;
    bool has_unnamed_symbol = false;
    for (const Dim operand : operands) {
      size += operand.is_symbolic() ? operand.expr()->size : 1;
      has_unnamed_symbol |= operand.is_symbolic() && operand.expr()->has_unnamed_symbol;
    }
    slot = arena_.New<DimExpr>(kind, has_unnamed_symbol, size, tables_->num_exprs++, lower_bound,
                               std::string_view(), arena_.Copy(operands));
  }
  return Dim(*slot);
}

const Contents& TypePool::ContentsOf(Dims elements) {
  const Contents*& slot = tables_->contents.FindOrInsert(
      MixDims(0, elements),
      [elements](const Contents* contents) { return Identical(contents->elements, elements); });
  if (slot == nullptr) slot = arena_.New<Contents>(arena_.Copy(elements), tables_->num_contents++);
  return *slot;
}

}  // namespace graft
