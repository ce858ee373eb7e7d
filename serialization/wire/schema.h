// Protobuf schemas as constant tables: what it takes to turn wire bytes into text and back, and to
// find the weights in a file without decoding it.

#ifndef GRAFT_SERIALIZATION_WIRE_SCHEMA_H_
#define GRAFT_SERIALIZATION_WIRE_SCHEMA_H_

#include <cstdint>
#include <string_view>

#include "absl/types/span.h"
#include "graft/serialization/wire/wire.h"

namespace graft::wire {

enum class Kind : uint8_t {
  kInt32,
  kInt64,
  kUint32,
  kUint64,
  kBool,
  kEnum,
  kFloat,
  kDouble,
  kString,  // Or bytes.
  kMessage,
};

enum class Label : uint8_t {
  kOptional,
  kOneof,  // No message of these schemas has more than one oneof.
  kRepeated,
  kPacked,
};

struct EnumValue {
  std::string_view name;
  int32_t number;
};

struct MessageSchema;

struct FieldSchema {
  // The wire type of one value, outside a packed list.
  constexpr WireType wire_type() const {
    if (kind == Kind::kFloat) return kFixed32;
    if (kind == Kind::kDouble) return kFixed64;
    return kind == Kind::kString || kind == Kind::kMessage ? kBytes : kVarint;
  }
  constexpr bool repeated() const { return label == Label::kRepeated || label == Label::kPacked; }

  // Marks a field that holds weights, or a message on the way to one.
  constexpr FieldSchema WithWeights() const {
    FieldSchema marked = *this;
    marked.has_weights = true;
    return marked;
  }
  // The names of an enum's values. On an integer field they are read, but never printed.
  constexpr FieldSchema WithNames(absl::Span<const EnumValue> values) const {
    return {name, number, kind, label, message, values, has_weights};
  }

  std::string_view name;
  uint32_t number;
  Kind kind;
  Label label = Label::kOptional;
  const MessageSchema* message = nullptr;
  absl::Span<const EnumValue> names = {};
  bool has_weights = false;
};

struct MessageSchema {
  const FieldSchema* Find(uint32_t number) const {
    for (const FieldSchema& field : fields) {
      if (field.number == number) return &field;
    }
    return nullptr;
  }
  const FieldSchema* Find(std::string_view field_name) const {
    for (const FieldSchema& field : fields) {
      if (field.name == field_name) return &field;
    }
    return nullptr;
  }

  std::string_view name;
  absl::Span<const FieldSchema> fields;  // At most 64.
};

// Reader::Skip for a field of `schema` that is carried along unread: the messages in it must still
// be well formed, or protobuf would refuse what is written.
std::string_view SkipChecked(Reader& reader, uint32_t tag, const MessageSchema& schema);

}  // namespace graft::wire

#endif  // GRAFT_SERIALIZATION_WIRE_SCHEMA_H_
