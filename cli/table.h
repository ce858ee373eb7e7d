// Columns and numbers as people read them.

#ifndef GRAFT_CLI_TABLE_H_
#define GRAFT_CLI_TABLE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace graft::cli {

class Table {
 public:
  // A letter for each column: 'l' aligns it to the left, 'r' to the right.
  explicit Table(std::string_view alignments) : alignments_(alignments) {}

  // The cells are escaped for a terminal. A row may have fewer than there are columns.
  void Add(std::vector<std::string> cells);
  std::string ToString() const;

 private:
  std::string alignments_;
  std::vector<std::vector<std::string>> rows_;
};

std::string FormatCount(uint64_t count);    // "1,234,567"
std::string FormatBytes(uint64_t bytes);    // "512 B", "1.5 MiB"
std::string FormatSeconds(double seconds);  // "3.2 ms", "1.25 s"

}  // namespace graft::cli

#endif  // GRAFT_CLI_TABLE_H_
