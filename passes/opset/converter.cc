#include "graft/passes/opset/converter.h"

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "graft/ir/access.h"
#include "graft/ir/clone.h"
#include "graft/ir/status.h"
#include "graft/ops/table/disputed.h"
#include "graft/ops/table/flags.h"
#include "graft/ops/table/signature.h"
#include "graft/passes/engine/failing_nodes.h"
#include "graft/passes/inline/size.h"
#include "graft/passes/ir_version.h"
#include "graft/passes/opset/axes.h"
#include "graft/passes/opset/workbench.h"
#include "graft/passes/shapes/stale_types.h"

namespace graft::internal {
namespace {

// Bodies and steps add nodes that need converting in turn, a few levels deep at most.
constexpr int kMaxDepth = 32;

constexpr const char* kInputMayBeAbsent = "a call may leave out one of its inputs";

// Why a node stays as it is.
struct Failure {
  explicit operator bool() const { return !cause.empty(); }

  std::string cause;
  int64_t needed_opset = 0;
  bool is_spoiled = false;  // The node no longer means what it did.
};

// Drops the attributes that came with `opset` and say what went without saying before.
Failure FitOlderSignature(Node& node, const Signature* newer, int64_t opset) {
  const Signature* older = SignatureOf(node.op(), opset - 1);
  if (older == nullptr) return {StrCat("the operator came with opset ", opset), opset};
  for (const AttributeSpec& spec : newer->attributes()) {
    const Attribute* given = node.FindAttribute(spec.key);
    if (given == nullptr || older->FindAttribute(spec.key) != nullptr) continue;
    const std::optional<Attribute> usual = spec.Default();
    if (!usual || given->is_reference() || !SameValue(*given, *usual)) {
      return {StrCat("its attribute ", Quoted(given->name()), " came with opset ", opset), opset};
    }
    node.RemoveAttribute(spec.key);
  }
  if (const absl::Status status = older->Check(node); !status.ok()) {
    return {StrCat("before opset ", opset, " ", MessageOf(status)), opset};
  }
  return {};
}

// The first input, or else result, whose type `signature` does not admit.
const Value* FindMisfit(const Node& node, const Signature& signature, size_t& index) {
  const auto fits = [](const Value* value, const Parameter* parameter) {
    return value == nullptr || parameter == nullptr || parameter->types().Admits(value->type());
  };
  for (index = 0; index < node.num_inputs(); ++index) {
    if (!fits(node.input(index), signature.input(index))) return node.input(index);
  }
  for (size_t i = 0; i < node.num_outputs(); ++i) {
    if (!fits(node.output(i), signature.output(i))) return node.output(i);
  }
  return nullptr;
}

// From opset 13 on, ONNX's checker fails on a MeanVarianceNormalization that leaves out its axes.
constexpr int64_t kAxesCheckedSince = 13;
void SpellOutAxes(Node& node) {
  const MeanVarianceNormalizationOp op(node);
  if (node.op() == Op::kMeanVarianceNormalization && !op.has_axes()) {
    node.SetAttribute(attr::Axes(op.axes()));
  }
}

// onnxruntime may overlook such an axis, and ONNX's checker does in old versions. Where the node
// may never run, its failure is deferred instead.
bool HasAxisOutOfRange(const Node& node, const OpSchema& schema) {
  const bool reduces = schema.Has(kReduction) || node.op() == Op::kMeanVarianceNormalization;
  if (!reduces || node.graph().depth() > 0 || node.input(0) == nullptr) return false;
  const int rank = node.input(0)->type().rank();
  const IntSpan axes = ReduceOp(node).axes_attribute();
  return rank > 0 && std::any_of(axes.begin(), axes.end(),
                                 [&](int64_t axis) { return axis < -rank || axis >= rank; });
}

class Converter {
 public:
  Converter(Model& model, const Conversion& conversion, const OpRegistry& registry)
      : model_(model),
        conversion_(conversion),
        registry_(registry),
        bench_(model, registry, conversion.exact) {}

  absl::StatusOr<ConversionResult> Run() {
    if (conversion_.inlining) {
      InlineCallsOptions options = *conversion_.inlining;
      if (conversion_.converts_functions) {
        options.on_copy = [&](const Node& original, Node& copy) {
          bench_.SetOpset(copy, bench_.OpsetOf(original));
        };
      }
      GRAFT_ASSIGN_OR_RETURN(result_.report, InlineCalls(model_, options));
    }
    const int64_t old_opset = model_.opsets().VersionOf(kOnnxDomain);
    ConvertRoot({&model_.graph()}, model_.opsets(), conversion_.opset);
    for (Function* function : model_.functions()) {
      const int64_t own = function->opsets.VersionOf(kOnnxDomain);
      if (own == 0) continue;
      std::vector<Graph*> graphs = {&function->body()};
      for (const Attribute& attribute : function->defaults()) {
        graphs.insert(graphs.end(), attribute.graphs().begin(), attribute.graphs().end());
      }
      ConvertRoot(graphs, function->opsets,
                  conversion_.converts_functions ? conversion_.opset : own);
    }
    bench_.RemoveSpareConstants();
    if (has_branches_ && stuck_.empty() && (conversion_.opset != old_opset || num_origins_ > 0)) {
      KeepLoadable();
    }
    if (conversion_.opset > old_opset) RaiseIrVersion(model_);
    if (conversion_.opset < old_opset) LowerIrVersion(model_);
    Report();
    return std::move(result_);
  }

 private:
  struct Stuck {
    const Node* node;
    uint64_t origin;  // Counts the model's own nodes.
    Blocker blocker;
  };

  struct Warning {
    std::string first_node;
    uint64_t count = 0;
    uint64_t last_origin = 0;
  };

  // A loader infers other things of other versions, and must find no fault in what may never run.
  void KeepLoadable() {
    InferenceOptions options;
    options.exact = conversion_.exact;
    Inference inference(model_, registry_, options);
    const auto mend = [&](Graph& root) {
      inference.InferAll(root);
      Builder builder(root);
      if (DeferFailures(root, inference, builder, [](Op) { return true; }))
        inference.InferAll(root);
      MendDeclaredTypes(root);
    };
    for (Function* function : model_.functions()) mend(function->body());
    mend(model_.graph());
  }

  // A main graph, or a function's body and the graphs among its defaults.
  void ConvertRoot(const std::vector<Graph*>& graphs, Opsets& opsets, int64_t target) {
    for (const Graph* graph : graphs) {
      ForEachNode(*graph, [&](const Node& node) { bench_.SetOpset(node, bench_.OpsetOf(node)); });
    }
    target_ = target;
    lowers_ = target < opsets.VersionOf(kOnnxDomain);
    if (opsets.VersionOf(kOnnxDomain) != target) opsets.Set(kOnnxDomain, target);
    bench_.InferAll(*graphs[0]);
    for (Graph* graph : graphs) ConvertGraph(*graph);
  }

  void ConvertGraph(Graph& graph) {
    if (lowers_) bench_.SpellOutCopies(graph, target_);
    // What takes a node's place lands before it, and is converted at once.
    for (Node *node = graph.first_node(), *next = nullptr; node != nullptr; node = next) {
      next = node->next();
      node->ForEachSubgraph([&](Graph& body) { ConvertGraph(body); });
      has_branches_ = has_branches_ || node->op() == Op::kIf || node->op() == Op::kLoop;
      if (conversion_.expands_foreign && IsForeignFusion(*node) &&
          conversion_.should_expand(*node)) {
        ExpandForeign(*node);
        continue;
      }
      if (!node->op_name().domain.empty() || node->callee() != nullptr) continue;
      if (const int64_t later = LaterStandardOpset(node->op(), bench_.OpsetOf(*node))) {
        if (target_ < later && !IsChosen(*node)) continue;
        if (FitsLaterStandard(*node, later)) bench_.SetOpset(*node, later);
      }
      const int64_t opset = bench_.OpsetOf(*node);
      const OpSchema* schema = registry_.Find(node->op_name(), opset);
      if (opset < target_ && target_ >= kAxesCheckedSince) SpellOutAxes(*node);
      const bool is_unchanged =
          opset == target_ ||
          (schema != nullptr && schema == registry_.Find(node->op_name(), target_));
      if (is_unchanged && !IsChosen(*node)) continue;
      BeginAt(*node);
      const std::string_view dispute = Dispute(*node, opset);
      ConvertNode(*node);
      // What takes the place of a disputed node sides with the specification.
      if (!dispute.empty() && (node->is_erased() || Dispute(*node, opset) != dispute))
        Warn(dispute);
    }
  }

  void BeginAt(const Node& origin) {
    origin_ = Describe(origin);
    origin_op_ = origin.op();
    ++num_origins_;
    bench_.NameAfter(origin);
  }

  void ExpandForeign(Node& node) {
    BeginAt(node);
    if (const Failure failure = ReplaceByBody(node)) {
      ++unexpanded_[StrCat(node.op_name().type, " stays where ", failure.cause)];
    }
  }

  bool IsChosen(const Node& node) const {
    return conversion_.should_expand && HasBody(node.op()) && conversion_.should_expand(node);
  }

  void ConvertNode(Node& node) {
    const Function* function = node.graph().function();
    const Failure failure =
        ++depth_ > kMaxDepth ? Failure{"converting it does not end"} : Carry(node);
    --depth_;
    if (!failure) return;
    Blocker blocker = {origin_, function != nullptr ? FullName(function->name()) : "",
                       failure.needed_opset};
    if (function != nullptr) StrAppend(blocker.text, " in function ", QuotedName(function->name()));
    if (node.op() != origin_op_) StrAppend(blocker.text, ", through ", NameOf(node.op()));
    StrAppend(blocker.text, ": ", failure.cause);
    stuck_.push_back({&node, num_origins_, std::move(blocker)});
  }

  Failure Carry(Node& node) {
    if (Failure failure = CheckSource(node)) return failure;
    const bool has_body = HasBody(node.op());
    const bool is_too_new = StandardSchema(node.op(), target_) == nullptr;
    const bool expands_first = has_body && (is_too_new || IsChosen(node));
    if (expands_first) {
      Failure failure = Expand(node);
      if (!failure || failure.is_spoiled) return failure;
      if (is_too_new) return {StrCat("it cannot be expanded: ", failure.cause), FirstOpset(node)};
      ++unexpanded_[StrCat(NameOf(node.op()), " stays where ", failure.cause)];
    }
    Failure failure = Move(node, target_);
    if (!failure && !node.is_erased()) failure = FitTarget(node);
    if (failure && has_body && !expands_first && !failure.is_spoiled && !Expand(node)) return {};
    return failure;
  }

  Failure CheckSource(const Node& node) const {
    const int64_t opset = bench_.OpsetOf(node);
    if (std::max(opset, target_) > kNewestOpset) {
      return {StrCat("graft knows no opset after ", kNewestOpset)};
    }
    const OpSchema* schema = StandardSchema(node.op(), opset);
    if (schema == nullptr) return {StrCat("opset ", opset, " has no such operator")};
    if (opset < kOldestOpset && schema != StandardSchema(node.op(), kOldestOpset)) {
      return {StrCat("graft converts its operator only from opset ", kOldestOpset, " on")};
    }
    for (const Attribute& flag : node.attributes()) {
      if (!flag.is_reference() && IsAmbiguousFlag(flag.key(), flag.i())) {
        return {StrCat("its flag ", Quoted(flag.name()), " is ", flag.i(),
                       ", on which runtimes differ")};
      }
    }
    if (HasAxisOutOfRange(node, *schema)) return {kBadAxis};
    return {std::string(MessageOf(SignatureOf(*schema)->Check(node)))};
  }

  static int64_t FirstOpset(const Node& node) {
    int64_t opset = kNewestOpset;
    while (opset > 1 && StandardSchema(node.op(), opset - 1) != nullptr) --opset;
    return opset;
  }

  Failure Expand(Node& node) {
    if (bench_.MayLackInput(node)) return {kInputMayBeAbsent};
    if (Failure failure = Move(node, kNewestOpset); failure || node.is_erased()) return failure;
    return ReplaceByBody(node);
  }

  Failure ReplaceByBody(Node& node) {
    absl::Status status;
    Edit(node, [&](const Formula& f) {
      absl::StatusOr<Results> results = bodies_.Expand(node, f);
      status = results.status();
      return std::move(results).value_or(Results());
    });
    result_.report.operators += status.ok() ? 1 : 0;
    return {std::string(MessageOf(status))};
  }

  // Takes `node` through each version of its operator up or down to `goal`, or until it is
  // replaced.
  Failure Move(Node& node, int64_t goal) {
    for (int64_t opset = bench_.OpsetOf(node); opset != goal; bench_.SetOpset(node, opset)) {
      const bool raises = opset < goal;
      const int64_t newer = raises ? ++opset : opset--;
      // Null where ONNX withdrew the operator. That change turns it into its successor.
      const OpSchema* schema = StandardSchema(node.op(), newer);
      if (schema != nullptr && schema->since_version != newer) continue;
      if (!raises && newer <= kOldestOpset) {
        return {StrCat("graft lowers its operator only down to opset ", kOldestOpset), newer};
      }
      if (const std::string_view dispute = DisputeSettledIn(node, newer); !dispute.empty()) {
        Warn(dispute);
      }
      const Change* change = FindChange(node.op(), newer);
      if (const Change::Apply apply = change == nullptr ? nullptr
                                      : raises          ? change->raise
                                                        : change->lower) {
        Failure failure = Apply(node, newer, [&](Step& step) {
          if (raises) step.from = newer - 1;
          return apply(step);
        });
        if (failure && !raises) failure.needed_opset = newer;
        if (failure || node.is_erased()) return failure;
      }
      if (raises) continue;
      if (Failure failure = FitOlderSignature(node, SignatureOf(*schema), newer)) return failure;
    }
    return {};
  }

  Failure Apply(Node& node, int64_t opset, absl::FunctionRef<Obstacle(Step&)> apply) {
    if (bench_.MayLackInput(node)) return {kInputMayBeAbsent, 0, true};
    Failure failure;
    Edit(node, [&](const Formula& f) {
      Step step(node, f, bench_, opset);
      const Obstacle obstacle = apply(step);
      if (step.unbound != Attr::kOther) {
        failure.cause =
            StrCat("its attribute ", Quoted(NameOf(step.unbound)), " differs from call to call");
        failure.is_spoiled = true;
      } else if (obstacle != kDone) {
        failure.cause = StrCat(obstacle, " (the operator changed in opset ", opset, ")");
      }
      // The nodes that steps and bodies add are sound by construction.
      if (!failure && step.warning != nullptr && node.op() == origin_op_) Warn(step.warning);
      return failure ? Results() : std::move(step.replacement);
    });
    return failure;
  }

  void Edit(Node& node, absl::FunctionRef<Results(const Formula&)> edit) {
    for (Node* added : bench_.Edit(node, edit)) {
      if (!added->is_erased()) ConvertNode(*added);
    }
  }

  Failure FitTarget(Node& node) {
    const Signature& signature = *SignatureOf(node.op(), target_);
    if (const absl::Status status = signature.Check(node); !status.ok()) {
      return {StrCat("in opset ", target_, " ", MessageOf(status))};
    }
    size_t index = 0;
    const Value* misfit = FindMisfit(node, signature, index);
    if (misfit == nullptr) return {};
    ++result_.type_misfits;
    Failure failure = {StrCat("in opset ", target_, " it cannot ",
                              index < node.num_inputs() ? "take " : "give ",
                              ToString(misfit->type()))};
    if (index < node.num_inputs() &&
        !Apply(node, target_, [&](Step& step) { return AvoidType(step, index); })) {
      return {};
    }
    for (int64_t opset = kNewestOpset; opset > target_; --opset) {
      const Signature* later = SignatureOf(node.op(), opset);  // Null once it is withdrawn.
      if (later != nullptr && !FindMisfit(node, *later, index)) failure.needed_opset = opset;
    }
    return failure;
  }

  // About the model's own node. Nodes with the same operator and cause share a notice.
  void Warn(std::string_view cause) {
    Warning& warning = warnings_[{origin_op_, std::string(cause)}];
    if (std::exchange(warning.last_origin, num_origins_) == num_origins_) return;
    if (warning.count++ == 0) warning.first_node = origin_;
  }

  void Report() {
    std::vector<Blocker>& blockers = result_.blockers;
    uint64_t last_origin = 0;
    for (Stuck& stuck : stuck_) {
      if (bench_.WasDropped(*stuck.node)) continue;
      if (std::exchange(last_origin, stuck.origin) != stuck.origin) {
        blockers.push_back(std::move(stuck.blocker));
      }
    }
    std::vector<std::string>& notices = result_.report.notices;
    notices.insert(notices.end(), bench_.notices().begin(), bench_.notices().end());
    for (const auto& [key, warning] : warnings_) {
      const std::string others =
          warning.count > 1 ? StrCat(" and ", warning.count - 1, " more") : "";
      notices.push_back(
          StrCat("the results of ", warning.first_node, others, " may change: ", key.second));
    }
    for (const auto& [text, count] : unexpanded_) {
      notices.push_back(StrCat(text, " (", count, count == 1 ? " node)" : " nodes)"));
    }
  }

  Model& model_;
  const Conversion& conversion_;
  const OpRegistry& registry_;
  Workbench bench_;
  Bodies bodies_;
  ConversionResult result_;
  int64_t target_ = 0;
  bool lowers_ = false;
  bool has_branches_ = false;  // Some subgraph may never run.

  // The model's own node that is being converted.
  std::string origin_;
  Op origin_op_ = Op::kOther;
  uint64_t num_origins_ = 0;
  int depth_ = 0;

  std::vector<Stuck> stuck_;
  std::map<std::string, uint64_t> unexpanded_;
  std::map<std::pair<Op, std::string>, Warning> warnings_;
};

}  // namespace

absl::StatusOr<ConversionResult> Convert(Model& model, const Conversion& conversion) {
  if (HasTraining(model) && conversion.opset != model.graph().opset()) {
    return Invalid("cannot convert the model's training information to opset ", conversion.opset);
  }
  std::optional<OpRegistry> own;
  const OpRegistry& registry =
      conversion.registry != nullptr ? *conversion.registry : own.emplace(DefaultRegistry());
  return Converter(model, conversion, registry).Run();
}

absl::StatusOr<ConversionResult> Rehearse(const Model& model, const Conversion& conversion) {
  return Convert(*CloneModel(model), conversion);
}

absl::Status BlockedBy(std::string_view headline, const std::vector<Blocker>& blockers) {
  std::string message = StrCat(headline, "; ", blockers.size(),
                               blockers.size() == 1 ? " node is" : " nodes are", " in the way:");
  for (const Blocker& blocker : blockers) StrAppend(message, "\n  ", blocker.text);
  return Invalid(message);
}

std::string FullName(const OpName& name) {
  return StrCat(name.domain, ":", name.type, ":", name.overload);
}

}  // namespace graft::internal
