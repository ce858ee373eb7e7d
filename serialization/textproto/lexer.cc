#include "graft/serialization/textproto/lexer.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "graft/ir/strings.h"

namespace graft::wire {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr size_t kShownBytes = 60;  // Of a word, and of a line on each side of the caret.

bool ContinuesCharacter(char c) { return (c & 0xC0) == 0x80; }

size_t CountCharacters(std::string_view text) {
  return text.size() - std::count_if(text.begin(), text.end(), ContinuesCharacter);
}

// Printable, and as wide as it has characters.
std::string Shown(std::string_view text) {
  std::string spaced(text);
  std::replace(spaced.begin(), spaced.end(), '\t', ' ');
  return Printable(spaced);
}

void AppendUtf8(uint32_t code, std::string& bytes) {
  if (code < 0x80) return bytes.push_back(static_cast<char>(code));
  const int tail = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  bytes.push_back(static_cast<char>(0xFF80U >> tail | code >> (6 * tail)));
  for (int i = tail - 1; i >= 0; --i) {
    bytes.push_back(static_cast<char>(0x80 | (code >> (6 * i) & 0x3F)));
  }
}

}  // namespace

TextLexer::TextLexer(std::string_view text) : text_(text) {
  if (text_.substr(0, kByteOrderMark.size()) == kByteOrderMark) {
    text_.remove_prefix(kByteOrderMark.size());
  }
  SkipBlanks();
}

void TextLexer::SkipBlanks() {
  while (!at_end()) {
    const char c = text_[position_];
    if (c == '#') {
      position_ = std::min(text_.find('\n', position_), text_.size());
      continue;
    }
    if (!absl::ascii_isspace(c)) return;
    ++position_;
  }
}

bool TextLexer::Take(char c) {
  if (Peek() != c) return false;
  ++position_;
  SkipBlanks();
  return true;
}

size_t TextLexer::WordEnd(size_t start) const {
  size_t end = start;
  for (; end < text_.size(); ++end) {
    const char c = text_[end];
    if (absl::ascii_isalnum(c) || c == '_' || c == '.') continue;
    const bool signs_exponent = (c == '-' || c == '+') && end > start &&
                                absl::ascii_tolower(text_[end - 1]) == 'e' &&
                                !absl::ascii_isalpha(text_[start]);
    if (!signs_exponent) break;
  }
  return end;
}

std::string_view TextLexer::TakeWord() {
  const std::string_view word = text_.substr(position_, WordEnd(position_) - position_);
  position_ += word.size();
  SkipBlanks();
  return word;
}

void TextLexer::TakeStrings(std::string& bytes) {
  if (!AtString()) FailExpecting(position_, "a quoted string");
  while (AtString()) {
    TakeString(bytes);
    SkipBlanks();
  }
}

void TextLexer::TakeString(std::string& bytes) {
  const size_t start = position_;
  const char quote = text_[position_++];
  while (!at_end() && text_[position_] != '\n') {
    const char c = text_[position_++];
    if (c == quote) return;
    if (c == '\\') {
      TakeEscape(bytes);
    } else {
      bytes.push_back(c);
    }
  }
  Fail(start, "this string does not end on its line");
}

void TextLexer::TakeEscape(std::string& bytes) {
  constexpr std::string_view kLetters = "abfnrtv?\\'\"";
  constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v?\\'\"";
  const size_t escape = position_ - 1;
  uint32_t value = 0;
  if (TakeDigits(8, 3, value) > 0) {
    if (value > 0xFF) return Fail(escape, "an octal escape is at most \\377");
    return bytes.push_back(static_cast<char>(value));
  }
  if (at_end()) return;
  const char letter = text_[position_++];
  if (letter == 'u' || letter == 'U') return TakeCodePoint(escape, letter == 'u' ? 4 : 8, bytes);
  if ((letter == 'x' || letter == 'X') && TakeDigits(16, 2, value) > 0) {
    return bytes.push_back(static_cast<char>(value));
  }
  const size_t index = kLetters.find(letter);
  if (index == std::string_view::npos) return Fail(escape, "unknown escape sequence");
  bytes.push_back(kMeanings[index]);
}

void TextLexer::TakeCodePoint(size_t escape, int digits, std::string& bytes) {
  uint32_t code = 0;
  bool valid = TakeDigits(16, digits, code) == digits;
  if (valid && code >> 10 == 0xD800 >> 10 && text_.substr(position_, 2) == "\\u") {
    position_ += 2;
    uint32_t low = 0;
    valid = TakeDigits(16, 4, low) == 4 && low >> 10 == 0xDC00 >> 10;
    code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
  }
  if (!valid || code > 0x10FFFF || code >> 11 == 0xD800 >> 11) {
    return Fail(escape, "this escape is not a Unicode character");
  }
  AppendUtf8(code, bytes);
}

int TextLexer::TakeDigits(uint32_t base, int most, uint32_t& value) {
  int count = 0;
  for (; count < most && absl::ascii_isxdigit(Peek()); ++count, ++position_) {
    const char c = absl::ascii_tolower(Peek());
    const auto digit = static_cast<uint32_t>(c <= '9' ? c - '0' : c - 'a' + 10);
    if (digit >= base) break;
    value = value * base + digit;
  }
  return count;
}

void TextLexer::Fail(size_t position, std::string_view cause) {
  if (!failed()) {
    cause_ = cause;
    error_position_ = position;
  }
  position_ = text_.size();
}

void TextLexer::FailExpecting(size_t position, std::string_view what) {
  if (position == text_.size()) {
    return Fail(position, StrCat("expected ", what, ", found the end of the text"));
  }
  size_t end = std::max(WordEnd(position + (text_[position] == '-' ? 1 : 0)), position + 1);
  while (end < text_.size() && ContinuesCharacter(text_[end])) ++end;
  const std::string_view found = text_.substr(position, std::min(end - position, kShownBytes));
  Fail(position, StrCat("expected ", what, ", found '", Printable(found), "'"));
}

absl::Status TextLexer::Error(std::string_view name) const {
  std::string_view before = text_.substr(0, error_position_);
  const size_t line = 1 + std::count(before.begin(), before.end(), '\n');
  before.remove_prefix(before.rfind('\n') + 1);
  const size_t column = 1 + CountCharacters(before);

  const bool clipped = before.size() > kShownBytes;
  if (clipped) before.remove_prefix(before.size() - kShownBytes);
  const std::string left = StrCat(clipped ? "..." : "", Shown(before));
  std::string_view after = text_.substr(error_position_, kShownBytes);
  after = after.substr(0, after.find_first_of("\r\n"));
  return absl::InvalidArgumentError(StrCat(Printable(name), ":", line, ":", column, ": ", cause_,
                                           "\n", left, Shown(after), "\n",
                                           std::string(CountCharacters(left), ' '), "^"));
}

}  // namespace graft::wire
