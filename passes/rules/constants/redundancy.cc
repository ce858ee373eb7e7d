// Removes nodes that repeat a value: Identity, and common subexpressions.

#include <algorithm>

#include "absl/base/casts.h"
#include "graft/ir/hash.h"
#include "graft/ir/hash_table.h"
#include "graft/passes/rewriter.h"
#include "graft/passes/rules/families.h"

namespace graft {
namespace {

// Twins share all inputs, so up to this many readers of one are searched in place of a table.
constexpr size_t kMaxReadersSearched = 12;

// Identity(x) => x
Outcome RemoveIdentity(Node& node, Rewriter& rewriter) {
  Value& source = *node.input(0);
  Value& result = *node.output();
  const bool can_be_renamed = &source.graph() == &node.graph() && !source.is_input() &&
                              !source.is_graph_output() && !source.is_pinned();
  if (!result.is_graph_output() || can_be_renamed) return rewriter.Replace(node, &source);

  bool bypassed = false;
  for (Use& use : result.uses()) {
    if (use.is_graph_output()) continue;
    use.Set(&source);
    bypassed = true;
  }
  return bypassed ? Rewritten() : Declined("an output needs a value of its own");
}

bool SameInputs(const Node& a, const Node& b, bool is_commutative) {
  if (is_commutative && a.num_inputs() == 2 && b.num_inputs() == 2 && a.input(0) == b.input(1) &&
      a.input(1) == b.input(0)) {
    return true;
  }
  for (size_t i = 0; i < std::max(a.num_inputs(), b.num_inputs()); ++i) {
    if (a.input(i) != b.input(i)) return false;
  }
  return true;
}

// Which results are present can change what the others are, as in Split and BatchNormalization.
bool SameResults(const Node& a, const Node& b) {
  return std::equal(
      a.outputs().begin(), a.outputs().end(), b.outputs().begin(), b.outputs().end(),
      [](const Value* x, const Value* y) { return (x == nullptr) == (y == nullptr); });
}

bool SameAttributes(const Node& a, const Node& b) {
  const auto is_in_b = [&](const Attribute& attribute) {
    const Attribute* other = attribute.key() != Attr::kOther ? b.FindAttribute(attribute.key())
                                                             : b.FindAttribute(attribute.name());
    return other != nullptr && SameValue(attribute, *other);
  };
  return a.attributes().size() == b.attributes().size() &&
         std::all_of(a.attributes().begin(), a.attributes().end(), is_in_b);
}

bool AreTwins(const Node& a, const Node& b, bool is_commutative) {
  return &a != &b && &a.op_name() == &b.op_name() && !b.is_opaque() &&
         SameInputs(a, b, is_commutative) && SameResults(a, b) && SameAttributes(a, b);
}

uint64_t HashOf(const Attribute& attribute) {
  uint64_t hash =
      Mix(static_cast<uint64_t>(attribute.key()) << 32, absl::bit_cast<uint32_t>(attribute.f()));
  hash = MixBytes(Mix(hash, static_cast<uint64_t>(attribute.i())), attribute.s());
  for (const int64_t item : attribute.ints()) hash = Mix(hash, static_cast<uint64_t>(item));
  for (const float item : attribute.floats()) hash = Mix(hash, absl::bit_cast<uint32_t>(item));
  for (const std::string_view item : attribute.strings()) hash = MixBytes(hash, item);
  for (const Tensor* tensor : attribute.tensors()) {
    const size_t size =
        tensor->resident() != nullptr ? std::min<uint64_t>(tensor->byte_size(), 64) : 0;
    hash = MixBytes(Mix(hash, tensor->type().id()), {tensor->resident(), size});
  }
  return hash;
}

// Sums, since neither the order of attributes nor that of commuting inputs matters.
uint64_t HashOf(const Node& node, bool is_commutative) {
  uint64_t hash = Mix(node.op_name().id, node.num_outputs() << 32);
  for (const Use& use : node.operands()) {
    if (use.value() != nullptr)
      hash += Mix(use.value()->id(), is_commutative ? 0 : use.index() << 32);
  }
  for (const Attribute& attribute : node.attributes()) hash += HashOf(attribute);
  return Mix(hash, 0);
}

// `first` runs whenever `second` does, and before it.
bool Dominates(const Node& first, const Node& second) {
  return IsVisibleAt(*first.output(), second);
}

// The nodes whose inputs all have many readers.
class CrowdedNodes {
 public:
  Node* FindTwinOrAdd(Node& node, bool is_commutative) {
    const uint64_t hash = HashOf(node, is_commutative);
    Entry& entry =
        entries_.FindOrInsert(hash, [&](const Entry& other) { return other.hash == hash; });
    Node* twin = entry.node.get();
    if (twin != nullptr && !AreTwins(node, *twin, is_commutative)) twin = nullptr;
    if (twin != nullptr && Dominates(*twin, node)) return twin;
    entry = {hash, Handle(node)};
    return twin != nullptr && Dominates(node, *twin) ? twin : nullptr;
  }

 private:
  struct Entry {
    uint64_t hash = 0;
    Handle<Node> node;
  };
  HashTable<Entry> entries_;
};

// A node that computes the same, where one of the two dominates the other.
Node* FindTwin(Node& node, Rewriter& rewriter) {
  const Value* least_read = nullptr;
  for (const Use& use : node.operands()) {
    const Value* input = use.value();
    if (input != nullptr && (least_read == nullptr || input->num_uses() < least_read->num_uses())) {
      least_read = input;
    }
  }
  if (least_read != nullptr && least_read->num_uses() == 1) return nullptr;
  const bool is_commutative = rewriter.HasTraits(node, kCommutative);
  if (least_read == nullptr || least_read->num_uses() > kMaxReadersSearched) {
    return rewriter.State<CrowdedNodes>().FindTwinOrAdd(node, is_commutative);
  }
  for (const Use& use : least_read->uses()) {
    Node& other = use.user();
    if (AreTwins(node, other, is_commutative) &&
        (Dominates(other, node) || Dominates(node, other))) {
      return &other;
    }
  }
  return nullptr;
}

// f(x), f(x) => f(x)
Outcome MergeTwins(Node& node, Rewriter& rewriter) {
  // An Identity that is left serves an output, and a Constant is merged as an initializer.
  if (node.has_subgraphs() || node.op() == Op::kIdentity || node.op() == Op::kConstant ||
      node.output() == nullptr) {
    return NoMatch();
  }
  Node* twin = FindTwin(node, rewriter);
  if (twin == nullptr) return NoMatch();
  if (!rewriter.IsPure(node)) return Declined("it is random or has side effects");
  const bool keep_twin = Dominates(*twin, node);
  const Node& kept = keep_twin ? *twin : node;
  Node& dropped = keep_twin ? node : *twin;
  for (size_t i = 0; i < node.num_outputs(); ++i) {
    const bool needs_identity =
        dropped.output(i) != nullptr && dropped.output(i)->is_graph_output() &&
        (kept.output(i)->is_graph_output() || &kept.graph() != &dropped.graph());
    if (needs_identity &&
        !(node.output(i)->type().is_tensor() && rewriter.CanCreate(Op::kIdentity))) {
      return Declined("an output would need an Identity that cannot be made");
    }
  }
  for (size_t i = 0; i < node.num_outputs(); ++i) {
    if (dropped.output(i) != nullptr) rewriter.Replace(*dropped.output(i), *kept.output(i));
  }
  dropped.Erase();
  return Rewritten();
}

constexpr Rule kRules[] = {
    Rule("remove-identity", RemoveIdentity, "Identity(x) => x").At({Op::kIdentity}),
    Rule("merge-twins", MergeTwins, "common subexpressions: f(x), f(x) => f(x)").At(OpSet::All()),
};

}  // namespace

RuleFamily RedundancyRules() { return {"redundancy", kRules}; }

}  // namespace graft
