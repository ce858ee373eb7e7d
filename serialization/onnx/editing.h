// The two edits that need to know what an ONNX model keeps of its file.

#ifndef GRAFT_SERIALIZATION_ONNX_EDITING_H_
#define GRAFT_SERIALIZATION_ONNX_EDITING_H_

#include "graft/ir/model.h"

namespace graft::onnx {

// Removes every doc_string, and all metadata but the model's own. Linear.
void StripDocumentation(Model& model);

// `model` holds tensors of `other` too, so saving it must spare the files of both.
void JoinOrigins(Model& model, const Model& other);

}  // namespace graft::onnx

#endif  // GRAFT_SERIALIZATION_ONNX_EDITING_H_
