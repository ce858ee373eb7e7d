// The --target flag.

#ifndef GRAFT_CLI_TARGET_FLAG_H_
#define GRAFT_CLI_TARGET_FLAG_H_

#include <optional>
#include <string>

#include "graft/cli/command.h"
#include "graft/ir/strings.h"
#include "graft/passes/target.h"

namespace graft::cli {

inline void DeclareTarget(Command& command, std::optional<Target>& target) {
  const auto take = [&target](const std::string& name) {
    target = TargetNamed(name);
    return target ? absl::OkStatus()
                  : Invalid(Quoted(name), " is neither 'standard' nor 'onnxruntime'");
  };
  command.Option("--target", "NAME", take, "What runs it: standard (default) or onnxruntime");
}

}  // namespace graft::cli

#endif  // GRAFT_CLI_TARGET_FLAG_H_
