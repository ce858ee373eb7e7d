// Changing a model's inputs, outputs and labels. docs/editing.md is the guide.

#ifndef GRAFT_PASSES_EDIT_H_
#define GRAFT_PASSES_EDIT_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "graft/ir/model.h"

namespace graft {

class OpRegistry;

// Every name is one that the model has before the edit. A pattern is a name in which `*` matches
// any text.
struct EditOptions {
  // A constant in the place of an input.
  struct Binding {
    std::string pattern;
    // "0.5", "true", "[[1, 2], [3, 4]]" or "int64[2] {1, 2}". Used if `tensor` is null.
    std::string literal = {};
    const Tensor* tensor = nullptr;  // Of any model.
  };

  // The old and the new name of an input or an output. All apply at once.
  std::vector<std::pair<std::string, std::string>> renames;
  // Patterns. Outputs are removed first, and then what no output needs.
  std::vector<std::string> add_outputs;
  std::vector<std::string> remove_outputs;
  // These inputs come first. The others keep their order.
  std::vector<std::string> order_inputs;
  std::vector<Binding> bindings;
  // A pattern for inputs and outputs, and the element type that a Cast gives them, such as "int32".
  // An output whose rank is not known takes dims too: "float[?,4]".
  std::vector<std::pair<std::string, std::string>> port_types;
  // Keys and values to set. Other keys stay.
  std::vector<std::pair<std::string, std::string>> metadata;
  // Names each node that has no name.
  bool name_nodes = false;
  // Removes all documentation, and all metadata but the model's own.
  bool strip = false;
  // For the types of custom operators' results. Null for DefaultRegistry().
  const OpRegistry* registry = nullptr;
};

struct EditReport {
  std::vector<std::string> notices;  // What the user should hear.
};

// Makes all the edits or, after an error, none. The error is NotFound if a name matches nothing.
// Linear, and reads no weights.
absl::StatusOr<EditReport> Edit(Model& model, const EditOptions& options);

}  // namespace graft

#endif  // GRAFT_PASSES_EDIT_H_
