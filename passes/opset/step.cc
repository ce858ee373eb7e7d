#include "graft/passes/opset/step.h"

#include "graft/ops/infer/dim_numbers.h"

namespace graft::internal {

const Attribute* Step::Find(Attr key) {
  const Attribute* found = node.FindAttribute(key);
  if (found == nullptr || !found->is_reference()) return found;
  unbound = key;
  return nullptr;
}

int64_t Step::Int(Attr key, int64_t fallback) {
  const Attribute* found = Find(key);
  return found != nullptr ? found->i() : fallback;
}

std::string_view Step::String(Attr key, std::string_view fallback) {
  const Attribute* found = Find(key);
  return found != nullptr ? found->s() : fallback;
}

IntList Step::Ints(Attr key) {
  const Attribute* found = Find(key);
  return found != nullptr ? IntList(found->ints().begin(), found->ints().end()) : IntList();
}

std::optional<IntList> Step::Known(size_t input) const {
  Value* value = node.input(input);
  if (value == nullptr || value->type().count() == 0) return IntList();
  if (value->constant() != nullptr) return ConstantInts(value);
  const Contents* contents = host.ContentsOf(*value);
  return contents != nullptr ? NumbersIn(contents->elements) : std::nullopt;
}

const Change* FindChange(Op op, int64_t opset) {
  for (const absl::Span<const Change> table :
       {ArgumentChanges(), NegativeChanges(), MeaningChanges(), TypeChanges(), ResizeChanges()}) {
    for (const Change& change : table) {
      if (change.op == op && change.opset == opset) return &change;
    }
  }
  return nullptr;
}

}  // namespace graft::internal
