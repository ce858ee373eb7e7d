// The messages of onnx.proto, as tables.

#ifndef GRAFT_SERIALIZATION_ONNX_SCHEMA_H_
#define GRAFT_SERIALIZATION_ONNX_SCHEMA_H_

#include "graft/serialization/wire/schema.h"

namespace graft::wire {

const MessageSchema& OnnxModelSchema();
const MessageSchema& OnnxFunctionSchema();
const MessageSchema& OnnxGraphSchema();
const MessageSchema& OnnxNodeSchema();
const MessageSchema& OnnxAttributeSchema();
const MessageSchema& OnnxTensorSchema();
const MessageSchema& OnnxValueInfoSchema();

}  // namespace graft::wire

#endif  // GRAFT_SERIALIZATION_ONNX_SCHEMA_H_
