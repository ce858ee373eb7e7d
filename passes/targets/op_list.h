// Operators as a user lists them.

#ifndef GRAFT_PASSES_TARGETS_OP_LIST_H_
#define GRAFT_PASSES_TARGETS_OP_LIST_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "graft/ir/op.h"

namespace graft {

class Model;

// An entry is "Conv", "com.microsoft.Attention" or "com.microsoft:Attention". A bare name matches
// in every domain. One list serves one model, and borrows its entries.
class OpList {
 public:
  explicit OpList(const std::vector<std::string>& entries)
      : entries_(entries.begin(), entries.end()) {}

  bool empty() const { return entries_.empty(); }
  bool Contains(std::string_view domain, std::string_view type) const;
  // As a limit, an empty list admits everything.
  bool Admits(std::string_view domain, std::string_view type) const {
    return empty() || Contains(domain, type);
  }
  // Remembers the answer.
  bool Contains(const OpName& op);

 private:
  enum class Answer : uint8_t { kNotAsked, kYes, kNo };

  absl::flat_hash_set<std::string_view> entries_;
  std::vector<Answer> answers_;
};

// Every entry that stands for a standard operator or for one in the model.
std::vector<std::string> KnownSpellings(const Model& model);

// Adds a notice, with the nearest name, for each of the first few entries that look misspelt.
void NoteMisspeltOps(const std::vector<std::string>& entries, const Model& model,
                     std::vector<std::string>& notices);

// "Conv", "com.microsoft.Attention".
std::string LabelOf(const OpName& op);

}  // namespace graft

#endif  // GRAFT_PASSES_TARGETS_OP_LIST_H_
