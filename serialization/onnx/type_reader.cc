#include "graft/serialization/onnx/type_reader.h"

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "graft/ir/limits.h"
#include "graft/serialization/onnx/fields.h"
#include "graft/serialization/wire/riders.h"

namespace graft::onnx {

using wire::BytesTag;
using wire::VarintTag;

const Type& TypeReader::Read(Parts parts) {
  RiderBuilder whole(context_.arena());
  for (const std::string_view part : parts) whole.Add(part);
  const Type*& type = known_[whole.bytes()];
  if (type != nullptr) return *type;
  is_plain_ = true;
  type = &Parse(parts, 0);
  if (!is_plain_) {
    whole.SetFlag(kVerbatim);
    type = &pool_.WithRider(*type, whole.Build());
  }
  return *type;
}

const Type& TypeReader::Parse(Parts parts, int depth) {
  if (depth > kMaxTypeNesting) {
    context_.Fail("its type is nested more than ", kMaxTypeNesting, " deep");
  }
  uint32_t field = 0;
  std::vector<std::string_view> bodies;
  for (const std::string_view part : parts) {
    for (wire::Reader reader = context_.Open(part); const uint32_t tag = reader.Next();) {
      switch (tag) {
        case BytesTag(TypeField::kTensor):
        case BytesTag(TypeField::kSparseTensor):
        case BytesTag(TypeField::kSequence):
        case BytesTag(TypeField::kOptional):
        case BytesTag(TypeField::kMap):
        case BytesTag(TypeField::kOpaque):
          if (field != wire::FieldOf(tag)) bodies.clear();  // The last member of a oneof wins.
          field = wire::FieldOf(tag);
          bodies.push_back(reader.Bytes());
          break;
        default:
          Skip(reader, tag);
      }
    }
  }
  if (field == 0) {
    is_plain_ = false;  // The writer leaves an unknown type out.
    return pool_.Unknown();
  }
  if (field == TypeField::kOpaque) return ParseOpaque(bodies);
  if (field == TypeField::kTensor) return ParseTensor(bodies, false);
  if (field == TypeField::kSparseTensor) return ParseTensor(bodies, true);
  return ParseContainer(bodies, field, depth);
}

const Type& TypeReader::ParseTensor(Parts parts, bool sparse) {
  auto element = ElementType::kUndefined;
  bool has_shape = false;
  dims_.clear();
  for (const std::string_view part : parts) {
    for (wire::Reader reader = context_.Open(part); const uint32_t tag = reader.Next();) {
      if (tag == VarintTag(TypePartField::kElement)) {
        element = static_cast<ElementType>(reader.Int32());
        is_plain_ &= element != ElementType::kUndefined;
      } else if (tag == BytesTag(TypePartField::kShape)) {
        has_shape = true;
        ParseShape(reader.Message());
      } else {
        Skip(reader, tag);
      }
    }
  }
  if (sparse) {
    return pool_.SparseTensor(element, has_shape ? std::optional<Dims>(dims_) : std::nullopt);
  }
  return has_shape ? pool_.Tensor(element, dims_) : pool_.UnrankedTensor(element);
}

const Type& TypeReader::ParseContainer(Parts parts, uint32_t field, int depth) {
  const bool is_map = field == TypeField::kMap;
  auto key = ElementType::kUndefined;
  std::vector<std::string_view> bodies;
  for (const std::string_view part : parts) {
    for (wire::Reader reader = context_.Open(part); const uint32_t tag = reader.Next();) {
      if (tag == BytesTag(is_map ? TypePartField::kMapValue : TypePartField::kInner)) {
        bodies.push_back(reader.Bytes());
      } else if (is_map && tag == VarintTag(TypePartField::kElement)) {
        key = static_cast<ElementType>(reader.Int32());
        is_plain_ &= key != ElementType::kUndefined;
      } else {
        Skip(reader, tag);
      }
    }
  }
  const Type& inner = bodies.empty() ? pool_.Unknown() : Parse(bodies, depth + 1);
  if (is_map) return pool_.Map(key, inner);
  return field == TypeField::kSequence ? pool_.Sequence(inner) : pool_.Optional(inner);
}

const Type& TypeReader::ParseOpaque(Parts parts) {
  std::string_view domain;
  std::string_view name;
  is_plain_ = false;
  for (const std::string_view part : parts) {
    for (wire::Reader reader = context_.Open(part); const uint32_t tag = reader.Next();) {
      if (tag == BytesTag(TypePartField::kOpaqueDomain)) {
        domain = reader.Bytes();
      } else if (tag == BytesTag(TypePartField::kOpaqueName)) {
        name = reader.Bytes();
      } else {
        Skip(reader, tag);
      }
    }
  }
  return pool_.Opaque(domain, name);
}

void TypeReader::ParseShape(wire::Reader reader) {
  while (const uint32_t tag = reader.Next()) {
    if (tag != BytesTag(TypePartField::kDim)) {
      Skip(reader, tag);
    } else if (dims_.size() == kMaxRank) {
      context_.Fail("its shape has more than ", kMaxRank, " dims");
    } else {
      dims_.push_back(ParseDim(reader.Message()));
    }
  }
}

Dim TypeReader::ParseDim(wire::Reader reader) {
  Dim dim;
  while (const uint32_t tag = reader.Next()) {
    if (tag == VarintTag(TypePartField::kDimValue)) {
      dim = reader.Int64();
    } else if (tag == BytesTag(TypePartField::kDimParam)) {
      const std::string_view name = reader.Bytes();
      dim = name.empty() ? Dim() : pool_.Symbol(name);
      is_plain_ &= !name.empty();
    } else {
      Skip(reader, tag);
    }
  }
  return dim;
}

void TypeReader::Skip(wire::Reader& reader, uint32_t tag) {
  reader.Skip(tag);
  is_plain_ = false;
}

}  // namespace graft::onnx
