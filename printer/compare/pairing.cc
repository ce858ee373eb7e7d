#include "graft/printer/compare/pairing.h"

#include <algorithm>
#include <deque>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/hash.h"
#include "graft/ir/strings.h"

namespace graft::diff {
namespace {

// How many nodes may be passed over, on either side, to get back in step after a difference.
constexpr int kMaxSkip = 3;

// Items by key. Taking one is O(1), and those with the same key come out in the order given.
template <typename Key>
class Index {
 public:
  template <typename KeyAt>
  Index(size_t count, const KeyAt& key_at) : next_(count) {
    for (auto i = static_cast<int64_t>(count) - 1; i >= 0; --i) {
      next_[i] = std::exchange(first_.try_emplace(key_at(i), -1).first->second, i);
    }
  }

  // The position of the next item with this key, or -1.
  int64_t Take(const Key& key) {
    const auto found = first_.find(key);
    if (found == first_.end() || found->second < 0) return -1;
    return std::exchange(found->second, next_[found->second]);
  }

 private:
  absl::flat_hash_map<Key, int64_t> first_;
  std::vector<int64_t> next_;
};

using NameAt = absl::FunctionRef<std::string_view(size_t)>;

void ZipByName(size_t first_count, NameAt first_name, size_t second_count, NameAt second_name,
               absl::FunctionRef<void(int64_t, int64_t)> visit) {
  size_t same = 0;
  for (; same < std::min(first_count, second_count); ++same) {
    if (first_name(same) != second_name(same)) break;
    visit(static_cast<int64_t>(same), static_cast<int64_t>(same));
  }
  if (same == first_count && same == second_count) return;
  Index<std::string_view> rest(second_count - same,
                               [&](size_t i) { return second_name(same + i); });
  std::vector<bool> is_taken(second_count);
  for (size_t i = same; i < first_count; ++i) {
    const int64_t found = rest.Take(first_name(i));
    if (found >= 0) is_taken[same + found] = true;
    visit(static_cast<int64_t>(i), found < 0 ? -1 : static_cast<int64_t>(same) + found);
  }
  for (size_t i = same; i < second_count; ++i) {
    if (!is_taken[i]) visit(-1, static_cast<int64_t>(i));
  }
}

bool IsMain(const Graph& graph) { return &graph == &graph.model().graph(); }

bool SameOperator(const Node& a, const Node& b) {
  const OpName& x = a.op_name();
  const OpName& y = b.op_name();
  return x.type == y.type && x.domain == y.domain && x.overload == y.overload;
}

// The nearest producer up the node's first computed input.
const Node* Upstream(const Node& node) {
  for (const Use& use : node.operands().subspan(0, kMaxSkip)) {
    const Node* producer = use.value() != nullptr ? use.value()->producer() : nullptr;
    if (producer != nullptr && producer->op() != Op::kConstant) return producer;
  }
  return nullptr;
}

uint64_t HashText(std::string_view text) { return MixBytes(0, text); }

uint64_t HashFloat(float number) {
  return HashText({reinterpret_cast<const char*>(&number), sizeof number});
}

uint64_t HashTensor(const Tensor& tensor) {
  char start[256];
  const size_t size = std::min<uint64_t>(sizeof start, tensor.byte_size());
  uint64_t hash = static_cast<uint64_t>(tensor.element());
  if (size > 0 && tensor.Read(0, {start, size}).ok()) hash = Mix(hash, HashText({start, size}));
  for (const int64_t dim : tensor.dims()) hash = Mix(hash, dim);
  if (!tensor.strings().empty()) hash = Mix(hash, HashText(tensor.strings().front()));
  return hash;
}

uint64_t HashAttribute(const Attribute& attribute) {
  uint64_t hash = Mix(HashText(attribute.name()), HashText(attribute.s()));
  hash = Mix(Mix(hash, attribute.i()), HashFloat(attribute.f()));
  for (const int64_t number : attribute.ints()) hash = Mix(hash, number);
  for (const float number : attribute.floats()) hash = Mix(hash, HashFloat(number));
  for (const Tensor* tensor : attribute.tensors()) hash = Mix(hash, HashTensor(*tensor));
  for (const Graph* graph : attribute.graphs()) hash = Mix(hash, graph->num_nodes());
  return hash;
}

// Pairs in three ways. Walking up from the outputs is exact for all that they depend on. Equal
// hashes of what a node computes then pair dead code, and what lies before a difference. Last, the
// walk goes on past each difference.
class Matcher {
 public:
  Matcher(const Model& first, const Model& second, bool trust_names)
      : pairing_{{first.node_capacity(), second.node_capacity()},
                 {first.value_capacity(), second.value_capacity()},
                 {}},
        partner_graphs_(first.graph_capacity()),
        first_hashes_(first.value_capacity()),
        second_hashes_(second.value_capacity()),
        trust_names_(trust_names) {}

  Pairing Run(const Model& first, const Model& second) && {
    JoinGraphs(first.graph(), second.graph());
    ZipFunctions(first, second, [&](const Function* a, const Function* b) {
      if (a == nullptr || b == nullptr) return;
      JoinGraphs(a->body(), b->body());
      JoinSubgraphs(a->defaults(), b->defaults());
    });
    for (size_t hashed = 0; hashed < pairing_.graphs.size() || !stuck_.empty();) {
      WalkUp();
      if (hashed < pairing_.graphs.size()) {
        const auto [a, b] = pairing_.graphs[hashed++];
        JoinByHash(*a, *b);
      } else {
        SkipDifference();
      }
      WalkUp();
    }
    return std::move(pairing_);
  }

 private:
  void JoinGraphs(const Graph& a, const Graph& b) {
    partner_graphs_[a.id()] = &b;
    pairing_.graphs.emplace_back(&a, &b);
    ZipPorts(a, b, Ports::kInputs, [&](int64_t i, int64_t j) {
      if (i >= 0 && j >= 0) pairing_.values.Join(*a.inputs()[i], *b.inputs()[j]);
    });
    ZipPorts(a, b, Ports::kOutputs, [&](int64_t i, int64_t j) {
      if (i >= 0 && j >= 0) proposals_.emplace_back(a.output(i), b.output(j));
    });
    if (trust_names_) JoinByName(a, b);
  }

  void JoinSubgraphs(absl::Span<const Attribute> first, absl::Span<const Attribute> second) {
    ZipAttributes(first, second, [&](const Attribute* a, const Attribute* b) {
      if (a == nullptr || b == nullptr) return;
      for (size_t i = 0; i < std::min(a->graphs().size(), b->graphs().size()); ++i) {
        JoinGraphs(*a->graphs()[i], *b->graphs()[i]);
      }
    });
  }

  bool JoinNodes(const Node& a, const Node& b) {
    if (!pairing_.nodes.AreFree(a, b) || partner_graphs_[a.graph().id()] != &b.graph() ||
        !SameOperator(a, b)) {
      return false;
    }
    pairing_.nodes.Join(a, b);
    for (size_t i = 0; i < a.num_outputs(); ++i) {
      if (a.output(i) && b.output(i)) pairing_.values.Join(*a.output(i), *b.output(i));
    }
    for (size_t i = 0; i < a.num_inputs(); ++i) proposals_.emplace_back(a.input(i), b.input(i));
    if (a.has_subgraphs()) JoinSubgraphs(a.attributes(), b.attributes());
    return true;
  }

  void JoinByName(const Graph& a, const Graph& b) {
    absl::flat_hash_map<std::string_view, const Node*> producers;
    for (const Node& node : b.nodes()) {
      if (node.output() != nullptr) producers[node.output()->name()] = &node;
    }
    for (const Node& node : a.nodes()) {
      if (node.output() == nullptr || node.output()->name().empty()) continue;
      const auto found = producers.find(node.output()->name());
      if (found != producers.end()) JoinNodes(node, *found->second);
    }
  }

  void WalkUp() {
    while (!proposals_.empty()) {
      const auto [a, b] = proposals_.front();
      proposals_.pop_front();
      if (a == nullptr || b == nullptr || !pairing_.values.AreFree(*a, *b)) continue;
      if (a->producer() != nullptr && b->producer() != nullptr) {
        if (!JoinNodes(*a->producer(), *b->producer())) {
          stuck_.emplace_back(a->producer(), b->producer());
        }
      } else if (IsWeight(*a) && IsWeight(*b) && partner_graphs_[a->graph().id()] == &b->graph()) {
        pairing_.values.Join(*a, *b);
      }
    }
  }

  static bool IsWeight(const Value& value) { return value.initializer() && !value.is_input(); }

  void SkipDifference() {
    const auto [first, second] = stuck_.front();
    stuck_.pop_front();
    const Node* a[kMaxSkip + 1] = {first};
    const Node* b[kMaxSkip + 1] = {second};
    for (int i = 1; i <= kMaxSkip; ++i) {
      a[i] = a[i - 1] != nullptr ? Upstream(*a[i - 1]) : nullptr;
      b[i] = b[i - 1] != nullptr ? Upstream(*b[i - 1]) : nullptr;
    }
    for (int total = 1; total <= 2 * kMaxSkip; ++total) {
      for (int i = std::max(0, total - kMaxSkip); i <= std::min(total, kMaxSkip); ++i) {
        if (a[i] && b[total - i] && JoinNodes(*a[i], *b[total - i])) return;
      }
    }
  }

  // What is not paired yet in one graph, with a hash of each. The nodes are in reverse order.
  struct Leftovers {
    std::vector<std::pair<uint64_t, const Node*>> nodes;
    std::vector<std::pair<uint64_t, const Value*>> weights;
  };

  Leftovers HashLeftovers(const Graph& graph, bool is_first) {
    std::vector<uint64_t>& hashes = is_first ? first_hashes_ : second_hashes_;
    const auto partner_of = [&](const Value& value) {
      return is_first ? pairing_.values.OfFirst(value) : pairing_.values.OfSecond(value);
    };
    const auto hash_of = [&](const Value* value) -> uint64_t {
      if (value == nullptr) return 0;
      const Value* partner = partner_of(*value);
      return partner != nullptr ? Mix(1, (is_first ? value : partner)->id()) : hashes[value->id()];
    };
    Leftovers leftovers;
    for (const Value& value : graph.initializers()) {
      if (partner_of(value) != nullptr || value.is_input()) continue;
      hashes[value.id()] = Mix(HashTensor(*value.initializer()), value.num_uses() == 0 ? 1 : 0);
      leftovers.weights.emplace_back(hashes[value.id()], &value);
    }
    for (const Node& node : graph.nodes()) {
      if (is_first ? pairing_.nodes.OfFirst(node) : pairing_.nodes.OfSecond(node)) continue;
      uint64_t hash = HashText(node.op_name().type);
      for (const Attribute& attribute : node.attributes()) hash += HashAttribute(attribute);
      for (const Use& use : node.operands()) hash = Mix(hash, hash_of(use.value()));
      for (const Value* result : node.outputs()) {
        if (result == nullptr) continue;
        hashes[result->id()] = hash = Mix(hash, result->num_uses() == 0 ? 1 : 0);
      }
      leftovers.nodes.emplace_back(hash, &node);
    }
    std::reverse(leftovers.nodes.begin(), leftovers.nodes.end());
    return leftovers;
  }

  void JoinByHash(const Graph& first, const Graph& second) {
    const Leftovers a = HashLeftovers(first, /*is_first=*/true);
    const Leftovers b = HashLeftovers(second, /*is_first=*/false);
    Index<uint64_t> nodes(b.nodes.size(), [&](size_t i) { return b.nodes[i].first; });
    for (const auto& [hash, node] : a.nodes) {
      for (int64_t i = 0; !pairing_.nodes.OfFirst(*node) && (i = nodes.Take(hash)) >= 0;) {
        if (JoinNodes(*node, *b.nodes[i].second)) WalkUp();
      }
    }
    Index<uint64_t> weights(b.weights.size(), [&](size_t i) { return b.weights[i].first; });
    for (const auto& [hash, weight] : a.weights) {
      for (int64_t i = 0; !pairing_.values.OfFirst(*weight) && (i = weights.Take(hash)) >= 0;) {
        const Value& other = *b.weights[i].second;
        if (pairing_.values.AreFree(*weight, other)) pairing_.values.Join(*weight, other);
      }
    }
  }

  Pairing pairing_;
  std::vector<const Graph*> partner_graphs_;
  std::vector<uint64_t> first_hashes_;
  std::vector<uint64_t> second_hashes_;
  std::deque<std::pair<const Value*, const Value*>> proposals_;
  std::deque<std::pair<const Node*, const Node*>> stuck_;
  bool trust_names_;
};

// The nodes of `first` that have no partner, or one with other inputs.
size_t CountMisfits(const Model& first, const Pairing& pairing) {
  size_t count = 0;
  ForEachGraph(first, [&](const Graph& graph) {
    for (const Node& node : graph.nodes()) {
      const Node* partner = pairing.nodes.OfFirst(node);
      bool fits = partner != nullptr;
      for (size_t i = 0; fits && i < node.num_inputs(); ++i) {
        fits = pairing.values.Correspond(node.input(i), partner->input(i));
      }
      count += fits ? 0 : 1;
    }
  });
  return count;
}

}  // namespace

Pairing PairModels(const Model& first, const Model& second) {
  Pairing by_structure = Matcher(first, second, /*trust_names=*/false).Run(first, second);
  const size_t misfits = CountMisfits(first, by_structure);
  if (misfits == 0) return by_structure;
  // Where one model was made from the other, names lead past differences of any size.
  Pairing by_name = Matcher(first, second, /*trust_names=*/true).Run(first, second);
  return CountMisfits(first, by_name) < misfits ? std::move(by_name) : std::move(by_structure);
}

void ZipAttributes(absl::Span<const Attribute> first, absl::Span<const Attribute> second,
                   absl::FunctionRef<void(const Attribute*, const Attribute*)> visit) {
  ZipByName(
      first.size(), [&](size_t i) { return first[i].name(); }, second.size(),
      [&](size_t i) { return second[i].name(); },
      [&](int64_t i, int64_t j) {
        visit(i < 0 ? nullptr : &first[i], j < 0 ? nullptr : &second[j]);
      });
}

void ZipFunctions(const Model& first, const Model& second,
                  absl::FunctionRef<void(const Function*, const Function*)> visit) {
  const auto keys_of = [](const Model& model) {
    std::vector<std::string> keys;
    for (const Function* function : model.functions()) {
      const OpName& name = function->name();
      keys.push_back(StrCat(name.domain.size(), " ", name.type.size(), " ", name.domain, name.type,
                            name.overload));
    }
    return keys;
  };
  const std::vector<std::string> a = keys_of(first);
  const std::vector<std::string> b = keys_of(second);
  ZipByName(
      a.size(), [&](size_t i) -> std::string_view { return a[i]; }, b.size(),
      [&](size_t i) -> std::string_view { return b[i]; },
      [&](int64_t i, int64_t j) {
        visit(i < 0 ? nullptr : first.functions()[i], j < 0 ? nullptr : second.functions()[j]);
      });
}

void ZipPorts(const Graph& first, const Graph& second, Ports ports,
              absl::FunctionRef<void(int64_t, int64_t)> visit) {
  const auto count_of = [&](const Graph& graph) {
    return ports == Ports::kInputs ? graph.inputs().size() : graph.num_outputs();
  };
  const auto name_of = [&](const Graph& graph, size_t i) -> std::string_view {
    if (!IsMain(graph)) return {};
    return ports == Ports::kInputs ? graph.inputs()[i]->name() : graph.port(i).name;
  };
  // A port without a namesake was renamed if the one in its position has none either.
  std::vector<int64_t> partners(count_of(first), -1);
  std::vector<int64_t> extra;
  ZipByName(
      count_of(first), [&](size_t i) { return name_of(first, i); }, count_of(second),
      [&](size_t i) { return name_of(second, i); },
      [&](int64_t i, int64_t j) {
        if (i >= 0) {
          partners[i] = j;
        } else if (j < static_cast<int64_t>(partners.size()) && partners[j] < 0) {
          partners[j] = j;
        } else {
          extra.push_back(j);
        }
      });
  for (size_t i = 0; i < partners.size(); ++i) visit(static_cast<int64_t>(i), partners[i]);
  for (const int64_t j : extra) visit(-1, j);
}

}  // namespace graft::diff
