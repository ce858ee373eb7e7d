// One application of an operator.

#ifndef GRAFT_IR_NODE_H_
#define GRAFT_IR_NODE_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/types/span.h"
#include "graft/ir/arena.h"
#include "graft/ir/attribute.h"
#include "graft/ir/op.h"
#include "graft/ir/rider.h"
#include "graft/ir/value.h"

namespace graft {

// Graph::InsertNode and Builder make nodes. Everything is O(1), amortized where it grows a list,
// unless it says otherwise.
class Node {
 public:
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  // Below Model::node_capacity, for side tables. The driver lets a new node take an erased
  // one's id and address, under another generation.
  uint32_t id() const { return id_; }
  uint32_t generation() const { return generation_; }
  bool is_erased() const { return is_erased_; }

  // The operator.

  Op op() const { return op_; }
  const OpName& op_name() const { return *op_name_; }
  void set_op_name(const OpName& name);
  // The model's function that it calls, if any.
  Function* callee() const { return op_name_->function; }
  // Inference sets this on a node that no rule may reason about: its operator or version is
  // unknown, it breaks its schema, it has an attribute reference, or a result is pinned.
  bool is_opaque() const { return is_opaque_; }
  // The test that rules use: it is `op`, and not opaque.
  bool Is(Op op) const { return op_ == op && !is_opaque_; }

  // Its place.

  Graph& graph() const { return *graph_; }
  Model& model() const;
  // Null at the ends of the graph.
  Node* next() const { return next_->op_ == Op::kReturn ? nullptr : next_; }
  Node* previous() const { return previous_->op_ == Op::kReturn ? nullptr : previous_; }
  // Both must be in one graph.
  bool IsBefore(const Node& other) const { return order_ < other.order_; }
  // Moves it within its graph; null means to the end. The caller keeps the order topological.
  void MoveBefore(Node* position);
  // Erases it with its results, which must have no uses, and its subgraphs. O(all of that).
  void Erase();

  // Inputs. An absent optional one is null, and so is any past the end.

  size_t num_inputs() const { return inputs_.size(); }
  Value* input(size_t index) const {
    return index < inputs_.size() ? inputs_[index].value_ : nullptr;
  }
  absl::Span<Use> operands() const { return inputs_.span(); }
  // Adds absent inputs before `index` if need be.
  void SetInput(size_t index, Value* value);
  void AddInput(Value* value) { SetInput(num_inputs(), value); }
  // O(inputs).
  void SetInputs(absl::Span<Value* const> values);
  void RemoveInput(size_t index);
  void ResizeInputs(size_t count);

  // Results. An absent optional one is null, and so is any past the end.

  size_t num_outputs() const { return outputs_.size(); }
  Value* output(size_t index = 0) const {
    return index < outputs_.size() ? outputs_[index] : nullptr;
  }
  absl::Span<Value* const> outputs() const { return outputs_.span(); }
  // Makes a value for a result that is absent or past the end.
  Value& NewOutput(size_t index);
  // Erases an unused result and leaves its position absent.
  void ClearOutput(size_t index);
  // Erases an unused result and moves the later ones down. O(outputs).
  void RemoveOutput(size_t index);
  // Adds absent results, or erases unused ones from the end.
  void ResizeOutputs(size_t count);

  // Attributes. Each call is O(attributes), and a change invalidates pointers to them.

  absl::Span<const Attribute> attributes() const { return attributes_.span(); }
  const Attribute* FindAttribute(Attr key) const {
    for (const Attribute& attribute : attributes_) {
      if (attribute.key() == key) return &attribute;
    }
    return nullptr;
  }
  const Attribute* FindAttribute(std::string_view name) const;
  // The value, or the fallback if the attribute is absent. `name` is an Attr or a string.
  template <typename Name>
  int64_t Int(Name name, int64_t fallback = 0) const {
    const Attribute* found = FindAttribute(name);
    return found != nullptr ? found->i() : fallback;
  }
  template <typename Name>
  float Float(Name name, float fallback = 0) const {
    const Attribute* found = FindAttribute(name);
    return found != nullptr ? found->f() : fallback;
  }
  template <typename Name>
  std::string_view String(Name name, std::string_view fallback = {}) const {
    const Attribute* found = FindAttribute(name);
    return found != nullptr ? found->s() : fallback;
  }
  template <typename Name>
  absl::Span<const int64_t> Ints(Name name) const {
    const Attribute* found = FindAttribute(name);
    return found != nullptr ? found->ints() : absl::Span<const int64_t>();
  }
  template <typename Name>
  absl::Span<const float> Floats(Name name) const {
    const Attribute* found = FindAttribute(name);
    return found != nullptr ? found->floats() : absl::Span<const float>();
  }
  template <typename Name>
  Graph* Subgraph(Name name) const {
    const Attribute* found = FindAttribute(name);
    return found != nullptr ? found->graph() : nullptr;
  }
  // Copies `attribute` in, replacing one of the same name and erasing any graph that that held.
  void SetAttribute(const Attribute& attribute);
  void RemoveAttribute(AttrName name);
  // Appends in O(1), with no copy and no look for a namesake. All that `attribute` points to must
  // live as long as the model.
  void AddStableAttribute(const Attribute& attribute);
  void ReserveAttributes(size_t count);

  // Subgraphs. Graph::captures tells what they read from outside.

  bool has_subgraphs() const { return has_subgraphs_; }
  template <typename Visit>
  void ForEachSubgraph(const Visit& visit) const {
    if (!has_subgraphs_) return;
    for (const Attribute& attribute : attributes_) {
      for (Graph* graph : attribute.graphs()) visit(*graph);
    }
  }

  // Labels.

  std::string_view name() const { return {name_, name_size_}; }
  void set_name(std::string_view name);
  void set_name(Stable name);
  const Rider& rider() const { return rider_; }
  void set_rider(Rider rider) { rider_ = rider; }

 private:
  friend struct internal::Access;
  friend class Graph;
  friend class Model;
  friend class NodeRange;
  friend class Use;

  Node() : is_erased_(false), is_opaque_(false), has_subgraphs_(false) {}

  void Changed();
  void Adopt(const Attribute& attribute);
  void Drop(const Attribute& attribute);

  Node* next_ = nullptr;
  Node* previous_ = nullptr;
  Op op_ = Op::kOther;
  bool is_erased_ : 1;
  bool is_opaque_ : 1;
  bool has_subgraphs_ : 1;
  uint32_t id_ = 0;
  internal::ArenaVector<Use> inputs_;
  internal::ArenaVector<Value*> outputs_;
  internal::ArenaVector<Attribute> attributes_;
  Graph* graph_ = nullptr;
  const OpName* op_name_ = nullptr;
  uint64_t order_ = 0;
  uint32_t generation_ = 0;
  uint32_t name_size_ = 0;
  const char* name_ = nullptr;
  Rider rider_;
};

// For messages: "node 'conv1' (Conv)", or "Conv node with the result 'y'" if it has no name.
std::string Describe(const Node& node);

inline size_t Use::index() const { return static_cast<size_t>(this - user_->inputs_.begin()); }
inline bool Use::is_graph_output() const { return user_->op() == Op::kReturn; }

inline Node* Value::ProducerIf(Op op) const {
  return producer_ != nullptr && producer_->Is(op) ? producer_ : nullptr;
}

inline const Tensor* Value::constant() const {
  if (producer_ != nullptr && producer_->op() != Op::kConstant) return nullptr;
  return ConstantOfOtherKinds();
}

}  // namespace graft

#endif  // GRAFT_IR_NODE_H_
