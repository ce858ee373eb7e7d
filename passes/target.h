// What the consumer of a model can take. docs/targets.md lists the patterns and the forms.

#ifndef GRAFT_PASSES_TARGET_H_
#define GRAFT_PASSES_TARGET_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graft/ir/element_type.h"

namespace graft {

// An empty target takes all that the standard allows. To vary graft's own, edit StandardTarget().
struct Target {
  struct Kernel {
    std::string domain;  // Empty for the default one.
    std::string op;
    std::vector<ElementType> types;  // Of the first input.
    int64_t least_opset = 0;         // Of the default domain.
  };

  // If not empty, no other operator is created. They are spelled like OptimizeOptions::target_ops.
  std::vector<std::string> ops;
  // A fusion creates an operator that has entries here only for their types. An operator that is
  // not standard needs an entry to be created at all.
  std::vector<Kernel> kernels;
  // The names of the patterns that the consumer wants left whole.
  std::vector<std::string> keeps;
  // The names of the forms that it refuses, gets wrong or runs slowly.
  std::vector<std::string> mishandles;
};

// The default: standard operators only, in forms that the common runtimes take.
Target StandardTarget();
// Also com.microsoft operators, and forms that other runtimes get wrong.
Target OnnxRuntimeTarget();
// "standard" or "onnxruntime", in any letter case. Nothing for another name.
std::optional<Target> TargetNamed(std::string_view name);

}  // namespace graft

#endif  // GRAFT_PASSES_TARGET_H_
