// Adding nodes and constants to a graph.

#ifndef GRAFT_IR_BUILDER_H_
#define GRAFT_IR_BUILDER_H_

#include <cstdint>

#include "absl/types/span.h"
#include "graft/ir/constants.h"
#include "graft/ir/model.h"

namespace graft {

// Inserts nodes at one position, in the order of the calls:
//
//   Builder builder(model.graph());
//   Value* sum = builder.Add(Op::kAdd, {x, builder.Scalar(ElementType::kFloat, 1)});
//   Value* y = builder.Add(Op::kSoftmax, {sum}, {Attribute::Int(Attr::kAxis, -1)});
//   model.graph().AddOutput(y, "y");
//
// What it returns is never null, and has no name until one is set or Settle runs.
class Builder {
 public:
  using Inputs = absl::Span<Value* const>;  // Null for an absent one.
  using Attributes = absl::Span<const Attribute>;
  using Ints = absl::Span<const int64_t>;

  // Appends to `graph`.
  explicit Builder(Graph& graph) : position_(&graph.return_node()) {}
  // Inserts before `position`.
  explicit Builder(Node& position) : position_(&position) {}
  virtual ~Builder() = default;

  void InsertBefore(Node& position) { position_ = &position; }
  Graph& graph() const { return position_->graph(); }
  Model& model() const { return graph().model(); }
  TypePool& types() const { return model().types(); }
  // Of the default domain.
  int64_t opset() const { return graph().opset(); }

  Node& AddNode(const OpName& op, Inputs inputs, Attributes attributes, size_t num_outputs);
  Node& AddNode(Op op, Inputs inputs, Attributes attributes, size_t num_outputs) {
    return AddNode(model().OpNameOf(op), inputs, attributes, num_outputs);
  }
  // A node with one result.
  Value* Add(Op op, Inputs inputs, Attributes attributes = {}) {
    return AddNode(op, inputs, attributes, 1).output();
  }
  // A node with the operator, attributes, labels and number of results of `original`, which has no
  // subgraphs. `changes` replace or add attributes.
  Node& AddLike(const Node& original, Inputs inputs, Attributes changes = {});

  // Initializers of the current graph.
  Value* Constant(const Tensor& tensor);
  Value* Int64List(Ints elements);
  Value* Int64Scalar(int64_t element);
  Value* Scalar(ElementType type, double element);

  // Operators whose arguments are attributes in some opsets and inputs in others.
  Value* Reshape(Value* data, Ints target);
  Value* Transpose(Value* data, Ints perm);
  Value* Cast(Value* data, ElementType to);
  Value* Concat(Inputs parts, int64_t axis);
  Value* Squeeze(Value* data, Ints axes);
  Value* Unsqueeze(Value* data, Ints axes);
  // Steps need opset 10.
  Value* Slice(Value* data, Ints starts, Ints ends, Ints axes, Ints steps = {});
  Node& Split(Value* data, int64_t axis, Ints sizes);
  // `op` is one of the Reduce operators. No axes means all.
  Value* Reduce(Op op, Value* data, Ints axes, bool keep_dims);

 protected:
  // Called with each node once it is complete.
  virtual void Added(Node& /*node*/) {}

 private:
  Node& Insert(const OpName& op, Inputs inputs, size_t num_outputs);
  Value* AddWithAxes(Op op, Value* data, Ints axes);

  Node* position_;
};

}  // namespace graft

#endif  // GRAFT_IR_BUILDER_H_
