// Lets an evaluator make a view of its context: `SliceOp(context)`.

#ifndef GRAFT_OPS_EVAL_VIEW_SOURCE_H_
#define GRAFT_OPS_EVAL_VIEW_SOURCE_H_

#include "graft/ops/eval/kernel.h"
#include "graft/ops/views/operators.h"

namespace graft {

// Enough for attributes. Reading an input's elements spends steps, and so takes the other overload.
inline ViewSource ViewSourceOf(const EvalContext& context) {
  return {&context.node(), context.version(), nullptr, nullptr,
          [](void*, size_t) { return MaybeInts(); }};
}

inline ViewSource ViewSourceOf(EvalContext& context) {
  return {&context.node(), context.version(), &context, nullptr,
          [](void* self, size_t input) -> MaybeInts {
            IntList list;
            if (!eval::ReadInts(*static_cast<EvalContext*>(self), input, list)) return std::nullopt;
            return list;
          }};
}

}  // namespace graft

#endif  // GRAFT_OPS_EVAL_VIEW_SOURCE_H_
