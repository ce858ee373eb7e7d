// A view of each operator of `ai.onnx.ml`.

#ifndef GRAFT_OPS_VIEWS_ML_OPERATORS_H_
#define GRAFT_OPS_VIEWS_ML_OPERATORS_H_

#include "graft/ops/views/view.h"

namespace graft {

#include "graft/ops/views/ml_operators.inc"

}  // namespace graft

#endif  // GRAFT_OPS_VIEWS_ML_OPERATORS_H_
