#include "graft/printer/syntax/text_writer.h"

#include <algorithm>
#include <cmath>

#include "graft/ir/status.h"
#include "graft/printer/syntax/syntax.h"

namespace graft::syntax {
namespace {

// The bytes of the well-formed, printable character that `text` starts with; 0 if there is none.
size_t PrintableCharacterSize(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return lead >= ' ' && lead != 0x7F ? 1 : 0;
  const std::string_view character = text.substr(0, lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4);
  const bool is_whole = std::all_of(character.begin(), character.end(),
                                    [](char c) { return static_cast<unsigned char>(c) >= 0x80; });
  return is_whole && Printable(character) == character ? character.size() : 0;
}

}  // namespace

void TextWriter::CannotWrite(std::string_view what) {
  if (ok() && !options_.max_elements) status_ = Invalid("the text syntax cannot carry ", what);
}

absl::Status TextWriter::Finish() {
  Flush();
  return status_;
}

void TextWriter::Flush() {
  if (ok() && next_ != buffer_) status_ = sink_({buffer_, static_cast<size_t>(next_ - buffer_)});
  next_ = buffer_;
}

TextWriter& TextWriter::WriteInPieces(std::string_view text) {
  while (!text.empty()) {
    Flush();
    const size_t size = text.copy(next_, room());
    next_ += size;
    text.remove_prefix(size);
  }
  return *this;
}

void TextWriter::Float(float number) {
  if (room() < kMaxNumberSize) Flush();
  char* const start = next_;
  Number(number);
  if (std::all_of(start, next_, [](char c) { return IsDigit(c) || c == '-'; })) *this << ".0";
}

void TextWriter::String(std::string_view text) {
  // No early exit, so that the compiler can vectorize it.
  unsigned char is_special = 0;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    is_special |= static_cast<int>(byte == '"') | static_cast<int>(byte == '\\') |
                  static_cast<int>(byte < ' ') | static_cast<int>(byte > '~');
  }
  *this << '"';
  if (is_special != 0) {
    Escaped(text);
  } else {
    *this << text;
  }
  *this << '"';
}

void TextWriter::Escaped(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text.front());
    const size_t size = options_.escape_controls ? PrintableCharacterSize(text) : 1;
    if (byte == '"' || byte == '\\') *this << '\\';
    if (size == 0) *this << "\\x" << kHex[byte / 16] << kHex[byte % 16];
    *this << text.substr(0, size);
    text.remove_prefix(std::max<size_t>(size, 1));
  }
}

void TextWriter::Name(std::string_view name) {
  if (IsWord(name)) {
    *this << name;
  } else {
    String(name);
  }
}

void TextWriter::Properties(absl::Span<const Property> properties) {
  *this << '[';
  for (const Property& property : properties) {
    if (&property != properties.data()) *this << ", ";
    String(property.key);
    *this << ": ";
    String(property.value);
  }
  *this << ']';
}

// Types.

void TextWriter::WriteElementType(ElementType element) {
  const auto number = static_cast<int32_t>(element);
  if (number < 0 || number >= kNumElementTypes) CannotWrite(StrCat("the element type ", number));
  *this << NameOf(element);
}

void TextWriter::WriteTensorType(const Type& type) {
  WriteElementType(type.element());
  if (type.rank() == 0) return;
  *this << '[';
  for (const Dim& dim : type.dims()) {
    if (&dim != type.dims().data()) *this << ',';
    if (dim.is_number()) {
      Number(dim.number());
    } else if (dim.is_unknown() || dim.expr()->has_unnamed_symbol) {
      *this << '?';
    } else if (dim.expr()->kind == DimExpr::Kind::kSymbol) {
      Name(dim.expr()->name);
    } else {
      String(ToString(dim));
    }
  }
  *this << ']';
}

void TextWriter::WriteType(const Type& type) {
  switch (type.kind()) {
    case Type::Kind::kUnknown:
      *this << '?';
      return;
    case Type::Kind::kTensor:
      return WriteTensorType(type);
    case Type::Kind::kSparseTensor:
      *this << "sparse_tensor(";
      WriteTensorType(type);
      break;
    case Type::Kind::kSequence:
    case Type::Kind::kOptional:
      *this << (type.kind() == Type::Kind::kSequence ? "seq(" : "optional(");
      WriteType(type.inner());
      break;
    case Type::Kind::kMap:
      *this << "map(";
      WriteElementType(type.element());
      *this << ", ";
      WriteType(type.inner());
      break;
    case Type::Kind::kOpaque:
      *this << "opaque(";
      String(type.opaque_domain());
      *this << ", ";
      String(type.opaque_name());
      break;
  }
  *this << ')';
}

// Tensors.

bool TextWriter::IsReference(const Tensor& tensor) const {
  return !options_.embed_external_data && !tensor.external_data().empty();
}

void TextWriter::WriteTypeOf(const Tensor& tensor) {
  if (tensor.is_sparse()) *this << "sparse_tensor(";
  WriteTensorType(tensor.type());
  if (tensor.is_sparse()) *this << ')';
}

void TextWriter::WriteTensor(const Tensor& tensor) {
  WriteTypeOf(tensor);
  // ONNX's parser takes no quoted name here, and nothing refers to this one.
  if (IsWord(tensor.name())) *this << ' ' << tensor.name();
  *this << (IsReference(tensor) ? " = " : " ");
  WriteData(tensor);
}

void TextWriter::WriteData(const Tensor& tensor) {
  if (IsReference(tensor)) return Properties(tensor.external_data());
  *this << '{';
  if (tensor.is_sparse()) {
    WriteTensor(*tensor.sparse_values());
    if (tensor.sparse_indices() != nullptr) {
      *this << ", ";
      WriteTensor(*tensor.sparse_indices());
    }
  } else if (options_.max_elements && tensor.count() > *options_.max_elements) {
    *this << "...";
  } else if (tensor.element() == ElementType::kString) {
    for (const std::string_view& text : tensor.strings()) {
      if (&text != tensor.strings().data()) *this << ", ";
      String(text);
    }
  } else if (BitsOf(tensor.element()) == 0) {
    CannotWrite("a tensor without an element type");
    *this << "...";
  } else {
    WriteNumbers(tensor);
  }
  *this << '}';
}

void TextWriter::WriteNumbers(const Tensor& tensor) {
  char chunk[size_t{1} << 14];
  for (uint64_t offset = 0; offset < tensor.byte_size() && ok(); offset += sizeof chunk) {
    const size_t size = std::min<uint64_t>(sizeof chunk, tensor.byte_size() - offset);
    status_ = tensor.Read(offset, {chunk, size});
    if (!ok()) return;
    if (offset > 0) *this << ", ";
    WriteNumbers(tensor.element(), {chunk, size});
  }
}

template <typename T>
void TextWriter::WriteEach(std::string_view bytes) {
  for (size_t offset = 0; offset < bytes.size(); offset += sizeof(T)) {
    T number;
    std::memcpy(&number, &bytes[offset], sizeof number);
    if (offset > 0) *this << ',' << ' ';
    Number(number);
  }
}

// As in ONNX, narrow floats are bit patterns and sub-byte elements are packed bytes.
void TextWriter::WriteNumbers(ElementType element, std::string_view bytes) {
  switch (element) {
    case ElementType::kFloat:
    case ElementType::kComplex64:
      return WriteEach<float>(bytes);
    case ElementType::kDouble:
    case ElementType::kComplex128:
      return WriteEach<double>(bytes);
    case ElementType::kInt8:
      return WriteEach<int8_t>(bytes);
    case ElementType::kInt16:
      return WriteEach<int16_t>(bytes);
    case ElementType::kInt32:
      return WriteEach<int32_t>(bytes);
    case ElementType::kInt64:
      return WriteEach<int64_t>(bytes);
    case ElementType::kUint32:
      return WriteEach<uint32_t>(bytes);
    case ElementType::kUint64:
      return WriteEach<uint64_t>(bytes);
    default:
      return BitsOf(element) == 16 ? WriteEach<uint16_t>(bytes) : WriteEach<uint8_t>(bytes);
  }
}

}  // namespace graft::syntax
