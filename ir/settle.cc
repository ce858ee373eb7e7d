#include "graft/ir/settle.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "absl/strings/string_view.h"
#include "graft/ir/access.h"
#include "graft/ir/builder.h"
#include "graft/ir/hash_table.h"
#include "graft/ir/outer_values.h"
#include "graft/ir/rider_contents.h"
#include "graft/ir/strings.h"

namespace graft {
namespace {

// A constant up to this size is repeated for a second output, in place of an Identity node.
constexpr uint64_t kMaxRepeatedConstant = 1024;
// For a scope that needs an Identity or a Constant and imports no standard operator.
constexpr int64_t kFallbackOpset = 16;
// Two tables of up to four slots for each name, and the holders.
constexpr size_t kTableBytesPerValue = 80;

void ImportDefaultDomain(Graph& graph) {
  Model& model = graph.model();
  if (graph.opset() != 0 || model.ir_version() < 3) return;
  if (model.graph().opset() == 0) model.opsets().Set(kOnnxDomain, kFallbackOpset);
  if (graph.function() != nullptr) graph.function()->opsets.Set(kOnnxDomain, model.graph().opset());
}

void ReplaceInitializer(Value& initializer, Value& replacement) {
  replacement.set_name(Stable(initializer.name()));
  Access::SetType(replacement, initializer.type());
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
    value.set_rider(MakeRider(Stable(RiderBytes(value.rider())),
                              RiderFlags(value.rider()) & ~kDeclaredOnlyInSubgraph));
    main.AddInput(value);
  }
}

// onnxruntime cannot give one as a dense output.
bool IsSparseConstant(const Value& value) {
  const Node* constant = value.ProducerIf(Op::kConstant);
  return constant != nullptr && constant->FindAttribute(Attr::kSparseValue) != nullptr;
}

// It differs from run to run, so that no file can be made of names that collide.
uint64_t HashOf(std::string_view name) {
  return absl::Hash<absl::string_view>()({name.data(), name.size()});
}

// Hands items to `take(item, hash)` in order, but in batches, so that the cache misses of their
// slots in `table` overlap.
template <typename Item>
class Batcher {
 public:
  using Take = absl::FunctionRef<void(Item&, uint64_t)>;

  Batcher(const HashTable<uint32_t>& table, Take take) : table_(table), take_(take) {}

  void Add(Item& item) {
    const uint64_t hash = HashOf(item.name());
    table_.Prefetch(hash);
    waiting_[size_++] = {&item, hash};
    if (size_ == waiting_.size()) Flush();
  }
  void Flush() {
    for (size_t i = 0; i < size_; ++i) take_(*waiting_[i].first, waiting_[i].second);
    size_ = 0;
  }

 private:
  const HashTable<uint32_t>& table_;
  Take take_;
  std::array<std::pair<Item*, uint64_t>, 16> waiting_;
  size_t size_ = 0;
};

// Names the values and nodes of a main graph or a function's body, and of all graphs in it.
class Namer {
 public:
  explicit Namer(Model& model) : model_(model) {}

  void SettleRoot(Graph& root) {
    const size_t expected = root.num_nodes() + root.num_initializers() + root.inputs().size();
    arena_.Expect(expected * kTableBytesPerValue);
    values_ = HashTable<uint32_t>(arena_);
    values_.Reserve(expected);
    holders_.Truncate(0);
    holders_.Reserve(arena_, expected + expected / 8);
    holders_.Append(arena_, nullptr);
    Settle(root);
  }

 private:
  void Settle(Graph& graph) {
    open_.push_back(&graph);
    const size_t num_hidden = hidden_.size();
    if (HasUnknownOwner(graph)) MakeWayForInterface(graph);
    std::vector<Value*> unnamed;
    for (Value* input : graph.inputs()) {
      if (!ClaimInterface(*input)) unnamed.push_back(input);
    }
    SettleOutputs(graph, unnamed);

    const auto claim_value = [&](Value& value, uint64_t hash) {
      if (!Claim(value, hash, &unnamed)) unnamed.push_back(&value);
    };
    Batcher<Value> values(values_, claim_value);
    const auto claim_inner = [&](Value& value) {
      if (!value.is_input() && !HasPort(value)) values.Add(value);
    };
    for (Value& value : graph.initializers()) claim_inner(value);

    HashTable<uint32_t> node_names(arena_);
    node_names.Reserve(graph.num_nodes());
    std::vector<Node*> namesakes;
    const auto claim_node = [&](Node& node, uint64_t hash) {
      if (!Claim(node_names, hash)) namesakes.push_back(&node);
    };
    Batcher<Node> nodes(node_names, claim_node);

    std::vector<Node*> owners;
    for (Node& node : graph.nodes()) {
      for (Value* result : node.outputs()) {
        if (result != nullptr) claim_inner(*result);
      }
      if (!node.name().empty()) nodes.Add(node);
      if (node.has_subgraphs()) owners.push_back(&node);
    }
    values.Flush();
    nodes.Flush();

    // New names come last, so that they take none that the model had.
    for (Value* value : unnamed) Rename(*value);
    for (Node* node : namesakes) {
      const std::string_view base = node->name();
      do {
        node->set_name(NextName(base));
      } while (!Claim(node_names, HashOf(node->name())));
    }
    for (size_t i = 0; i < graph.num_outputs(); ++i) {
      if (graph.output(i) != nullptr) graph.port(i).name = graph.output(i)->name();
    }
    for (const Node* owner : owners) owner->ForEachSubgraph([&](Graph& body) { Settle(body); });
    for (; hidden_.size() > num_hidden; hidden_.pop_back())
      HolderOf(*hidden_.back()) = hidden_.back();
    open_.pop_back();
  }

  // The inputs of `graph` keep their names, so no outer value that it reads may have one of them.
  // Such a value is renamed or, if its name is fixed too, read through an Identity.
  void MakeWayForInterface(Graph& graph) {
    interface_.clear();
    for (const Value* input : graph.inputs()) interface_.insert(input->name());
    std::vector<Value*> in_the_way;
    for (Value& value : graph.captures()) {
      if (interface_.contains(value.name())) in_the_way.push_back(&value);
    }
    for (size_t i = 0; i < graph.num_outputs(); ++i) interface_.insert(graph.port(i).name);

    absl::flat_hash_map<const Value*, Value*> aliases;
    for (Value* value : in_the_way) {
      if (!HasFixedName(*value)) {
        RenameOuter(*value);
        continue;
      }
      ImportDefaultDomain(graph);
      Value& alias = *Builder(*graph.owner()).Add(Op::kIdentity, {value});
      alias.set_name(Stable(value->name()));
      Access::SetType(alias, value->type());
      alias.set_declared_type(value->declared_type());
      RenameOuter(alias);
      aliases[value] = &alias;
    }
    if (aliases.empty()) return;
    const auto redirect = [&](Node& node) {
      for (Use& use : node.operands()) {
        if (const auto alias = aliases.find(use.value()); alias != aliases.end())
          use.Set(alias->second);
      }
    };
    ForEachNode(graph, redirect);
    ForEachGraph(graph, [&](Graph& each) { redirect(each.return_node()); });
  }

  // Claim for an input or an output. Those of an unknown operator's subgraph take their names from
  // outer values too, except that ONNX lets no result hide a value that is already computed.
  bool ClaimInterface(Value& value) {
    if (Claim(value)) return true;
    const Graph& graph = value.graph();
    if (value.name().empty() || !HasUnknownOwner(graph)) return false;
    Value& holder = *HolderOf(value);
    if (&holder.graph() == &graph) return false;
    if (!value.is_input() && !HasFixedName(holder)) {
      HolderOf(value) = &value;
      RenameOuter(holder);
      return true;
    }
    if (!value.is_input() && IsVisibleAt(holder, *graph.owner())) return false;
    hidden_.push_back(std::exchange(HolderOf(value), &value));
    return true;
  }

  bool HasFixedName(const Value& value) const {
    return value.is_pinned() || value.is_input() || HasPort(value);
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
      if (!is_local || is_claimed || (value->is_pinned() && value->name() != name) ||
          (IsSparseConstant(*value) && (graph.parent() != nullptr || value->name() != name))) {
        value = &CopyOf(*value, graph);
        graph.SetOutput(i, value);
      }
      MarkPort(*value);
      if (!name.empty()) value->set_name(Stable(name));
      if (!ClaimInterface(*value)) unnamed.push_back(value);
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
    Access::SetType(copy, value.type());
    return copy;
  }

  bool IsInScope(const Value& value) const {
    const auto depth = static_cast<size_t>(value.graph().depth() - open_.front()->depth());
    return depth < open_.size() && open_[depth] == &value.graph();
  }

  // Reserves the value's name, unless it is empty or taken. A pinned value takes it from an
  // ordinary one, which joins `evicted`.
  bool Claim(Value& value) { return Claim(value, HashOf(value.name()), nullptr); }
  bool Claim(Value& value, uint64_t hash, std::vector<Value*>* evicted) {
    if (value.name().empty()) return false;
    Value*& holder = HolderOf(value, hash);
    if (holder != &value && IsInScope(*holder)) {
      const bool yields = &holder->graph() == &value.graph() && !HasFixedName(*holder);
      if (evicted == nullptr || !value.is_pinned() || !yields) return false;
      evicted->push_back(holder);
    }
    holder = &value;
    return true;
  }

  // The latest holder of the value's name, which is the value itself if the name is new.
  Value*& HolderOf(Value& value) { return HolderOf(value, HashOf(value.name())); }
  Value*& HolderOf(Value& value, uint64_t hash) {
    uint32_t& index = values_.FindOrInsert(
        hash, [&](uint32_t other) { return holders_[other]->name() == value.name(); });
    if (index == 0) {
      index = static_cast<uint32_t>(holders_.size());
      holders_.Append(arena_, &value);
    }
    return holders_[index];
  }

  // Nothing refers to a node by name, so the hash may stand for it: were two ever to collide, a
  // node would get a suffix that it did not need.
  static bool Claim(HashTable<uint32_t>& node_names, uint64_t hash) {
    const uint32_t rest = static_cast<uint32_t>(hash >> 32) | 1;
    uint32_t& known = node_names.FindOrInsert(hash, [&](uint32_t other) { return other == rest; });
    return std::exchange(known, rest) == 0;
  }

  void Rename(Value& value) {
    std::string_view base = value.name();
    if (base.empty() && value.producer() != nullptr) base = value.producer()->op_name().type;
    if (base.empty()) base = value.is_input() ? "input" : "const";
    do {
      value.set_name(NextName(base));
    } while (!Claim(value));
  }

  // Graphs that are settled may see the value, so it gets a name that none has had.
  void RenameOuter(Value& value) {
    const std::string_view base = value.name();
    do {
      value.set_name(NextName(base));
    } while (interface_.contains(value.name()) || HolderOf(value) != &value);
  }

  // One counter serves all bases, so that many namesakes do not try the same numbers again.
  std::string_view NextName(std::string_view base) {
    scratch_.clear();
    StrAppend(scratch_, base, "_", ++counter_);
    return scratch_;
  }

  Model& model_;
  Arena arena_;
  // A name's latest holder. One in a graph that is no longer open leaves the name free.
  HashTable<uint32_t> values_;  // Places in `holders_`, from 1, at half the size of pointers.
  internal::ArenaVector<Value*> holders_;
  std::vector<const Graph*> open_;
  std::vector<Value*> hidden_;  // Holders that get their names back when an open graph ends.
  absl::flat_hash_set<std::string_view> interface_;  // Of the latest unknown operator's subgraph.
  std::vector<bool> has_port_;
  std::string scratch_;
  uint64_t counter_ = 0;
};

}  // namespace

void Settle(Model& model) {
  if (Access::IsSettled(model) || model.dialect() != Model::Dialect::kOnnx) return;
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
  Access::SetSettled(model, true);
  Access::SetEdited(model, true);
}

}  // namespace graft
