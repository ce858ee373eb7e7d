// The tokens of protobuf's text format.

#ifndef GRAFT_SERIALIZATION_TEXTPROTO_LEXER_H_
#define GRAFT_SERIALIZATION_TEXTPROTO_LEXER_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace graft::wire {

// Always stands at the start of a token. After an error it stands at the end of the text.
class TextLexer {
 public:
  explicit TextLexer(std::string_view text);

  bool at_end() const { return position_ == text_.size(); }
  size_t position() const { return position_; }
  char Peek() const { return at_end() ? '\0' : text_[position_]; }
  bool AtString() const { return Peek() == '"' || Peek() == '\''; }

  // Takes the punctuation `c` if it comes next.
  bool Take(char c);
  // Takes an identifier or a number without its sign. Empty if neither comes next.
  std::string_view TakeWord();
  // Takes a run of adjacent quoted strings, and appends the bytes they stand for.
  void TakeStrings(std::string& bytes);

  // Keeps the first error.
  void Fail(size_t position, std::string_view cause);
  // Fails with "expected WHAT, found ...", about the token at `position`.
  void FailExpecting(size_t position, std::string_view what);
  bool failed() const { return !cause_.empty(); }
  absl::Status Error(std::string_view name) const;

 private:
  void SkipBlanks();
  size_t WordEnd(size_t start) const;
  void TakeString(std::string& bytes);
  void TakeEscape(std::string& bytes);
  void TakeCodePoint(size_t escape, int digits, std::string& bytes);
  // Takes up to `most` digits and returns how many there were.
  int TakeDigits(uint32_t base, int most, uint32_t& value);

  std::string_view text_;
  size_t position_ = 0;
  std::string cause_;
  size_t error_position_ = 0;
};

}  // namespace graft::wire

#endif  // GRAFT_SERIALIZATION_TEXTPROTO_LEXER_H_
