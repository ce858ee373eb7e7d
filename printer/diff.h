// What differs between two models.

#ifndef GRAFT_PRINTER_DIFF_H_
#define GRAFT_PRINTER_DIFF_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/ir/model.h"

namespace graft {

struct DiffOptions {
  // Also compares the declared types of inner values.
  bool declared_types = false;
};

// All of it is printable, and on one line.
struct Difference {
  std::string what;    // "main: attribute 'alpha' differs"
  std::string first;   // The subject in the text syntax; empty if the first model lacks it.
  std::string second;  // Likewise.
};

// Compares IR versions, imports, interfaces, structure, attributes, functions and weights, bit for
// bit. It ignores the order of nodes and of attributes, documentation and metadata, where weights
// are stored, and all names but those of the main graph's inputs and outputs. Weights that cannot
// be read are an error. Linear in the models, weights included.
absl::StatusOr<std::vector<Difference>> Diff(const Model& first, const Model& second,
                                             const DiffOptions& options = {});

// In the manner of a unified diff: "@ what", "- first", "+ second".
std::string ToString(absl::Span<const Difference> differences);

}  // namespace graft

#endif  // GRAFT_PRINTER_DIFF_H_
