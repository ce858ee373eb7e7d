#include "graft/ops/inference.h"

#include <algorithm>
#include <utility>

#include "graft/ir/access.h"
#include "graft/ir/limits.h"
#include "graft/ir/status.h"
#include "graft/ops/infer/as_specified.h"
#include "graft/ops/infer/float_contents.h"
#include "graft/ops/infer/inference_engine.h"
#include "graft/ops/infer/rules/rules.h"
#include "graft/ops/infer/type_lattice.h"

namespace graft {
namespace internal {
namespace {

// Calls with ever new argument types could take exponential time. They may visit this many nodes,
// plus a multiple of the model's.
constexpr int64_t kBaseCallBudget = int64_t{1} << 20;
constexpr int64_t kCallBudgetPerNode = 32;

bool HoldsContents(const Type& type) {
  const ElementType element = type.element();
  return type.count().value_or(INT64_MAX) <= kMaxContents &&
         (element == ElementType::kInt64 || element == ElementType::kBool || IsInteger(element));
}

bool Fits(ElementType element, Dim dim) {
  const int bits = element == ElementType::kBool ? 1 : BitsOf(element);
  const bool is_signed = IsSignedInteger(element);
  const int64_t most = bits == 64 ? INT64_MAX : (int64_t{1} << (is_signed ? bits - 1 : bits)) - 1;
  return LowerBound(dim) >= (is_signed ? -most - 1 : 0) && UpperBound(dim) <= most;
}

const Type* DeclaredTypeOf(const Value& value) {
  if (value.declared_type() != nullptr || !value.is_graph_output()) return value.declared_type();
  for (const Use& use : value.uses()) {
    if (use.is_graph_output()) return use.user().graph().port(use.index()).declared_type;
  }
  return nullptr;
}

// All that decides whether an ordinary node fits its schema: the number of inputs, and the keys and
// kinds of the attributes. 0 for any other node.
uint64_t FormOf(const Node& node) {
  const Value* result = node.num_outputs() == 1 ? node.output() : nullptr;
  if (result == nullptr || result->is_pinned() || node.num_inputs() > UINT8_MAX ||
      node.attributes().size() > 2) {
    return 0;
  }
  for (const Use& use : node.operands()) {
    if (use.value() == nullptr) return 0;
  }
  uint64_t form = 1 << 8 | node.num_inputs();
  for (const Attribute& attribute : node.attributes()) {
    static_assert(sizeof(Attr) <= 2 && sizeof(Attribute::Kind) == 1);
    if (attribute.key() == Attr::kOther || attribute.is_reference()) return 0;
    form = form << 24 | static_cast<uint64_t>(attribute.key()) << 8 |
           static_cast<uint64_t>(attribute.kind());
  }
  return form;
}

bool IsDerived(const Value* value) {
  return value == nullptr || value->is_constant_derived() ||
         (value->producer() == nullptr && value->constant() != nullptr);
}

}  // namespace

InferenceEngine::InferenceEngine(Model& model, const OpRegistry& registry, InferenceOptions options)
    : model_(model),
      pool_(model.types()),
      registry_(registry),
      options_(std::move(options)),
      call_budget_(kBaseCallBudget +
                   kCallBudgetPerNode * static_cast<int64_t>(model.node_capacity())) {}

InferenceEngine::Operator& InferenceEngine::LookUp(const Node& node) {
  const OpName& name = node.op_name();
  if (name.id >= operators_.size()) operators_.resize(name.id + 1);
  Operator& op = operators_[name.id];
  const bool varies = options_.opset_of && name.domain.empty();
  op = Operator();
  if (name.function != nullptr) return op;
  op.scope = node.graph().function();
  op.epoch = varies ? 0 : epoch_;
  const int64_t opset = varies ? options_.opset_of(node) : node.graph().opset(name.domain);
  op.later_opset = LaterStandardOpset(name.op, opset);
  op.schema = registry_.Find(name, std::max(opset, op.later_opset));
  if (op.schema == nullptr) return op;
  op.rule = ShapeRuleOf(*op.schema);
  op.signature = SignatureOf(*op.schema);
  if (op.signature != nullptr) {
    op.inputs = op.signature->inputs();
    op.outputs = op.signature->outputs();
  }
  return op;
}

InferenceEngine::Fit InferenceEngine::FitOf(const Node& node, Operator& op) const {
  const uint64_t form = FormOf(node);
  if (form != 0 && form == op.fitting_form) return Fit::kFull;
  const Fit fit = CheckFit(node, op);
  if (form != 0 && fit == Fit::kFull) op.fitting_form = form;
  return fit;
}

InferenceEngine::Fit InferenceEngine::CheckFit(const Node& node, const Operator& op) const {
  if (op.schema == nullptr) return Fit::kNone;
  if (op.later_opset != 0) {
    return FitsLaterStandard(node, op.later_opset) ? Fit::kInferable : Fit::kNone;
  }
  if (op.signature != nullptr) {
    if (!op.signature->Check(node).ok()) return Fit::kNone;
  } else if (op.schema->Has(kElementwise) &&
             (node.input(0) == nullptr || node.num_outputs() != 1)) {
    return Fit::kNone;
  }
  Fit fit = node.output() != nullptr ? Fit::kFull : Fit::kInferable;
  for (const Attribute& attribute : node.attributes()) {
    if (op.signature != nullptr && IsInternal(attribute)) {
      if (!attribute.graphs().empty()) return Fit::kNone;
      fit = Fit::kInferable;
    }
    if (!attribute.is_reference()) continue;
    const Attribute* given = Resolve(attribute);
    if (call_ == nullptr || attribute.kind() == Attribute::Kind::kGraph) return Fit::kNone;
    const AttributeSpec* spec =
        op.signature != nullptr ? op.signature->FindAttribute(attribute.key()) : nullptr;
    if (given != nullptr ? given->kind() != attribute.kind()
                         : spec != nullptr && spec->is_required) {
      return Fit::kNone;
    }
    fit = Fit::kInferable;
  }
  const bool is_variadic =
      !op.outputs.empty() && op.outputs.back().presence == Parameter::Presence::kVariadic;
  for (const Value* result : node.outputs()) {
    if (result != nullptr ? result->is_pinned() : is_variadic) fit = Fit::kInferable;
  }
  return fit;
}

Doubt InferenceEngine::DoubtOf(const Node& node, const Operator& op, Fit fit) const {
  if (fit == Fit::kNone || op.signature == nullptr || !MayBeDisputed(node)) return {};
  const auto resolve = [this](const Attribute& reference) { return Resolve(reference); };
  return DoubtAbout({node, op.schema->since_version, resolve, KnownNumbers});
}

void InferenceEngine::Withhold(const Doubt& doubt, absl::Span<Result> results) {
  for (size_t i = doubt.first_result; i < results.size(); ++i) {
    Result& result = results[i];
    result.contents = nullptr;
    if (result.type == nullptr) continue;
    if (doubt.covers_rank) {
      result.type = &WithoutShape(pool_, *result.type);
    } else if (result.type->has_rank()) {
      DimList dims = DimsOf(*result.type);
      for (size_t axis = 0; axis < dims.size(); ++axis) {
        if (HasAxis(doubt.axes, axis)) dims[axis] = Dim();
      }
      result.type = &pool_.Tensor(result.type->element(), dims);
    }
  }
}

void InferenceEngine::Classify(Node& node) {
  Operator& op = OperatorOf(node);
  const Fit fit = FitOf(node, op);
  Access::SetOpaque(
      node, fit != Fit::kFull || ConflictAt(node) != nullptr || DoubtOf(node, op, fit).stops_rules);
}

const std::string* InferenceEngine::ConflictAt(const Node& node) const {
  if (conflicts_.empty()) return nullptr;
  const auto found = conflicts_.find(node.id());
  const bool is_current =
      found != conflicts_.end() && found->second.generation == node.generation();
  return is_current ? &found->second.message : nullptr;
}

void InferenceEngine::Forget(Graph& graph, bool classify) {
  const auto forget = [&](Value& value) {
    Access::SetType(value, pool_.Unknown());
    Access::SetContents(value, nullptr);
    Access::SetConstantDerived(value, false);
  };
  for (Value* input : graph.inputs()) forget(*input);
  for (Value& value : graph.initializers()) {
    forget(value);
    const bool is_constant = value.constant() != nullptr;
    if (is_constant || !value.is_input()) Access::SetType(value, value.initializer()->type());
    Access::SetConstantDerived(value, is_constant);
  }
  for (Node& node : graph.nodes()) {
    for (Value* result : node.outputs()) {
      if (result != nullptr) forget(*result);
    }
    if (!conflicts_.empty()) conflicts_.erase(node.id());
    if (classify) Classify(node);
    node.ForEachSubgraph([&](Graph& body) { Forget(body, classify); });
  }
}

// The tensors of a sequence or a map may differ in a dim that has a name, so only numbers count.
const Type& InferenceEngine::Believed(const Type& declared, bool with_symbols) {
  return MapDims(pool_, declared, [&](Dim dim) {
    if (dim.is_number()) return dim.number() >= 0 ? dim : Dim();
    const bool is_named = dim.is_symbolic() && !IsPlaceholder(dim.expr()->name);
    return is_named && with_symbols && declared.is_tensor() ? dim : Dim();
  });
}

void InferenceEngine::Begin(Graph& root, bool classify) {
  ++epoch_;
  Forget(root, classify);
  if (root.function() != nullptr) return;
  is_extent_.clear();
  calls_.clear();  // The functions may have been edited.
  for (Value* input : root.inputs()) {
    if (input->declared_type() == nullptr || input->constant() != nullptr) continue;
    // Where the caller leaves a default in place, its dims hold, whatever the input declares.
    const Tensor* usual = input->initializer();
    const Type* type = &Believed(*input->declared_type(), /*with_symbols=*/usual == nullptr);
    if (usual != nullptr && type->is_tensor()) type = &Join(pool_, *type, usual->type());
    Access::SetType(*input, WithSymbols(*type, root));
  }
}

void InferenceEngine::InferAll(Graph& root) {
  Begin(root, /*classify=*/false);
  for (Node& node : root.nodes()) Infer(node, /*enter_subgraphs=*/true);
}

const Contents* InferenceEngine::ReadContents(Value& value) {
  if (value.producer() != nullptr && value.producer()->op() != Op::kConstant) return nullptr;
  const Tensor* tensor = value.constant();
  if (tensor == nullptr || !HoldsContents(tensor->type())) return nullptr;
  // A subgraph's input has the type that it is fed, whatever its initializer's.
  if (value.is_input() && value.graph().depth() > 0) return nullptr;
  const std::optional<IntList> numbers = IntsOf(*tensor);
  if (!numbers) return nullptr;
  Access::SetContents(value, &pool_.ContentsOf(DimList(numbers->begin(), numbers->end())));
  return value.contents();
}

Dim InferenceEngine::NewSymbol(const Graph& graph, Dim at_most) {
  const Dim symbol = pool_.NewSymbol();
  if (at_most.is_symbolic()) upper_bounds_[symbol.expr()->id] = at_most;
  // A symbol from elsewhere counts as made in the innermost graph, so it leaves none.
  symbol_levels_.resize(symbol.expr()->id + 1, INT16_MAX);
  symbol_levels_.back() = static_cast<int16_t>(LevelOf(graph));
  return symbol;
}

bool InferenceEngine::IsNonNegative(Dim dim) const {
  if (LowerBound(dim) >= 0) return true;
  if (!dim.is_symbolic()) return false;
  const uint32_t id = dim.expr()->id;
  return (id < is_extent_.size() && is_extent_[id]) || DimMath(pool_).ProvablyLessOrEqual(0, dim);
}

// `other` is min(n,1), the length of x[:1], and `selection` picks from a multiple of n elements. So
// `other` is 1 unless both are 0.
bool InferenceEngine::AbsorbsFirstRow(Dim selection, Dim other) const {
  const DimExpr& least = *other.expr();
  if (least.kind != DimExpr::Kind::kMin || !least.operands[1].Is(1) || least.lower_bound < 0)
    return false;
  const auto bound = upper_bounds_.find(selection.expr()->id);
  return bound != upper_bounds_.end() &&
         !DimMath(pool_).ExactDiv(bound->second, least.operands[0]).is_unknown();
}

Dim InferenceEngine::Broadcast(Dim a, Dim b) {
  if (!a.is_symbolic() || !b.is_symbolic()) return DimMath(pool_).Broadcast(a, b);
  const auto [place, is_new] = broadcasts_.try_emplace(uint64_t{a.expr()->id} << 32 | b.expr()->id);
  if (is_new) {
    place->second = AbsorbsFirstRow(a, b)   ? a
                    : AbsorbsFirstRow(b, a) ? b
                                            : DimMath(pool_).Broadcast(a, b);
  }
  return place->second;
}

void InferenceEngine::BindElements(const Operator& op, ShapeContext& context) {
  ElementType bound[Parameter::kMaxVariables] = {};
  for (size_t i = 0; i < context.num_inputs(); ++i) {
    const Type& type = context.input(i);
    if (type.is_unknown()) continue;
    const Parameter& parameter = *Signature::At(op.inputs, i);
    const TypeSet& allowed = parameter.types();
    if (!(type.is_tensor() && allowed.tensors.Contains(type.element())) && !allowed.Admits(type)) {
      return context.Conflict("input ", i, " (", parameter.name(), ") cannot be of type ",
                              ToString(WithoutShape(pool_, type)), " in version ",
                              context.version(), " of the operator");
    }
    if (parameter.variable == Parameter::kNoVariable || !type.is_tensor()) continue;
    ElementType& element = bound[parameter.variable];
    if (element == ElementType::kUndefined) element = type.element();
    if (element != type.element() && type.element() != ElementType::kUndefined) {
      return context.Conflict("input ", i, " (", parameter.name(), ") has elements of type ",
                              NameOf(type.element()), ", but an earlier input makes that ",
                              NameOf(element));
    }
  }
  for (size_t i = 0; i < context.num_outputs(); ++i) {
    const Parameter& parameter = *Signature::At(op.outputs, i);
    ElementType& element = context.results_[i].element;
    if (parameter.variable != Parameter::kNoVariable) element = bound[parameter.variable];
    if (element == ElementType::kUndefined && parameter.types().has_only_tensors()) {
      element = parameter.types().tensors.Only();
    }
  }
}

// Of an element type that an attribute chose. Runtimes take any Constant in any opset.
void InferenceEngine::CheckResults(const Operator& op, ShapeContext& context) {
  const ElementType element = context.results_[0].element;
  if (element == ElementType::kUndefined || context.op() == Op::kConstant) return;
  if (!op.outputs[0].types().tensors.Contains(element)) {
    context.Conflict("its result cannot have elements of type ", NameOf(element), " in version ",
                     context.version(), " of the operator");
  }
}

// A function's declared types may be those of just one call.
void InferenceEngine::ApplyDeclared(const Node& node, absl::Span<Result> results) {
  if (node.graph().function() != nullptr) return;
  for (size_t i = 0; i < results.size(); ++i) {
    const Type* declared = node.output(i) != nullptr ? DeclaredTypeOf(*node.output(i)) : nullptr;
    if (declared == nullptr) continue;
    Result& result = results[i];
    if (result.element == ElementType::kUndefined && declared->is_tensor()) {
      result.element = declared->element();
    }
    if (result.type != nullptr && !result.type->is_unknown() && !options_.trust_value_info)
      continue;
    const Type& believed = options_.trust_value_info
                               ? Believed(*declared, /*with_symbols=*/node.graph().depth() == 0)
                               : WithoutShape(pool_, *declared);
    result.type = result.type != nullptr ? &Meet(pool_, *result.type, believed) : &believed;
  }
}

void InferenceEngine::NoteConflict(Node& node, std::string message) {
  if (call_ == nullptr) {
    Access::SetOpaque(node, true);
    conflicts_[node.id()] = {node.generation(), std::move(message)};
  } else if (node.graph().depth() == 0 && call_->conflict.empty()) {
    call_->conflict = StrCat("in function ", Quoted(call_->callee->name().type), ": ",
                             Describe(node), ": ", message);
  }
}

bool InferenceEngine::Infer(Node& node, bool enter_subgraphs) {
  Operator& cached = OperatorOf(node);
  const Fit fit = FitOf(node, cached);
  const Operator op = cached;  // Subgraphs and calls look up others.
  const Doubt doubt = DoubtOf(node, op, fit);
  if (call_ != nullptr) {
    call_budget_ -= static_cast<int64_t>(1 + node.num_inputs() + node.num_outputs());
  } else {
    Access::SetOpaque(node, fit != Fit::kFull || doubt.stops_rules);
    if (!conflicts_.empty()) conflicts_.erase(node.id());
  }
  if (enter_subgraphs && node.has_subgraphs()) InferSubgraphs(node, op, fit);

  bool is_derived = fit == Fit::kFull && !doubt.stops_rules && !node.has_subgraphs() &&
                    (op.schema->traits & (kRandom | kSideEffects)) == 0;
  inputs_.clear();
  for (const Use& use : node.operands()) {
    inputs_.push_back(call_ != nullptr ? Argument(use.value()) : use.value());
    is_derived = is_derived && IsDerived(use.value());
  }
  if (results_.size() < node.num_outputs()) results_.resize(node.num_outputs());
  const absl::Span<Result> results(results_.data(), node.num_outputs());
  for (Result& result : results) result = Result();
  ShapeContext context(*this, node, op.schema != nullptr ? op.schema->since_version : 0, inputs_,
                       results);

  const bool is_standard = fit != Fit::kNone && op.signature != nullptr;
  if (is_standard) BindElements(op, context);
  if (node.callee() != nullptr) {
    CallResults(context);
  } else if (is_standard && node.has_subgraphs()) {
    ControlFlowResults(context);
  } else if (fit != Fit::kNone && op.rule != nullptr && context.conflict_.empty()) {
    op.rule(context);
    // The rule follows one side of the dispute, and the other may run the node.
    if (doubt.stops_rules && doubt.axes != 0) context.conflict_.clear();
  }
  if (doubt && !(follows_specification_ && doubt.is_declarable)) Withhold(doubt, context.results_);
  if (!is_standard) {
    ApplyDeclared(node, context.results_);
  } else if (!node.attributes().empty() && node.num_outputs() > 0) {
    CheckResults(op, context);
  }
  if (!context.conflict_.empty()) {
    NoteConflict(node, std::move(context.conflict_));
    std::fill(context.results_.begin(), context.results_.end(), Result());
    is_derived = false;
  }
  return Commit(context, is_derived);
}

const Type& InferenceEngine::WithSymbols(const Type& type, const Graph& graph) {
  if (type.is_static() || !type.is_tensor()) return type;
  bool has_unknown = false;
  for (const Dim dim : type.dims()) {
    has_unknown = has_unknown || dim.is_unknown();
    if (dim.is_symbolic() && LevelOf(graph) == 0) {
      if (dim.expr()->id >= is_extent_.size()) is_extent_.resize(dim.expr()->id + 1);
      is_extent_[dim.expr()->id] = true;
    }
  }
  if (!has_unknown) return type;
  return MapDims(pool_, type, [&](Dim dim) { return dim.is_unknown() ? NewSymbol(graph) : dim; });
}

// Elements that a narrow type would wrap are unknown.
const Contents* InferenceEngine::Admitted(const Node& node, const Type& type,
                                          const Contents* contents) {
  if (!HoldsContents(type) || type.count() != static_cast<int64_t>(contents->elements.size())) {
    return nullptr;
  }
  if (type.element() == ElementType::kInt64) return contents;
  // A model that casts a tensor's dim to int32 is not meant for one of 2^31 or more. A product may
  // become a dim only later, and what is known of it must not depend on that.
  const auto is_narrowed_extent = [&](Dim dim) {
    return !options_.exact && type.element() == ElementType::kInt32 && node.op() != Op::kMul &&
           dim.is_symbolic() && dim.expr()->id < is_extent_.size() && is_extent_[dim.expr()->id];
  };
  DimList elements;
  bool is_any_known = contents->elements.empty();
  for (const Dim dim : contents->elements) {
    elements.push_back(Fits(type.element(), dim) || is_narrowed_extent(dim) ? dim : Dim());
    is_any_known = is_any_known || !elements.back().is_unknown();
  }
  return is_any_known ? &pool_.ContentsOf(elements) : nullptr;
}

void InferenceEngine::SetFacts(Value& value, const Type& type, const Contents* contents) {
  if (call_ != nullptr) overwritten_.push_back({&value, {&value.type(), value.contents()}});
  Access::SetType(value, type);
  Access::SetContents(value, contents);
}

bool InferenceEngine::Commit(const ShapeContext& context, bool is_derived) {
  const Node& node = context.node();
  bool changed = false;
  for (size_t i = 0; i < context.results_.size(); ++i) {
    Value* value = node.output(i);
    if (value == nullptr) continue;
    const Result& result = context.results_[i];
    const Type* type = result.type != nullptr ? result.type : &pool_.Unknown();
    if (type->element() != result.element && (type->is_tensor() || type->is_unknown())) {
      type = type->is_tensor() ? &pool_.WithElement(*type, result.element)
                               : &pool_.UnrankedTensor(result.element);
    }
    const Type& old = value->type();
    if (!overwrites_ && !old.is_unknown() && &old != type) {
      if (context.first_new_symbol_ != UINT32_MAX && old.has_rank()) {
        type = &MapDims(pool_, *type, [&](Dim dim) {
          return dim.is_symbolic() && dim.expr()->id >= context.first_new_symbol_ ? Dim() : dim;
        });
      }
      type = &Meet(pool_, old, *type);
    }
    if (!type->is_static()) type = &WithSymbols(*type, node.graph());
    const Contents* contents = result.contents ? Admitted(node, *type, result.contents) : nullptr;
    if (!overwrites_ && value->contents() != nullptr) {
      contents = Meet(pool_, value->contents(), contents);
    }
    changed = changed || type != &old || contents != value->contents();
    SetFacts(*value, *type, contents);
    if (is_derived && call_ == nullptr && !value->is_constant_derived()) {
      Access::SetConstantDerived(*value, true);
      changed = true;
    }
  }
  return changed;
}

void InferAsSpecified(Model& model, const OpRegistry& registry, const InferenceOptions& options) {
  InferenceEngine engine(model, registry, options);
  engine.FollowSpecification();
  engine.InferAll(model.graph());
}

}  // namespace internal

bool HasShapeRule(const OpSchema& schema) {
  const Op op = schema.op;
  return op == Op::kIf || op == Op::kLoop || op == Op::kScan || op == Op::kSequenceMap ||
         internal::ShapeRuleOf(schema) != nullptr;
}

Inference::Inference(Model& model, const OpRegistry& registry, InferenceOptions options)
    : engine_(std::make_unique<internal::InferenceEngine>(model, registry, std::move(options))) {}
Inference::~Inference() = default;

const OpSchema* Inference::SchemaOf(const Node& node) { return engine_->SchemaOf(node); }
void Inference::Classify(Node& node) { engine_->Classify(node); }
void Inference::Begin(Graph& root) { engine_->Begin(root); }
bool Inference::Infer(Node& node) { return engine_->Infer(node, /*enter_subgraphs=*/true); }
bool Inference::InferKeepingSubgraphs(Node& node) {
  return engine_->Infer(node, /*enter_subgraphs=*/false);
}
void Inference::InferAll(Graph& root) { engine_->InferAll(root); }
const Contents* Inference::ContentsOf(Value& value) { return engine_->ContentsOf(value); }
bool Inference::IsNonNegative(Dim dim) const { return engine_->IsNonNegative(dim); }

absl::Status Inference::ConflictAt(const Node& node) const {
  const std::string* message = engine_->ConflictAt(node);
  return message != nullptr ? Invalid(*message) : absl::OkStatus();
}

}  // namespace graft
