#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "graft/ir/strings.h"
#include "graft/serialization/textproto/lexer.h"
#include "graft/serialization/textproto/textproto.h"
#include "graft/serialization/wire/schema.h"
#include "graft/serialization/wire/wire.h"

namespace graft::wire {
namespace {

constexpr MessageSchema kGroup = {"a group", {}};

// Builds wire bytes whose lengths are known only afterwards. The lengths are kept aside and merged
// in at the end, so no byte moves once for each level above it.
class WireBuilder {
 public:
  struct Opened {
    size_t slot;
    size_t start;
  };

  std::string& body() { return body_; }

  void Varint(uint64_t value) {
    char buffer[kMaxVarintBytes];
    body_.append(buffer, static_cast<size_t>(PutVarint(buffer, value) - buffer));
  }
  template <typename T>
  void Fixed(T value) {
    body_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  Opened Open(uint32_t field) {
    Varint(BytesTag(field));
    lengths_.push_back({body_.size(), 0});
    return {lengths_.size() - 1, size()};
  }
  void Close(Opened opened) {
    const size_t length = size() - opened.start;
    lengths_[opened.slot].value = length;
    length_bytes_ += VarintSize(length);
  }

  std::string Finish() && {
    size_t from = body_.size();
    size_t to = size();
    body_.resize(to);
    char* bytes = body_.data();
    for (auto length = lengths_.rbegin(); length != lengths_.rend(); ++length) {
      std::copy_backward(bytes + length->position, bytes + from, bytes + to);
      to -= from - length->position + VarintSize(length->value);
      from = length->position;
      PutVarint(bytes + to, length->value);
    }
    return std::move(body_);
  }

 private:
  struct Length {
    size_t position;
    size_t value;
  };

  size_t size() const { return body_.size() + length_bytes_; }

  std::string body_;
  std::vector<Length> lengths_;
  size_t length_bytes_ = 0;
};

bool IsHex(std::string_view word) {
  return word.size() > 2 && word[0] == '0' && absl::ascii_tolower(word[1]) == 'x';
}

// Decimal, octal or hexadecimal.
std::optional<uint64_t> ParseMagnitude(std::string_view word) {
  if (word.empty()) return std::nullopt;
  const int base = IsHex(word) ? 16 : word[0] == '0' ? 8 : 10;
  const char* end = word.data() + word.size();
  uint64_t value = 0;
  const auto result = std::from_chars(word.data() + (base == 16 ? 2 : 0), end, value, base);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

// Decimal with an optional suffix f, or inf, infinity or nan in any letter case.
std::optional<double> ParseReal(std::string_view word) {
  if (word.empty() || IsHex(word)) return std::nullopt;
  if (!absl::ascii_isalpha(word[0]) && absl::ascii_tolower(word.back()) == 'f') {
    word.remove_suffix(1);
  }
  double value = 0;
  if (!absl::SimpleAtod({word.data(), word.size()}, &value)) return std::nullopt;
  return value;
}

struct IntegerRange {
  uint64_t most_negative;
  uint64_t most_positive;
  std::string_view description;
};

IntegerRange RangeOf(Kind kind) {
  switch (kind) {
    case Kind::kInt64:
      return {uint64_t{1} << 63, INT64_MAX, "a 64-bit integer"};
    case Kind::kUint32:
      return {0, UINT32_MAX, "an unsigned 32-bit integer"};
    case Kind::kUint64:
      return {0, UINT64_MAX, "an unsigned 64-bit integer"};
    case Kind::kBool:
      return {0, 1, "true or false"};
    case Kind::kEnum:
      return {uint64_t{1} << 31, INT32_MAX, "one of the enum's values"};
    default:
      return {uint64_t{1} << 31, INT32_MAX, "a 32-bit integer"};
  }
}

std::optional<int32_t> NamedValue(const FieldSchema& field, std::string_view word) {
  if (field.kind == Kind::kBool) {
    if (word == "true" || word == "True" || word == "t") return 1;
    if (word == "false" || word == "False" || word == "f") return 0;
  }
  for (const EnumValue& value : field.names) {
    if (value.name == word) return value.number;
  }
  return std::nullopt;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : lexer_(text) {}

  absl::StatusOr<std::string> Parse(const MessageSchema& schema, std::string_view name) && {
    ParseFields(schema, '\0');
    if (lexer_.failed()) return lexer_.Error(name);
    return std::move(out_).Finish();
  }

 private:
  // What has been read of one message.
  struct Progress {
    uint64_t seen = 0;  // A bit for each field of the schema.
    const FieldSchema* oneof = nullptr;
    const FieldSchema* packed = nullptr;  // The list that the last field began or continued.
    WireBuilder::Opened packed_list = {};
  };

  void ParseFields(const MessageSchema& schema, char closer) {
    Progress progress;
    while (!lexer_.at_end() && (closer == '\0' || lexer_.Peek() != closer)) {
      ParseField(schema, closer, progress);
      if (!lexer_.Take(',')) lexer_.Take(';');
    }
    EndPackedList(progress);
  }

  void ParseField(const MessageSchema& schema, char closer, Progress& progress) {
    const size_t start = lexer_.position();
    const std::string_view name = lexer_.TakeWord();
    if (name.empty()) {
      return lexer_.FailExpecting(
          start, closer == '\0' ? "a field" : StrCat("a field or '", std::string(1, closer), "'"));
    }
    const FieldSchema* field = schema.Find(name);
    if (field != progress.packed) EndPackedList(progress);
    if (field == nullptr) {
      const std::optional<uint64_t> number = ParseMagnitude(name);
      if (!number || *number == 0 || *number > kMaxFieldNumber) {
        return lexer_.FailExpecting(start, StrCat("a field of ", schema.name));
      }
      return ParseNumberedField(static_cast<uint32_t>(*number));
    }
    if (!field->repeated()) RequireFirstMention(schema, *field, start, progress);
    if (!lexer_.Take(':') && field->kind != Kind::kMessage) {
      return lexer_.FailExpecting(lexer_.position(), StrCat("':' after ", name));
    }
    if (lexer_.Peek() != '[') return ParseValue(*field, progress);
    if (!field->repeated()) {
      return lexer_.Fail(lexer_.position(), StrCat(name, " takes one value, not a list"));
    }
    ParseList(*field, progress);
  }

  void RequireFirstMention(const MessageSchema& schema, const FieldSchema& field, size_t start,
                           Progress& progress) {
    const uint64_t bit = uint64_t{1} << (&field - schema.fields.data());
    if ((progress.seen & bit) != 0) lexer_.Fail(start, StrCat(field.name, " is given twice"));
    progress.seen |= bit;
    if (field.label != Label::kOneof) return;
    if (progress.oneof != nullptr) {
      lexer_.Fail(start, StrCat(field.name, " cannot be given with ", progress.oneof->name));
    }
    progress.oneof = &field;
  }

  void ParseList(const FieldSchema& field, Progress& progress) {
    lexer_.Take('[');
    while (!lexer_.Take(']') && !lexer_.failed()) {
      ParseValue(field, progress);
      if (!lexer_.Take(',') && lexer_.Peek() != ']') {
        lexer_.FailExpecting(lexer_.position(), "',' or ']'");
      }
    }
  }

  void ParseValue(const FieldSchema& field, Progress& progress) {
    if (field.kind == Kind::kString) return ParseString(field.number);
    if (field.kind == Kind::kMessage) {
      const WireBuilder::Opened message = out_.Open(field.number);
      ParseBraces(*field.message);
      return out_.Close(message);
    }
    if (field.label != Label::kPacked) {
      out_.Varint(Tag(field.number, field.wire_type()));
    } else if (progress.packed == nullptr) {
      progress.packed = &field;
      progress.packed_list = out_.Open(field.number);
    }
    if (field.kind == Kind::kFloat) {
      out_.Fixed(static_cast<float>(TakeReal()));  // Through double, as protobuf's own parsers go.
    } else if (field.kind == Kind::kDouble) {
      out_.Fixed(TakeReal());
    } else {
      out_.Varint(TakeInteger(field));
    }
  }

  void EndPackedList(Progress& progress) {
    if (progress.packed != nullptr) out_.Close(progress.packed_list);
    progress.packed = nullptr;
  }

  void ParseString(uint32_t number) {
    const WireBuilder::Opened string = out_.Open(number);
    lexer_.TakeStrings(out_.body());
    out_.Close(string);
  }

  void ParseBraces(const MessageSchema& schema) {
    const size_t start = lexer_.position();
    const char closer = lexer_.Take('{') ? '}' : lexer_.Take('<') ? '>' : '\0';
    if (closer == '\0') return lexer_.FailExpecting(start, "'{'");
    if (depth_ == kMaxMessageDepth) return lexer_.Fail(start, Reader::kTooDeep);
    ++depth_;
    ParseFields(schema, closer);
    --depth_;
    if (!lexer_.Take(closer)) lexer_.Fail(start, "this bracket is never closed");
  }

  // The spelling of the value tells its wire type: 8 or 16 hexadecimal digits are a fixed width.
  void ParseNumberedField(uint32_t number) {
    lexer_.Take(':');
    if (lexer_.AtString()) return ParseString(number);
    if (lexer_.Peek() == '{' || lexer_.Peek() == '<') {
      out_.Varint(Tag(number, kStartGroup));
      ParseBraces(kGroup);
      return out_.Varint(Tag(number, kEndGroup));
    }
    const size_t start = lexer_.position();
    const std::string_view word = lexer_.TakeWord();
    const std::optional<uint64_t> value = ParseMagnitude(word);
    if (!value) return lexer_.FailExpecting(start, "an unsigned integer, a string or '{'");
    const size_t hex_digits = IsHex(word) ? word.size() - 2 : 0;
    if (hex_digits == 8) {
      out_.Varint(Fixed32Tag(number));
      out_.Fixed(static_cast<uint32_t>(*value));
    } else if (hex_digits == 16) {
      out_.Varint(Fixed64Tag(number));
      out_.Fixed(*value);
    } else {
      out_.Varint(VarintTag(number));
      out_.Varint(*value);
    }
  }

  double TakeReal() {
    const size_t start = lexer_.position();
    const bool negative = lexer_.Take('-');
    const std::optional<double> value = ParseReal(lexer_.TakeWord());
    if (value) return negative ? -*value : *value;
    lexer_.FailExpecting(start, "a number");
    return 0;
  }

  uint64_t TakeInteger(const FieldSchema& field) {
    const size_t start = lexer_.position();
    const bool negative = lexer_.Take('-');
    const std::string_view word = lexer_.TakeWord();
    const IntegerRange range = RangeOf(field.kind);
    if (const std::optional<uint64_t> value = ParseMagnitude(word)) {
      if (*value <= (negative ? range.most_negative : range.most_positive)) {
        return negative ? 0 - *value : *value;
      }
    } else if (const std::optional<int32_t> named = NamedValue(field, word); named && !negative) {
      return static_cast<uint64_t>(*named);
    }
    lexer_.FailExpecting(start, StrCat(range.description, " for ", field.name));
    return 0;
  }

  TextLexer lexer_;
  WireBuilder out_;
  int depth_ = 0;
};

}  // namespace

absl::StatusOr<std::string> TextToWire(std::string_view text, const MessageSchema& schema,
                                       std::string_view name) {
  return Parser(text).Parse(schema, name);
}

bool StartsLikeTextProto(std::string_view text, const MessageSchema& schema) {
  TextLexer lexer(text);
  return schema.Find(lexer.TakeWord()) != nullptr &&
         (lexer.Take(':') || lexer.Take('{') || lexer.Take('<') || lexer.Take('['));
}

}  // namespace graft::wire
