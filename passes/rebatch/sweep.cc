#include "graft/passes/rebatch/sweep.h"

#include <algorithm>
#include <optional>

#include "graft/ir/access.h"
#include "graft/ir/status.h"
#include "graft/ops/views/operators.h"
#include "graft/ops/views/spelling.h"

namespace graft::rebatch {
namespace {

constexpr int64_t kOpsetOfComputedTargets = 5;
constexpr int64_t kOpsetOfBroadcasting = 7;
constexpr int64_t kOpsetOfExpand = 8;

MaybeInts NumbersIn(Dims dims) {
  IntList numbers;
  for (const Dim dim : dims) {
    if (!dim.is_number()) return std::nullopt;
    numbers.push_back(dim.number());
  }
  return numbers;
}

template <typename Visit>
void ForEachResult(const Node& node, const Visit& visit) {
  for (Value* result : node.outputs()) {
    if (result != nullptr) visit(*result);
  }
  node.ForEachSubgraph([&](const Graph& body) {
    for (Value* input : body.inputs()) visit(*input);
    for (const Node& inner : body.nodes()) ForEachResult(inner, visit);
  });
}

}  // namespace

Sweep::Sweep(Model& model, const OpRegistry& registry, absl::Span<const Change> changes)
    : Builder(model.graph()), inference_(model, registry), old_(model.value_capacity()) {
  inference_.InferAll(graph());
  for (Value* input : graph().inputs()) Remember(*input);
  for (const Node& node : graph().nodes()) ForEachResult(node, [&](Value& x) { Remember(x); });
  const auto changed = [&](const Type& type, const Change& change) -> const Type& {
    DimList dims = DimsOf(type);
    dims[change.axis] = change.to;
    return types().Tensor(type.element(), dims);
  };
  for (const Change& change : changes) {
    Value& input = *graph().inputs()[change.input];
    Access::SetType(input, changed(input.type(), change));
    input.set_declared_type(&changed(*input.declared_type(), change));
  }
  for (Value* input : graph().inputs()) NoteExtents(*input);
}

absl::Status Sweep::Run(absl::FunctionRef<void(Node&)> visit) {
  Walk(model().graph(), visit);
  InsertBefore(*(current_ = &model().graph().return_node()));
  if (status_.ok()) visit(*current_);
  return status_;
}

void Sweep::RunBody(Graph& body, absl::FunctionRef<void(Node&)> visit) {
  AtEndOf(body, [&] {
    for (Value* input : body.inputs()) NoteExtents(*input);
    Walk(body, visit);
  });
}

void Sweep::AtEndOf(Graph& body, absl::FunctionRef<void()> act) {
  const size_t num_sources = source_keys_.size();
  const size_t num_extents = extent_keys_.size();
  InsertBefore(body.return_node());
  act();
  for (; source_keys_.size() > num_sources; source_keys_.pop_back()) {
    sources_.erase(source_keys_.back());
  }
  for (; extent_keys_.size() > num_extents; extent_keys_.pop_back()) {
    extents_.erase(extent_keys_.back());
  }
  InsertBefore(*(current_ = body.owner()));
}

void Sweep::Walk(Graph& graph, absl::FunctionRef<void(Node&)> visit) {
  for (Node* node = graph.first_node(); node != nullptr && status_.ok();) {
    Node* next = node->next();
    InsertBefore(*(current_ = node));
    visit(*node);
    if (!node->is_erased()) {
      // A subgraph that never runs may have had a conflict all along.
      const absl::Status conflict =
          graph.depth() == 0 ? inference_.ConflictAt(*node) : absl::OkStatus();
      if (!conflict.ok()) Fail(*node, MessageOf(conflict));
      for (Value* result : node->outputs()) {
        if (result != nullptr) NoteExtents(*result);
      }
    }
    node = next;
  }
}

void Sweep::Remember(Value& value) { old_[value.id()] = {&value.type(), value.contents()}; }

const Type& Sweep::Old(const Value& value) const {
  const Type* type = value.id() < old_.size() ? old_[value.id()].type : nullptr;
  return type != nullptr ? *type : value.type();
}

const Contents* Sweep::OldContents(Value& value) {
  const bool is_remembered = value.id() < old_.size() && old_[value.id()].type != nullptr;
  return is_remembered && value.constant() == nullptr ? old_[value.id()].contents
                                                      : NewContents(value);
}

bool Sweep::HasOldContents(Value& value) {
  const Contents* old = OldContents(value);
  const Contents* now = NewContents(value);
  return old != nullptr && now != nullptr && ProvablyEqual(old->elements, now->elements);
}

void Sweep::Infer(Node& node) {
  ForEachResult(node, [&](Value& value) {
    Access::SetType(value, types().Unknown());
    Access::SetContents(value, nullptr);
  });
  inference_.Infer(node);
}

void Sweep::Added(Node& node) {
  NoteEdit(node.op() == Op::kExpand ? kOpsetOfExpand : kOpsetOfComputedTargets);
  inference_.Infer(node);
}

void Sweep::NoteEdit(int64_t least_opset) {
  has_edited_ = true;
  if (opset() < least_opset) {
    Refuse(*current_, "its repair needs opset ", least_opset, "; convert the model first");
  }
}

void Sweep::Fail(const Node& node, std::string_view cause) {
  if (status_.ok()) status_ = Invalid("with these input shapes, ", Describe(node), ": ", cause);
}

void Sweep::NoteExtents(Value& value) {
  for (int64_t axis = 0; axis < value.type().rank(); ++axis) {
    const DimExpr* expr = value.type().dim(axis).expr();
    if (expr != nullptr && sources_.try_emplace(expr->id, &value, axis).second) {
      source_keys_.push_back(expr->id);
    }
  }
}

Value* Sweep::Extent(Dim dim) {
  if (dim.is_number()) return Int64List({dim.number()});
  if (dim.is_unknown()) {
    Refuse(*current_, "its repair needs a size that graft cannot express");
    return Int64List({1});
  }
  const uint32_t id = dim.expr()->id;
  if (const auto known = extents_.find(id); known != extents_.end()) return known->second;
  Value* extent = nullptr;
  if (const auto source = sources_.find(id); source != sources_.end()) {
    const auto [value, axis] = source->second;
    extent = Add(Op::kGather, {Add(Op::kShape, {value}), Int64List({axis})});
  } else {
    extent = Computed(*dim.expr());
  }
  extent_keys_.push_back(id);
  return extents_[id] = extent;
}

Value* Sweep::Computed(const DimExpr& expr) {
  using Kind = DimExpr::Kind;
  // Div rounds toward zero.
  const bool divides = expr.kind == Kind::kFloorDiv && LowerBound(expr.operands[0]) >= 0 &&
                       LowerBound(expr.operands[1]) > 0;
  if (expr.kind != Kind::kSum && expr.kind != Kind::kProduct && !divides) return Extent(Dim());
  NoteEdit(kOpsetOfBroadcasting);
  const Op op = divides ? Op::kDiv : expr.kind == Kind::kSum ? Op::kAdd : Op::kMul;
  Value* result = Extent(expr.operands[0]);
  for (const Dim operand : expr.operands.subspan(1)) result = Add(op, {result, Extent(operand)});
  return result;
}

Value* Sweep::List(Dims elements) {
  std::vector<Value*> parts;
  IntList numbers;
  for (const Dim element : elements) {
    if (element.is_number()) {
      numbers.push_back(element.number());
      continue;
    }
    if (!numbers.empty()) parts.push_back(Int64List(std::exchange(numbers, {})));
    parts.push_back(Extent(element));
  }
  if (!numbers.empty() || parts.empty()) parts.push_back(Int64List(numbers));
  return parts.size() == 1 ? parts[0] : Concat(parts, 0);
}

// A constant if 0 and -1 allow it. Beside a dim that may be 0, a -1 could fail.
Value* Sweep::Target(const Type& input, Dims dims) {
  DimList target(dims.begin(), dims.end());
  const auto num_open =
      std::count_if(dims.begin(), dims.end(), [](Dim dim) { return !dim.is_number(); });
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i].is_number() && !dims[i].Is(0)) continue;
    if (ProvablyEqual(dims[i], input.dim(static_cast<int64_t>(i)))) {
      target[i] = 0;
    } else if (dims[i].Is(0)) {
      Refuse(*current_, "its repair would reshape an empty tensor");
    } else if (num_open == 1) {
      target[i] = -1;
    }
  }
  return List(target);
}

Value* Sweep::Reshaped(Value* data, Dims dims) {
  if (data->type().has_rank() && ProvablyEqual(data->type().dims(), dims)) return data;
  Value* result = Add(Op::kReshape, {data, Target(data->type(), dims)});
  Access::SetType(*result, types().Tensor(data->type().element(), dims));
  return result;
}

Value* Sweep::Expanded(Value* data, int axis, Dim extent) {
  DimList target(data->type().dims().size() - axis, 1);
  target[0] = extent;
  return Add(Op::kExpand, {data, List(target)});
}

Value* Sweep::Retarget(Node& node, Dims dims) {
  Value* data = node.input(0);
  Value* target = Target(data->type(), dims);
  Value* result = node.output();
  if (node.op() == Op::kReshape) {
    SetOperand(node, ReshapeOp::kShape, target);
    RemoveAttribute(node, Attr::kAllowzero);
    Infer(node);
  } else {
    result = Add(Op::kReshape, {data, target});
    result->producer()->set_name(node.name());
    Replace(node, {result});
  }
  Access::SetType(*result, types().Tensor(data->type().element(), dims));
  return result;
}

void Sweep::SetOperand(Node& node, size_t index, Value* value) {
  Value* old = node.input(index);
  if (old == value) return;
  NoteEdit(kOpsetOfComputedTargets);
  node.SetInput(index, value);
  if (old == nullptr || !old->is_unused() || old->is_input() || old->constant() == nullptr) return;
  if (old->producer() != nullptr) return old->producer()->Erase();
  old->graph().RemoveInitializer(*old);
}

void Sweep::SetList(Node& node, Argument argument, Dims elements) {
  if (node.input(argument) != nullptr) return SetOperand(node, argument, List(elements));
  const MaybeInts numbers = NumbersIn(elements);
  if (!numbers) return Refuse(node, "it lists sizes in an attribute; convert to opset 13 first");
  has_edited_ = true;
  SetArgument(node, argument, *numbers, *this);
}

void Sweep::RemoveAttribute(Node& node, Attr attribute) {
  has_edited_ = true;
  node.RemoveAttribute(attribute);
}

void Sweep::Replace(Node& node, absl::Span<Value* const> results) {
  old_.resize(model().value_capacity());
  for (size_t i = 0; i < results.size(); ++i) {
    Value* old = node.output(i);
    if (old == nullptr) continue;
    if (old->is_pinned()) return Refuse(node, "something outside the graph names its result");
    old_[results[i]->id()] = old_[old->id()];
    results[i]->set_name(old->name());
    old->ReplaceAllUsesWith(*results[i]);
    NoteExtents(*results[i]);
  }
  for (size_t i = 0; i < node.num_inputs(); ++i) SetOperand(node, i, nullptr);
  node.Erase();
}

ViewSource ViewSourceOf(AsItWas& subject) {
  ViewSource source = {&subject.node, 0, &subject};
  source.read_ints = [](void* context, size_t input) -> MaybeInts {
    const auto& [sweep, node] = *static_cast<AsItWas*>(context);
    const Contents* contents = sweep.OldContents(*node.input(input));
    return contents != nullptr ? NumbersIn(contents->elements) : ConstantInts(node.input(input));
  };
  return source;
}

}  // namespace graft::rebatch
