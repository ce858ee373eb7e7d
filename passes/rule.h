// One local rewrite, and how it reports. docs/writing-a-rule.md is the guide.

#ifndef GRAFT_PASSES_RULE_H_
#define GRAFT_PASSES_RULE_H_

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "absl/types/span.h"
#include "graft/ir/op.h"
#include "graft/ops/schema.h"

namespace graft {

class Node;
class Rewriter;
class Value;

// What a rule did with a node. Unless it rewrote, it must not have edited the graph.
struct Outcome {
  bool rewritten = false;
  const char* reason = nullptr;  // Why it declined.
};
constexpr Outcome Rewritten() { return {true, nullptr}; }
// The pattern is not there.
constexpr Outcome NoMatch() { return {}; }
// The pattern is there, but a condition fails. `reason` is a literal, which --stats shows.
constexpr Outcome Declined(const char* reason) { return {false, reason}; }

// The phases run in this order, each as one sweep. A rule sees every node in its own phase and in
// the last, and in those between, the nodes near an edit.
enum class Phase : uint8_t { kSimplify, kFuse, kSink, kCleanUp };
constexpr std::string_view NameOf(Phase phase) {
  constexpr std::string_view kNames[] = {"simplify", "fuse", "sink", "clean-up"};
  return kNames[static_cast<size_t>(phase)];
}

// A set of operators, for constexpr tables.
class OpSet {
 public:
  constexpr OpSet() = default;
  constexpr OpSet(std::initializer_list<Op> ops) {
    for (const Op op : ops) Add(op);
  }
  // Every operator, registered ones (Op::kOther) included.
  static constexpr OpSet All() {
    OpSet all;
    for (uint64_t& word : all.words_) word = ~uint64_t{0};
    return all;
  }

  constexpr void Add(Op op) { words_[Index(op) / 64] |= uint64_t{1} << (Index(op) % 64); }
  constexpr bool Contains(Op op) const {
    return (words_[Index(op) / 64] >> (Index(op) % 64) & 1) != 0;
  }
  constexpr bool Includes(const OpSet& other) const {
    for (int i = 0; i < kNumWords; ++i) {
      if ((other.words_[i] & ~words_[i]) != 0) return false;
    }
    return true;
  }

 private:
  static constexpr int kNumWords = (kNumOps + 63) / 64;
  static constexpr unsigned Index(Op op) { return static_cast<unsigned>(op); }

  uint64_t words_[kNumWords] = {};
};

// What a rule may require of its node. The driver looks once for all rules, and so spares them most
// of their calls. A rule still checks what it relies on.
enum class Clue : uint8_t {
  kNone = 0,
  kConstantData = 1,     // Its first input, if it has one, is a constant.
  kConstantOperand = 2,  // If it has exactly two inputs, one is a constant.
  kContents = 4,         // Inference tracks the elements of a result.
};

// A rule is a constant:
//
//   constexpr Rule kRules[] = {
//       Rule("cancel-negs", CancelNegs, "Neg(Neg(x)) => x").At({Op::kNeg}),
//   };
//
// Each firing must lower some measure, such as the number of nodes or a Reshape's distance from the
// outputs, that no other rule raises, and must take time in proportion to what it touches.
struct Rule {
  // The node is never opaque, so it has the inputs, results and attributes that its schema
  // requires.
  using Apply = Outcome (*)(Node& node, Rewriter& rewriter);

  constexpr Rule(std::string_view rule_name, Apply function, std::string_view one_line)
      : name(rule_name), summary(one_line), apply(function) {}

  // A rule that is tried on each constant initializer, when it is first seen or made.
  using ApplyToConstant = Outcome (*)(Value& constant, Rewriter& rewriter);
  constexpr Rule(std::string_view rule_name, ApplyToConstant function, std::string_view one_line)
      : name(rule_name), summary(one_line), apply_to_constant(function) {}

  // It is tried on nodes of these operators...
  constexpr Rule At(OpSet ops) const {
    Rule rule = *this;
    rule.roots = ops;
    return rule;
  }
  // ...and on those that have one of these traits.
  constexpr Rule AtTraits(Traits traits) const {
    Rule rule = *this;
    rule.root_traits = traits;
    return rule;
  }
  // It is tried only on those of them that show `own_clue`.
  constexpr Rule Given(Clue own_clue) const {
    Rule rule = *this;
    rule.clue = own_clue;
    return rule;
  }
  constexpr Rule In(Phase own_phase) const {
    Rule rule = *this;
    rule.phase = own_phase;
    return rule;
  }
  // It is tried only where the default domain has at least this version.
  constexpr Rule Since(int opset) const {
    Rule rule = *this;
    rule.least_opset = opset;
    return rule;
  }
  // It is tried only where the opset and the target have all these operators of the default domain.
  constexpr Rule Creates(OpSet ops) const {
    Rule rule = *this;
    rule.creates = ops;
    return rule;
  }
  // It may change rounding or signed zeros, so --exact leaves it out.
  constexpr Rule Inexact() const {
    Rule rule = *this;
    rule.is_exact = false;
    return rule;
  }

  std::string_view name;
  std::string_view summary;
  Apply apply = nullptr;
  ApplyToConstant apply_to_constant = nullptr;
  OpSet roots;
  Traits root_traits = 0;
  int least_opset = 0;
  Phase phase = Phase::kSimplify;
  bool is_exact = true;
  Clue clue = Clue::kNone;
  OpSet creates;
};

// The rules of one file. --passes and --skip take the name of a family or of a rule.
struct RuleFamily {
  std::string_view name;
  absl::Span<const Rule> rules;
};

}  // namespace graft

#endif  // GRAFT_PASSES_RULE_H_
