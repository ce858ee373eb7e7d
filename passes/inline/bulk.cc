#include "graft/passes/inline/bulk.h"

#include <string_view>

#include "graft/ir/access.h"

namespace graft::internal {
namespace {

// The tag and the length before a string or a message.
constexpr uint64_t kFraming = 2;

uint64_t BytesIn(absl::Span<const std::string_view> strings) {
  uint64_t bytes = 0;
  for (const std::string_view text : strings) bytes += kFraming + text.size();
  return bytes;
}

uint64_t BytesIn(const Type* type) {
  if (type == nullptr) return 0;
  uint64_t bytes =
      kFraming + SizeOf(type->rider()) + type->opaque_domain().size() + type->opaque_name().size();
  for (const Dim dim : type->dims()) {
    bytes += 2 * kFraming + (dim.is_symbolic() ? dim.expr()->name.size() : 0);
  }
  return type->is_unknown() || type->inner().is_unknown() ? bytes : bytes + BytesIn(&type->inner());
}

uint64_t BytesIn(const Tensor* tensor) {
  if (tensor == nullptr) return 0;
  return BytesIn(&tensor->type()) + tensor->byte_size() + BytesIn(tensor->strings()) +
         tensor->name().size() + SizeOf(tensor->rider()) + BytesIn(tensor->sparse_values()) +
         BytesIn(tensor->sparse_indices());
}

void AddValue(const Value* value, Bulk& bulk) {
  bulk.parts += sizeof(Value);
  if (value == nullptr) return;
  bulk.data += kFraming + value->name().size() + SizeOf(value->rider()) +
               BytesIn(value->declared_type()) + BytesIn(value->initializer());
}

}  // namespace

Bulk BulkOf(const Attribute& attribute) {
  uint64_t data = kFraming + attribute.name().size() + attribute.reference().size() +
                  SizeOf(attribute.rider()) + attribute.s().size() + BytesIn(attribute.strings()) +
                  attribute.ints().size() * sizeof(int64_t) +
                  attribute.floats().size() * sizeof(float);
  for (const Tensor* tensor : attribute.tensors()) data += BytesIn(tensor);
  for (const Type* type : attribute.types()) data += BytesIn(type);
  return {data, sizeof(Attribute) + attribute.graphs().size() * (sizeof(Graph) + sizeof(Node))};
}

Bulk BulkOf(const Node& node) {
  const OpName& op = node.op_name();
  Bulk bulk = {node.name().size() + SizeOf(node.rider()) + op.domain.size() + op.type.size() +
                   op.overload.size(),
               node.num_inputs() * sizeof(Use)};
  for (const Use& use : node.operands()) {
    bulk.data += kFraming + (use.value() != nullptr ? use.value()->name().size() : 0);
  }
  for (const Value* result : node.outputs()) AddValue(result, bulk);
  for (const Attribute& attribute : node.attributes()) {
    const Bulk own = BulkOf(attribute);
    bulk.data += own.data;
    bulk.parts += own.parts;
  }
  return bulk;
}

Bulk BulkOf(const Graph& graph) {
  Bulk bulk = {graph.name().size() + SizeOf(graph.rider()),
               graph.num_outputs() * (sizeof(Use) + sizeof(Port))};
  for (const Value* input : graph.inputs()) AddValue(input, bulk);
  for (const Value& value : graph.initializers()) {
    if (!value.is_input()) AddValue(&value, bulk);
  }
  for (size_t i = 0; i < graph.num_outputs(); ++i) {
    const Port& port = graph.port(i);
    bulk.data += kFraming + port.name.size() + SizeOf(port.rider) + BytesIn(port.declared_type);
  }
  return bulk;
}

}  // namespace graft::internal
