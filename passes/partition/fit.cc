#include "graft/passes/partition/fit.h"

#include "absl/container/flat_hash_set.h"
#include "graft/ir/strings.h"
#include "graft/passes/partition/inferred.h"
#include "graft/passes/targets/op_list.h"

namespace graft {
namespace {

class MisfitFinder {
 public:
  MisfitFinder(Model& model, const FitOptions& options)
      : options_(options), inferred_(model, options.registry), ops_(options.ops) {}

  std::vector<std::string> Find(const Graph& main) {
    for (const Value* input : main.inputs()) {
      if (!options_.static_shapes || input->type().is_static()) continue;
      misfits_.push_back(
          StrCat("input ", Quoted(input->name()), " is ", ToString(input->type()),
                 ", which is not static; `fix_inputs(shapes)` or `fix_inputs(dims)` fixes it"));
    }
    ForEachNode(main, [this](const Node& node) { Check(node); });
    for (size_t i = 0; i < callees_.size(); ++i) {
      ForEachNode(callees_[i]->body(), [this](const Node& node) { Check(node); });
    }
    return std::move(misfits_);
  }

 private:
  void Check(const Node& node) {
    std::string causes;
    const auto add = [&](const auto&... parts) {
      StrAppend(causes, causes.empty() ? "" : "; ", parts...);
    };
    const bool is_listed = ops_.Contains(node.op_name());
    // A back end that lists a function has its own kernel for it, and any other inlines it.
    if (node.callee() != nullptr && !is_listed) {
      if (seen_.insert(node.callee()).second) callees_.push_back(node.callee());
    } else if (!ops_.empty() && !is_listed && node.op() != Op::kConstant) {
      add("the operator is not in the list");
    }
    const OpSchema* schema = inferred_.inference().SchemaOf(node);
    if (options_.opset && node.op() != Op::kOther && node.op_name().domain.empty()) {
      const int64_t version = schema != nullptr ? schema->since_version : node.graph().opset();
      if (version > *options_.opset)
        add("it is version ", version, " of the operator, past opset ", *options_.opset);
    }
    // A function's shapes depend on the call, and show at its results.
    const Function* function = node.graph().function();
    for (const Value* result : node.outputs()) {
      if (!options_.static_shapes || function != nullptr || result == nullptr ||
          result->type().is_static())
        continue;
      add("its result ", Quoted(result->name()), " is ", ToString(result->type()),
          ", which is not static");
    }
    if (causes.empty()) return;
    const std::string place =
        function != nullptr ? StrCat(" in function ", Quoted(function->name().type)) : "";
    misfits_.push_back(StrCat(Describe(node), place, ": ", causes));
  }

  const FitOptions& options_;
  Inferred inferred_;
  OpList ops_;
  absl::flat_hash_set<const Function*> seen_;
  std::vector<const Function*> callees_;
  std::vector<std::string> misfits_;
};

}  // namespace

std::vector<std::string> FindMisfits(Model& model, const FitOptions& options) {
  return MisfitFinder(model, options).Find(model.graph());
}

}  // namespace graft
