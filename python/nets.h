// What editing a Caffe2 net needs beyond the IR's rules. A NetDef connects operators by the names
// of blobs, so the names must say what the uses do. The Require functions accept any ONNX model.

#ifndef GRAFT_PYTHON_NETS_H_
#define GRAFT_PYTHON_NETS_H_

#include "graft/ir/model.h"

namespace graft::python {

void RequireMainNet(const Graph& graph);
// Nested nets refer to blobs by name, in places that the IR does not see.
void RequireNoNets(const Node& op);
// `op` may read `value` in place of one of its inputs.
void RequireRewirable(const Node& op, const Value* value);
// The init net, which never changes, does not write it.
void RequireNoWeight(const Value& value);
void RequireRenamable(const Value& value);

// Names each result that has no name, and adds a Copy for each output that is another blob. Linear.
void NameBlobs(Graph& net);
// Throws unless each read is of the latest write of its blob. Linear.
void CheckBlobs(const Graph& net);

}  // namespace graft::python

#endif  // GRAFT_PYTHON_NETS_H_
