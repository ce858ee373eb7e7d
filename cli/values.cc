#include "graft/cli/values.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "graft/ir/status.h"

namespace graft::cli {
namespace {

constexpr size_t kMaxTextFileBytes = size_t{64} << 20;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kSpaces = " \t\r\n";

std::string_view Trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

// Takes what comes before the first separator, and the separator, off `text`.
std::string_view TakeUntil(std::string_view& text, std::string_view separators) {
  const std::string_view head = text.substr(0, text.find_first_of(separators));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

std::string_view WithoutComment(std::string_view line) {
  for (size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '#' && (at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t')) {
      return line.substr(0, at);
    }
  }
  return line;
}

bool IsWord(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](char letter) {
    return absl::ascii_isalnum(static_cast<unsigned char>(letter)) ||
           std::string_view("_-.:/").find(letter) != std::string_view::npos;
  });
}

absl::Status AppendItems(std::string_view text, Items kind, std::vector<std::string>& items) {
  while (!text.empty()) {
    const std::string_view item = Trim(TakeUntil(text, kind == Items::kWords ? ",; \t\n" : ",\n"));
    if (kind == Items::kWords && !IsWord(item)) {
      return Invalid(Quoted(item), " is not a name: it may have ASCII letters, digits and _-.:/");
    }
    if (!item.empty()) items.emplace_back(item);
  }
  return absl::OkStatus();
}

absl::Status AppendFile(const std::string& path, Items kind, std::vector<std::string>& items) {
  const absl::StatusOr<std::string> contents = ReadTextFile(path);
  if (!contents.ok()) return Within(path, contents.status());
  std::string_view text = *contents;
  for (int number = 1; !text.empty(); ++number) {
    std::string_view line = TakeUntil(text, "\r\n");
    if (!text.empty() && text.front() == '\n' && text.data()[-1] == '\r') text.remove_prefix(1);
    // Files that were joined have one in the middle.
    if (line.substr(0, kByteOrderMark.size()) == kByteOrderMark) {
      line.remove_prefix(kByteOrderMark.size());
    }
    const absl::Status status = AppendItems(WithoutComment(line), kind, items);
    if (!status.ok()) return Within(StrCat(path, ":", number), status);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<int64_t> ParseInteger(std::string_view text, int64_t least) {
  int64_t number = 0;
  if (!absl::SimpleAtoi(std::string(text), &number) || number < least) {
    return Invalid(Quoted(text), " is not a whole number from ", least, " up");
  }
  return number;
}

absl::StatusOr<uint64_t> ParseBytes(std::string_view text) {
  struct Unit {
    std::string_view name;
    uint64_t bytes;
  };
  static constexpr Unit kUnits[] = {
      {"", 1},        {"b", 1},         {"k", 1 << 10},        {"kib", 1 << 10},
      {"kb", 1'000},  {"m", 1 << 20},   {"mib", 1 << 20},      {"mb", 1'000'000},
      {"g", 1 << 30}, {"gib", 1 << 30}, {"gb", 1'000'000'000},
  };
  text = Trim(text);
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::string name = absl::AsciiStrToLower(std::string(Trim(text.substr(digits))));
  uint64_t number = 0;
  if (absl::SimpleAtoi(std::string(text.substr(0, digits)), &number)) {
    for (const Unit& unit : kUnits) {
      if (unit.name == name && number <= std::numeric_limits<uint64_t>::max() / unit.bytes) {
        return number * unit.bytes;
      }
    }
  }
  return Invalid(Quoted(text), " is not a size such as 4096, 64KiB or 10MB");
}

absl::StatusOr<std::string> ReadTextFile(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "rb");
  if (file == nullptr) return Invalid("cannot open: ", std::strerror(errno));
  std::string text;
  char block[1 << 14];
  while (text.size() <= kMaxTextFileBytes && std::feof(file) == 0 && std::ferror(file) == 0) {
    text.append(block, std::fread(block, 1, sizeof block, file));
  }
  const int error = std::ferror(file) != 0 ? errno : 0;
  std::fclose(file);
  if (error != 0) return Invalid("cannot read: ", std::strerror(error));
  if (text.size() > kMaxTextFileBytes) return Invalid("a text file may have at most 64 MiB");
  if (text.find('\0') != std::string::npos) {
    return Invalid("it is UTF-16 or binary; save it as UTF-8 text");
  }
  return text;
}

absl::Status AppendList(std::string_view text, Items kind, std::vector<std::string>& items) {
  const size_t before = items.size();
  const bool is_file = !text.empty() && text.front() == '@';
  GRAFT_RETURN_IF_ERROR(is_file ? AppendFile(std::string(text.substr(1)), kind, items)
                                : AppendItems(text, kind, items));
  return items.size() > before ? absl::OkStatus() : Invalid(Quoted(text), " lists nothing");
}

}  // namespace graft::cli
