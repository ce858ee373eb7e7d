// The library's messages name an option in backquotes, as `fold_limit`. The command shows its flag.

#ifndef GRAFT_CLI_FLAG_NAMES_H_
#define GRAFT_CLI_FLAG_NAMES_H_

#include <string>
#include <string_view>

namespace graft::cli {

// What stands in single quotes is a model's name, and stays as it is.
std::string WithFlags(std::string_view message);

}  // namespace graft::cli

#endif  // GRAFT_CLI_FLAG_NAMES_H_
