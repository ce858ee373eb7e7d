// What editing a Caffe2 net needs beyond the IR's rules. A NetDef connects operators by the names
// of blobs, so the names must say what the uses do. The Require functions accept any ONNX model.

#ifndef GRAFT_IR_CAFFE2_EDITS_H_
#define GRAFT_IR_CAFFE2_EDITS_H_

#include "absl/status/status.h"
#include "graft/ir/model.h"

namespace graft::caffe2 {

absl::Status RequireMainNet(const Graph& graph);
// Nested nets refer to blobs by name, in places that the IR does not see.
absl::Status RequireNoNets(const Node& op);
// `op` may read `value` in place of one of its inputs.
absl::Status RequireRewirable(const Node& op, const Value* value);
// The init net, which never changes, does not write it.
absl::Status RequireNoWeight(const Value& value);
absl::Status RequireRenamable(const Value& value);

// Names each result that has no name, and adds a Copy for each output that is another blob. Linear.
void NameBlobs(Graph& net);
// Fails unless each read is of the latest write of its blob. Linear.
absl::Status CheckBlobs(const Graph& net);

}  // namespace graft::caffe2

#endif  // GRAFT_IR_CAFFE2_EDITS_H_
