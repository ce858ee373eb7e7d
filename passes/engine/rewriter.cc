#include "graft/passes/rewriter.h"

#include <algorithm>
#include <cassert>
#include <cstdint>

#include "graft/ir/access.h"
#include "graft/ops/registry.h"
#include "graft/ops/table/signature.h"
#include "graft/passes/targets/op_list.h"
#include "graft/passes/targets/standard.h"

namespace graft {
namespace {

// Higher is better: a number, an expression over the inputs' symbols, an invented symbol, nothing.
int Precision(Dim dim) {
  if (dim.is_symbolic()) return dim.expr()->has_unnamed_symbol ? 1 : 2;
  return dim.is_number() ? 3 : 0;
}

// What two facts about one value say together. A tie goes to `old`, whose symbols its readers have.
const Type& Tighter(const Type& old, const Type& fresh, TypePool& types) {
  if (&old == &fresh || fresh.is_unknown()) return old;
  if (!old.is_tensor() || !fresh.is_tensor()) return fresh;
  const ElementType element =
      fresh.element() != ElementType::kUndefined ? fresh.element() : old.element();
  if (old.rank() != fresh.rank()) return types.WithElement(fresh.has_rank() ? fresh : old, element);
  if (!old.has_rank()) return types.UnrankedTensor(element);
  DimList dims(old.dims().begin(), old.dims().end());
  for (size_t i = 0; i < dims.size(); ++i) {
    if (Precision(fresh.dims()[i]) > Precision(dims[i])) dims[i] = fresh.dims()[i];
  }
  return types.Tensor(element, dims);
}

// The result may yet be lowered.
int64_t FinalOpset(const Rewriter& rewriter) {
  return std::min(rewriter.opset(), rewriter.options().opset.value_or(INT64_MAX));
}

}  // namespace

void Rewriter::Replace(Value& old, Value& replacement) {
  assert(&old != &replacement);
  // What holds inside a branch need not hold outside it, so facts stay within one graph.
  if (replacement.name().empty() && &replacement.graph() == &old.graph() &&
      !replacement.is_input()) {
    replacement.set_name(Stable(old.name()));
    if (Node* producer = replacement.producer()) {
      Access::SetType(replacement, Tighter(old.type(), replacement.type(), types()));
      if (replacement.contents() == nullptr) Access::SetContents(replacement, old.contents());
      if (!old.is_input()) {
        replacement.set_declared_type(old.declared_type());
        replacement.set_rider(old.rider());
      }
      if (producer->name().empty() && old.producer() != nullptr) {
        producer->set_name(Stable(old.producer()->name()));
      }
    }
  }
  // A replacement that is computed from `old` goes on reading it.
  for (Use& use : old.uses()) {
    if (&use.user() != replacement.producer()) use.Set(&replacement);
  }
}

bool Rewriter::CanCreate(Op op) const {
  return allowed_.Contains(op) && StandardSchema(op, graph().opset(DomainOf(op))) != nullptr;
}

bool Rewriter::CanCreate(Op op, ElementType element) const {
  return CanCreate(op) && Takes(op, graph().opset(DomainOf(op)), 0, element) &&
         HasKernel(target_, DomainOf(op), NameOf(op), element, FinalOpset(*this)).value_or(true);
}

bool Rewriter::CanCreate(std::string_view domain, std::string_view op, ElementType element) const {
  return HasKernel(target_, domain, op, element, FinalOpset(*this)).value_or(false) &&
         OpList(target_.ops).Admits(domain, op) && OpList(options_.target_ops).Admits(domain, op);
}

bool Rewriter::IsPure(const Node& node) const {
  const OpSchema* schema = SchemaOf(node);
  if (schema == nullptr || (schema->traits & (kRandom | kSideEffects)) != 0) return false;
  bool is_pure = true;
  node.ForEachSubgraph([&](const Graph& body) {
    for (const Node& inner : body.nodes()) is_pure = is_pure && IsPure(inner);
  });
  return is_pure;
}

void Rewriter::Added(Node& node) { inference_.Infer(node); }

}  // namespace graft
