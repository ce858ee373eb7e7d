// Gives each constant one form and one copy.

#include "graft/passes/common/constant_pool.h"
#include "graft/passes/rewriter.h"
#include "graft/passes/rules/families.h"

namespace graft {
namespace {

// Constant() => an initializer
Outcome ConstantToInitializer(Node& node, Rewriter& /*rewriter*/) {
  const Tensor* tensor = node.output()->constant();
  if (tensor == nullptr) return Declined("it is sparse");
  node.graph().SetInitializer(*node.output(), *tensor);
  return Rewritten();
}

// ONNX's inference reads an operator's shape arguments only from the operator's own graph.
bool MustStayInItsGraph(const Value& constant, const Rewriter& rewriter) {
  constexpr int64_t kMaxArgument = 64;
  if (constant.graph().depth() == 0 || constant.constant()->count() > kMaxArgument) return false;
  for (const Use& use : constant.uses()) {
    const Node& user = use.user();
    if (use.is_graph_output() || rewriter.HasTraits(user, kElementwise)) continue;
    if (user.op() == Op::kConcat || user.op() == Op::kGather) continue;
    if (use.index() > 0 || user.num_inputs() == 1 || user.op() == Op::kRange) return true;
  }
  return false;
}

Outcome MergeConstants(Value& constant, Rewriter& rewriter) {
  if (constant.is_input()) return NoMatch();
  const uint64_t scope =
      MustStayInItsGraph(constant, rewriter) ? constant.graph().id() + uint64_t{1} : 0;
  Value* twin = rewriter.State<ConstantPool>().Intern(constant, scope);
  if (twin == nullptr) return NoMatch();
  if (TakesOver(constant, *twin)) {
    twin->ReplaceAllUsesWith(constant);
    return Rewritten();
  }
  if (constant.is_graph_output()) return Declined("it is an output");
  constant.ReplaceAllUsesWith(*twin);
  return Rewritten();
}

constexpr Rule kRules[] = {
    Rule("constant-to-initializer", ConstantToInitializer, "Constant() => an initializer")
        .At({Op::kConstant}),
    Rule("merge-constants", MergeConstants, "initializers with the same type and bits become one"),
};

}  // namespace

RuleFamily ConstantRules() { return {"constants", kRules}; }

}  // namespace graft
