#include "graft/ir/outer_values.h"

#include <cstdint>
#include <vector>

#include "graft/ir/access.h"
#include "graft/ir/model.h"
#include "graft/ir/rider_contents.h"

namespace graft {
namespace {

template <typename Holder>
void AddFlags(Holder& holder, uint32_t flags) {
  holder.set_rider(
      MakeRider(Stable(RiderBytes(holder.rider())), RiderFlags(holder.rider()) | flags));
}

void NoteDeclaration(Value& value, const Type& type) {
  AddFlags(value, kDeclaredInSubgraph);
  const Graph& graph = value.graph();
  const bool is_in_function_body = graph.function() != nullptr && graph.parent() == nullptr;
  if (value.declared_type() != nullptr || (value.is_input() && !is_in_function_body)) return;
  value.set_declared_type(&type);
  AddFlags(value, kDeclaredOnlyInSubgraph);
}

const Type& BestTypeOf(const Value& value) {
  const Type* declared = value.declared_type();
  if (declared != nullptr && !declared->is_unknown()) return *declared;
  const Tensor* data = value.constant();
  return data != nullptr ? data->type() : value.type();
}

}  // namespace

bool HasUnknownOwner(const Graph& graph) {
  return graph.owner() != nullptr && graph.owner()->op() == Op::kOther &&
         graph.model().dialect() == Model::Dialect::kOnnx;
}

bool IsDeclaredLocally(const Value& value) {
  return value.declared_type() != nullptr &&
         (RiderFlags(value.rider()) & kDeclaredOnlyInSubgraph) == 0;
}

bool IsDeclaredInSubgraph(const Value& value) {
  return (RiderFlags(value.rider()) & kDeclaredInSubgraph) != 0;
}

void DeclareOuterValue(Graph& subgraph, Value& outer, const Type& type) {
  const Node* owner = subgraph.parent()->last_node();
  if (owner == nullptr || owner->op() != Op::kOther) return;
  AddFlags(subgraph, kDeclaresOuterValues);
  NoteDeclaration(outer, type);
}

void InheritSubgraphDeclaration(const Value& value, Value& heir) {
  if (!IsDeclaredInSubgraph(value) || value.declared_type() == nullptr) return;
  if (heir.initializer() != nullptr) return AddFlags(heir, kDeclaredInSubgraph);
  const Type& type = *value.declared_type();
  NoteDeclaration(heir, &heir.model() == &value.model() ? type : heir.model().types().Import(type));
}

std::vector<OuterDeclaration> OuterDeclarationsOf(const Graph& graph) {
  std::vector<OuterDeclaration> declarations;
  if (!HasUnknownOwner(graph)) return declarations;
  const bool declares = (RiderFlags(graph.rider()) & kDeclaresOuterValues) != 0;
  const bool was_edited = Access::WasEdited(graph.model());
  for (const Value& value : graph.captures()) {
    // A constant of a subgraph that read nothing outside may have moved there.
    const bool is_needed = was_edited ? declares || value.constant() != nullptr
                                      : declares && IsDeclaredInSubgraph(value);
    if (!is_needed) continue;
    const Type& type = BestTypeOf(value);
    if (!type.is_unknown()) declarations.push_back({&value, &type});
  }
  return declarations;
}

}  // namespace graft
