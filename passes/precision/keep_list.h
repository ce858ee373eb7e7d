// What the user wants left in float.

#ifndef GRAFT_PASSES_PRECISION_KEEP_LIST_H_
#define GRAFT_PASSES_PRECISION_KEEP_LIST_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "graft/ir/model.h"
#include "graft/passes/targets/op_list.h"

namespace graft::precision {

// It borrows its entries: operators, and names of nodes and of values.
class KeepList {
 public:
  explicit KeepList(const std::vector<std::string>& entries)
      : entries_(entries), names_(entries.begin(), entries.end()), ops_(entries) {}

  // By its operator, its name, or the name of a result or of a constant that it reads.
  bool Contains(const Node& node) const;
  bool Contains(const OpName& op) const { return ops_.Contains(op.domain, op.type); }
  bool Contains(const Value& value) const { return names_.contains(value.name()); }

  // kNotFound for an entry that is no standard operator and names nothing in the model. Linear.
  absl::Status Check(const Model& model) const;

 private:
  const std::vector<std::string>& entries_;
  absl::flat_hash_set<std::string_view> names_;
  OpList ops_;
};

}  // namespace graft::precision

#endif  // GRAFT_PASSES_PRECISION_KEEP_LIST_H_
