// The `graft` command as a library, for a command of your own that knows more:
//
//   int main(int argc, char** argv) {
//     graft::cli::Extensions extensions;
//     extensions.rules.push_back({"mine", kMyRules});
//     return graft::cli::Main(argc, argv, extensions);
//   }

#ifndef GRAFT_CLI_CLI_H_
#define GRAFT_CLI_CLI_H_

#include "graft/cli/extensions.h"

namespace graft::cli {

// Runs one command line and returns its exit status. It sets up the process (signals, the new
// handler), so call it from main.
int Main(int argc, const char* const* argv, const Extensions& extensions = {});

}  // namespace graft::cli

#endif  // GRAFT_CLI_CLI_H_
