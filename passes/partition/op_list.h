// Operators as a user lists them.

#ifndef GRAFT_PASSES_PARTITION_OP_LIST_H_
#define GRAFT_PASSES_PARTITION_OP_LIST_H_

#include <cstdint>
#include <string>
#include <vector>

#include "graft/ir/op.h"

namespace graft {

// An entry is "Conv", "com.microsoft.Attention" or "com.microsoft:Attention". A bare name matches
// in every domain. One list serves one model.
class OpList {
 public:
  explicit OpList(const std::vector<std::string>& entries) : entries_(entries) {}

  bool empty() const { return entries_.empty(); }
  // O(entries) for each operator once, then O(1).
  bool Contains(const OpName& op);

 private:
  enum class Answer : uint8_t { kNotAsked, kYes, kNo };

  const std::vector<std::string>& entries_;
  std::vector<Answer> answers_;
};

// "Conv", "com.microsoft.Attention".
std::string LabelOf(const OpName& op);

}  // namespace graft

#endif  // GRAFT_PASSES_PARTITION_OP_LIST_H_
