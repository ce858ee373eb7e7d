// Flags whose values are "LEFT=RIGHT". They may be repeated.

#ifndef GRAFT_CLI_PAIR_FLAGS_H_
#define GRAFT_CLI_PAIR_FLAGS_H_

#include <string>
#include <utility>
#include <vector>

#include "graft/cli/command.h"

namespace graft::cli {

using Pairs = std::vector<std::pair<std::string, std::string>>;

// One pair, whose right side is any text.
void DeclarePair(Command& command, const char* flag, const char* shape, Pairs& target,
                 const char* help);
// A list of pairs of names, as Command::Names reads it.
void DeclarePairList(Command& command, const char* flag, const char* shape, Pairs& target,
                     const char* help);

}  // namespace graft::cli

#endif  // GRAFT_CLI_PAIR_FLAGS_H_
