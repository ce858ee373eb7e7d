#include "graft/io/message_depth.h"

#include <algorithm>

#include "graft/ir/limits.h"

namespace graft {
namespace {

constexpr int kProtobufMaxDepth = 100;
// A node, its attribute and the graph.
constexpr int kPerSubgraph = 3;
// Of the deepest type that a graph can hold, with the node and the attribute around it.
constexpr int kMaxWithinGraph = 2 + 2 * kMaxTypeNesting + 4;
constexpr int kHarmlessNesting = (kProtobufMaxDepth - 1 - kMaxWithinGraph) / kPerSubgraph;

// A TypeProto, the message of its kind, and then an inner type or a shape and its dims.
int DepthOf(const Type* type) {
  if (type == nullptr || type->is_unknown()) return 0;
  if (type->has_rank()) return type->rank() > 0 ? 4 : 3;
  return 2 + DepthOf(&type->inner());
}

int DepthWithin(const Graph& graph) {
  int depth = graph.num_initializers() > 0 ? 1 : 0;
  const auto declare = [&](const Type* type) { depth = std::max(depth, 1 + DepthOf(type)); };
  for (const Value* input : graph.inputs()) declare(input->declared_type());
  for (const Value& value : graph.initializers()) declare(value.declared_type());
  for (size_t i = 0; i < graph.num_outputs(); ++i) declare(graph.port(i).declared_type);
  for (const Node& node : graph.nodes()) {
    for (const Value* result : node.outputs()) {
      declare(result != nullptr ? result->declared_type() : nullptr);
    }
    for (const Attribute& attribute : node.attributes()) {
      depth = std::max(depth, attribute.tensors().empty() ? 2 : 3);
      for (const Type* type : attribute.types()) depth = std::max(depth, 2 + DepthOf(type));
    }
  }
  return depth;
}

}  // namespace

bool IsTooDeepForProtobuf(const Model& model) {
  if (model.graph_capacity() <= kHarmlessNesting) return false;
  int depth = 0;
  ForEachGraph(model, [&](const Graph& graph) {
    if (graph.depth() <= kHarmlessNesting) return;
    depth = std::max(depth, 1 + kPerSubgraph * graph.depth() + DepthWithin(graph));
  });
  return depth > kProtobufMaxDepth;
}

}  // namespace graft
