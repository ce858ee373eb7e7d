#include "graft/ir/graph.h"

#include <algorithm>
#include <cassert>

#include "graft/ir/access.h"
#include "graft/ir/model.h"

namespace graft {
namespace {

// Order labels leave room: much after the last node, and less between two, where a run of
// insertions before one position should not halve the gap each time.
constexpr uint64_t kAppendStep = uint64_t{1} << 36;
constexpr uint64_t kInsertStep = uint64_t{1} << 18;

}  // namespace

bool Graph::Encloses(const Graph& other) const {
  const Graph* graph = &other;
  while (graph->depth_ > depth_) graph = graph->parent_;
  return graph == this;
}

int64_t Graph::opset(std::string_view domain) const {
  return (function_ != nullptr ? function_->opsets : model_->opsets()).VersionOf(domain);
}

Graph& Graph::NewSubgraph() {
  ever_had_subgraph_ = true;
  return model_->NewGraph(this, function_);
}

void Graph::Erase() {
  assert(owner_ == nullptr && !is_erased_);
  is_erased_ = true;
  return_->is_erased_ = true;
  // A half-built graph may be out of order, so all uses go before any value does.
  for (Use& use : return_->inputs_) use.Unlink();
  for (Node* node = first_node(); node != nullptr; node = node->next()) {
    for (Use& use : node->inputs_) use.Unlink();
    for (const Attribute& attribute : node->attributes_) node->Drop(attribute);
    node->attributes_.Truncate(0);
  }
  while (Node* node = last_node()) node->Erase();
  for (Value& value : initializers()) RemoveInitializer(value);
  for (Value* input : inputs_) model_->Bury(*input);
  inputs_.Truncate(0);
}

void Graph::Link(Node& node, Node& position) {
  Node& previous = *position.previous_;
  node.previous_ = &previous;
  node.next_ = &position;
  previous.next_ = position.previous_ = &node;
  ++num_nodes_;

  const uint64_t low = &previous == return_ ? 0 : previous.order_;
  const uint64_t step =
      std::min((position.order_ - low) / 2, &position == return_ ? kAppendStep : kInsertStep);
  node.order_ = low + step;
  if (step == 0) SpreadOrderLabels(node);
}

void Graph::Unlink(Node& node) {
  node.previous_->next_ = node.next_;
  node.next_->previous_ = node.previous_;
  --num_nodes_;
}

// Dietz and Sleator's relabelling: the shortest run of n nodes whose labels span well over n * n.
void Graph::SpreadOrderLabels(Node& from) {
  uint64_t low = from.order_;
  uint64_t count = 1;
  Node* first = &from;
  Node* end = from.next_;
  const auto is_crowded = [&] { return (end->order_ - low) / 64 / count <= count; };
  for (; end != return_ && is_crowded(); end = end->next_) ++count;
  if (is_crowded()) {
    low = 0;
    count = num_nodes_;
    first = return_->next_;
  }
  const uint64_t step = std::min((end->order_ - low) / (count + 1), kAppendStep);
  for (Node* node = first; node != end; node = node->next_) node->order_ = low += step;
}

Node& Graph::InsertNode(Node* position, const OpName& op, size_t num_inputs, size_t num_outputs) {
  assert(position == nullptr || (position->graph_ == this && !position->is_erased_));
  Node& node = model_->NewNode(*this, op);
  Arena& arena = model_->arena();
  Use absent;
  absent.user_ = &node;
  node.inputs_.Reserve(arena, num_inputs);
  for (size_t i = 0; i < num_inputs; ++i) node.inputs_.Append(arena, absent);
  node.outputs_.Reserve(arena, num_outputs);
  for (size_t i = 0; i < num_outputs; ++i) node.outputs_.Append(arena, nullptr);
  Link(node, position != nullptr ? *position : *return_);
  node.Changed();
  return node;
}

Value& Graph::AddInput(std::string_view name, const Type* declared_type) {
  Value& value = model_->NewValue(*this);
  value.set_name(name);
  value.declared_type_ = declared_type;
  AddInput(value);
  return value;
}

void Graph::AddInput(Value& initializer) {
  assert(initializer.graph_ == this && initializer.producer_ == nullptr && !initializer.is_input_);
  initializer.is_input_ = true;
  initializer.index_ = static_cast<uint32_t>(inputs_.size());
  inputs_.Append(model_->arena(), &initializer);
  model_->is_settled_ = false;
}

void Graph::RemoveInputsIf(absl::FunctionRef<bool(const Value&)> should_remove) {
  uint32_t kept = 0;
  for (Value* input : inputs_) {
    if (!should_remove(*input)) {
      input->index_ = kept;
      inputs_[kept++] = input;
      continue;
    }
    input->is_input_ = false;
    input->index_ = 0;
    input->declared_type_ = nullptr;
    input->rider_ = {};
    if (input->tensor_ == nullptr) model_->Bury(*input);
    model_->is_settled_ = false;
  }
  inputs_.Truncate(kept);
}

Value& Graph::AddInitializer(const Tensor& tensor, std::string_view name) {
  Value& value = model_->NewValue(*this);
  value.set_name(name);
  SetInitializer(value, tensor);
  return value;
}

void Graph::SetInitializer(Value& value, const Tensor& tensor) {
  assert(value.graph_ == this && &tensor.model() == model_);
  if (value.initializer() == nullptr) {
    value.initializer_slot_ = static_cast<uint32_t>(initializers_.size());
    initializers_.Append(model_->arena(), &value);
    ++num_initializers_;
  }
  value.SetTensor(&tensor);
  if (Node* producer = std::exchange(value.producer_, nullptr)) {
    producer->outputs_[std::exchange(value.index_, 0)] = nullptr;
    producer->Changed();
  }
  if (!value.is_input_ && !tensor.is_sparse()) {
    value.type_ = &tensor.type();
    value.contents_ = nullptr;
    value.is_constant_derived_ = !value.is_pinned_;
  }
  model_->is_settled_ = false;
  if (model_->listener_ != nullptr) model_->listener_->InitializerSet(value);
}

void Graph::RemoveInitializer(Value& value) {
  assert(value.graph_ == this && value.initializer() != nullptr);
  initializers_[value.initializer_slot_] = nullptr;
  --num_initializers_;
  value.SetTensor(nullptr);
  if (!value.is_input_) model_->Bury(value);
  model_->is_settled_ = false;
}

void Graph::AddOutput(Value* value, std::string_view name, const Type* declared_type) {
  ports_.Append(model_->arena(), {model_->arena().Copy(name), declared_type, {}});
  return_->AddInput(value);
}

void Graph::RemoveOutputsIf(absl::FunctionRef<bool(size_t index)> should_remove) {
  size_t kept = 0;
  for (size_t i = 0; i < ports_.size(); ++i) {
    if (should_remove(i)) continue;
    ports_[kept] = ports_[i];
    SetOutput(kept++, output(i));
  }
  ports_.Truncate(kept);
  return_->ResizeInputs(kept);
}

// A graph counts its own uses of the value, and one for each subgraph that captures it.
void Graph::AddCapture(Value& value) {
  for (Graph* graph = this; graph != nullptr && graph != value.graph_; graph = graph->parent_) {
    Model::Capture& capture = model_->CaptureOf(*graph, value);
    if (capture.num_uses++ > 0) return;
    capture.slot = static_cast<uint32_t>(graph->captures_.size());
    graph->captures_.Append(model_->arena(), &value);
  }
}

void Graph::RemoveCapture(Value& value) {
  for (Graph* graph = this; graph != nullptr && graph != value.graph_; graph = graph->parent_) {
    Model::Capture& capture = model_->CaptureOf(*graph, value);
    if (--capture.num_uses > 0) return;
    graph->captures_[capture.slot] = nullptr;
    model_->ForgetCapture(*graph, value);
  }
}

void Graph::set_name(std::string_view name) { name_ = model_->arena().Copy(name); }

bool IsVisibleAt(const Value& value, const Node& node) {
  const Node* ancestor = &node;
  while (&ancestor->graph() != &value.graph()) {
    const Graph& graph = ancestor->graph();
    if (graph.parent() == nullptr) return false;
    ancestor = graph.owner() != nullptr ? graph.owner() : &graph.parent()->return_node();
  }
  return value.producer() == nullptr || value.producer()->IsBefore(*ancestor);
}

void ForEachNode(const Graph& graph, absl::FunctionRef<void(Node&)> visit) {
  for (Node& node : graph.nodes()) {
    visit(node);
    if (!node.is_erased()) node.ForEachSubgraph([&](Graph& body) { ForEachNode(body, visit); });
  }
}

void ForEachGraph(Graph& graph, absl::FunctionRef<void(Graph&)> visit) {
  visit(graph);
  if (!graph.ever_had_subgraph_) return;
  for (Node& node : graph.nodes()) {
    node.ForEachSubgraph([&](Graph& body) { ForEachGraph(body, visit); });
  }
}

}  // namespace graft
