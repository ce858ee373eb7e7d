// Writes ONNX's text syntax. docs/text.md describes it. Each call is linear in what it writes.

#ifndef GRAFT_PRINTER_PRINTER_H_
#define GRAFT_PRINTER_PRINTER_H_

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "graft/ir/model.h"

namespace graft {

// Takes text piece by piece. Its first error ends the printing, and is returned.
using TextSink = absl::FunctionRef<absl::Status(std::string_view text)>;

// By default the text is complete, and parses back as the same model.
struct PrintOptions {
  // A tensor with more elements shows as "{...}", and is not read. Very long lists and strings in
  // attributes are then left out too.
  std::optional<int64_t> max_elements;
  // A subgraph shows as its name and "{...}".
  bool elide_subgraphs = false;
  // Shows the types of each node's results in a comment, in place of the graph's list of declared
  // types: the inferred ones where there are any, and otherwise the declared ones.
  bool types_in_comments = false;
  // Writes the elements of external tensors, in place of the references. Those that have no
  // reference, since a rewrite made them, are always written out.
  bool embed_external_data = false;
  // Writes control characters and invalid UTF-8 in strings as "\xNN", for a terminal. graft reads
  // that back and ONNX's parser does not.
  bool escape_controls = false;
  // A node that has a name starts with "[name]".
  bool node_names = true;
  // A model starts with its IR version, imports and metadata.
  bool header = true;
};

// A model is settled first; see ir/settle.h. Parts of one are printed as they stand, where a value
// without a name shows as "%ID". A tensor that cannot be read is an error.
absl::Status Print(Model& model, TextSink sink, const PrintOptions& options = {});
absl::Status Print(const Graph& graph, TextSink sink, const PrintOptions& options = {});
absl::Status Print(const Function& function, TextSink sink, const PrintOptions& options = {});
absl::Status Print(const Node& node, TextSink sink, const PrintOptions& options = {});
absl::Status Print(const Attribute& attribute, TextSink sink, const PrintOptions& options = {});
absl::Status Print(const Tensor& tensor, TextSink sink, const PrintOptions& options = {});
absl::Status Print(const Type& type, TextSink sink, const PrintOptions& options = {});

// A sink for a stream: Print(model, StreamSink(std::cout)).
class StreamSink {
 public:
  explicit StreamSink(std::ostream& stream) : stream_(&stream) {}
  absl::Status operator()(std::string_view text) const;

 private:
  std::ostream* stream_;
};

// Anything that Print takes, as a string. After an error it ends in a comment with the cause.
template <typename Subject>
std::string ToText(Subject& subject, const PrintOptions& options = {}) {
  std::string text;
  const auto append = [&](std::string_view piece) {
    text += piece;
    return absl::OkStatus();
  };
  const absl::Status status = Print(subject, append, options);
  if (!status.ok()) text += "\n# " + status.ToString() + "\n";
  return text;
}

}  // namespace graft

#endif  // GRAFT_PRINTER_PRINTER_H_
