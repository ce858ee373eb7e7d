// String helpers that take std::string_view, which some builds of Abseil's own do not.

#ifndef GRAFT_IR_STRINGS_H_
#define GRAFT_IR_STRINGS_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

namespace graft {
namespace internal {

// One argument of StrCat. Numbers are formatted out of line, which keeps the many call sites small.
class Piece {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Piece(std::string_view text) : text_(text.data()), size_or_kind_(text.size()) {}
  Piece(const std::string& text) : Piece(std::string_view(text)) {}
  Piece(const char* text) : Piece(std::string_view(text)) {}
  Piece(float number) : float_(number), size_or_kind_(kFloat) {}
  Piece(double number) : double_(number), size_or_kind_(kDouble) {}
  template <typename Integer, std::enable_if_t<std::is_integral_v<Integer>, bool> = true>
  Piece(Integer number)
      : integer_(static_cast<uint64_t>(number)),
        size_or_kind_(std::is_signed_v<Integer> ? kSigned : kUnsigned) {
    static_assert(!std::is_same_v<Integer, char> && !std::is_same_v<Integer, bool>,
                  "pass a string");
  }
  // NOLINTEND(google-explicit-constructor)

  void AppendTo(std::string& out) const;

 private:
  static constexpr size_t kSigned = SIZE_MAX;
  static constexpr size_t kUnsigned = SIZE_MAX - 1;
  static constexpr size_t kFloat = SIZE_MAX - 2;
  static constexpr size_t kDouble = SIZE_MAX - 3;

  union {
    const char* text_;
    uint64_t integer_;
    float float_;
    double double_;
  };
  size_t size_or_kind_;
};

void AppendPieces(std::string& out, std::initializer_list<Piece> pieces);
std::string JoinPieces(std::initializer_list<Piece> pieces);

}  // namespace internal

// Appends strings and numbers to `out`.
template <typename... Parts>
void StrAppend(std::string& out, const Parts&... parts) {
  internal::AppendPieces(out, {internal::Piece(parts)...});
}

// Joins strings and numbers.
template <typename... Parts>
std::string StrCat(const Parts&... parts) {
  return internal::JoinPieces({internal::Piece(parts)...});
}

// `text` with control characters and invalid UTF-8 escaped, so that a terminal shows it as text.
std::string Printable(std::string_view text);

// A model's name as a message shows it: printable, in single quotes, and cut short if it is long.
[[gnu::cold]] std::string Quoted(std::string_view name);

}  // namespace graft

#endif  // GRAFT_IR_STRINGS_H_
