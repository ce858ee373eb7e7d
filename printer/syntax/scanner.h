// The tokens of the text syntax, and errors that point at them.

#ifndef GRAFT_PRINTER_SYNTAX_SCANNER_H_
#define GRAFT_PRINTER_SYNTAX_SCANNER_H_

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "graft/ir/arena.h"
#include "graft/ir/strings.h"

namespace graft::syntax {

// A cursor that always rests on the start of a token. The first error sticks and moves it to the
// end, where nothing matches, so callers need only check ok() before they act on what they read.
// Views that it returns live as long as it does.
class Scanner {
 public:
  using Position = const char*;

  Scanner(std::string_view text, std::string_view file_name, int first_line);

  bool ok() const { return status_.ok(); }
  const absl::Status& status() const { return status_; }
  template <typename... Parts>
  void Fail(Position position, const Parts&... parts) {
    if (ok()) Report(position, StrCat(parts...));
  }
  // Fails with "expected WHAT, found ...".
  void Expected(std::string_view what);
  // Fails if "..." is next, which abridged text has in place of data.
  void RefuseElision();

  Position position() const { return next_; }
  void Rewind(Position position) {
    if (ok()) next_ = position;
  }
  bool AtEnd() const { return next_ == end_; }
  void ExpectEnd();

  // NUL at the end.
  char Peek() const { return AtEnd() ? '\0' : *next_; }
  bool Take(char c) {
    if (Peek() != c) return false;
    Advance(next_ + 1);
    return true;
  }
  bool Take(std::string_view symbol);
  void Expect(char c);

  // Reads "item, item" and `close`. The list may be empty, or end in a comma.
  template <typename ReadItem>
  void ListUntil(char close, const ReadItem& read_item) {
    while (ok() && !Take(close)) {
      read_item();
      if (!Take(',') && Peek() != close) ExpectedCommaOr(close);
    }
  }

  // Empty if no word is next.
  std::string_view PeekWord() const;
  std::string_view Word();
  std::string_view String();
  bool AtName() const;
  // A word or a string. `what` says what it is for.
  std::string_view Name(std::string_view what = "a name");

  // The next token if it may be a number, inf and nan included; otherwise empty.
  std::string_view PeekNumber() const;
  // The next token is digits, with or without a sign.
  bool AtInteger() const;
  int64_t Int(int64_t min = INT64_MIN, int64_t max = INT64_MAX);
  uint64_t Uint();
  float Float();
  double Double();

 private:
  void Advance(Position to) {
    next_ = to;
    if (next_ != end_ && *next_ <= '#') SkipBlanks();
  }
  void SkipBlanks();
  void Report(Position position, std::string_view cause);
  void ExpectedCommaOr(char close);
  std::string_view Unescape(std::string_view raw);
  template <typename T>
  T Number(std::string_view what);

  Position begin_;
  Position next_;
  Position end_;
  std::string_view file_name_;
  int first_line_;
  bool has_crlf_endings_ = false;
  Arena unescaped_;
  absl::Status status_;
};

}  // namespace graft::syntax

#endif  // GRAFT_PRINTER_SYNTAX_SCANNER_H_
