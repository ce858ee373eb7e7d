// What the caller may choose about a run of rewrites, and what it hears back.

#ifndef GRAFT_PASSES_OPTIONS_H_
#define GRAFT_PASSES_OPTIONS_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graft/passes/rule.h"
#include "graft/passes/target.h"

namespace graft {

class Model;
class OpRegistry;
class TextRules;

struct OptimizeOptions {
  // Names of passes, families or rules. If `passes` is empty, all run but those in `skip`. Dead
  // code goes in any case.
  std::vector<std::string> passes;
  std::vector<std::string> skip;
  // The caller's own rules, which are tried after graft's.
  std::vector<RuleFamily> extra_rules;
  // Null for DefaultRegistry().
  const OpRegistry* registry = nullptr;

  bool inline_functions = true;
  // Leaves out every rewrite that may change rounding or signed zeros.
  bool exact = false;
  // Takes initializers that the caller could override for constants, and removes those inputs.
  bool freeze_initializers = false;
  // Believes declared shapes after an opaque operator.
  bool trust_value_info = false;
  // How many bytes folding one node may add to the model.
  uint64_t fold_limit = uint64_t{1} << 20;
  // The default domain's version in the result.
  std::optional<int64_t> opset;
  // If not empty, no other operator is created, and others are expanded where they have a body.
  std::vector<std::string> target_ops;

  // Runs the verifier after each rewrite, which takes quadratic time.
  bool verify_each = false;
  // Stops rewriting after this many, to bisect a difference.
  std::optional<uint64_t> max_rewrites;
  // Counts the reasons for declining.
  bool count_declines = false;
  // Called after each pass, phase or firing of a rule whose name is in `observed`.
  std::vector<std::string> observed;
  std::function<void(std::string_view name, Model& model)> observer;
  // Called as each pass or phase starts.
  std::function<void(std::string_view name)> progress;

  // The consumer of the result, which `target_ops` narrows. Nothing for StandardTarget().
  std::optional<Target> target;
  // Rules written as text (text_rules.h), which Optimize tries before graft's. Null for none.
  const TextRules* text_rules = nullptr;
  // Nodes that no rule may touch, and that are neither inlined nor expanded. An entry is the name
  // of a node or of its result, or an operator as in `target_ops`.
  std::vector<std::string> keep_nodes;
};

struct OptimizeReport {
  struct Decline {
    std::string reason;
    uint64_t count = 0;
  };
  struct RuleCounts {
    std::string name;
    uint64_t rewrites = 0;
    std::vector<Decline> declines;  // Commonest first.
    // Of a rule written as text: where it came closest to firing and did not, and why.
    std::string nearest_miss;
  };
  struct Timing {
    std::string name;
    double seconds = 0;
  };

  std::vector<RuleCounts> rules;  // Those that fired or declined, and those written as text.
  std::vector<Timing> timings;    // Of each pass and phase, in order.
  uint64_t rewrites = 0;
  uint64_t dead_nodes = 0;
  // The rules went past a budget linear in the graph, and were stopped. The model is still right.
  bool budget_exhausted = false;
  std::vector<std::string> notices;  // What the user should hear.
};

}  // namespace graft

#endif  // GRAFT_PASSES_OPTIONS_H_
