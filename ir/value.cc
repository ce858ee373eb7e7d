#include "graft/ir/value.h"

#include "graft/ir/access.h"
#include "graft/ir/model.h"
#include "graft/ir/outer_values.h"

namespace graft {
namespace {

const Tensor& TensorOfStrings(Model& model, absl::Span<const int64_t> dims,
                              absl::Span<const std::string_view> strings) {
  TensorSpec spec;
  spec.element = ElementType::kString;
  spec.dims = dims;
  spec.strings = model.arena().Copy(strings);
  return model.NewTensor(spec);
}

// The dense tensor that a Constant node's one attribute spells, or null.
const Tensor* TensorOfConstantNode(const Node& node) {
  using Kind = Attribute::Kind;
  if (node.attributes().size() != 1 || node.callee() != nullptr) return nullptr;
  const Attribute& attribute = node.attributes()[0];
  const auto is = [&](Attr key, Kind kind) {
    return attribute.key() == key && attribute.kind() == kind && !attribute.is_reference();
  };
  const auto length = [](auto list) { return static_cast<int64_t>(list.size()); };
  Model& model = node.model();
  if (is(Attr::kValue, Kind::kTensor)) return attribute.tensor();
  if (is(Attr::kValueInt, Kind::kInt)) {
    const int64_t number = attribute.i();
    return &model.NewTensor(ElementType::kInt64, {}, &number);
  }
  if (is(Attr::kValueFloat, Kind::kFloat)) {
    const float number = attribute.f();
    return &model.NewTensor(ElementType::kFloat, {}, &number);
  }
  if (is(Attr::kValueInts, Kind::kInts)) {
    return &model.NewTensor(ElementType::kInt64, {length(attribute.ints())},
                            attribute.ints().data());
  }
  if (is(Attr::kValueFloats, Kind::kFloats)) {
    return &model.NewTensor(ElementType::kFloat, {length(attribute.floats())},
                            attribute.floats().data());
  }
  if (is(Attr::kValueString, Kind::kString)) return &TensorOfStrings(model, {}, {attribute.s()});
  if (is(Attr::kValueStrings, Kind::kStrings)) {
    return &TensorOfStrings(model, {length(attribute.strings())}, attribute.strings());
  }
  return nullptr;
}

}  // namespace

void Use::Link(Value* value) {
  value_ = value;
  if (value == nullptr) return;
  next_ = value->first_use_;
  if (next_ != nullptr) next_->previous_link_ = &next_;
  previous_link_ = &value->first_use_;
  value->first_use_ = this;
  ++value->num_uses_;
  if (is_graph_output()) ++value->num_output_uses_;
  if (value->graph_ != user_->graph_) user_->graph_->AddCapture(*value);
}

void Use::Unlink() {
  Value* value = std::exchange(value_, nullptr);
  if (value == nullptr) return;
  *previous_link_ = next_;
  if (next_ != nullptr) next_->previous_link_ = previous_link_;
  --value->num_uses_;
  if (is_graph_output()) --value->num_output_uses_;
  if (value->graph_ != user_->graph_) user_->graph_->RemoveCapture(*value);
  if (internal::EditListener* listener = user_->model().listener_) listener->UseLost(*value);
}

void Use::Set(Value* value) {
  if (value_ != nullptr && value != nullptr && &value_->graph() != &user_->graph()) {
    InheritSubgraphDeclaration(*value_, *value);
  }
  if (value == value_) return;
  Unlink();
  Link(value);
  Model& model = user_->model();
  model.is_settled_ = false;
  if (model.listener_ != nullptr) model.listener_->NodeChanged(*user_);
}

const Tensor* Value::ConstantOfOtherKinds() const {
  if (is_pinned_) return nullptr;
  if (tensor_ == nullptr) {
    if (producer_ == nullptr || index_ != 0) return nullptr;
    SetTensor(TensorOfConstantNode(*producer_));
    if (tensor_ == nullptr) return nullptr;
  }
  const bool is_default = is_input_ && (model().ir_version() > 3 || graph_ != &model().graph());
  const bool is_readable =
      BitsOf(tensor_->element()) > 0 || tensor_->element() == ElementType::kString;
  return is_default || tensor_->is_sparse() || !is_readable ? nullptr : tensor_;
}

void Value::SetTensor(const Tensor* tensor) const {
  if (tensor != nullptr) model().Hold(*tensor);
  if (tensor_ != nullptr) model().Release(*tensor_);
  tensor_ = tensor;
}

bool Value::IsUsedOnlyBy(const Node& node) const {
  if (is_pinned_ || num_uses_ > node.num_inputs()) return false;
  for (const Use& use : uses()) {
    if (&use.user() != &node) return false;
  }
  return true;
}

void Value::ReplaceAllUsesWith(Value& other) {
  for (Use& use : uses()) use.Set(&other);
}

void Value::set_name(std::string_view name) { set_name(Stable(model().arena().Copy(name))); }

void Value::set_name(Stable name) {
  name_ = name.text.data();
  name_size_ = static_cast<uint32_t>(name.text.size());
  model().is_settled_ = false;
}

}  // namespace graft
