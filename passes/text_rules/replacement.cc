#include "graft/passes/text_rules/replacement.h"

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "graft/ir/clone.h"
#include "graft/ir/status.h"
#include "graft/ops/registry.h"
#include "graft/ops/table/signature.h"
#include "graft/passes/opset/converter.h"
#include "graft/passes/targets/op_list.h"

namespace graft::internal {
namespace {

// Converting an opset reads axes and the like, which are no longer than this.
constexpr int64_t kMaxArgumentElements = 64;

// Copies nodes without their names, and with the attributes of a match for their references.
class Instantiator final : public Cloner {
 public:
  Instantiator(const Model& source, Model& target, const Matcher& match)
      : Cloner(source, target), match_(match) {}

 private:
  std::optional<Attribute> CloneReference(const Attribute& reference, Graph& graph) override {
    const Attribute* bound = match_.FindAttribute(reference.reference());
    if (bound == nullptr) return std::nullopt;
    const Attribute copy = bound->WithName(reference.name()).WithRider({}).CopyTo(target().arena());
    return Cloner(match_.position().model(), target()).CloneAttribute(copy, graph);
  }
  Stable CloneName(std::string_view /*name*/) override { return Stable(""); }
  const Type* CloneDeclaredType(const Value& /*value*/) override { return nullptr; }

  const Matcher& match_;
};

const Type& WithoutSymbols(const Type& type, TypePool& pool) {
  if (!type.is_tensor()) return pool.Unknown();
  if (!type.has_rank()) return pool.UnrankedTensor(type.element());
  DimList dims;
  for (const Dim dim : type.dims()) dims.push_back(dim.is_number() ? dim : Dim());
  return pool.Tensor(type.element(), dims);
}

// The replacement as a model of its own, with this match's attributes, types and small constants.
std::unique_ptr<Model> Specialize(const TextRule& rule, const Matcher& match) {
  const Graph& body = rule.replace->body();
  auto model = std::make_unique<Model>();
  model->opsets() = rule.replace->opsets;
  Graph& graph = model->graph();
  Instantiator copier(*rule.file, *model, match);
  for (const Value* input : body.inputs()) {
    const Operand& operand = *match.Find(*rule.arguments[input->index()]);
    Value* value = &graph.AddInput(input->name(), &WithoutSymbols(operand.type(), model->types()));
    const Tensor* tensor = operand.constant();
    if (tensor != nullptr && tensor->count() <= kMaxArgumentElements) {
      value = &graph.AddInitializer(model->ImportTensor(*tensor));
    }
    copier.Map(*input, value);
  }
  copier.CloneBody(body, graph.return_node());
  for (size_t i = 0; i < body.num_outputs(); ++i) graph.AddOutput(copier.Lookup(body.output(i)));
  return model;
}

bool IsSpelledAlike(const Graph& body, int64_t opset) {
  bool is_alike = true;
  ForEachNode(body, [&](const Node& node) {
    if (!node.op_name().domain.empty()) return;
    is_alike &= StandardSchema(node.op(), opset) == StandardSchema(node.op(), body.opset());
  });
  return is_alike;
}

// Empty, or why it cannot be done.
std::string ConvertTo(int64_t opset, Model& model, bool exact) {
  if (opset < kOldestOpset || opset > kNewestOpset) return "graft does not convert to it";
  Conversion conversion;
  conversion.opset = opset;
  conversion.exact = exact;
  const absl::StatusOr<ConversionResult> result = Convert(model, conversion);
  if (!result.ok()) return std::string(MessageOf(result.status()));
  if (!result->blockers.empty()) return result->blockers[0].text;
  // A notice says that results may change.
  return result->report.notices.empty() ? "" : result->report.notices[0];
}

// Empty, or why `node` of the replacement cannot stand in `graph`.
std::string ObstacleTo(const Node& node, Graph& graph,
                       absl::FunctionRef<bool(const OpName&)> may_create) {
  const OpName& op = node.op_name();
  if (op.op != Op::kConstant && op.op != Op::kIdentity && !may_create(op)) {
    return StrCat("the target lacks ", Printable(LabelOf(op)));
  }
  if (op.domain.empty()) return "";
  Model& model = graph.model();
  const int64_t wanted = node.graph().opset(op.domain);
  for (const int64_t version : {graph.opset(op.domain), model.opsets().VersionOf(op.domain)}) {
    if (version == 0 || version == wanted) continue;
    return StrCat("the model has version ", version, " of the domain ", Quoted(op.domain),
                  ", and the replacement ", wanted);
  }
  // The function that defines a fused operator has the very pattern for its body.
  if (graph.function() != nullptr && model.OpNameOf(op.domain, op.type, op.overload).function) {
    return "within a function, a call of another could become a recursion";
  }
  return "";
}

void ImportDomainOf(const Node& node, Graph& graph) {
  const std::string_view domain = node.op_name().domain;
  const auto add_to = [&](Opsets& opsets) {
    if (opsets.VersionOf(domain) == 0) opsets.Set(domain, node.graph().opset(domain));
  };
  add_to(graph.model().opsets());
  if (graph.function() != nullptr) add_to(graph.function()->opsets);
}

// A number, or a dim of an input. Other forms may be equal without looking so.
bool IsPlain(Dim dim) {
  return dim.is_number() || (dim.is_symbolic() && !dim.expr()->name.empty());
}

bool Differ(const Type& a, const Type& b) {
  if (a.is_unknown() || b.is_unknown()) return false;
  if (a.kind() != b.kind()) return true;
  const auto is_known = [](const Type& type) { return type.element() != ElementType::kUndefined; };
  if (is_known(a) && is_known(b) && a.element() != b.element()) return true;
  if (a.has_rank() && b.has_rank() && a.rank() != b.rank()) return true;
  for (int axis = 0; axis < a.rank(); ++axis) {
    const Dim first = a.dim(axis), second = b.dim(axis);
    if (IsPlain(first) && IsPlain(second) && !ProvablyEqual(first, second)) return true;
  }
  return Differ(a.inner(), b.inner());
}

absl::Status InferAndCheck(Node& node, Inference& inference) {
  inference.Infer(node);
  absl::Status status = inference.ConflictAt(node);
  if (node.op() != Op::kOther) {
    const int64_t opset = node.graph().opset(node.op_name().domain);
    status.Update(SignatureOf(node.op(), opset)->Check(node));
  }
  return status.ok() ? status : Within(StrCat("the replacement's ", node.op_name().type), status);
}

// `body` is in the model's opset.
absl::Status Splice(const TextRule& rule, const Matcher& match, const Graph& body,
                    Rewriter& rewriter) {
  Node& position = match.position();
  const Node* const previous = position.previous();
  rewriter.InsertBefore(position);
  Instantiator copier(body.model(), position.model(), match);
  for (const Value* input : body.inputs()) {
    if (input->is_unused()) continue;
    const Operand& operand = *match.Find(*rule.arguments[input->index()]);
    copier.Map(*input, operand.value ? operand.value : rewriter.Constant(*operand.literal));
  }
  copier.CloneBody(body, position);

  absl::Status status;
  Node* added = previous != nullptr ? previous->next() : position.graph().first_node();
  for (; added != &position && status.ok(); added = added->next()) {
    status = InferAndCheck(*added, rewriter.inference());
  }
  const Graph& pattern = rule.match->body();
  const auto old_output = [&](size_t i) { return match.Find(*pattern.output(i))->value; };
  for (size_t i = 0; i < body.num_outputs() && status.ok(); ++i) {
    const Type &before = old_output(i)->type(), &after = copier.Lookup(body.output(i))->type();
    if (!Differ(before, after)) continue;
    status = Invalid(Quoted(pattern.port(i).name), " is ", Printable(ToString(before)),
                     " in the match, but ", Printable(ToString(after)), " in the replacement");
  }
  if (!status.ok()) {
    while (position.previous() != previous) position.previous()->Erase();
    return status;
  }
  for (size_t i = 0; i < body.num_outputs(); ++i) {
    rewriter.Replace(*old_output(i), *copier.Lookup(body.output(i)));
  }
  // The driver would keep an operator that it does not know.
  for (Node* node : match.nodes()) node->Erase();
  return status;
}

}  // namespace

absl::StatusOr<std::string> Replace(const TextRule& rule, const Matcher& match,
                                    absl::FunctionRef<bool(const OpName&)> may_create,
                                    Rewriter& rewriter) {
  const Node& root = *match.nodes()[0];
  Graph& graph = root.graph();
  const Graph* body = &rule.replace->body();
  std::unique_ptr<Model> converted;
  if (graph.opset() != 0 && !IsSpelledAlike(*body, graph.opset())) {
    converted = Specialize(rule, match);
    const std::string cause = ConvertTo(graph.opset(), *converted, rewriter.options().exact);
    if (!cause.empty()) {
      return StrCat("the replacement has no form in opset ", graph.opset(), ": ", cause);
    }
    body = &converted->graph();
  }
  std::string obstacle;
  ForEachNode(*body, [&](const Node& node) {
    if (obstacle.empty()) obstacle = ObstacleTo(node, graph, may_create);
  });
  if (!obstacle.empty()) return obstacle;
  ForEachNode(*body, [&](const Node& node) { ImportDomainOf(node, graph); });
  const absl::Status status = Splice(rule, match, *body, rewriter);
  if (status.ok()) return std::string();
  return Within(StrCat("the rule ", Quoted(rule.name()), " at ", Describe(root)), status);
}

}  // namespace graft::internal
