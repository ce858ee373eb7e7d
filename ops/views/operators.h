// A view of each standard operator, and a maker of each attribute.

#ifndef GRAFT_OPS_VIEWS_OPERATORS_H_
#define GRAFT_OPS_VIEWS_OPERATORS_H_

#include "graft/ops/views/view.h"

namespace graft {

#include "graft/ops/views/operators.inc"

}  // namespace graft

#endif  // GRAFT_OPS_VIEWS_OPERATORS_H_
