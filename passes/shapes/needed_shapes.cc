#include "graft/passes/shapes/needed_shapes.h"

#include <algorithm>
#include <cstddef>
#include <optional>

#include "graft/ir/constants.h"
#include "graft/ops/registry.h"
#include "graft/passes/shapes/declared_types.h"

namespace graft::internal {
namespace {

// A wide node's later inputs are not looked at.
constexpr size_t kMaxInputs = 8;

// `to` lacks a symbolic dim of `from`.
bool DropsSymbol(const Type& from, const Type& to) {
  return &from != &to && std::any_of(from.dims().begin(), from.dims().end(), [&](Dim dim) {
    return dim.is_symbolic() && std::none_of(to.dims().begin(), to.dims().end(),
                                             [&](Dim other) { return ProvablyEqual(dim, other); });
  });
}

template <typename Predicate>
bool HasInput(const Node& node, size_t first, const Predicate& predicate) {
  for (size_t i = first; i < std::min(node.num_inputs(), kMaxInputs); ++i) {
    if (node.input(i) != nullptr && predicate(*node.input(i))) return true;
  }
  return false;
}

// ONNX does no arithmetic on symbols.
bool HasNewSymbol(const Node& node, const Type& result) {
  return std::any_of(result.dims().begin(), result.dims().end(), [&](Dim dim) {
    return dim.is_symbolic() && !HasInput(node, 0, [&](const Value& input) {
             const Dims dims = input.type().dims();
             return std::any_of(dims.begin(), dims.end(),
                                [&](Dim own) { return ProvablyEqual(own, dim); });
           });
  });
}

bool IsHardToInfer(const Node& node, const Type& result) {
  const auto is_computed = [](const Value& input) { return input.constant() == nullptr; };
  switch (node.op()) {
    case Op::kReshape: {
      const std::optional<IntList> target = ConstantInts(node.input(1));
      return !target || (!node.input(0)->type().is_static() &&
                         std::count(target->begin(), target->end(), -1) > 0);
    }
    case Op::kExpand:
    case Op::kPad:
    case Op::kResize:
    case Op::kSlice:
    case Op::kSplit:
    case Op::kTile:
      if (HasInput(node, 1, is_computed)) return true;
      break;
    default:
      break;
  }
  if (!HasInput(node, 0, [&](const Value& input) { return &input.type() == &result; }) &&
      HasNewSymbol(node, result)) {
    return true;
  }
  // Nor does it know what two different symbols broadcast to.
  if (node.num_inputs() < 2 ||
      !HasInput(node, 0, [&](const Value& input) { return DropsSymbol(input.type(), result); })) {
    return false;
  }
  const OpSchema* schema = StandardSchema(node.op(), node.graph().opset());
  return schema != nullptr && schema->Has(kBroadcasting);
}

bool HasDeclaredShape(const Value& value) {
  return value.declared_type() != nullptr && value.declared_type()->has_rank();
}

// Not an output, whose port has a type, nor a shape, nor a value that has a declared shape.
bool IsCandidate(const Value* value) {
  return value != nullptr && value->type().is_tensor() && value->type().rank() > 0 &&
         value->contents() == nullptr && !value->is_graph_output() && !HasDeclaredShape(*value);
}

}  // namespace

void DeclareNeededShapes(Model& model) {
  TypeSpeller speller(model, /*invents_symbols=*/false);
  for (const Node& node : model.graph().nodes()) {
    if (node.is_opaque()) continue;
    for (Value* result : node.outputs()) {
      if (!IsCandidate(result) || !IsHardToInfer(node, result->type())) continue;
      result->set_declared_type(speller.Declare(result->type(), result->declared_type()));
    }
  }
}

bool DeclaresInnerShapes(const Model& model) {
  for (const Node& node : model.graph().nodes()) {
    for (const Value* result : node.outputs()) {
      if (result != nullptr && !result->is_graph_output() && HasDeclaredShape(*result)) return true;
    }
  }
  return false;
}

}  // namespace graft::internal
