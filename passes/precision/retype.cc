#include "graft/passes/precision/retype.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/access.h"
#include "graft/ir/builder.h"
#include "graft/ir/constants.h"
#include "graft/ir/status.h"
#include "graft/ops/recipes/recipes.h"
#include "graft/ops/views/operators.h"
#include "graft/passes/precision/needs.h"

namespace graft::precision {
namespace {

// A larger constant mask is raised by a node, so that it need not be held in memory.
constexpr int64_t kMaxRaisedElements = 1 << 14;

std::string NameIn(const Value& value, ElementType type) {
  return value.name().empty() ? "" : StrCat(value.name(), "_", NameOf(type));
}

// Where a node can first read the value.
Node& PlaceAfter(const Value& value) {
  Graph& graph = value.graph();
  Node* next = value.producer() != nullptr ? value.producer()->next() : graph.first_node();
  return next != nullptr ? *next : graph.return_node();
}

class Retyper {
 public:
  Retyper(Model& model, const Units& units) : model_(model), units_(units) {}

  absl::Status Run() {
    for (const Unit& unit : units_.list) {
      if (unit.is_converted) GRAFT_RETURN_IF_ERROR(Convert(unit));
    }
    for (const Unit& unit : units_.list) {
      for (const Operand& operand : unit.operands) GRAFT_RETURN_IF_ERROR(Supply(unit, operand));
    }
    for (const Unit& unit : units_.list) {
      if (unit.op() == Op::kCast) EraseIfIdle(*unit.node);
    }
    EraseReplacedConstants();
    return absl::OkStatus();
  }

 private:
  const Type* Converted(const Type* type) {
    return type != nullptr ? &WithInnermost(model_.types(), *type, units_.to) : nullptr;
  }

  absl::Status Convert(const Unit& unit) {
    for (Value* result : unit.results) {
      result->set_declared_type(Converted(result->declared_type()));
      Access::SetType(*result, *Converted(&result->type()));
      if (result->initializer() == nullptr) continue;
      GRAFT_ASSIGN_OR_RETURN(const Tensor* usual, recipes::Cast(*result->initializer(), units_.to));
      result->graph().SetInitializer(*result, *usual);
    }
    for (const Operand& operand : unit.operands) {
      if (!operand.use->is_graph_output()) continue;
      Port& port = operand.use->user().graph().port(operand.use->index());
      port.declared_type = Converted(port.declared_type);
    }
    if (unit.kind != Unit::Kind::kNode || unit.results.empty()) return absl::OkStatus();
    Node& node = *unit.node;
    if (node.op() == Op::kCast) node.SetAttribute(attr::To(units_.to));
    if (node.op() == Op::kSequenceEmpty || node.FindAttribute(Attr::kDtype) != nullptr) {
      node.SetAttribute(attr::Dtype(units_.to));
    }
    if (node.op() == Op::kConstantOfShape) {
      const Tensor* fill = ConstantOfShapeOp(node).value();
      const std::optional<NumberList> numbers = fill != nullptr ? NumbersOf(*fill) : NumberList{0};
      if (!numbers || numbers->size() != 1) return Invalid(Describe(node), " has no single value");
      node.SetAttribute(attr::Value(TensorOfNumbers(model_, units_.to, {1}, *numbers)));
    }
    return absl::OkStatus();
  }

  // Makes the operand a value of the type that its unit takes.
  absl::Status Supply(const Unit& unit, const Operand& operand) {
    if (operand.role == Operand::Role::kEither) return absl::OkStatus();
    const bool follows = unit.is_converted && operand.role == Operand::Role::kFollows;
    const ElementType wanted = follows ? units_.to : units_.from;
    Value& value = operand.value();
    if (InnermostElement(value.type()) == wanted) return absl::OkStatus();
    const bool raises = follows && operand.is_raised;
    Value*& twin = twins_[{&value, raises}];
    if (twin == nullptr) {
      GRAFT_ASSIGN_OR_RETURN(twin, MakeTwin(value, wanted, raises));
    }
    // An output's name stays with its type.
    if (operand.use->is_graph_output() && value.producer() != nullptr &&
        twin->producer() != nullptr && twin->producer()->input(0) == &value &&
        operand.use->user().graph().port(operand.use->index()).name == value.name()) {
      twin->set_name(value.name());
      value.set_name(NameIn(value, value.type().element()));
    }
    operand.use->Set(twin);
    return absl::OkStatus();
  }

  absl::StatusOr<Value*> MakeTwin(Value& value, ElementType type, bool raises) {
    const Tensor* constant = value.constant();
    if (constant != nullptr && (!raises || constant->count() <= kMaxRaisedElements)) {
      GRAFT_ASSIGN_OR_RETURN(const Tensor* tensor,
                             raises ? Raised(*constant) : recipes::Cast(*constant, type));
      Value& twin = value.graph().AddInitializer(*tensor, NameIn(value, type));
      replaced_.emplace_back(&value, &twin);
      return &twin;
    }
    const Node* cast = value.ProducerIf(Op::kCast);
    if (!raises && cast != nullptr && cast->input(0)->type().element() == type &&
        type == units_.to) {
      return cast->input(0);
    }
    Builder builder(PlaceAfter(value));
    Value* source = &value;
    if (raises) {
      source = builder.Add(Op::kMax, {source, builder.Scalar(units_.from, LowestMask(type))});
    }
    Value* twin = builder.Cast(source, type);
    twin->set_name(NameIn(value, type));
    Access::SetType(*twin, model_.types().WithElement(value.type(), type));
    return twin;
  }

  absl::StatusOr<const Tensor*> Raised(const Tensor& mask) {
    GRAFT_ASSIGN_OR_RETURN(const TensorData data, mask.Load());
    std::vector<double> numbers(data.as<float>().begin(), data.as<float>().end());
    for (double& number : numbers) number = std::max(number, LowestMask(units_.to));
    return &TensorOfNumbers(model_, units_.to, mask.dims(), numbers);
  }

  static void EraseIfIdle(Node& cast) {
    if (!cast.Is(Op::kCast)) return;
    Value& result = *cast.output();
    if (cast.input(0)->type().element() == CastOp(cast).to()) {
      result.ReplaceAllUsesWith(*cast.input(0));
    }
    if (result.is_unused()) cast.Erase();
  }

  // The converted constant takes the name.
  void EraseReplacedConstants() {
    // Up to IR version 3, a constant is an input too.
    std::vector<bool> is_gone(model_.value_capacity());
    for (const auto& [old, twin] : replaced_) is_gone[old->id()] = old->is_unused();
    model_.graph().RemoveInputsIf([&](const Value& input) { return is_gone[input.id()]; });
    for (const auto& [old, twin] : replaced_) {
      if (old->is_erased() || !old->is_unused()) continue;
      twin->set_name(old->name());
      if (old->producer() != nullptr) {
        old->producer()->Erase();
      } else {
        old->graph().RemoveInitializer(*old);
      }
    }
  }

  Model& model_;
  const Units& units_;
  // A value in the other type, as it is or raised.
  absl::flat_hash_map<std::pair<const Value*, bool>, Value*> twins_;
  std::vector<std::pair<Value*, Value*>> replaced_;
};

}  // namespace

absl::Status Retype(Model& model, const Units& units) { return Retyper(model, units).Run(); }

void RestoreMasks(Model& model, ElementType type) {
  ForEachNode(model.graph(), [&](Node& node) {
    if (node.op() != Op::kCast || CastOp(node).to() != type || node.input(0) == nullptr) return;
    Node* raise = node.input(0)->producer();
    if (raise == nullptr || raise->op() != Op::kMax || raise->num_inputs() != 2 ||
        raise->num_outputs() != 1 || !raise->output()->has_one_use()) {
      return;
    }
    Value* floor = raise->input(1);
    if (ConstantNumber(floor) != LowestMask(type) || floor->constant()->rank() != 0) return;
    node.SetInput(0, raise->input(0));
    raise->Erase();
    if (floor->is_unused() && floor->initializer() != nullptr && !floor->is_input()) {
      floor->graph().RemoveInitializer(*floor);
    }
  });
}

}  // namespace graft::precision
