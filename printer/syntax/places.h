// Where things stood in a text, for faults that only the parser's caller can see.

#ifndef GRAFT_PRINTER_SYNTAX_PLACES_H_
#define GRAFT_PRINTER_SYNTAX_PLACES_H_

#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "graft/ir/model.h"

namespace graft::syntax {

// It borrows the text and the file's name.
struct Places {
  // An error like the parser's own. `part` is a function, an input of one, or a node.
  absl::Status FaultAt(const void* part, std::string_view cause) const;

  std::string_view text;
  std::string_view file_name;
  absl::flat_hash_map<const void*, const char*> positions;
};

// Reads `places.text` as the public ParseFunctions does. After an error, discard the model.
absl::StatusOr<std::vector<Function*>> ParseFunctions(Places& places, Model& model);

}  // namespace graft::syntax

#endif  // GRAFT_PRINTER_SYNTAX_PLACES_H_
