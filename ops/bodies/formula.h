// Writing down a computation without regard to the model's opset.

#ifndef GRAFT_OPS_BODIES_FORMULA_H_
#define GRAFT_OPS_BODIES_FORMULA_H_

#include <cstdint>
#include <limits>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "graft/ir/builder.h"
#include "graft/ir/clone.h"
#include "graft/ops/views/operators.h"

namespace graft::internal {

// Adds nodes as the newest opset spells them. The builder's owner infers each as it is added, and
// afterwards converts it to `final_opset` and erases what turned out unused.
//
// Nest calls inside braces, whose elements are evaluated in order, and nowhere else side by side:
// the order of the nodes must not depend on the compiler.
class Formula {
 public:
  using Inputs = Builder::Inputs;
  using Attributes = Builder::Attributes;
  using Ints = Builder::Ints;

  static constexpr int64_t kToTheEnd = std::numeric_limits<int64_t>::max();

  // `builder` inserts before `position`. `exact` is as in ConvertOpsetOptions.
  Formula(Builder& builder, Node& position, Cloner& cloner, int64_t final_opset, bool exact)
      : builder_(builder),
        position_(position),
        cloner_(cloner),
        final_opset_(final_opset),
        exact_(exact) {}

  Builder& builder() const { return builder_; }
  // For the subgraphs of the node that is being replaced.
  Cloner& cloner() const { return cloner_; }
  int64_t final_opset() const { return final_opset_; }

  // A node with one result. Where inference knows all of a list of sizes, it gives that constant.
  Value* operator()(Op op, Inputs inputs, Attributes attributes = {}) const;

  // A `body` attribute. While `fill` runs, nodes go into that graph.
  Attribute Body(std::string_view name, absl::FunctionRef<void(Graph&)> fill) const;

  Value* List(Ints elements) const { return builder_.Int64List(elements); }
  Value* Int(int64_t element) const { return builder_.Int64Scalar(element); }
  // A scalar of the element type of `like`.
  Value* Like(Value* like, double element) const;
  // These two add no node where the type is right already, or `x` is a small constant.
  Value* Cast(Value* x, ElementType to) const;
  Value* CastLike(Value* x, Value* like) const;

  // One extent, as a list of one.
  Value* Extent(Value* x, int64_t axis) const;
  // The product of the extents from axis `first` on, as a list of one.
  Value* Volume(Value* x, int64_t first) const;
  // 0, 1, ... below `count`, a list of one.
  Value* Iota(Value* count) const;

  // A 0 in `shape` is that size. Before opset 14, a computed one is so only if `exact`.
  Value* Reshape(Value* x, Value* shape) const;
  // Keeps the first `num_kept` axes, and gives the rest the shape `tail`, which has no -1.
  Value* ReshapeTail(Value* x, int64_t num_kept, Value* tail) const;
  // Zeros at the front of `shape` keep those axes. A -1 takes the rest, even if they are empty.
  Value* Regroup(Value* x, Ints shape) const;
  Value* Transpose(Value* x, Ints perm) const { return builder_.Transpose(x, perm); }
  Value* Concat(Inputs parts, int64_t axis = 0) const {
    return (*this)(Op::kConcat, parts, {attr::Axis(axis)});
  }
  Value* Squeeze(Value* x, Ints axes) const { return (*this)(Op::kSqueeze, {x, List(axes)}); }
  Value* Unsqueeze(Value* x, Ints axes) const { return (*this)(Op::kUnsqueeze, {x, List(axes)}); }
  // Pads the last axis with `filler` to `length`, a list of one.
  Value* PadTo(Value* x, Value* length, double filler) const;
  // Null `axes` means all.
  Value* Reduce(Op op, Value* x, Value* axes, bool keep_dims) const {
    return (*this)(op, {x, axes}, {attr::Keepdims(keep_dims)});
  }

 private:
  Builder& builder_;
  Node& position_;
  Cloner& cloner_;
  int64_t final_opset_;
  bool exact_;
};

// Of a float type of 16 to 64 bits. It is float's for any other type.
double LargestFinite(ElementType type);

inline ElementType ElementOf(const Value* value) { return value->type().element(); }

}  // namespace graft::internal

#endif  // GRAFT_OPS_BODIES_FORMULA_H_
