// The operators that passes know.

#ifndef GRAFT_OPS_REGISTRY_H_
#define GRAFT_OPS_REGISTRY_H_

#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "graft/ir/op.h"
#include "graft/ops/schema.h"

namespace graft {

// The newest version of the default domain that graft knows.
inline constexpr int64_t kNewestOpset = 27;
// Likewise for `ai.onnx.ml`.
inline constexpr int64_t kNewestMlOpset = 5;

// The version of a standard operator that `opset` of its domain selects. Null if the operator is
// not in that opset (not yet, or no longer, as Upsample from 10), or the opset is newer than graft
// knows. O(versions).
const OpSchema* StandardSchema(Op op, int64_t opset);
// All its versions, oldest first. A last one that is deprecated marks the operator's removal.
absl::Span<const OpSchema> StandardVersions(Op op);

// The standard operators, and those that a program adds. Fill it, then share it between threads.
class OpRegistry {
 public:
  OpRegistry();
  OpRegistry(OpRegistry&& other) noexcept;
  OpRegistry& operator=(OpRegistry&& other) noexcept;
  ~OpRegistry();

  // Adds one version of a custom operator. What `schema` points to must outlive the registry.
  absl::Status Register(const OpSchema& schema);

  // As StandardSchema, for any operator.
  const OpSchema* Find(const OpName& name, int64_t opset) const;

 private:
  struct Custom;
  std::unique_ptr<Custom> custom_;
};

// The standard operators and the `com.microsoft` ones that language models carry. It is linked with
// //ops:inference.
OpRegistry DefaultRegistry();

}  // namespace graft

#endif  // GRAFT_OPS_REGISTRY_H_
