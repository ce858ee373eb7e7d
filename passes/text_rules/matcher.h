// Finding one pattern at one node.

#ifndef GRAFT_PASSES_TEXT_RULES_MATCHER_H_
#define GRAFT_PASSES_TEXT_RULES_MATCHER_H_

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "graft/ir/model.h"
#include "graft/passes/text_rules/rule_file.h"
#include "graft/passes/text_rules/spelling.h"

namespace graft::internal {

// What a value of the pattern stands for: one of the model, or an attribute that the pattern's
// opset spells as an input.
struct Operand {
  bool is_absent() const { return value == nullptr && literal == nullptr; }
  const Tensor* constant() const { return value != nullptr ? value->constant() : literal; }
  const Type& type() const { return value != nullptr ? value->type() : literal->type(); }

  Value* value = nullptr;
  const Tensor* literal = nullptr;
};

// How far the comparison of one node has come.
enum MatchStage : int { kOperators, kOperands, kAttributes, kNumStages };

// The failed attempt that got furthest.
struct Miss {
  // That of one in which the pattern's node at `index` finds an operand from a wrong operator.
  static int ProgressAt(size_t index) { return static_cast<int>(index) * kNumStages; }

  int progress = -1;
  Handle<Node> root;
  std::string text;
};

bool HaveSameOperator(const Node& a, const Node& b);

// It needs inferred types. The operands of commutative nodes are tried in both orders, by
// backtracking, and an attempt takes a bounded number of steps.
class Matcher {
 public:
  // If it is true, the accessors describe the match until the next call. Otherwise `nearest` may
  // have changed. `error` gets that of the rule's condition.
  bool Match(const TextRule& rule, Node& root, Miss& nearest, absl::Status& error);
  // Takes the match for a miss after all.
  void Reject(std::string_view reason);

  // The root first, and every node before those that it reads.
  const std::vector<Node*>& nodes() const { return nodes_; }
  // Null if it is not bound.
  const Operand* Find(const Value& of_pattern) const;
  // Null if the node lacks the attribute, and that has no default.
  const Attribute* FindAttribute(std::string_view reference) const;
  // Before it, all that the replacement reads exists, and nothing has read the outputs.
  Node& position() const { return *position_; }
  TextMatch Describe() const;

 private:
  using MaybeAttribute = std::optional<Attribute>;
  // A node of the pattern and one of the model. The signatures are null for a custom operator.
  struct Pair {
    const Node& wanted;
    Node& node;
    int64_t wanted_opset;
    int64_t opset;
    const Signature* wanted_signature;
    const Signature* signature;
  };

  bool MatchFrom(size_t index);
  Node& CounterpartOf(const Node& wanted) const;
  bool BindOperands(const Pair& pair, bool swapped);
  bool BindOperand(const Pair& pair, size_t index, const Value* wanted, Operand operand);
  bool BindConstant(const Node& node, const Value& wanted, const Tensor& tensor);
  bool CheckNode(const Pair& pair);
  bool BindResults(const Pair& pair);
  bool BindAttributes(const Pair& pair);
  bool BindStandardAttribute(const Pair& pair, Attr key);
  bool BindAttribute(const Node& node, std::string_view name, const MaybeAttribute& wanted,
                     const MaybeAttribute& actual);
  bool CheckTypes();
  bool CheckReaders();
  bool CheckCondition();
  bool Contains(const Node* node) const;

  // Always false. The reason is spelled out only for a miss that is the nearest so far.
  bool Fail(const Node& node, MatchStage stage, absl::FunctionRef<std::string()> reason);

  const TextRule* rule_ = nullptr;
  Node* root_ = nullptr;
  Miss* nearest_ = nullptr;
  Miss miss_;  // Of this attempt. It counts only if no other order of operands matches.
  absl::Status* error_ = nullptr;
  int steps_left_ = 0;
  std::vector<Node*> nodes_;
  std::vector<std::pair<const Value*, Operand>> values_;
  std::vector<std::pair<std::string_view, MaybeAttribute>> attributes_;
  AttributeLists lists_;
  Node* position_ = nullptr;
};

}  // namespace graft::internal

#endif  // GRAFT_PASSES_TEXT_RULES_MATCHER_H_
