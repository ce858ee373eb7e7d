#include "graft/ir/strings.h"

#include <charconv>
#include <cstddef>

namespace graft {
namespace {

constexpr size_t kMaxQuoted = 200;

// It changes the direction of the text around it, or breaks the line.
bool IsLayoutControl(char32_t code) {
  return code == 0x61c || code == 0x200e || code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

// The length of the character that starts `text`, or 0 if that is a control or is not UTF-8.
size_t PrintableLength(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < length) return 0;
  char32_t code = lead & (0x7fU >> length);
  for (size_t i = 1; i < length; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3fU);
  }
  constexpr char32_t kLeast[] = {0, 0, 0xa0, 0x800, 0x10000};  // 0x80 to 0x9f are controls.
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= kLeast[length] && code <= 0x10ffff && !is_surrogate && !IsLayoutControl(code)
             ? length
             : 0;
}

}  // namespace

void internal::Piece::AppendTo(std::string& out) const {
  char digits[32];
  const auto spell = [&](auto number) {
    const char* end = std::to_chars(digits, digits + sizeof digits, number).ptr;
    return std::string_view(digits, static_cast<size_t>(end - digits));
  };
  out += size_or_kind_ < kDouble      ? std::string_view(text_, size_or_kind_)
         : size_or_kind_ == kSigned   ? spell(static_cast<int64_t>(integer_))
         : size_or_kind_ == kUnsigned ? spell(integer_)
         : size_or_kind_ == kFloat    ? spell(float_)
                                      : spell(double_);
}

void internal::AppendPieces(std::string& out, std::initializer_list<Piece> pieces) {
  for (const Piece& piece : pieces) piece.AppendTo(out);
}

std::string internal::JoinPieces(std::initializer_list<Piece> pieces) {
  std::string out;
  AppendPieces(out, pieces);
  return out;
}

std::string Printable(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string out;
  while (!text.empty()) {
    const size_t length = PrintableLength(text);
    if (length > 0) {
      out.append(text.substr(0, length));
    } else {
      const auto byte = static_cast<unsigned char>(text[0]);
      out.append({'\\', 'x', kHex[byte >> 4], kHex[byte & 15]});
    }
    text.remove_prefix(length > 0 ? length : 1);
  }
  return out;
}

std::string Quoted(std::string_view name) {
  return StrCat("'", Printable(name.substr(0, kMaxQuoted)),
                name.size() > kMaxQuoted ? "...'" : "'");
}

}  // namespace graft
