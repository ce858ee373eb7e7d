#include "graft/printer/syntax/scanner.h"

#include <algorithm>
#include <charconv>
#include <string>
#include <system_error>
#include <type_traits>

#include "absl/strings/charconv.h"
#include "graft/ir/status.h"
#include "graft/printer/syntax/syntax.h"

namespace graft::syntax {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
// How much of a long line an error shows on either side of the caret.
constexpr size_t kExcerptReach = 60;

bool IsBlank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool ContinuesCharacter(char c) { return (static_cast<unsigned char>(c) & 0xC0) == 0x80; }

template <typename T>
auto FromChars(const char* first, const char* last, T& number) {
#ifdef _LIBCPP_VERSION  // Apple's reads floats only from macOS 26.
  if constexpr (std::is_floating_point_v<T>) {
    return absl::from_chars(first, last, number);
  } else
#endif
    return std::from_chars(first, last, number);
}

std::string_view Between(const char* from, const char* to) {
  return {from, static_cast<size_t>(to - from)};
}

size_t CountCharacters(std::string_view text) {
  return text.size() - std::count_if(text.begin(), text.end(), ContinuesCharacter);
}

std::string ShowOnOneLine(std::string_view text) {
  std::string line(text);
  std::replace_if(line.begin(), line.end(), IsBlank, ' ');
  return Printable(line);
}

// The line around `offset`, and a caret below it.
std::string Excerpt(std::string_view line, size_t offset) {
  size_t from = offset > kExcerptReach ? offset - kExcerptReach : 0;
  size_t to = std::min(line.size(), offset + kExcerptReach);
  while (from < offset && ContinuesCharacter(line[from])) ++from;
  while (to > offset && to < line.size() && ContinuesCharacter(line[to])) --to;
  const std::string before =
      StrCat(from > 0 ? "..." : "", ShowOnOneLine(line.substr(from, offset - from)));
  return StrCat("\n  ", before, ShowOnOneLine(line.substr(offset, to - offset)),
                to < line.size() ? "..." : "", "\n  ", std::string(CountCharacters(before), ' '),
                "^");
}

bool IsSpecialFloat(std::string_view word) {
  if (word.size() != 3 && word.size() != 8) return false;
  std::string lower(word);
  for (char& c : lower) c = static_cast<char>(c | 0x20);
  return lower == "inf" || lower == "nan" || lower == "infinity";
}

}  // namespace

Scanner::Scanner(std::string_view text, std::string_view file_name, int first_line)
    : file_name_(file_name), first_line_(first_line) {
  if (text.substr(0, kByteOrderMark.size()) == kByteOrderMark) {
    text.remove_prefix(kByteOrderMark.size());
  }
  begin_ = next_ = text.data();
  end_ = begin_ + text.size();
  const size_t newline = text.find('\n');
  has_crlf_endings_ = newline != std::string_view::npos && newline > 0 && text[newline - 1] == '\r';
  SkipBlanks();
  if (text.substr(0, 2) == "\xFF\xFE" || text.substr(0, 2) == "\xFE\xFF") {
    Fail(begin_, "the text is UTF-16; save it as UTF-8");
  }
}

void Scanner::SkipBlanks() {
  while (next_ != end_) {
    if (*next_ == '#') {
      next_ = std::find_if(next_, end_, [](char c) { return c == '\n' || c == '\r'; });
    } else if (IsBlank(*next_)) {
      ++next_;
    } else {
      return;
    }
  }
}

void Scanner::Report(Position position, std::string_view cause) {
  if (position == end_) {
    while (position != begin_ && IsBlank(position[-1])) --position;
  }
  Position line_start = position;
  while (line_start != begin_ && line_start[-1] != '\n') --line_start;
  const Position line_end =
      std::find_if(position, end_, [](char c) { return c == '\n' || c == '\r'; });
  const std::string_view before = Between(line_start, position);
  status_ =
      Invalid(Printable(file_name_), file_name_.empty() ? "" : ":",
              first_line_ + std::count(begin_, line_start, '\n'), ":", CountCharacters(before) + 1,
              ": ", cause, Excerpt(Between(line_start, line_end), before.size()));
  next_ = end_;
}

void Scanner::Expected(std::string_view what) {
  if (AtEnd()) return Fail(next_, "expected ", what, ", found the end of the text");
  if (Peek() == '"') return Fail(next_, "expected ", what, ", found a string");
  std::string_view found = PeekNumber();
  if (found.empty()) found = PeekWord();
  if (found.empty()) found = Between(next_, std::find_if_not(next_ + 1, end_, ContinuesCharacter));
  Fail(next_, "expected ", what, ", found ", Quoted(found));
}

void Scanner::ExpectedCommaOr(char close) {
  Expected(StrCat("',' or '", std::string_view(&close, 1), "'"));
}

void Scanner::RefuseElision() {
  const Position start = next_;
  if (Take("..."))
    Fail(start, "this data was elided; print the model with `max_elements=None` to keep it");
}

void Scanner::ExpectEnd() {
  if (!AtEnd()) Expected("the end of the text");
}

void Scanner::Expect(char c) {
  if (!Take(c)) Expected(StrCat("'", std::string_view(&c, 1), "'"));
}

bool Scanner::Take(std::string_view symbol) {
  if (Between(next_, end_).substr(0, symbol.size()) != symbol) return false;
  Advance(next_ + symbol.size());
  return true;
}

std::string_view Scanner::PeekWord() const {
  if (!StartsWord(Peek())) return {};
  Position last = next_;
  while (last != end_ && ContinuesWord(*last)) ++last;
  return Between(next_, last);
}

std::string_view Scanner::Word() {
  const std::string_view word = PeekWord();
  Advance(next_ + word.size());
  return word;
}

std::string_view Scanner::String() {
  if (Peek() != '"') {
    Expected("a string in double quotes");
    return {};
  }
  bool is_plain = true;
  Position last = next_ + 1;
  for (; last != end_ && *last != '"'; ++last) {
    if (*last == '\\' || *last == '\r') is_plain = false;
    if (*last == '\\' && last + 1 != end_) ++last;
  }
  if (last == end_) {
    Fail(next_, "this string never ends");
    return {};
  }
  const std::string_view raw = Between(next_ + 1, last);
  Advance(last + 1);
  return is_plain ? raw : Unescape(raw);
}

std::string_view Scanner::Unescape(std::string_view raw) {
  char* const start = unescaped_.AllocateArray<char>(raw.size());
  char* out = start;
  for (size_t i = 0; i < raw.size(); ++i) {
    if (has_crlf_endings_ && raw.substr(i, 2) == "\r\n") continue;
    if (raw[i] == '\\') {
      ++i;
      uint8_t byte = 0;
      if (raw[i] == 'x' && i + 2 < raw.size() &&
          std::from_chars(&raw[i + 1], &raw[i + 1] + 2, byte, 16).ptr == &raw[i + 1] + 2) {
        *out++ = static_cast<char>(byte);
        i += 2;
        continue;
      }
    }
    *out++ = raw[i];
  }
  return Between(start, out);
}

bool Scanner::AtName() const { return Peek() == '"' || StartsWord(Peek()); }

std::string_view Scanner::Name(std::string_view what) {
  if (Peek() == '"') return String();
  const std::string_view word = Word();
  if (word.empty()) Expected(what);
  return word;
}

std::string_view Scanner::PeekNumber() const {
  const Position body = next_ + (Peek() == '-' || Peek() == '+' ? 1 : 0);
  if (body == end_) return {};
  Position last = body;
  for (; last != end_; ++last) {
    const bool signs_exponent =
        (*last == '-' || *last == '+') && last != body && (last[-1] | 0x20) == 'e';
    if (!ContinuesWord(*last) && *last != '.' && !signs_exponent) break;
  }
  const bool fits = IsDigit(*body) || *body == '.' || IsSpecialFloat(Between(body, last));
  return fits ? Between(next_, last) : std::string_view();
}

bool Scanner::AtInteger() const {
  const std::string_view token = PeekNumber();
  return !token.empty() && token.front() != '.' && IsDigit(token.back()) &&
         std::all_of(token.begin() + 1, token.end(), IsDigit);
}

template <typename T>
T Scanner::Number(std::string_view what) {
  const std::string_view token = PeekNumber();
  T number = 0;
  if (token.empty()) {
    Expected(what);
    return number;
  }
  const Position last = token.data() + token.size();
  const auto [stop, error] = FromChars(next_ + (Peek() == '+' ? 1 : 0), last, number);
  if (stop != last) {
    Expected(what);
  } else if (error != std::errc()) {
    Fail(next_, Quoted(token), " is out of range for ", what);
  } else {
    Advance(last);
  }
  return number;
}

int64_t Scanner::Int(int64_t min, int64_t max) {
  const Position start = next_;
  const auto number = Number<int64_t>("an integer");
  if (number >= min && number <= max) return number;
  Fail(start, number, " is out of range: it must be from ", min, " to ", max);
  return min;
}

uint64_t Scanner::Uint() { return Number<uint64_t>("an unsigned integer"); }
float Scanner::Float() { return Number<float>("a float"); }
double Scanner::Double() { return Number<double>("a double"); }

}  // namespace graft::syntax
