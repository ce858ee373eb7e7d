#include "graft/passes/partition/op_list.h"

#include <algorithm>

#include "graft/ir/strings.h"

namespace graft {

bool OpList::Contains(const OpName& op) {
  if (op.id >= answers_.size()) answers_.resize(op.id + 1);
  Answer& answer = answers_[op.id];
  if (answer == Answer::kNotAsked) {
    const auto names_it = [&](std::string_view entry) {
      if (entry == op.type) return true;
      if (entry.size() <= op.type.size()) return false;
      const size_t cut = entry.size() - op.type.size() - 1;
      return (entry[cut] == '.' || entry[cut] == ':') && entry.substr(cut + 1) == op.type &&
             CanonicalDomain(entry.substr(0, cut)) == op.domain;
    };
    answer = std::any_of(entries_.begin(), entries_.end(), names_it) ? Answer::kYes : Answer::kNo;
  }
  return answer == Answer::kYes;
}

std::string LabelOf(const OpName& op) {
  return op.domain.empty() || op.domain == kCaffe2Domain ? std::string(op.type)
                                                         : StrCat(op.domain, ".", op.type);
}

}  // namespace graft
