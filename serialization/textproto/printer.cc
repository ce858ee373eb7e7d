#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "absl/status/status.h"
#include "graft/ir/strings.h"
#include "graft/serialization/files/sink.h"
#include "graft/serialization/textproto/textproto.h"
#include "graft/serialization/wire/schema.h"
#include "graft/serialization/wire/wire.h"

namespace graft::wire {
namespace {

constexpr MessageSchema kGroup = {"a group", {}};
constexpr size_t kMaxNumberChars = 32;

// Parsers read a float through a double. This is the one whose shortest digits then round twice,
// to its neighbour.
constexpr float kRoundsTwice = 7.038531e-26F;

char* PutEscaped(char* out, char c) {
  const auto byte = static_cast<uint8_t>(c);
  if (byte >= ' ' && byte <= '~' && c != '"' && c != '\\') {
    *out++ = c;
    return out;
  }
  *out++ = '\\';
  if (c == '"' || c == '\\') {
    *out++ = c;
  } else if (c == '\n' || c == '\r' || c == '\t') {
    *out++ = c == '\n' ? 'n' : c == '\r' ? 'r' : 't';
  } else {
    for (const int shift : {6, 3, 0}) *out++ = static_cast<char>('0' + (byte >> shift & 7));
  }
  return out;
}

class Printer {
 public:
  explicit Printer(Sink& sink) : sink_(sink) {}

  void PrintFields(Reader reader, const MessageSchema& schema) {
    while (const uint32_t tag = sink_.ok() ? reader.Next() : 0) {
      const FieldSchema* field = schema.Find(FieldOf(tag));
      if (field != nullptr && TypeOf(tag) == field->wire_type()) {
        PrintField(reader, *field);
      } else if (field != nullptr && TypeOf(tag) == kBytes && field->repeated()) {
        for (Reader list = reader.Message(); !list.done();) PrintField(list, *field);
      } else if (TypeOf(tag) == kEndGroup && &schema == &kGroup) {
        return;
      } else {
        PrintUnknownField(reader, tag);
      }
    }
  }

 private:
  void PrintField(Reader& reader, const FieldSchema& field) {
    Indent();
    sink_.Write(field.name);
    if (field.kind == Kind::kMessage) return PrintBraces(reader.Message(), *field.message);
    sink_.Write(": ");
    PrintScalar(reader, field);
    sink_.Write("\n");
  }

  void PrintScalar(Reader& reader, const FieldSchema& field) {
    switch (field.kind) {
      case Kind::kInt32:
        return PrintNumber(reader.Int32());
      case Kind::kInt64:
        return PrintNumber(reader.Int64());
      case Kind::kUint32:
        return PrintNumber(static_cast<uint32_t>(reader.Varint()));
      case Kind::kUint64:
        return PrintNumber(reader.Varint());
      case Kind::kBool:
        return sink_.Write(reader.Varint() != 0 ? "true" : "false");
      case Kind::kEnum:
        return PrintEnum(reader.Int32(), field);
      case Kind::kFloat: {
        const float value = reader.Float();
        if (std::fabs(value) == kRoundsTwice) return PrintNumber(static_cast<double>(value));
        return PrintNumber(value);
      }
      case Kind::kDouble: {
        const uint64_t bits = reader.Fixed64();
        double value;
        std::memcpy(&value, &bits, sizeof value);
        return PrintNumber(value);
      }
      default:
        return PrintString(reader.Bytes());
    }
  }

  void PrintEnum(int32_t number, const FieldSchema& field) {
    for (const EnumValue& value : field.names) {
      if (value.number == number) return sink_.Write(value.name);
    }
    PrintNumber(number);
  }

  void PrintUnknownField(Reader& reader, uint32_t tag) {
    Reader value = reader;
    reader.Skip(tag);
    Indent();
    PrintNumber(FieldOf(tag));
    if (TypeOf(tag) == kStartGroup) return PrintBraces(value.Nested(value.rest()), kGroup);
    sink_.Write(": ");
    if (TypeOf(tag) == kVarint) PrintNumber(value.Varint());
    if (TypeOf(tag) == kFixed32) PrintHex(value.Fixed32(), 8);
    if (TypeOf(tag) == kFixed64) PrintHex(value.Fixed64(), 16);
    if (TypeOf(tag) == kBytes) PrintString(value.Bytes());
    sink_.Write("\n");
  }

  void PrintBraces(Reader reader, const MessageSchema& schema) {
    sink_.Write(" {\n");
    ++depth_;
    PrintFields(reader, schema);
    --depth_;
    Indent();
    sink_.Write("}\n");
  }

  template <typename T>
  void PrintNumber(T value) {
    char* out = sink_.Reserve(kMaxNumberChars);
    sink_.Commit(std::to_chars(out, out + kMaxNumberChars, value).ptr);
  }

  void PrintHex(uint64_t value, int digits) {
    sink_.Write("0x");
    while (digits-- > 0) sink_.Fill(1, "0123456789abcdef"[value >> (4 * digits) & 15]);
  }

  void PrintString(std::string_view bytes) {
    sink_.Write("\"");
    for (const char c : bytes) sink_.Commit(PutEscaped(sink_.Reserve(4), c));
    sink_.Write("\"");
  }

  void Indent() { sink_.Fill(2 * depth_, ' '); }

  Sink& sink_;
  size_t depth_ = 0;
};

}  // namespace

absl::Status WireToText(std::string_view bytes, const MessageSchema& schema, Sink& sink) {
  Fault fault;
  Printer(sink).PrintFields(Reader(bytes, fault), schema);
  if (!fault) return absl::OkStatus();
  return absl::InvalidArgumentError(
      StrCat("the model holds a malformed message that text cannot express: ", fault.cause));
}

}  // namespace graft::wire
