#include "graft/passes/opset/step.h"

#include "graft/ops/infer/dim_numbers.h"
#include "graft/ops/registry.h"

namespace graft::internal {

const Attribute* Step::Find(Attr key) {
  const Attribute* found = node.FindAttribute(key);
  if (found == nullptr || !found->is_reference()) return found;
  unbound = key;
  return nullptr;
}

std::optional<IntList> Step::Known(size_t input) const {
  Value* value = node.input(input);
  if (value == nullptr || value->type().count() == 0) return IntList();
  if (value->constant() != nullptr) return ConstantInts(value);
  const Contents* contents = host.ContentsOf(*value);
  return contents != nullptr ? NumbersIn(contents->elements) : std::nullopt;
}

Obstacle Step::ReplaceEach(const Node& remade, absl::FunctionRef<Value*(Value*, size_t)> adapt) {
  for (size_t i = 0; i < remade.num_outputs(); ++i) {
    replacement.push_back(node.output(i) != nullptr ? adapt(remade.output(i), i) : nullptr);
  }
  return kDone;
}

Results InputsOf(const Node& node) {
  Results inputs;
  for (const Use& use : node.operands()) inputs.push_back(use.value());
  return inputs;
}

void SetNumResults(Node& node, size_t count) {
  node.ResizeOutputs(count);
  for (size_t i = 0; i < count; ++i) {
    if (node.output(i) == nullptr) node.NewOutput(i);
  }
}

const Change* FindChange(Op op, int64_t opset) {
  const OpSchema* schema = StandardSchema(op, opset);
  for (const absl::Span<const Change> table :
       {ArgumentChanges(), NegativeChanges(), LayerChanges(), ControlFlowChanges(),
        MeaningChanges(), TypeChanges(), ResizeChanges()}) {
    for (const Change& change : table) {
      if (change.opset != opset) continue;
      const Traits* traits = std::get_if<Traits>(&change.subject);
      if (traits == nullptr
              ? std::get<Op>(change.subject) == op
              : HasTrait(op, *traits) || (schema != nullptr && schema->Has(*traits))) {
        return &change;
      }
    }
  }
  return nullptr;
}

}  // namespace graft::internal
