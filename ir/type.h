// The types of values, and the pool that interns them.

#ifndef GRAFT_IR_TYPE_H_
#define GRAFT_IR_TYPE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "graft/ir/arena.h"
#include "graft/ir/dim.h"
#include "graft/ir/element_type.h"
#include "graft/ir/rider.h"

namespace graft {

// An immutable type, as far as it is known. Every accessor is O(1).
class Type {
 public:
  enum class Kind : uint8_t {
    kUnknown,
    kTensor,
    kSparseTensor,
    kSequence,
    kMap,
    kOptional,
    kOpaque,
  };

  Kind kind() const { return kind_; }
  bool is_unknown() const { return kind_ == Kind::kUnknown; }
  bool is_tensor() const { return kind_ == Kind::kTensor; }

  // Of a tensor's elements or a map's keys; otherwise, or if unknown, kUndefined.
  ElementType element() const { return element_; }

  bool has_rank() const { return rank_ >= 0; }
  // -1 if unknown.
  int rank() const { return rank_; }
  // Empty if the rank is unknown.
  Dims dims() const { return {dims_, has_rank() ? static_cast<size_t>(rank_) : 0}; }
  // A negative axis counts from the end. Unknown if there is no such axis.
  Dim dim(int64_t axis) const {
    if (axis < -rank_ || axis >= rank_) return {};
    return dims_[axis < 0 ? axis + rank_ : axis];
  }
  // The rank is known and every dim is a number.
  bool is_static() const { return is_static_; }
  // The number of elements, if static and within kMaxElements.
  std::optional<int64_t> count() const {
    return count_ >= 0 ? std::optional<int64_t>(count_) : std::nullopt;
  }

  // What a sequence or an optional holds, or a map's values; otherwise the unknown type.
  const Type& inner() const { return *inner_; }

  std::string_view opaque_domain() const { return opaque_ ? opaque_->key : std::string_view(); }
  std::string_view opaque_name() const { return opaque_ ? opaque_->value : std::string_view(); }

  // A declared type may carry denotations and other spelling. plain() is the same type without.
  const Rider& rider() const { return rider_; }
  const Type& plain() const { return *plain_; }

  // Dense within the model.
  uint32_t id() const { return id_; }

 private:
  friend class TypePool;

  Kind kind_ = Kind::kUnknown;
  bool is_static_ = false;
  ElementType element_ = ElementType::kUndefined;
  int32_t rank_ = -1;
  uint32_t id_ = 0;
  int64_t count_ = -1;
  const Dim* dims_ = nullptr;
  const Type* inner_ = nullptr;
  const Type* plain_ = nullptr;
  const Property* opaque_ = nullptr;
  Rider rider_;
};

// True if both are tensors that have the same shape in every run. O(rank).
inline bool ProvablySameShape(const Type& a, const Type& b) {
  return a.has_rank() && b.has_rank() && ProvablyEqual(a.dims(), b.dims());
}

// The elements of a small integer or bool tensor, in row-major order. Some may be unknown.
struct Contents {
  Dims elements;
  uint32_t id;  // Dense within the model.
};

// Interns a model's types, dim expressions and contents, so that equal ones share an address. The
// same address does not prove the same shape, since dims may be unknown. Each call is O(rank).
class TypePool {
 public:
  explicit TypePool(Arena& arena);
  TypePool(const TypePool&) = delete;
  TypePool& operator=(const TypePool&) = delete;
  ~TypePool();

  const Type& Unknown() const { return *unknown_; }
  const Type& Tensor(ElementType element, Dims dims);
  const Type& StaticTensor(ElementType element, absl::Span<const int64_t> dims);
  const Type& UnrankedTensor(ElementType element);
  const Type& SparseTensor(ElementType element, std::optional<Dims> dims);
  const Type& Sequence(const Type& inner);
  const Type& Optional(const Type& inner);
  const Type& Map(ElementType key, const Type& inner);
  const Type& Opaque(std::string_view domain, std::string_view name);
  // A tensor of `shape`'s dims, or of unknown rank if it has none.
  const Type& WithElement(const Type& shape, ElementType element);
  // A new type that is `type` with a rider. It is not interned.
  const Type& WithRider(const Type& type, Rider rider);
  // A declared type of another model, in this one.
  const Type& Import(const Type& foreign);

  // The symbol of this name, which stands for a size and so is at least 0.
  Dim Symbol(std::string_view name);
  bool HasSymbol(std::string_view name) const;
  // A symbol without a name that equals no other.
  Dim NewSymbol(int64_t lower_bound = 0);
  // The operation on exactly these operands, none unknown, with no simplification. The lower bound
  // must follow from the operands.
  Dim Operation(DimExpr::Kind kind, Dims operands, int64_t lower_bound);

  const Contents& ContentsOf(Dims elements);

 private:
  struct Tables;

  const Type& Intern(const Type& pattern);

  Arena& arena_;
  std::unique_ptr<Tables> tables_;
  const Type* unknown_ = nullptr;
};

// For messages: "batch*2", "?", "float[batch,3]". An expression reads as it would in Python.
std::string ToString(Dim dim);
std::string ToString(const Type& type);

}  // namespace graft

#endif  // GRAFT_IR_TYPE_H_
