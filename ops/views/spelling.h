// Writing an argument where an opset wants it.

#ifndef GRAFT_OPS_VIEWS_SPELLING_H_
#define GRAFT_OPS_VIEWS_SPELLING_H_

#include "graft/ir/builder.h"
#include "graft/ops/views/view.h"

namespace graft {

// Gives `node` the list as an attribute or as a constant input, as the builder's opset spells it.
void SetArgument(Node& node, Argument argument, IntSpan list, Builder& builder);

}  // namespace graft

#endif  // GRAFT_OPS_VIEWS_SPELLING_H_
