#include "graft/passes/edit/port_names.h"

#include "graft/ir/status.h"
#include "graft/passes/common/names.h"

namespace graft::internal {

NameList& NameList::AddInputs(const Graph& graph) {
  for (const Value* input : graph.inputs()) Add(input->name(), input->initializer() == nullptr);
  return *this;
}

NameList& NameList::AddOutputs(const Graph& graph) {
  for (size_t i = 0; i < graph.num_outputs(); ++i) Add(graph.port(i).name);
  return *this;
}

void NameList::Add(std::string_view name, bool suits_patterns) {
  if (!known_.insert(name).second) return;
  names_.push_back(name);
  if (suits_patterns) for_patterns_.push_back(name);
}

absl::Status NameList::Require(std::string_view name) const {
  if (Contains(name)) return absl::OkStatus();
  const std::vector<std::string_view> similar = SimilarNames(name, names_);
  return absl::NotFoundError(StrCat(owner_, " has no ", kind_, " named ", Quoted(name),
                                    similar.empty()
                                        ? StrCat("; it has ", Listed())
                                        : StrCat("; similar names are ", QuotedList(similar))));
}

absl::StatusOr<std::vector<std::string_view>> NameList::Match(std::string_view pattern) const {
  if (const auto known = known_.find(pattern); known != known_.end()) {
    return std::vector<std::string_view>{*known};
  }
  std::vector<std::string_view> matched;
  for (const std::string_view name : for_patterns_) {
    if (MatchesPattern(pattern, name)) matched.push_back(name);
  }
  if (matched.empty()) return Require(pattern);
  return matched;
}

std::string NameList::Listed() const { return QuotedList(for_patterns_); }

}  // namespace graft::internal
