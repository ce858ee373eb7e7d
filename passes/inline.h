// Replacing calls by the bodies of their functions, whatever opsets those import.

#ifndef GRAFT_PASSES_INLINE_H_
#define GRAFT_PASSES_INLINE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graft/ir/limits.h"
#include "graft/ir/model.h"
#include "graft/passes/inline_calls.h"

namespace graft {

class OpRegistry;

struct InlineOptions {
  // Names as "DOMAIN:NAME", where the default domain is empty. "NAME" stands for any domain, a NAME
  // of "*" for all of a domain, and "DOMAIN:NAME:OVERLOAD" for one overload. If `only` is empty,
  // all but those in `except` are chosen.
  std::vector<std::string> only;
  std::vector<std::string> except;
  // A further condition on each call.
  CallFilter filter;
  // Its functions serve for names that the model does not define.
  const Model* library = nullptr;
  // Standard operators that ONNX defines as functions count as calls too.
  bool schema_functions = false;
  // A function that can be converted neither way stays, with a notice, in place of an error. So
  // do all functions if their copies would pass the limit on bytes.
  bool keep_unconvertible = false;
  // As in ConvertOpsetOptions.
  bool exact = false;
  const OpRegistry* registry = nullptr;
  int64_t max_nodes = kMaxNodes;
};

// InlineCalls, and then what is inlined and the functions that stay are converted to the model's
// opset. Where that is impossible, the model's is raised as little as will do, with a notice. A
// name that matches nothing is an error with the code kNotFound. An error leaves the model as it
// was. Linear in the result.
absl::StatusOr<InlineReport> Inline(Model& model, const InlineOptions& options = {});

}  // namespace graft

#endif  // GRAFT_PASSES_INLINE_H_
