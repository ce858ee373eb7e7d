// Declaring the shapes that a runtime would not find itself.

#ifndef GRAFT_PASSES_SHAPES_NEEDED_SHAPES_H_
#define GRAFT_PASSES_SHAPES_NEEDED_SHAPES_H_

#include "graft/ir/model.h"

namespace graft::internal {

// Declares the inferred type of each value of the main graph where ONNX's own inference loses a
// dim. It derives the later ones from those, and runtimes fuse by them. The facts must be on the
// values. Linear.
void DeclareNeededShapes(Model& model);

// A value of the main graph that is no port has a declared shape.
bool DeclaresInnerShapes(const Model& model);

}  // namespace graft::internal

#endif  // GRAFT_PASSES_SHAPES_NEEDED_SHAPES_H_
