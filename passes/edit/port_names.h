// Finding the inputs, outputs and values that a user names.

#ifndef GRAFT_PASSES_EDIT_PORT_NAMES_H_
#define GRAFT_PASSES_EDIT_PORT_NAMES_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "graft/ir/model.h"

namespace graft::internal {

// The names of one kind of thing in a graph, in the graph's order.
class NameList {
 public:
  // `owner` and `kind` are for errors: "the model", "input".
  NameList(std::string_view owner, std::string_view kind) : owner_(owner), kind_(kind) {}

  // A pattern passes over an input that has a default.
  NameList& AddInputs(const Graph& graph);
  NameList& AddOutputs(const Graph& graph);
  void Add(std::string_view name, bool suits_patterns = true);

  bool Contains(std::string_view name) const { return known_.contains(name); }
  // The error is NotFound, and offers the nearest names.
  absl::Status Require(std::string_view name) const;
  // The name itself if there is such a one, and otherwise those that it matches as a pattern.
  absl::StatusOr<std::vector<std::string_view>> Match(std::string_view pattern) const;
  // The first few, for a message.
  std::string Listed() const;

 private:
  std::string_view owner_;
  std::string_view kind_;
  std::vector<std::string_view> names_;
  std::vector<std::string_view> for_patterns_;
  absl::flat_hash_set<std::string_view> known_;
};

}  // namespace graft::internal

#endif  // GRAFT_PASSES_EDIT_PORT_NAMES_H_
