#include "graft/ir/node.h"

#include <algorithm>
#include <cassert>

#include "graft/ir/access.h"
#include "graft/ir/model.h"
#include "graft/ir/strings.h"

namespace graft {
namespace {

bool HoldsGraph(const Attribute& attribute) { return !attribute.graphs().empty(); }

}  // namespace

void Node::Changed() {
  if (op_ == Op::kConstant && output() != nullptr) output()->SetTensor(nullptr);
  Model& owner = model();
  owner.is_settled_ = false;
  if (owner.listener_ != nullptr) owner.listener_->NodeChanged(*this);
}

void Node::set_op_name(const OpName& name) {
  if (output() != nullptr) output()->SetTensor(nullptr);
  op_name_ = &name;
  op_ = name.op;
  Changed();
}

void Node::MoveBefore(Node* position) {
  if (position == this) return;
  graph_->Unlink(*this);
  graph_->Link(*this, position != nullptr ? *position : graph_->return_node());
  model().is_settled_ = false;
}

void Node::Erase() {
  assert(!is_erased_ && op_ != Op::kReturn);
  is_erased_ = true;
  for (Use& use : inputs_) use.Unlink();
  for (const Attribute& attribute : attributes_) Drop(attribute);
  for (Value* value : outputs_) {
    if (value != nullptr) model().Bury(*value);
  }
  graph_->Unlink(*this);
  model().Bury(*this);
}

void Node::SetInput(size_t index, Value* value) {
  if (index >= inputs_.size()) ResizeInputs(index + 1);
  inputs_[index].Set(value);
}

void Node::SetInputs(absl::Span<Value* const> values) {
  ResizeInputs(values.size());
  for (size_t i = 0; i < values.size(); ++i) inputs_[i].Set(values[i]);
}

void Node::RemoveInput(size_t index) {
  assert(index < inputs_.size());
  for (size_t i = index; i + 1 < inputs_.size(); ++i) inputs_[i].Set(input(i + 1));
  ResizeInputs(inputs_.size() - 1);
}

void Node::ResizeInputs(size_t count) {
  if (count == inputs_.size()) return;
  Arena& arena = model().arena();
  if (count > inputs_.capacity()) {
    // Each use is spliced out of its old place alone, since its neighbours may be moving too.
    const absl::Span<Use> old = inputs_.span();
    inputs_.Reserve(arena, std::max(count, 2 * inputs_.size()));
    for (size_t i = 0; i < old.size(); ++i) {
      Use& use = inputs_[i] = old[i];
      if (use.value_ == nullptr) continue;
      *use.previous_link_ = &use;
      if (use.next_ != nullptr) use.next_->previous_link_ = &use.next_;
    }
  }
  Use absent;
  absent.user_ = this;
  while (inputs_.size() < count) inputs_.Append(arena, absent);
  for (size_t i = count; i < inputs_.size(); ++i) inputs_[i].Unlink();
  inputs_.Truncate(count);
  Changed();
}

Value& Node::NewOutput(size_t index) {
  assert(output(index) == nullptr);
  Model& owner = model();
  while (outputs_.size() <= index) outputs_.Append(owner.arena(), nullptr);
  Value& value = owner.NewValue(*graph_);
  value.producer_ = this;
  value.index_ = static_cast<uint32_t>(index);
  outputs_[index] = &value;
  Changed();
  return value;
}

void Node::ClearOutput(size_t index) {
  if (output(index) == nullptr) return;
  model().Bury(*std::exchange(outputs_[index], nullptr));
  Changed();
}

void Node::RemoveOutput(size_t index) {
  assert(index < outputs_.size());
  ClearOutput(index);
  for (size_t i = index; i + 1 < outputs_.size(); ++i) {
    outputs_[i] = outputs_[i + 1];
    if (outputs_[i] != nullptr) outputs_[i]->index_ = static_cast<uint32_t>(i);
  }
  outputs_.Truncate(outputs_.size() - 1);
  Changed();
}

void Node::ResizeOutputs(size_t count) {
  if (count == outputs_.size()) return;
  while (outputs_.size() < count) outputs_.Append(model().arena(), nullptr);
  for (size_t i = count; i < outputs_.size(); ++i) ClearOutput(i);
  outputs_.Truncate(count);
  Changed();
}

const Attribute* Node::FindAttribute(std::string_view name) const {
  for (const Attribute& attribute : attributes_) {
    if (attribute.name() == name) return &attribute;
  }
  return nullptr;
}

void Node::Adopt(const Attribute& attribute) {
  for (const Tensor* tensor : attribute.tensors()) model().Hold(*tensor);
  for (Graph* body : attribute.graphs()) {
    assert(body->parent_ == graph_ && (body->owner_ == nullptr || body->owner_ == this));
    body->owner_ = this;
    has_subgraphs_ = true;
  }
}

void Node::Drop(const Attribute& attribute) {
  for (const Tensor* tensor : attribute.tensors()) model().Release(*tensor);
  for (Graph* body : attribute.graphs()) {
    if (body->owner_ != this) continue;
    body->owner_ = nullptr;
    body->Erase();
  }
}

void Node::SetAttribute(const Attribute& attribute) {
  const Attribute copy = attribute.CopyTo(model().arena());
  Attribute* slot = std::find_if(attributes_.begin(), attributes_.end(), [&](const Attribute& old) {
    return old.key() == copy.key() && (old.key() != Attr::kOther || old.name() == copy.name());
  });
  if (slot == attributes_.end()) return AddStableAttribute(copy);

  // What both hold survives: tensors are held first, and graphs are hidden from Drop.
  const Attribute old = std::exchange(*slot, copy);
  for (const Tensor* tensor : copy.tensors()) model().Hold(*tensor);
  for (Graph* body : copy.graphs()) body->owner_ = nullptr;
  Drop(old);
  for (Graph* body : copy.graphs()) body->owner_ = this;
  has_subgraphs_ = std::any_of(attributes_.begin(), attributes_.end(), HoldsGraph);
  Changed();
}

void Node::RemoveAttribute(AttrName name) {
  Attribute* slot = std::find_if(attributes_.begin(), attributes_.end(),
                                 [&](const Attribute& old) { return old.IsNamed(name); });
  if (slot == attributes_.end()) return;
  Drop(*slot);
  std::copy(slot + 1, attributes_.end(), slot);
  attributes_.Truncate(attributes_.size() - 1);
  has_subgraphs_ = std::any_of(attributes_.begin(), attributes_.end(), HoldsGraph);
  Changed();
}

void Node::AddStableAttribute(const Attribute& attribute) {
  attributes_.Append(model().arena(), attribute);
  Adopt(attribute);
  Changed();
}

void Node::ReserveAttributes(size_t count) { attributes_.Reserve(model().arena(), count); }

void Node::set_name(std::string_view name) { set_name(Stable(model().arena().Copy(name))); }

void Node::set_name(Stable name) {
  name_ = name.text.data();
  name_size_ = static_cast<uint32_t>(name.text.size());
  model().is_settled_ = false;
}

std::string Describe(const Node& node) {
  if (node.op() == Op::kReturn) return StrCat("the outputs of graph ", Quoted(node.graph().name()));
  const OpName& op = node.op_name();
  const std::string type = Printable(StrCat(op.domain, op.domain.empty() ? "" : ".", op.type));
  if (!node.name().empty()) return StrCat("node ", Quoted(node.name()), " (", type, ")");
  for (const Value* result : node.outputs()) {
    if (result != nullptr && !result->name().empty()) {
      return StrCat(type, " node with the result ", Quoted(result->name()));
    }
  }
  return StrCat("unnamed ", type, " node");
}

}  // namespace graft
