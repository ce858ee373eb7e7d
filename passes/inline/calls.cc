#include <algorithm>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/access.h"
#include "graft/ir/clone.h"
#include "graft/ir/status.h"
#include "graft/passes/inline/bindings.h"
#include "graft/passes/inline/imports.h"
#include "graft/passes/inline/size.h"
#include "graft/passes/inline/splicer.h"
#include "graft/passes/inline_calls.h"
#include "graft/passes/ir_version.h"

namespace graft {
namespace {

using internal::QuotedName;

// What one node takes of the arena, with its result and names, in a typical export.
constexpr size_t kBytesPerNode = 448;

// Protobuf reads 100 messages within each other. A subgraph takes three, and this leaves room for
// the types in the innermost, and for a conversion that adds a subgraph.
constexpr int kMaxInlinedNesting = 30;

// How deep the subgraphs in `attributes` go. A reference to one counts as one.
int NestingIn(absl::Span<const Attribute> attributes);

int NestingIn(const Graph& graph) {
  int nesting = 0;
  for (const Node& node : graph.nodes()) nesting = std::max(nesting, NestingIn(node.attributes()));
  return nesting;
}

int NestingIn(absl::Span<const Attribute> attributes) {
  int nesting = 0;
  for (const Attribute& attribute : attributes) {
    if (attribute.kind() == Attribute::Kind::kGraph) nesting = std::max(nesting, 1);
    for (const Graph* graph : attribute.graphs())
      nesting = std::max(nesting, 1 + NestingIn(*graph));
  }
  return nesting;
}

bool IsChosen(const InlineCallsOptions& options, const Node& call) {
  return !options.filter || options.filter(call);
}

// Copies the library's functions that chosen calls need, and all that those call in turn.
void BorrowFunctions(Model& model, const InlineCallsOptions& options, InlineReport& report) {
  absl::flat_hash_map<const OpName*, const Function*> offered;
  for (const Function* function : options.library->functions()) {
    const OpName& theirs = function->name();
    const OpName& ours = model.OpNameOf(theirs.domain, theirs.type, theirs.overload);
    if (ours.function == nullptr) {
      offered[&ours] = function;
    } else {
      report.notices.push_back(
          StrCat("the model defines ", QuotedName(ours), " itself, and that definition is used"));
    }
  }
  Cloner cloner(*options.library, model);
  const size_t num_own = model.functions().size();
  const auto borrow_for = [&](const Graph& root, bool is_borrowed) {
    ForEachNode(root, [&](const Node& node) {
      const auto found = offered.find(&node.op_name());
      if (found != offered.end() && node.callee() == nullptr &&
          (is_borrowed || IsChosen(options, node))) {
        cloner.CloneFunction(*found->second);
      }
    });
  };
  borrow_for(model.graph(), false);
  for (size_t i = 0; i < model.functions().size(); ++i) {
    borrow_for(model.functions()[i]->body(), i >= num_own);
  }
}

class Inliner {
 public:
  Inliner(Model& model, const InlineCallsOptions& options, InlineReport& report)
      : model_(model),
        options_(options),
        report_(report),
        imports_(model, options.on_copy != nullptr),
        splicer_(model, options.on_copy) {}

  void Run() {
    InlineIn(model_.graph(), model_.graph());
    while (!to_visit_.empty()) {
      Function& function = *to_visit_.back();
      to_visit_.pop_back();
      splicer_.Forget(function.body());
      InlineIn(function.body(), function.body());
      for (const Attribute& attribute : function.defaults()) {
        for (Graph* graph : attribute.graphs()) InlineIn(*graph, function.body());
      }
      nestings_.erase(&function);
    }
    if (HasTraining(model_)) return;  // Its graphs may need any function or import.
    model_.RemoveFunctionsIf([&](const Function& function) { return !kept_.contains(&function); });
    imports_.RemoveUnneeded();
  }

 private:
  struct Nesting {
    int body = 0;
    int defaults = 0;
  };

  // A body lands right after its call, so the loop goes on through it.
  void InlineIn(Graph& graph, const Graph& root) {
    for (Node& node : graph.nodes()) {
      if (Function* callee = node.callee()) {
        if (IsChosen(options_, node) && CanInline(node, root)) {
          splicer_.Splice(node);
          ++report_.calls;
          continue;
        }
        if (kept_.insert(callee).second) to_visit_.push_back(callee);
      }
      imports_.Keep(node);
      node.ForEachSubgraph([&](Graph& subgraph) { InlineIn(subgraph, root); });
    }
  }

  bool CanInline(const Node& call, const Graph& root) {
    absl::Status status = CheckArguments(call);
    if (status.ok()) status = CheckNesting(call);
    if (status.ok()) status = imports_.Merge(*call.callee(), root);
    if (!status.ok() && explained_.insert(call.callee()).second) {
      report_.notices.push_back(
          StrCat("function ", QuotedName(call.op_name()), " stays: ", MessageOf(status)));
    }
    return status.ok();
  }

  absl::Status CheckNesting(const Node& call) {
    const Function& callee = *call.callee();
    const auto [entry, is_new] = nestings_.try_emplace(&callee);
    Nesting& own = entry->second;
    if (is_new) own = {NestingIn(callee.body()), NestingIn(callee.defaults())};
    if (own.body == 0) return absl::OkStatus();
    // A graph that is passed in may take the place of the body's innermost.
    const int passed = std::max({1, own.defaults, NestingIn(call.attributes())});
    if (call.graph().depth() + own.body + passed - 1 <= kMaxInlinedNesting) return absl::OkStatus();
    return Invalid("inlining it would nest subgraphs more than ", kMaxInlinedNesting,
                   " deep, near the depth at which protobuf stops reading");
  }

  absl::Status CheckArguments(const Node& call) {
    const Graph& body = call.callee()->body();
    for (const Value* formal : body.inputs()) {
      if (call.input(formal->index()) == nullptr && IsReturnedToReader(*formal, call)) {
        return Invalid("it returns its input ", Quoted(formal->name()), ", which ", Describe(call),
                       " leaves out");
      }
    }
    const Function* caller = call.graph().function();
    if (caller == nullptr) return absl::OkStatus();
    for (const Attribute& attribute : call.attributes()) {
      if (!attribute.is_reference() || !internal::DefaultOf(*call.callee(), attribute.name())) {
        continue;
      }
      if (!bindings_) bindings_.emplace(model_);
      if (!bindings_->IsAlwaysBound(*caller, attribute.reference())) {
        return Invalid("its default for ", Quoted(attribute.name()),
                       " applies only when a call of ", QuotedName(caller->name()), " leaves out ",
                       Quoted(attribute.reference()));
      }
    }
    return absl::OkStatus();
  }

  static bool IsReturnedToReader(const Value& formal, const Node& call) {
    if (!formal.is_graph_output()) return false;
    for (const Use& use : formal.uses()) {
      if (!use.is_graph_output()) continue;
      const Value* result = call.output(use.index());
      if (use.user().graph().parent() != nullptr || (result != nullptr && !result->is_unused())) {
        return true;
      }
    }
    return false;
  }

  Model& model_;
  const InlineCallsOptions& options_;
  InlineReport& report_;
  internal::Imports imports_;
  internal::Splicer splicer_;
  std::optional<internal::Bindings> bindings_;
  absl::flat_hash_set<const Function*> kept_;
  absl::flat_hash_set<const Function*> explained_;
  absl::flat_hash_map<const Function*, Nesting> nestings_;
  std::vector<Function*> to_visit_;
};

}  // namespace

absl::StatusOr<InlineReport> InlineCalls(Model& model, const InlineCallsOptions& options) {
  InlineReport report;
  const absl::flat_hash_set<const Function*> own(model.functions().begin(),
                                                 model.functions().end());
  if (options.library != nullptr) BorrowFunctions(model, options, report);
  if (model.functions().empty()) return report;
  const bool has_borrowed = model.functions().size() > own.size();

  const absl::StatusOr<int64_t> num_nodes = internal::CountInlinedNodes(
      model, [&](const Node& call) { return IsChosen(options, call); }, options.max_nodes);
  if (!num_nodes.ok()) {
    model.RemoveFunctionsIf([&](const Function& function) { return !own.contains(&function); });
    return num_nodes.status();
  }
  const auto num_new = static_cast<size_t>(
      std::max<int64_t>(0, *num_nodes - static_cast<int64_t>(model.graph().num_nodes())));
  model.arena().Expect(num_new * kBytesPerNode);
  Inliner(model, options, report).Run();

  report.functions_removed = own.size();
  for (const Function* function : model.functions())
    report.functions_removed -= own.count(function);
  if (has_borrowed) RaiseIrVersion(model);
  return report;
}

}  // namespace graft
