// Buffered output of the text syntax's tokens, types and tensors.

#ifndef GRAFT_PRINTER_SYNTAX_TEXT_WRITER_H_
#define GRAFT_PRINTER_SYNTAX_TEXT_WRITER_H_

#include <charconv>
#include <cstring>
#include <string_view>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "graft/ir/tensor.h"
#include "graft/printer/printer.h"
#include "graft/printer/syntax/float_text.h"

namespace graft::syntax {

// The first error sticks, and nothing reaches the sink after it. Long loops should check ok().
class TextWriter {
 public:
  TextWriter(TextSink sink, const PrintOptions& options) : sink_(sink), options_(options) {}
  TextWriter(const TextWriter&) = delete;
  TextWriter& operator=(const TextWriter&) = delete;

  bool ok() const { return status_.ok(); }
  // Meets something that the syntax cannot carry: an error, unless the text is abridged anyway.
  void CannotWrite(std::string_view what);
  absl::Status Finish();

  TextWriter& operator<<(char c) {
    if (next_ == end()) Flush();
    *next_++ = c;
    return *this;
  }
  TextWriter& operator<<(std::string_view text) {
    if (text.size() > room()) return WriteInPieces(text);
    next_ += text.copy(next_, text.size());
    return *this;
  }
  // A float in the fewest digits that read back exactly.
  template <typename T>
  void Number(T number) {
    if (room() < kMaxNumberSize) Flush();
    next_ = std::to_chars(next_, end(), number).ptr;
  }
  void Number(float number) {
    if (room() < kFloatRoom) Flush();
    next_ = WriteFloat(number, next_);
  }
  // The same, but never in a form that reads as an integer.
  void Float(float number);
  void String(std::string_view text);
  // In quotes unless it is a word.
  void Name(std::string_view name);
  void Properties(absl::Span<const Property> properties);

  void WriteType(const Type& type);
  // "float[2] name {1, 2}", as in an attribute.
  void WriteTensor(const Tensor& tensor);
  void WriteTypeOf(const Tensor& tensor);
  void WriteData(const Tensor& tensor);

 private:
  static constexpr size_t kMaxNumberSize = 40;

  char* end() { return buffer_ + sizeof buffer_; }
  size_t room() { return static_cast<size_t>(end() - next_); }
  void Flush();
  TextWriter& WriteInPieces(std::string_view text);
  void Escaped(std::string_view text);
  void WriteElementType(ElementType element);
  void WriteTensorType(const Type& type);
  bool IsReference(const Tensor& tensor) const;
  void WriteNumbers(const Tensor& tensor);
  void WriteNumbers(ElementType element, std::string_view bytes);
  template <typename T>
  void WriteEach(std::string_view bytes);

  TextSink sink_;
  const PrintOptions& options_;
  absl::Status status_;
  char* next_ = buffer_;
  char buffer_[size_t{1} << 16];
};

}  // namespace graft::syntax

#endif  // GRAFT_PRINTER_SYNTAX_TEXT_WRITER_H_
