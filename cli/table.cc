#include "graft/cli/table.h"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "graft/ir/strings.h"

namespace graft::cli {
namespace {

// A longer cell pushes only its own row aside, so that one long name cannot pad every row.
constexpr size_t kMaxColumnWidth = 48;

size_t WidthOf(std::string_view text) {
  const auto starts_character = [](char byte) { return (byte & 0xC0) != 0x80; };
  return static_cast<size_t>(std::count_if(text.begin(), text.end(), starts_character));
}

std::string WithUnit(double number, int decimals, const char* unit) {
  char text[64];
  std::snprintf(text, sizeof text, "%.*f %s", decimals, number, unit);
  return text;
}

}  // namespace

void Table::Add(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = Printable(cell);
  rows_.push_back(std::move(cells));
}

std::string Table::ToString() const {
  std::vector<size_t> widths(alignments_.size());
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], std::min(WidthOf(row[i]), kMaxColumnWidth));
    }
  }
  std::string text;
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) {
      const size_t padding = widths[i] - std::min(widths[i], WidthOf(row[i]));
      if (alignments_[i] == 'r') text.append(padding, ' ');
      text += row[i];
      text.append(alignments_[i] == 'r' ? 2 : padding + 2, ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string FormatCount(uint64_t count) {
  std::string text = StrCat(count);
  for (size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

std::string FormatBytes(uint64_t bytes) {
  const char* unit = "B";
  auto size = static_cast<double>(bytes);
  for (const char* larger : {"KiB", "MiB", "GiB", "TiB"}) {
    if (size < 1024) break;
    size /= 1024;
    unit = larger;
  }
  return WithUnit(size, bytes < 1024 ? 0 : 1, unit);
}

std::string FormatSeconds(double seconds) {
  return seconds < 1 ? WithUnit(seconds * 1000, 1, "ms") : WithUnit(seconds, 2, "s");
}

}  // namespace graft::cli
