// The messages of caffe2.proto, as tables.

#ifndef GRAFT_SERIALIZATION_CAFFE2_SCHEMA_H_
#define GRAFT_SERIALIZATION_CAFFE2_SCHEMA_H_

#include "graft/serialization/wire/schema.h"

namespace graft::wire {

const MessageSchema& Caffe2NetSchema();

}  // namespace graft::wire

#endif  // GRAFT_SERIALIZATION_CAFFE2_SCHEMA_H_
