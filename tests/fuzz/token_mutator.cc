// A libFuzzer mutator for models as text. It swaps a token for another of its kind, so that most
// mutants parse and reach the passes, which few do after a change of bytes.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "graft/ir/element_type.h"
#include "graft/ir/op.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace graft {
namespace {

constexpr std::string_view kNumbers[] = {"0",
                                         "1",
                                         "-1",
                                         "2",
                                         "-2",
                                         "3",
                                         "4",
                                         "7",
                                         "11",
                                         "13",
                                         "23",
                                         "64",
                                         "65",
                                         "-65",
                                         "0, 0",
                                         "1, 1",
                                         "",
                                         "2147483647",
                                         "2147483648",
                                         "-2147483649",
                                         "4294967296",
                                         "9223372036854775807",
                                         "-9223372036854775808",
                                         "4611686018427387904",
                                         "36028797018963968"};

enum class Kind : uint8_t { kNumber, kOperator, kElement, kName };

struct Token {
  std::string_view text;
  Kind kind;
};

Kind KindOf(std::string_view word) {
  if (word[0] == '-' || absl::ascii_isdigit(word[0])) return Kind::kNumber;
  if (OpNamed(kOnnxDomain, word) != Op::kOther) return Kind::kOperator;
  return ElementTypeNamed(word) ? Kind::kElement : Kind::kName;
}

std::vector<Token> TokensOf(std::string_view text) {
  const auto is_in_word = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-'; };
  std::vector<Token> tokens;
  for (size_t end = 0; end < text.size(); ++end) {
    const size_t start = end;
    if (text[start] == '#') end = std::min(text.find('\n', start), text.size());
    if (!is_in_word(text[start])) continue;
    while (end < text.size() && is_in_word(text[end])) ++end;
    const std::string_view word = text.substr(start, end - start);
    tokens.push_back({word, KindOf(word)});
  }
  return tokens;
}

std::string_view Substitute(Kind kind, const std::vector<Token>& tokens, std::minstd_rand& random) {
  if (kind == Kind::kNumber) return kNumbers[random() % std::size(kNumbers)];
  if (kind == Kind::kOperator) return NameOf(static_cast<Op>(random() % kNumOps));
  if (kind == Kind::kElement) return NameOf(static_cast<ElementType>(random() % kNumElementTypes));
  const Token& other = tokens[random() % tokens.size()];
  return other.kind == Kind::kName ? other.text : "";
}

std::string Mutated(std::string_view text, std::minstd_rand& random) {
  const std::vector<Token> tokens = TokensOf(text);
  if (tokens.empty()) return "";
  const Token& token = tokens[random() % tokens.size()];
  const std::string_view substitute = Substitute(token.kind, tokens, random);
  const bool everywhere = token.kind != Kind::kName && random() % 2 == 0;
  std::string result;
  const char* copied = text.data();
  for (const Token& other : tokens) {
    if (everywhere ? other.text != token.text : &other != &token) continue;
    result.append(copied, other.text.data()).append(substitute);
    copied = other.text.data() + other.text.size();
  }
  return result.append(copied, text.data() + text.size());
}

}  // namespace
}  // namespace graft

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  std::minstd_rand random(seed);
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const bool is_text = std::all_of(input.begin(), input.end(), [](char c) {
    return absl::ascii_isprint(c) || absl::ascii_isspace(c);
  });
  const std::string mutant = is_text && random() % 8 != 0 ? graft::Mutated(input, random) : "";
  if (mutant.empty() || mutant.size() > max_size) return LLVMFuzzerMutate(data, size, max_size);
  std::copy(mutant.begin(), mutant.end(), data);
  return mutant.size();
}
