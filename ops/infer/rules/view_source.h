// Lets a shape rule make a view of its context: `SliceOp(context)`.

#ifndef GRAFT_OPS_INFER_RULES_VIEW_SOURCE_H_
#define GRAFT_OPS_INFER_RULES_VIEW_SOURCE_H_

#include "graft/ir/limits.h"
#include "graft/ops/shape_context.h"
#include "graft/ops/views/view.h"

namespace graft {

inline ViewSource ViewSourceOf(const ShapeContext& context) {
  return {&context.node(), context.version(), const_cast<ShapeContext*>(&context),
          [](void* self, Attr key) { return static_cast<ShapeContext*>(self)->FindAttribute(key); },
          [](void* self, size_t input) -> MaybeInts {
            const auto& shapes = *static_cast<ShapeContext*>(self);
            // No list of axes is longer, and a node does not pay for a large shared constant.
            if (shapes.input(input).count() > int64_t{2} * kMaxRank) return std::nullopt;
            return shapes.Ints(input);
          },
          // Within a call, the function's inputs stand for the call's, which may be absent.
          [](void* self, size_t index) {
            return const_cast<Value*>(static_cast<ShapeContext*>(self)->value(index));
          }};
}

}  // namespace graft

#endif  // GRAFT_OPS_INFER_RULES_VIEW_SOURCE_H_
