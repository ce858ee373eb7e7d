#ifndef GRAFT_CLI_VERSION_H_
#define GRAFT_CLI_VERSION_H_

namespace graft::cli {

// That of MODULE.bazel, from which the build writes the definition.
const char* Version();

}  // namespace graft::cli

#endif  // GRAFT_CLI_VERSION_H_
