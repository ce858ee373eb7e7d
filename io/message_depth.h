// Whether protobuf's own parsers can read a model.

#ifndef GRAFT_IO_MESSAGE_DEPTH_H_
#define GRAFT_IO_MESSAGE_DEPTH_H_

#include "graft/ir/model.h"

namespace graft {

// Its subgraphs and types put more than 100 messages within each other. O(1) if it has few graphs.
bool IsTooDeepForProtobuf(const Model& model);

}  // namespace graft

#endif  // GRAFT_IO_MESSAGE_DEPTH_H_
