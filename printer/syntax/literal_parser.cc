#include "graft/printer/syntax/literal_parser.h"

#include <cstring>
#include <memory>
#include <optional>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "graft/ir/limits.h"
#include "graft/ir/status.h"
#include "graft/printer/syntax/syntax.h"

namespace graft::syntax {
namespace {

// Larger data goes into a buffer, which can be freed before the model is.
constexpr size_t kMaxArenaBytes = 1024;

// Stands for external data that nobody said where to find.
class UnboundBlob final : public Blob {
 public:
  absl::Status Read(uint64_t /*offset*/, absl::Span<char> /*out*/) const override {
    return Invalid("external data cannot be read: the text has no folder");
  }
};

bool IsComplex(ElementType element) {
  return element == ElementType::kComplex64 || element == ElementType::kComplex128;
}

}  // namespace

ElementType LiteralParser::ReadElementType() {
  const std::optional<ElementType> element = ElementTypeOfWord(in_.PeekWord());
  if (!element) in_.Expected("a type such as float or int64");
  in_.Word();
  return element.value_or(ElementType::kUndefined);
}

Dim LiteralParser::ReadDim() {
  if (in_.Take('?')) return {};
  if (in_.AtName()) return model_.types().Symbol(in_.Name());
  if (in_.PeekNumber().empty()) in_.Expected("a dim: a number, a name or '?'");
  return in_.Int();
}

const Type& LiteralParser::ReadTensorType(bool is_sparse) {
  TypePool& types = model_.types();
  const ElementType element = ReadElementType();
  absl::InlinedVector<Dim, 8> dims;
  if (in_.Take('[')) {
    in_.ListUntil(']', [&] {
      if (dims.size() == kMaxRank) in_.Fail(in_.position(), "more than ", kMaxRank, " dims");
      dims.push_back(ReadDim());
    });
    if (!in_.ok()) return types.Unknown();
    if (dims.empty()) {
      return is_sparse ? types.SparseTensor(element, std::nullopt) : types.UnrankedTensor(element);
    }
  }
  return is_sparse ? types.SparseTensor(element, Dims(dims)) : types.Tensor(element, dims);
}

const Type& LiteralParser::ReadConstructedType(std::string_view constructor, int depth) {
  TypePool& types = model_.types();
  if (constructor == "sparse_tensor") return ReadTensorType(/*is_sparse=*/true);
  if (constructor == "seq") return types.Sequence(ReadType(depth + 1));
  if (constructor == "optional") return types.Optional(ReadType(depth + 1));
  if (constructor == "map") {
    const ElementType key = ReadElementType();
    in_.Expect(',');
    return types.Map(key, ReadType(depth + 1));
  }
  const std::string_view domain = in_.Name("a domain");
  in_.Expect(',');
  return types.Opaque(domain, in_.Name());
}

const Type& LiteralParser::ReadType(int depth) {
  if (depth > kMaxTypeNesting) {
    in_.Fail(in_.position(), "types are nested more than ", kMaxTypeNesting, " deep");
  }
  if (!in_.ok() || in_.Take('?')) return model_.types().Unknown();
  if (!IsTypeConstructor(in_.PeekWord())) return ReadTensorType(/*is_sparse=*/false);
  const std::string_view constructor = in_.Word();
  in_.Expect('(');
  const Type& type = ReadConstructedType(constructor, depth);
  in_.Expect(')');
  return type;
}

const Type* LiteralParser::ReadTypeBeforeName() {
  const Scanner::Position start = in_.position();
  const bool has_type =
      !in_.Word().empty() && (in_.AtName() || in_.Peek() == '[' || in_.Peek() == '(');
  in_.Rewind(start);
  return has_type ? &ReadType() : nullptr;
}

const Tensor* LiteralParser::ReadTensor() { return ReadRestOfTensor(ReadType()); }

const Tensor* LiteralParser::ReadRestOfTensor(const Type& type) {
  const std::string_view name = in_.AtName() ? in_.Name() : std::string_view();
  in_.Take('=');
  return ReadData(type, name);
}

const Tensor* LiteralParser::ReadData(const Type& type, std::string_view name) {
  const Scanner::Position start = in_.position();
  const bool is_sparse = type.kind() == Type::Kind::kSparseTensor;
  if ((!type.is_tensor() && !is_sparse) || !type.is_static() ||
      type.element() == ElementType::kUndefined) {
    in_.Fail(start, "data needs a tensor type whose dims are sizes, not ",
             Printable(ToString(type)));
    return nullptr;
  }
  absl::InlinedVector<int64_t, 8> dims;
  for (const Dim dim : type.dims()) dims.push_back(dim.number());
  const std::optional<int64_t> count = CountElements(dims);
  if (!count) {
    in_.Fail(start, Printable(ToString(type)), " has too many elements");
    return nullptr;
  }

  TensorSpec spec;
  spec.element = type.element();
  spec.dims = dims;
  spec.name = model_.arena().Copy(name);
  in_.RefuseElision();
  if (in_.Peek() == '[' && !is_sparse) {
    ReadReference(spec);
  } else if (in_.Peek() != '{') {
    in_.Expected("'{' and the tensor's elements");
  } else if (is_sparse) {
    ReadSparseParts(spec);
  } else if (spec.element == ElementType::kString) {
    ReadStrings(spec, *count);
  } else {
    ReadNumbers(spec, *count);
  }
  return in_.ok() ? &model_.NewTensor(spec) : nullptr;
}

std::vector<Property> LiteralParser::ReadProperties() {
  std::vector<Property> properties;
  in_.Expect('[');
  in_.ListUntil(']', [&] {
    const std::string_view key = model_.arena().Copy(in_.String());
    in_.Expect(':');
    properties.push_back({key, model_.arena().Copy(in_.String())});
  });
  return properties;
}

void LiteralParser::ReadReference(TensorSpec& spec) {
  const Scanner::Position start = in_.position();
  spec.is_external = true;
  spec.external_data = model_.arena().Copy<Property>(ReadProperties());
  if (spec.element == ElementType::kString) in_.Fail(start, "strings cannot be external data");
  if (!in_.ok()) return;
  if (!options_.bind_external) {
    spec.blob = std::make_shared<UnboundBlob>();
  } else if (const absl::Status status = options_.bind_external(spec); !status.ok()) {
    in_.Fail(start, MessageOf(status));
  }
}

void LiteralParser::ReadSparseParts(TensorSpec& spec) {
  const Scanner::Position start = in_.position();
  if (std::exchange(in_sparse_tensor_, true)) {
    return in_.Fail(start, "the parts of a sparse tensor must be dense");
  }
  in_.Expect('{');
  spec.sparse_values = ReadTensor();
  if (in_.Take(',')) spec.sparse_indices = ReadTensor();
  in_.Expect('}');
  in_sparse_tensor_ = false;
  if (in_.ok() && spec.sparse_values->element() != spec.element) {
    in_.Fail(start, "the values must be ", NameOf(spec.element), ", as the sparse tensor is");
  }
}

void LiteralParser::ReadStrings(TensorSpec& spec, int64_t count) {
  const Scanner::Position start = in_.position();
  std::vector<std::string_view> strings;
  in_.Expect('{');
  in_.RefuseElision();
  in_.ListUntil('}', [&] { strings.push_back(model_.arena().Copy(in_.String())); });
  if (static_cast<int64_t>(strings.size()) != count) {
    in_.Fail(start, "the dims call for ", count, " strings, but there are ", strings.size());
  }
  spec.strings = model_.arena().Copy<std::string_view>(strings);
}

template <typename T>
void LiteralParser::Append(T number) {
  bytes_.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void LiteralParser::ReadHalf(ElementType element) {
  const Scanner::Position start = in_.position();
  if (in_.AtInteger()) {
    const int64_t bits = in_.Int(0, UINT16_MAX);
    has_bit_patterns_ |= bits != 0;
    Append(static_cast<uint16_t>(bits));
  } else {
    const double number = in_.Double();
    has_decimals_ = true;
    Append(element == ElementType::kFloat16 ? ToFloat16(number) : ToBfloat16(number));
  }
  if (has_bit_patterns_ && has_decimals_) {
    in_.Fail(start, "an integer in a ", NameOf(element),
             " tensor is a bit pattern; write all the numbers with a point, or none");
  }
}

void LiteralParser::ReadNumber(ElementType element) {
  switch (element) {
    case ElementType::kFloat:
    case ElementType::kComplex64:
      return Append(in_.Float());
    case ElementType::kDouble:
    case ElementType::kComplex128:
      return Append(in_.Double());
    case ElementType::kFloat16:
    case ElementType::kBfloat16:
      return ReadHalf(element);
    case ElementType::kInt64:
      return Append(in_.Int());
    case ElementType::kUint64:
      return Append(in_.Uint());
    case ElementType::kBool:
      if (in_.PeekWord() == "true" || in_.PeekWord() == "false") {
        return Append(in_.Word() == "true");
      }
      break;
    default:
      break;
  }
  const int bits = BitsOf(element);
  if (bits < 8) {
    // Sixteen bits keep the sign until it is known whether these are elements or packed bytes.
    return Append(static_cast<int16_t>(in_.Int(INT8_MIN, UINT8_MAX)));
  }
  const int64_t min = IsSignedInteger(element) ? -(int64_t{1} << (bits - 1)) : 0;
  const int64_t number = in_.Int(min, min + (int64_t{1} << bits) - 1);
  bytes_.append(reinterpret_cast<const char*>(&number), static_cast<size_t>(bits / 8));
}

// ONNX lists the packed bytes. People list the elements, and the length tells which it is.
void LiteralParser::PackSubBytes(ElementType element, int64_t count, Scanner::Position start) {
  const int bits = BitsOf(element);
  const size_t listed = bytes_.size() / sizeof(int16_t);
  std::string packed(BytesOf(element, count), '\0');
  const int width = listed == packed.size() ? 8 : bits;
  const int min = IsSignedInteger(element) ? -(1 << (bits - 1)) : 0;
  for (size_t i = 0; i < listed; ++i) {
    int16_t number = 0;
    std::memcpy(&number, &bytes_[i * sizeof number], sizeof number);
    if (width < 8 && (number < min || number >= min + (1 << bits))) {
      return in_.Fail(start, number, " is out of range for ", NameOf(element));
    }
    const int mask = (1 << (count == 1 && number < 0 ? bits : width)) - 1;
    char& byte = packed[i * width / 8];
    byte = static_cast<char>(byte | (number & mask) << (i * width % 8));
  }
  bytes_ = std::move(packed);
}

void LiteralParser::ReadNumbers(TensorSpec& spec, int64_t count) {
  const Scanner::Position start = in_.position();
  bytes_.clear();
  has_bit_patterns_ = has_decimals_ = false;
  int64_t listed = 0;
  in_.Expect('{');
  in_.RefuseElision();
  in_.ListUntil('}', [&] {
    ReadNumber(spec.element);
    ++listed;
  });
  const bool is_sub_byte = BitsOf(spec.element) < 8;
  const int64_t wanted = IsComplex(spec.element) ? 2 * count : count;
  if (listed != wanted &&
      !(is_sub_byte && static_cast<uint64_t>(listed) == BytesOf(spec.element, count))) {
    in_.Fail(start, "the dims call for ", wanted, " numbers, but there are ", listed);
  }
  if (!in_.ok()) return;
  if (is_sub_byte) PackSubBytes(spec.element, count, start);

  char* data = nullptr;
  if (bytes_.size() <= kMaxArenaBytes) {
    spec.bytes = data = model_.arena().AllocateArray<char>(std::max<size_t>(bytes_.size(), 1));
  } else {
    auto buffer = std::make_shared<Buffer>(bytes_.size());
    data = buffer->data();
    spec.blob = std::move(buffer);
  }
  bytes_.copy(data, bytes_.size());
}

}  // namespace graft::syntax
