// Which blobs flow into and out of the nets of If and While.

#ifndef GRAFT_PASSES_CAFFE2_FLOW_H_
#define GRAFT_PASSES_CAFFE2_FLOW_H_

#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/model.h"

namespace graft::caffe2 {

using ByName = absl::flat_hash_map<std::string_view, Value*>;

ByName InputsByName(const Node& op);
// The last write of each blob that `body` passes on. It may be null.
ByName WritesByName(const Graph* body);
// Null if there is none.
Value* Find(const ByName& values, std::string_view name);

// The results that something after the operator's nets must see.
std::vector<Value*> SharedBy(const Node& op);

// Control flow passes on every blob that it writes, which would keep each temporary alive. This
// drops the outputs that nothing needs and the earlier values that cannot show through.
void DropNeedlessFlow(Graph& graph);

}  // namespace graft::caffe2

#endif  // GRAFT_PASSES_CAFFE2_FLOW_H_
