#include "graft/ir/settle.h"

#include <algorithm>
#include <string>
#include <vector>

#include "graft/ir/builder.h"
#include "graft/ir/hash.h"
#include "graft/ir/hash_table.h"
#include "graft/ir/strings.h"

namespace graft {
namespace {

// A constant up to this size is repeated for a second output, in place of an Identity node.
constexpr uint64_t kMaxRepeatedConstant = 1024;
// For a scope that needs an Identity or a Constant and imports no standard operator.
constexpr int64_t kFallbackOpset = 16;

void ImportDefaultDomain(Graph& graph) {
  Model& model = graph.model();
  if (graph.opset() != 0 || model.ir_version() < 3) return;
  if (model.graph().opset() == 0) model.opsets().Set(kOnnxDomain, kFallbackOpset);
  if (graph.function() != nullptr) graph.function()->opsets.Set(kOnnxDomain, model.graph().opset());
}

void ReplaceInitializer(Value& initializer, Value& replacement) {
  replacement.set_name(Stable(initializer.name()));
  replacement.set_type(initializer.type());
  replacement.set_declared_type(initializer.declared_type());
  replacement.set_rider(initializer.rider());
  initializer.ReplaceAllUsesWith(replacement);
  initializer.graph().RemoveInitializer(initializer);
}

void SpellAsConstantNodes(Graph& body) {
  if (body.num_initializers() == 0) return;
  ImportDefaultDomain(body);
  Builder builder(body.first_node() != nullptr ? *body.first_node() : body.return_node());
  for (Value& value : body.initializers()) {
    const Tensor& tensor = *value.initializer();
    const Attr key = tensor.is_sparse() ? Attr::kSparseValue : Attr::kValue;
    ReplaceInitializer(value, *builder.Add(Op::kConstant, {}, {Attribute::OfTensor(key, tensor)}));
  }
}

// A subgraph's initializers move up rather than become Constant nodes, which before opset 9 hold
// floats only.
void ListInitializersAsInputs(Graph& main) {
  ForEachGraph(main, [&](Graph& graph) {
    if (&graph == &main) return;
    for (Value& value : graph.initializers()) {
      if (!value.is_input()) ReplaceInitializer(value, main.AddInitializer(*value.initializer()));
    }
  });
  for (Value& value : main.initializers()) {
    if (value.is_input()) continue;
    value.set_declared_type(&value.initializer()->type());
    main.AddInput(value);
  }
}

// Names the values and nodes of a main graph or a function's body, and of all graphs in it.
class Namer {
 public:
  explicit Namer(Model& model) : model_(model) {}

  void SettleRoot(Graph& root) {
    values_ = {};
    values_.Reserve(root.num_nodes() + root.num_initializers() + root.inputs().size());
    Settle(root);
  }

 private:
  void Settle(Graph& graph) {
    open_.push_back(&graph);
    std::vector<Value*> unnamed;
    for (Value* input : graph.inputs()) {
      if (!Claim(*input)) unnamed.push_back(input);
    }
    SettleOutputs(graph, unnamed);

    std::vector<Node*> owners;
    const auto claim_inner = [&](Value& value) {
      if (!value.is_input() && !HasPort(value) && !Claim(value, &unnamed)) {
        unnamed.push_back(&value);
      }
    };
    for (Value& value : graph.initializers()) claim_inner(value);
    HashTable<Node*> node_names;
    node_names.Reserve(graph.num_nodes());
    std::vector<Node*> namesakes;
    for (Node& node : graph.nodes()) {
      for (Value* result : node.outputs()) {
        if (result != nullptr) claim_inner(*result);
      }
      if (!node.name().empty() && !Claim(node_names, node)) namesakes.push_back(&node);
      if (node.has_subgraphs()) owners.push_back(&node);
    }

    // New names come last, so that they take none that the model had.
    for (Value* value : unnamed) Rename(*value);
    for (Node* node : namesakes) {
      const std::string_view base = node->name();
      do {
        node->set_name(NextName(base));
      } while (!Claim(node_names, *node));
    }
    for (size_t i = 0; i < graph.num_outputs(); ++i) {
      if (graph.output(i) != nullptr) graph.port(i).name = graph.output(i)->name();
    }
    for (const Node* owner : owners) owner->ForEachSubgraph([&](Graph& body) { Settle(body); });
    open_.pop_back();
  }

  // Leaves each output a value of `graph` that has the port's name.
  void SettleOutputs(Graph& graph, std::vector<Value*>& unnamed) {
    for (size_t i = 0; i < graph.num_outputs(); ++i) {
      Value* value = graph.output(i);
      if (value == nullptr) continue;
      const std::string_view name = graph.port(i).name;
      const bool is_local = &value->graph() == &graph;
      const bool is_claimed = value->is_input() || HasPort(*value);
      if (is_local && is_claimed && !name.empty() && value->name() == name &&
          (graph.parent() == nullptr || !HasPort(*value))) {
        MarkPort(*value);
        continue;
      }
      if (!is_local || is_claimed || (value->is_pinned() && value->name() != name)) {
        value = &CopyOf(*value, graph);
        graph.SetOutput(i, value);
      }
      MarkPort(*value);
      if (!name.empty()) value->set_name(Stable(name));
      if (!Claim(*value)) unnamed.push_back(value);
    }
  }

  void MarkPort(const Value& value) {
    if (value.id() >= has_port_.size()) has_port_.resize(2 * model_.value_capacity());
    has_port_[value.id()] = true;
  }

  bool HasPort(const Value& value) const {
    return value.id() < has_port_.size() && has_port_[value.id()];
  }

  Value& CopyOf(Value& value, Graph& graph) {
    const Tensor* constant = value.constant();
    if (constant != nullptr && constant->byte_size() <= kMaxRepeatedConstant &&
        graph.function() == nullptr && model_.ir_version() > 3) {
      return graph.AddInitializer(*constant);
    }
    ImportDefaultDomain(graph);
    Value& copy = *Builder(graph).Add(Op::kIdentity, {&value});
    copy.set_type(value.type());
    return copy;
  }

  bool IsInScope(const Value& value) const {
    const auto depth = static_cast<size_t>(value.graph().depth() - open_.front()->depth());
    return depth < open_.size() && open_[depth] == &value.graph();
  }

  // Reserves the value's name, unless it is empty or taken. A pinned value takes it from an
  // ordinary one, which joins `evicted`.
  bool Claim(Value& value, std::vector<Value*>* evicted = nullptr) {
    if (value.name().empty()) return false;
    Value*& holder = values_.FindOrInsert(MixBytes(0, value.name()), [&](const Value* other) {
      return other->name() == value.name();
    });
    if (holder != nullptr && IsInScope(*holder)) {
      const bool yields = &holder->graph() == &value.graph() && !holder->is_pinned() &&
                          !holder->is_input() && !HasPort(*holder);
      if (evicted == nullptr || !value.is_pinned() || !yields) return false;
      evicted->push_back(holder);
    }
    holder = &value;
    return true;
  }

  static bool Claim(HashTable<Node*>& names, Node& node) {
    Node*& holder = names.FindOrInsert(
        MixBytes(0, node.name()), [&](const Node* other) { return other->name() == node.name(); });
    if (holder != nullptr) return false;
    holder = &node;
    return true;
  }

  void Rename(Value& value) {
    std::string_view base = value.name();
    if (base.empty() && value.producer() != nullptr) base = value.producer()->op_name().type;
    if (base.empty()) base = value.is_input() ? "input" : "const";
    do {
      value.set_name(NextName(base));
    } while (!Claim(value));
  }

  // One counter serves all bases, so that many namesakes do not try the same numbers again.
  std::string_view NextName(std::string_view base) {
    scratch_.clear();
    StrAppend(scratch_, base, "_", ++counter_);
    return scratch_;
  }

  Model& model_;
  // A name's latest holder. One in a graph that is no longer open leaves the name free.
  HashTable<Value*> values_;
  std::vector<const Graph*> open_;
  std::vector<bool> has_port_;
  std::string scratch_;
  uint64_t counter_ = 0;
};

}  // namespace

void Settle(Model& model) {
  if (model.is_settled() || model.dialect() != Model::Dialect::kOnnx) return;
  if (model.ir_version() <= 3) ListInitializersAsInputs(model.graph());
  Namer namer(model);
  namer.SettleRoot(model.graph());
  for (const Function* function : model.functions()) {
    SpellAsConstantNodes(function->body());
    namer.SettleRoot(function->body());
    for (const Attribute& attribute : function->defaults()) {
      for (Graph* graph : attribute.graphs()) namer.SettleRoot(*graph);
    }
  }
  model.set_settled(true);
  model.set_edited(true);
}

}  // namespace graft
