#include "graft/ir/builder.h"

#include <cassert>

namespace graft {
namespace {

// The opsets from which these arguments are inputs.
constexpr int64_t kReshapeInputSince = 5;
constexpr int64_t kSliceInputsSince = 10;
constexpr int64_t kAxesInputSince = 13;  // Squeeze, Unsqueeze, Split and ReduceSum.
constexpr int64_t kReduceInputSince = 18;

}  // namespace

Node& Builder::Insert(const OpName& op, Inputs inputs, size_t num_outputs) {
  while (!inputs.empty() && inputs.back() == nullptr) inputs.remove_suffix(1);
  Node& node = graph().InsertNode(position_, op, inputs.size(), num_outputs);
  node.SetInputs(inputs);
  return node;
}

Node& Builder::AddNode(const OpName& op, Inputs inputs, Attributes attributes, size_t num_outputs) {
  Node& node = Insert(op, inputs, num_outputs);
  for (size_t i = 0; i < num_outputs; ++i) node.NewOutput(i);
  node.ReserveAttributes(attributes.size());
  for (const Attribute& attribute : attributes) node.SetAttribute(attribute);
  Added(node);
  return node;
}

Node& Builder::AddLike(const Node& original, Inputs inputs, Attributes changes) {
  assert(!original.has_subgraphs());
  Node& node = Insert(original.op_name(), inputs, original.num_outputs());
  for (size_t i = 0; i < original.num_outputs(); ++i) {
    if (original.output(i) != nullptr) node.NewOutput(i);
  }
  node.ReserveAttributes(original.attributes().size());
  for (const Attribute& attribute : original.attributes()) node.AddStableAttribute(attribute);
  for (const Attribute& attribute : changes) node.SetAttribute(attribute);
  node.set_name(Stable(original.name()));
  node.set_rider(original.rider());
  Added(node);
  return node;
}

Value* Builder::Constant(const Tensor& tensor) { return &graph().AddInitializer(tensor); }

Value* Builder::Int64List(Ints elements) {
  const auto count = static_cast<int64_t>(elements.size());
  return Constant(model().NewTensor(ElementType::kInt64, {count}, elements.data()));
}

Value* Builder::Int64Scalar(int64_t element) {
  return Constant(model().NewTensor(ElementType::kInt64, {}, &element));
}

Value* Builder::Scalar(ElementType type, double element) {
  return Constant(TensorOfNumbers(model(), type, {}, {element}));
}

Value* Builder::Reshape(Value* data, Ints target) {
  if (opset() >= kReshapeInputSince) return Add(Op::kReshape, {data, Int64List(target)});
  return Add(Op::kReshape, {data}, {Attribute::Ints(Attr::kShape, target)});
}

Value* Builder::Transpose(Value* data, Ints perm) {
  return Add(Op::kTranspose, {data}, {Attribute::Ints(Attr::kPerm, perm)});
}

Value* Builder::Cast(Value* data, ElementType to) {
  return Add(Op::kCast, {data}, {Attribute::Int(Attr::kTo, static_cast<int64_t>(to))});
}

Value* Builder::Concat(Inputs parts, int64_t axis) {
  return Add(Op::kConcat, parts, {Attribute::Int(Attr::kAxis, axis)});
}

Value* Builder::AddWithAxes(Op op, Value* data, Ints axes) {
  if (opset() >= kAxesInputSince) return Add(op, {data, Int64List(axes)});
  return Add(op, {data}, {Attribute::Ints(Attr::kAxes, axes)});
}

Value* Builder::Squeeze(Value* data, Ints axes) { return AddWithAxes(Op::kSqueeze, data, axes); }
Value* Builder::Unsqueeze(Value* data, Ints axes) {
  return AddWithAxes(Op::kUnsqueeze, data, axes);
}

Value* Builder::Slice(Value* data, Ints starts, Ints ends, Ints axes, Ints steps) {
  if (opset() >= kSliceInputsSince) {
    return Add(Op::kSlice, {data, Int64List(starts), Int64List(ends), Int64List(axes),
                            steps.empty() ? nullptr : Int64List(steps)});
  }
  assert(steps.empty());
  return Add(Op::kSlice, {data},
             {Attribute::Ints(Attr::kAxes, axes), Attribute::Ints(Attr::kEnds, ends),
              Attribute::Ints(Attr::kStarts, starts)});
}

Node& Builder::Split(Value* data, int64_t axis, Ints sizes) {
  const Attribute along = Attribute::Int(Attr::kAxis, axis);
  if (opset() >= kAxesInputSince) {
    return AddNode(Op::kSplit, {data, Int64List(sizes)}, {along}, sizes.size());
  }
  return AddNode(Op::kSplit, {data}, {along, Attribute::Ints(Attr::kSplit, sizes)}, sizes.size());
}

Value* Builder::Reduce(Op op, Value* data, Ints axes, bool keep_dims) {
  const Attribute keep = Attribute::Int(Attr::kKeepdims, keep_dims ? 1 : 0);
  if (axes.empty()) return Add(op, {data}, {keep});
  if (opset() >= (op == Op::kReduceSum ? kAxesInputSince : kReduceInputSince)) {
    return Add(op, {data, Int64List(axes)}, {keep});
  }
  return Add(op, {data}, {Attribute::Ints(Attr::kAxes, axes), keep});
}

}  // namespace graft
