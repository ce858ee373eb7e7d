// The words of the text syntax, which the parser and the printer must agree on.

#ifndef GRAFT_PRINTER_SYNTAX_SYNTAX_H_
#define GRAFT_PRINTER_SYNTAX_SYNTAX_H_

#include <algorithm>
#include <optional>
#include <string_view>

#include "graft/ir/element_type.h"

namespace graft::syntax {

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool StartsWord(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}
constexpr bool ContinuesWord(char c) { return StartsWord(c) || IsDigit(c); }

// A word needs no quotes.
inline bool IsWord(std::string_view text) {
  return !text.empty() && StartsWord(text.front()) &&
         std::all_of(text.begin(), text.end(), [](char c) { return ContinuesWord(c); });
}

inline std::optional<ElementType> ElementTypeOfWord(std::string_view word) {
  return word == "undefined" ? ElementType::kUndefined : ElementTypeNamed(word);
}

// The word starts a type that has others in parentheses.
inline bool IsTypeConstructor(std::string_view word) {
  return word == "seq" || word == "map" || word == "optional" || word == "sparse_tensor" ||
         word == "opaque";
}

inline bool IsTypeWord(std::string_view word) {
  return ElementTypeOfWord(word).has_value() || IsTypeConstructor(word);
}

}  // namespace graft::syntax

#endif  // GRAFT_PRINTER_SYNTAX_SYNTAX_H_
