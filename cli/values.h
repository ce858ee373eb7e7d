// The values of flags: numbers, sizes and lists.

#ifndef GRAFT_CLI_VALUES_H_
#define GRAFT_CLI_VALUES_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace graft::cli {

absl::StatusOr<int64_t> ParseInteger(std::string_view text, int64_t least);

// A whole number and, in any letter case, an optional unit: K, M and G or KiB, MiB and GiB count in
// powers of 1024, and kB, MB and GB in powers of 1000.
absl::StatusOr<uint64_t> ParseBytes(std::string_view text);

enum class Items : uint8_t {
  kWords,  // Identifiers. Spaces and semicolons separate them too.
  kNames,  // Any text without a comma.
};

// Reads "A, B" or "@FILE". In a file, line ends separate items too, and a "#" at the start of a
// line or after a space starts a comment. An empty list is an error, since no list at all means
// "all".
absl::Status AppendList(std::string_view text, Items kind, std::vector<std::string>& items);

// A file that a flag names, of at most 64 MiB. The error does not name it.
absl::StatusOr<std::string> ReadTextFile(const std::string& path);

}  // namespace graft::cli

#endif  // GRAFT_CLI_VALUES_H_
