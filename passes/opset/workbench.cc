#include "graft/passes/opset/workbench.h"

#include <algorithm>
#include <utility>

#include "graft/ir/access.h"
#include "graft/ir/strings.h"
#include "graft/ops/table/signature.h"

namespace graft::internal {
namespace {

InferenceOptions OptionsFor(const Workbench& bench, bool exact) {
  InferenceOptions options;
  options.exact = exact;
  options.opset_of = [&bench](const Node& node) { return bench.OpsetOf(node); };
  return options;
}

bool IsDead(const Node& node) {
  return std::all_of(node.outputs().begin(), node.outputs().end(),
                     [](const Value* result) { return result == nullptr || result->is_unused(); });
}

}  // namespace

Workbench::Workbench(Model& model, const OpRegistry& registry, bool exact)
    : Builder(model.graph()),
      model_(model),
      exact_(exact),
      inference_(model, registry, OptionsFor(*this, exact)),
      cloner_(model, model) {}

int64_t Workbench::OpsetOf(const Node& node) const {
  const int64_t opset = node.id() < opsets_.size() ? opsets_[node.id()] : 0;
  return opset != 0 ? opset : node.graph().opset();
}

void Workbench::SetOpset(const Node& node, int64_t opset) {
  if (node.id() >= opsets_.size()) opsets_.resize(2 * model_.node_capacity());
  opsets_[node.id()] = opset;
}

std::vector<Node*> Workbench::Edit(Node& node, absl::FunctionRef<Results(const Formula&)> edit) {
  std::vector<Value*> released;
  for (const Use& use : node.operands()) released.push_back(use.value());
  InsertBefore(node);
  const Results results = edit(Formula(*this, node, cloner_, node.graph().opset(), exact_));
  if (!results.empty()) Replace(node, results);

  std::vector<Node*> added = std::exchange(added_, {});
  for (const Node* each : added) released.push_back(each->output());
  Release(std::move(released));
  const auto is_erased = [](const Node* each) { return each->is_erased(); };
  added.erase(std::remove_if(added.begin(), added.end(), is_erased), added.end());
  for (Node* each : added) {
    if (each->name().empty()) each->set_name(names_.NameAfter(model_.arena(), each->op_name()));
    for (Value* result : each->outputs()) {
      if (result == nullptr || !result->name().empty()) continue;
      result->set_name(Stable(each->name()));
      if (result->index() > 0) result->set_name(StrCat(each->name(), "_", result->index()));
    }
  }
  return added;
}

void Workbench::SpellOutCopies(Graph& graph, int64_t opset) {
  const Signature* identity = SignatureOf(Op::kIdentity, opset);
  absl::flat_hash_set<const Value*> seen;
  for (size_t i = 0; identity != nullptr && i < graph.num_outputs(); ++i) {
    Value* value = graph.output(i);
    if (value->type().is_tensor() || identity->input(0)->types().Admits(value->type())) continue;
    const bool takes_name = value->producer() != nullptr || value->name() == graph.port(i).name;
    if (takes_name && &value->graph() == &graph && seen.insert(value).second) continue;
    InsertBefore(graph.return_node());
    graph.SetOutput(i, Add(Op::kIdentity, {value}));
  }
  added_.clear();
}

void Workbench::Replace(Node& node, const Results& results) {
  for (Value* old : node.outputs()) {
    if (old == nullptr) continue;
    Value& heir = *results[old->index()];
    const bool is_new = heir.name().empty() && !heir.is_input();
    if (is_new && heir.producer() != nullptr) {
      if (old->type().has_rank() || heir.type().is_unknown()) Access::SetType(heir, old->type());
      if (old->contents() != nullptr) Access::SetContents(heir, old->contents());
    }
    TakeOver(*old, heir, is_new);
  }
  node.Erase();
}

void Workbench::Release(std::vector<Value*> values) {
  while (!values.empty()) {
    Value* value = values.back();
    values.pop_back();
    if (value == nullptr || value->is_erased() || !value->is_unused()) continue;
    Node* producer = value->producer();
    if (producer == nullptr) {
      if (value->constant() != nullptr) released_constants_.insert(value);
    } else if (producer->op() != Op::kOther && !producer->has_subgraphs() && IsDead(*producer)) {
      for (const Use& use : producer->operands()) values.push_back(use.value());
      dropped_.insert(producer);
      producer->Erase();
    }
  }
}

void Workbench::RemoveSpareConstants() {
  const auto is_spare = [&](const Value& value) {
    return value.is_unused() && value.constant() != nullptr &&
           (value.name().empty() || released_constants_.contains(&value));
  };
  model_.graph().RemoveInputsIf(is_spare);
  ForEachGraph(model_, [&](Graph& graph) {
    for (Value& value : graph.initializers()) {
      if (is_spare(value)) graph.RemoveInitializer(value);
    }
  });
}

Node& Workbench::Remake(const Node& original, Inputs inputs, int64_t opset) {
  std::vector<Attribute> attributes;
  for (const Attribute& attribute : original.attributes()) {
    attributes.push_back(cloner_.CloneAttribute(attribute, graph()));
  }
  spelling_ = opset;
  Node& node = AddNode(original.op_name(), inputs, attributes, original.num_outputs());
  spelling_ = kNewestOpset;
  for (size_t i = 0; i < original.num_outputs(); ++i) {
    if (original.output(i) == nullptr) node.ClearOutput(i);
  }
  node.set_name(Stable(original.name()));
  node.set_rider(original.rider());
  return node;
}

bool Workbench::IsAlwaysBound(const Node& node, const Attribute& reference) {
  const Function* function = node.graph().function();
  if (!bindings_) bindings_.emplace(model_);
  return function != nullptr && bindings_->IsAlwaysBound(*function, reference.reference());
}

bool Workbench::MayLackInput(const Node& node) {
  const Function* function = node.graph().function();
  const Signature* signature = SignatureOf(node.op(), OpsetOf(node));
  if (function == nullptr || signature == nullptr) return false;
  if (!bindings_) bindings_.emplace(model_);
  if (bindings_->are_inputs_always_given()) return false;
  return std::any_of(node.operands().begin(), node.operands().end(), [&](const Use& use) {
    const Parameter* parameter = signature->input(use.index());
    return parameter != nullptr && parameter->presence == Parameter::Presence::kOptional &&
           use.value() != nullptr && use.value()->is_input() &&
           &use.value()->graph() == &function->body();
  });
}

bool Workbench::MayAssume(std::string_view notice) {
  if (!exact_ && std::find(notices_.begin(), notices_.end(), notice) == notices_.end()) {
    notices_.emplace_back(notice);
  }
  return !exact_;
}

void Workbench::Added(Node& node) {
  SetOpset(node, spelling_);
  added_.push_back(&node);
  inference_.Infer(node);
}

}  // namespace graft::internal
