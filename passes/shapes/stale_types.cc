#include "graft/passes/shapes/stale_types.h"

#include <algorithm>
#include <cstddef>

#include "graft/ir/constants.h"
#include "graft/ops/infer/type_lattice.h"
#include "graft/passes/shapes/declared_types.h"

namespace graft::internal {
namespace {

// Exporters write -1 for a dynamic dim, and checkers take it for a size.
bool IsNegative(Dim dim) { return dim.is_number() && dim.number() < 0; }

// `declared` without the dims that `inferred` refutes.
const Type* Relaxed(const Type& inferred, const Type* declared, TypePool& pool) {
  if (declared == nullptr || declared == &inferred) return declared;
  if (!inferred.is_tensor() || !declared->is_tensor()) {
    const bool is_stale = inferred.kind() == declared->kind() && Contradicts(inferred, *declared);
    return is_stale ? &WithoutShape(pool, *declared) : declared;
  }
  if (!inferred.has_rank() || !declared->has_rank()) return declared;
  if (inferred.rank() != declared->rank()) {
    return &pool.Tensor(declared->element(), DimList(inferred.dims().size()));
  }
  DimList dims(declared->dims().begin(), declared->dims().end());
  bool is_stale = false;
  for (size_t i = 0; i < dims.size(); ++i) {
    const Dim found = inferred.dims()[i];
    if (!dims[i].is_number() || !found.is_number() || found.Is(dims[i].number())) continue;
    dims[i] = Dim();
    is_stale = true;
  }
  return is_stale ? &pool.Tensor(declared->element(), dims) : declared;
}

void Undeclare(Value& value) {
  value.set_declared_type(nullptr);
  value.set_rider({});
}

void MendValueInfo(Value& value, TypePool& pool) {
  const Type* declared = value.declared_type();
  if (declared == nullptr || declared == &value.type() || value.is_input()) return;
  if (Contradicts(value.type(), *declared)) return Undeclare(value);
  if (std::any_of(declared->dims().begin(), declared->dims().end(), IsNegative)) {
    value.set_declared_type(
        &MapDims(pool, *declared, [](Dim dim) { return IsNegative(dim) ? Dim() : dim; }));
  }
}

void MendPort(const Graph& graph, size_t index, TypePool& pool) {
  Value* value = graph.output(index);
  if (value == nullptr) return;
  const Type*& declared = graph.port(index).declared_type;
  if (declared == nullptr || declared->is_unknown()) {
    // ONNX's inference types a subgraph's output by its producer, and an initializer has none.
    if (graph.depth() > 0 && value->constant() != nullptr) declared = &value->constant()->type();
    return;
  }
  declared = Relaxed(value->type(), declared, pool);
  // A value that came to feed the port may be declared otherwise.
  if (!value->is_input() && value->declared_type() != nullptr &&
      Contradicts(*declared, *value->declared_type())) {
    Undeclare(*value);
  }
}

}  // namespace

void MendDeclaredTypes(Graph& root) {
  TypePool& pool = root.model().types();
  ForEachGraph(root, [&](Graph& graph) {
    if (graph.depth() > 0) {
      for (Value* input : graph.inputs()) {
        input->set_declared_type(Relaxed(input->type(), input->declared_type(), pool));
      }
    }
    for (Value& value : graph.initializers()) MendValueInfo(value, pool);
    for (const Node& node : graph.nodes()) {
      for (Value* result : node.outputs()) {
        if (result != nullptr) MendValueInfo(*result, pool);
      }
    }
    for (size_t i = 0; i < graph.num_outputs(); ++i) MendPort(graph, i, pool);
  });
}

}  // namespace graft::internal
