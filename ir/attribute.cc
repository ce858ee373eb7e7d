#include "graft/ir/attribute.h"

#include <algorithm>
#include <iterator>

#include "absl/base/casts.h"
#include "graft/ir/rider_contents.h"
#include "graft/ir/tensor.h"
#include "graft/ir/type.h"

namespace graft {
namespace {

bool SameBits(float a, float b) {
  return absl::bit_cast<uint32_t>(a) == absl::bit_cast<uint32_t>(b);
}

template <typename List, typename Same>
bool SameItems(const List& a, const List& b, Same same) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), same);
}

// The two may be of different models.
bool SameType(const Type* a, const Type* b) {
  return &a->plain() == &b->plain() || ToString(*a) == ToString(*b);
}

}  // namespace

Attribute Attribute::OfTensor(AttrName name, const Tensor& tensor) {
  return {name, tensor.is_sparse() ? Kind::kSparseTensor : Kind::kTensor, &tensor, 1};
}

Attribute Attribute::Reference(AttrName name, Kind kind, std::string_view target) {
  Attribute attribute(name, kind, target.data(), target.size());
  attribute.is_reference_ = true;
  return attribute;
}

Attribute Attribute::WithName(AttrName name) const {
  Attribute copy = *this;
  copy.name_ = name.text().data();
  copy.name_size_ = static_cast<uint32_t>(name.text().size());
  copy.key_ = name.attr();
  return copy;
}

Attribute Attribute::CopyTo(Arena& arena) const {
  Attribute copy = *this;
  if (key_ == Attr::kOther) copy.name_ = arena.Copy(name()).data();
  if (is_reference_) {
    copy.data_ = arena.Copy(reference()).data();
    return copy;
  }
  switch (kind_) {
    case Kind::kString:
      copy.data_ = arena.Copy(s()).data();
      break;
    case Kind::kFloats:
      copy.data_ = arena.Copy(floats()).data();
      break;
    case Kind::kInts:
      copy.data_ = arena.Copy(ints()).data();
      break;
    case Kind::kStrings: {
      const absl::Span<std::string_view> items = arena.Copy(strings());
      for (std::string_view& item : items) item = arena.Copy(item);
      copy.data_ = items.data();
      break;
    }
    case Kind::kTensors:
    case Kind::kSparseTensors:
      copy.data_ = arena.Copy(tensors()).data();
      break;
    case Kind::kGraphs:
      copy.data_ = arena.Copy(graphs()).data();
      break;
    case Kind::kTypes:
      copy.data_ = arena.Copy(types()).data();
      break;
    default:
      break;
  }
  return copy;
}

std::string_view NameOf(Attribute::Kind kind) {
  static constexpr std::string_view kNames[] = {
      "undefined",      "float",      "int",         "string",  "tensor", "graph",
      "floats",         "ints",       "strings",     "tensors", "graphs", "sparse_tensor",
      "sparse_tensors", "type_proto", "type_protos",
  };
  const auto index = static_cast<size_t>(kind);
  return kNames[index < std::size(kNames) ? index : 0];
}

bool SameValue(const Attribute& a, const Attribute& b) {
  using Kind = Attribute::Kind;
  if (a.kind() != b.kind() || a.is_reference() != b.is_reference()) return false;
  if (a.is_reference()) return a.reference() == b.reference();
  switch (a.kind()) {
    case Kind::kFloat:
      return SameBits(a.f(), b.f());
    case Kind::kInt:
      return a.i() == b.i();
    case Kind::kString:
      return a.s() == b.s();
    case Kind::kFloats:
      return SameItems(a.floats(), b.floats(), SameBits);
    case Kind::kInts:
      return a.ints() == b.ints();
    case Kind::kStrings:
      return a.strings() == b.strings();
    case Kind::kTensor:
    case Kind::kTensors:
    case Kind::kSparseTensor:
    case Kind::kSparseTensors:
      return SameItems(a.tensors(), b.tensors(),
                       [](const Tensor* x, const Tensor* y) { return SameTensor(*x, *y); });
    case Kind::kGraph:
    case Kind::kGraphs:
      return a.graphs() == b.graphs();
    case Kind::kType:
    case Kind::kTypes:
      return SameItems(a.types(), b.types(), SameType);
    case Kind::kUndefined:
      break;
  }
  return RiderBytes(a.rider()) == RiderBytes(b.rider());
}

}  // namespace graft
