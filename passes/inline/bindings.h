// Which of a function's attributes have a value in every call.

#ifndef GRAFT_PASSES_INLINE_BINDINGS_H_
#define GRAFT_PASSES_INLINE_BINDINGS_H_

#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/model.h"

namespace graft::internal {

// A reference to an attribute that the call leaves out vanishes, so moving one to where it is
// required, or past a default, needs this proof. It describes the model as it was when it was made.
class Bindings {
 public:
  // Linear in the model.
  explicit Bindings(const Model& model);

  // The function has a default for `name`, or every call gives it.
  bool IsAlwaysBound(const Function& function, std::string_view name);
  // No call leaves out an input, so that a function's inputs are all present.
  bool are_inputs_always_given() const { return are_inputs_always_given_; }

 private:
  using Key = std::pair<const Function*, std::string_view>;
  struct Givers {
    size_t num_calls = 0;
    std::vector<Key> forwarded;  // The callers' attributes that some of those calls pass on.
  };

  absl::flat_hash_map<const Function*, size_t> num_calls_;
  absl::flat_hash_map<Key, Givers> givers_;
  absl::flat_hash_map<Key, bool> answers_;
  bool are_inputs_always_given_ = true;
};

}  // namespace graft::internal

#endif  // GRAFT_PASSES_INLINE_BINDINGS_H_
