// Reads ONNX's text syntax. docs/text.md describes it.
//
// An error reads "LINE:COLUMN: cause", followed by the line's text and a caret. Each call is linear
// in the text, which need not outlive it.

#ifndef GRAFT_PRINTER_PARSER_H_
#define GRAFT_PRINTER_PARSER_H_

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graft/ir/model.h"

namespace graft {

struct ParseOptions {
  // If not empty, errors read "FILE:LINE:COLUMN: cause".
  std::string_view file_name;
  // The number of the text's first line, where it is a part of a file.
  int first_line = 1;
  // Called for each reference to external data, with all of the spec but `blob` and `blob_offset`,
  // which it sets. Without it the reference is kept, and reading the data is an error.
  std::function<absl::Status(TensorSpec& spec)> bind_external;
};

// A header, a graph, and any number of functions.
absl::StatusOr<std::unique_ptr<Model>> ParseModel(std::string_view text,
                                                  const ParseOptions& options = {});

// Adds function definitions to `model`. After an error it has none of them.
absl::StatusOr<std::vector<Function*>> ParseFunctions(std::string_view text, Model& model,
                                                      const ParseOptions& options = {});

// Fills the empty `graph` from "name (inputs) => (outputs) <initializers> { nodes }". The text
// cannot name values outside it. After an error the graph is only good for erasing.
absl::Status ParseGraph(std::string_view text, Graph& graph, const ParseOptions& options = {});

// "float[batch,3]", "seq(int64[])".
absl::StatusOr<const Type*> ParseType(std::string_view text, Model& model);

// "int64[2] {1, 2}".
absl::StatusOr<const Tensor*> ParseTensor(std::string_view text, Model& model);

}  // namespace graft

#endif  // GRAFT_PRINTER_PARSER_H_
