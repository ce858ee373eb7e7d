// What Optimize does to a Caffe2 net.

#ifndef GRAFT_PASSES_ENGINE_NET_CLEAN_UP_H_
#define GRAFT_PASSES_ENGINE_NET_CLEAN_UP_H_

#include "graft/ir/model.h"
#include "graft/passes/options.h"

namespace graft::caffe2 {

// Removes operators that only pass a blob on under its own name, and known operators whose results
// nothing reads. No blob changes its name. Linear.
void CleanUp(Model& model, OptimizeReport& report);

}  // namespace graft::caffe2

#endif  // GRAFT_PASSES_ENGINE_NET_CLEAN_UP_H_
