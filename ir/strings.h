// String helpers that take std::string_view, which some builds of Abseil's own do not.

#ifndef GRAFT_IR_STRINGS_H_
#define GRAFT_IR_STRINGS_H_

#include <charconv>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

namespace graft {
namespace internal {

// One argument of StrCat, seen as text.
class Piece {
 public:
  Piece(std::string_view text) : text_(text) {}    // NOLINT(google-explicit-constructor)
  Piece(const std::string& text) : text_(text) {}  // NOLINT(google-explicit-constructor)
  Piece(const char* text) : text_(text) {}         // NOLINT(google-explicit-constructor)
  template <typename Number, std::enable_if_t<std::is_arithmetic_v<Number>, bool> = true>
  Piece(Number number) {  // NOLINT(google-explicit-constructor)
    static_assert(!std::is_same_v<Number, char>, "pass a string, not a character");
    const char* end = std::to_chars(digits_, digits_ + sizeof digits_, number).ptr;
    text_ = {digits_, static_cast<size_t>(end - digits_)};
  }
  Piece(const Piece&) = delete;
  Piece& operator=(const Piece&) = delete;

  std::string_view text() const { return text_; }

 private:
  std::string_view text_;
  char digits_[32];
};

void AppendPieces(std::string& out, std::initializer_list<std::string_view> pieces);

}  // namespace internal

// Appends strings and numbers to `out`.
template <typename... Parts>
void StrAppend(std::string& out, const Parts&... parts) {
  internal::AppendPieces(out, {internal::Piece(parts).text()...});
}

// Joins strings and numbers.
template <typename... Parts>
std::string StrCat(const Parts&... parts) {
  std::string out;
  StrAppend(out, parts...);
  return out;
}

// `text` with control characters and invalid UTF-8 escaped, so that a terminal shows it as text.
std::string Printable(std::string_view text);

// A model's name as a message shows it: printable, in single quotes, and cut short if it is long.
std::string Quoted(std::string_view name);

}  // namespace graft

#endif  // GRAFT_IR_STRINGS_H_
