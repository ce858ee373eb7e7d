#include "graft/tests/directives.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "graft/ir/status.h"

namespace graft::testing {

std::optional<std::string> Directives::Text(std::string_view key) {
  std::optional<std::string> text;
  for (Entry* entry : entries_) {
    if (entry->key != key) continue;
    entry->was_read = true;
    text = entry->value;
  }
  return text;
}

bool Directives::Flag(std::string_view key) {
  const std::string text = Text(key).value_or("false");
  if (text.empty() || text == "true") return true;
  if (text != "false") status_.Update(Invalid(Quoted(key), " must be true or false"));
  return false;
}

std::optional<int64_t> Directives::Int(std::string_view key) {
  const std::optional<std::string> text = Text(key);
  int64_t number = 0;
  if (text && absl::SimpleAtoi(*text, &number)) return number;
  if (text) status_.Update(Invalid(Quoted(key), " must be an integer"));
  return std::nullopt;
}

std::vector<std::string> Directives::List(std::string_view key) {
  std::vector<std::string> items =
      absl::StrSplit(Text(key).value_or(""), ',', absl::SkipWhitespace());
  for (std::string& item : items) absl::StripAsciiWhitespace(&item);
  return items;
}

}  // namespace graft::testing
