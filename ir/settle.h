// The step between editing a model and writing it.

#ifndef GRAFT_IR_SETTLE_H_
#define GRAFT_IR_SETTLE_H_

#include "graft/ir/model.h"

namespace graft {

// Makes an edited ONNX model one that a file can spell, without changing what it computes:
//
//  - Each output is a value of its own graph with the port's name. An Identity is added where a
//    value is already named as an input or another output, or belongs to an enclosing graph.
//  - Each value has a name that nothing else in its scope has, and named nodes are distinct. The
//    main graph's inputs and outputs, and pinned values, keep theirs.
//  - Initializers become Constant nodes in functions. Up to IR version 3 the others become inputs
//    of the main graph.
//
// Saving and printing call it. O(1) for a settled model or a Caffe2 one, and otherwise linear.
void Settle(Model& model);

}  // namespace graft

#endif  // GRAFT_IR_SETTLE_H_
