// A list of nodes with inputs, initializers and outputs.

#ifndef GRAFT_IR_GRAPH_H_
#define GRAFT_IR_GRAPH_H_

#include <cstdint>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "graft/ir/arena.h"
#include "graft/ir/node.h"
#include "graft/ir/rider.h"
#include "graft/ir/tensor.h"
#include "graft/ir/value.h"

namespace graft {

// A graph's nodes in order. The loop may erase any node, the current one included, and insert
// anywhere: nodes that land after the current one are visited too.
class NodeRange {
 public:
  class Iterator {
   public:
    explicit Iterator(Node* node) : node_(node) {}
    Node& operator*() const { return *node_; }
    Iterator& operator++() {
      while (node_->is_erased_) node_ = node_->previous_;
      node_ = node_->next_;
      return *this;
    }
    bool operator!=(const Iterator& other) const { return node_ != other.node_; }

   private:
    Node* node_;
  };

  explicit NodeRange(Node& sentinel) : sentinel_(&sentinel) {}
  Iterator begin() const { return Iterator(sentinel_->next_); }
  Iterator end() const { return Iterator(sentinel_); }

 private:
  Node* sentinel_;
};

// Some values of a graph, in the order they were added. The loop may add and remove any.
class ValueRange {
 public:
  struct End {};
  class Iterator {
   public:
    explicit Iterator(const internal::ArenaVector<Value*>& slots) : slots_(&slots) { SkipGaps(); }
    Value& operator*() const { return *(*slots_)[index_]; }
    Iterator& operator++() {
      ++index_;
      SkipGaps();
      return *this;
    }
    bool operator!=(End) const { return index_ < slots_->size(); }

   private:
    void SkipGaps() {
      while (index_ < slots_->size() && (*slots_)[index_] == nullptr) ++index_;
    }

    const internal::ArenaVector<Value*>* slots_;
    size_t index_ = 0;
  };

  explicit ValueRange(const internal::ArenaVector<Value*>& slots) : slots_(&slots) {}
  Iterator begin() const { return Iterator(*slots_); }
  End end() const { return {}; }

 private:
  const internal::ArenaVector<Value*>* slots_;
};

// What a graph says about one of its outputs. It stays when another value takes that place.
struct Port {
  std::string_view name;                // Lives as long as the model.
  const Type* declared_type = nullptr;  // May be null.
  Rider rider;
};

// The main graph, a function's body, or a subgraph of a node. Nodes are in topological order, and
// use the values of enclosing graphs directly. Everything is O(1), amortized where it grows a list,
// unless it says otherwise.
class Graph {
 public:
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  // Below Model::graph_capacity, and never reused.
  uint32_t id() const { return id_; }
  bool is_erased() const { return is_erased_; }

  // Its place.

  Model& model() const { return *model_; }
  // The function that it is the body of, or is nested in; null under the main graph.
  Function* function() const { return function_; }
  // Null for the main graph and for a function's body.
  Graph* parent() const { return parent_; }
  // The node whose attribute it is, once it has one.
  Node* owner() const { return owner_; }
  // The number of graphs around it.
  int depth() const { return depth_; }
  // `other` is this graph or is nested in it. O(nesting).
  bool Encloses(const Graph& other) const;
  // The version of `domain` that its function or model imports, or 0. O(imports).
  int64_t opset(std::string_view domain = kOnnxDomain) const;
  // An empty graph that sees this one's values. Give it to a node of this graph, or Erase it.
  Graph& NewSubgraph();
  // Erases a graph that no node holds, with all that is in it. O(size).
  void Erase();

  // Nodes.

  NodeRange nodes() const { return NodeRange(*return_); }
  size_t num_nodes() const { return num_nodes_; }
  // Null if there are no nodes.
  Node* first_node() const { return return_->next(); }
  Node* last_node() const { return return_->previous(); }
  // A node whose inputs and results are all absent so far, before `position` or, if that is null,
  // at the end. O(1) at the end, and amortized O(log nodes) at worst.
  Node& InsertNode(Node* position, const OpName& op, size_t num_inputs, size_t num_outputs);

  // Inputs.

  absl::Span<Value* const> inputs() const { return inputs_.span(); }
  Value& AddInput(std::string_view name = {}, const Type* declared_type = nullptr);
  // Lists an initializer of this graph as an input too.
  void AddInput(Value& initializer);
  // An initializer only stops being an input; any other must be unused, and is erased. O(inputs).
  void RemoveInputsIf(absl::FunctionRef<bool(const Value&)> should_remove);

  // Initializers. A function's body may have them too: Settle spells those as Constant nodes.

  ValueRange initializers() const { return ValueRange(initializers_); }
  size_t num_initializers() const { return num_initializers_; }
  Value& AddInitializer(const Tensor& tensor, std::string_view name = {});
  // Gives a value of this graph stored data, and keeps its name and uses. An input gets a default.
  // A node's result leaves the node, where it becomes absent.
  void SetInitializer(Value& value, const Tensor& tensor);
  // An input only loses its default; any other must be unused, and is erased.
  void RemoveInitializer(Value& value);

  // Outputs. Any visible value may be one, any number of times: Settle adds the Identity nodes.

  size_t num_outputs() const { return return_->num_inputs(); }
  Value* output(size_t index) const { return return_->input(index); }
  Port& port(size_t index) const { return ports_[index]; }
  // The user of the outputs. It comes after every node, and is a valid position for InsertNode.
  Node& return_node() const { return *return_; }
  // `name` is copied. If it is empty, Settle chooses one.
  void AddOutput(Value* value, std::string_view name = {}, const Type* declared_type = nullptr);
  void SetOutput(size_t index, Value* value) { return_->SetInput(index, value); }
  // O(outputs).
  void RemoveOutputsIf(absl::FunctionRef<bool(size_t index)> should_remove);

  // The values of enclosing graphs that it reads, at any depth, each once. Edits keep this current
  // at a cost of O(nesting) for a first or last use.
  ValueRange captures() const { return ValueRange(captures_); }

  // Labels.

  std::string_view name() const { return name_; }
  void set_name(std::string_view name);
  const Rider& rider() const { return rider_; }
  void set_rider(Rider rider) { rider_ = rider; }

 private:
  friend class Model;
  friend class Node;
  friend class Use;
  friend void ForEachGraph(Graph& graph, absl::FunctionRef<void(Graph&)> visit);

  Graph() = default;

  void Link(Node& node, Node& position);
  void Unlink(Node& node);
  void SpreadOrderLabels(Node& from);
  void AddCapture(Value& value);
  void RemoveCapture(Value& value);

  Model* model_ = nullptr;
  Function* function_ = nullptr;
  Graph* parent_ = nullptr;
  Node* owner_ = nullptr;
  Node* return_ = nullptr;  // Also the sentinel of the circular node list.
  uint32_t id_ = 0;
  uint32_t num_nodes_ = 0;
  uint32_t num_initializers_ = 0;
  int16_t depth_ = 0;
  bool is_erased_ = false;
  bool ever_had_subgraph_ = false;
  internal::ArenaVector<Value*> inputs_;
  internal::ArenaVector<Value*> initializers_;  // Null where one was removed.
  internal::ArenaVector<Value*> captures_;      // Likewise.
  internal::ArenaVector<Port> ports_;
  std::string_view name_;
  Rider rider_;
};

// `value` is computed before `node` runs and is in its scope, so `node` may read it. O(nesting).
bool IsVisibleAt(const Value& value, const Node& node);

// Calls `visit(Value&)` for each present input of `node` and each capture of its subgraphs.
template <typename Visit>
void ForEachDependency(const Node& node, const Visit& visit) {
  for (const Use& use : node.operands()) {
    if (use.value() != nullptr) visit(*use.value());
  }
  node.ForEachSubgraph([&](const Graph& body) {
    for (Value& captured : body.captures()) visit(captured);
  });
}

// Visits the nodes of `graph` in order, each before those of its subgraphs. `visit` may edit as
// NodeRange allows.
void ForEachNode(const Graph& graph, absl::FunctionRef<void(Node&)> visit);

// Visits `graph` and then each graph nested in it.
void ForEachGraph(Graph& graph, absl::FunctionRef<void(Graph&)> visit);

// Restores topological order, moving only nodes that are too late; subgraphs are left as they are.
// The error names a node on a cycle. O(nodes + uses).
absl::Status SortTopologically(Graph& graph);

inline Model& Value::model() const { return graph_->model(); }
inline Model& Node::model() const { return graph_->model(); }

}  // namespace graft

#endif  // GRAFT_IR_GRAPH_H_
