#include "graft/passes/edit/ports.h"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/access.h"
#include "graft/ir/builder.h"
#include "graft/ir/settle.h"
#include "graft/ir/status.h"
#include "graft/ops/inference.h"
#include "graft/ops/table/signature.h"
#include "graft/passes/common/names.h"
#include "graft/passes/edit.h"
#include "graft/passes/edit/literal.h"
#include "graft/passes/edit/port_names.h"
#include "graft/passes/edit/typing.h"
#include "graft/passes/engine/dead_code.h"
#include "graft/passes/shapes/declared_types.h"
#include "graft/passes/shapes/stale_types.h"
#include "graft/printer/parser.h"

namespace graft::internal {
namespace {

constexpr std::string_view kModel = "the model";
constexpr int64_t kCastToNumberSince = 6;
// For a model that imports no standard operator.
constexpr int64_t kOpsetForCasts = 13;

template <typename T>
using ByName = absl::flat_hash_map<std::string_view, T>;

class PortEditor {
 public:
  PortEditor(Model& model, const EditOptions& options, const OpRegistry& registry)
      : model_(model), graph_(model.graph()), options_(options), registry_(registry) {}

  absl::StatusOr<EditReport> Run() {
    Settle(model_);
    ForEachValue(graph_, [&](Value& value) { values_[value.name()] = &value; });
    GRAFT_RETURN_IF_ERROR(OrderInputs());
    GRAFT_RETURN_IF_ERROR(BindInputs());
    GRAFT_RETURN_IF_ERROR(RemoveOutputs());
    const size_t first_added = graph_.num_outputs();
    GRAFT_RETURN_IF_ERROR(AddOutputs());
    if (!options_.remove_outputs.empty()) {
      if (graph_.num_outputs() == 0) return Invalid("the model would have no output left");
      Inference inference(model_, registry_);
      DeadCode(inference).Sweep(graph_);
    }
    GRAFT_RETURN_IF_ERROR(ChangeTypes());
    GRAFT_RETURN_IF_ERROR(CheckOutputTypes(first_added));
    GRAFT_RETURN_IF_ERROR(Rename());
    Access::SetSettled(model_, false);
    Settle(model_);
    return std::move(report_);
  }

 private:
  NameList Inputs() const { return std::move(NameList(kModel, "input").AddInputs(graph_)); }
  NameList Ports() const {
    return std::move(NameList(kModel, "input or output").AddInputs(graph_).AddOutputs(graph_));
  }
  const Type& OrUnknown(const Type* type) const {
    return type != nullptr ? *type : model_.types().Unknown();
  }

  absl::Status CheckNotPinned(std::string_view name) const {
    if (!values_.at(name)->is_pinned()) return absl::OkStatus();
    return Invalid("the model's training information or annotations refer to ", Quoted(name),
                   ", so it has to stay as it is");
  }

  absl::Status OrderInputs() {
    if (options_.order_inputs.empty()) return absl::OkStatus();
    const NameList names = Inputs();
    std::vector<Value*> order;
    absl::flat_hash_set<const Value*> listed;
    for (const std::string& name : options_.order_inputs) {
      GRAFT_RETURN_IF_ERROR(names.Require(name));
      order.push_back(values_.at(name));
      if (!listed.insert(order.back()).second) return Invalid(Quoted(name), " is named twice");
    }
    for (Value* input : graph_.inputs()) {
      if (!listed.contains(input)) order.push_back(input);
    }

    // Only an input with a default outlives its removal, so the others borrow one.
    const Tensor& borrowed = TensorOfInts(model_, ElementType::kInt64, {}, {0});
    std::vector<std::pair<const Type*, Rider>> labels;
    for (Value* input : order) {
      labels.emplace_back(input->declared_type(), input->rider());
      if (input->initializer() == nullptr) graph_.SetInitializer(*input, borrowed);
    }
    graph_.RemoveInputsIf([](const Value&) { return true; });
    for (size_t i = 0; i < order.size(); ++i) {
      graph_.AddInput(*order[i]);
      order[i]->set_declared_type(labels[i].first);
      order[i]->set_rider(labels[i].second);
      if (order[i]->initializer() == &borrowed) graph_.RemoveInitializer(*order[i]);
    }
    return absl::OkStatus();
  }

  absl::Status BindInputs() {
    if (options_.bindings.empty()) return absl::OkStatus();
    const bool was_sound = InferAndFindConflict(model_, registry_).ok();
    const NameList names = Inputs();
    absl::flat_hash_set<const Value*> bound;
    for (const EditOptions::Binding& binding : options_.bindings) {
      GRAFT_ASSIGN_OR_RETURN(const auto matched, names.Match(binding.pattern));
      for (const std::string_view name : matched) {
        Value& input = *values_.at(name);
        GRAFT_RETURN_IF_ERROR(Within(StrCat("cannot bind ", Quoted(name)), Bind(input, binding)));
        bound.insert(&input);
      }
    }
    graph_.RemoveInputsIf([&](const Value& input) { return bound.contains(&input); });
    const absl::Status conflict = InferAndFindConflict(model_, registry_);
    if (was_sound) GRAFT_RETURN_IF_ERROR(Within("the constants do not suit the model", conflict));
    MendDeclaredTypes(graph_);
    return absl::OkStatus();
  }

  absl::Status Bind(Value& input, const EditOptions::Binding& binding) {
    const Type& type = OrUnknown(input.declared_type());
    if (!type.is_tensor() && !type.is_unknown()) {
      return Invalid("it is ", Printable(ToString(type)), ", not a tensor");
    }
    const Tensor* tensor = binding.tensor;
    if (tensor == nullptr) {
      GRAFT_ASSIGN_OR_RETURN(tensor, ParseLiteral(binding.literal, type, model_));
    }
    if (Contradicts(tensor->type(), type)) {
      return Invalid("it is ", Printable(ToString(type)), ", but the constant is ",
                     ToString(tensor->type()));
    }
    graph_.SetInitializer(input, model_.ImportTensor(*tensor));
    return absl::OkStatus();
  }

  absl::Status RemoveOutputs() {
    NameList names(kModel, "output");
    names.AddOutputs(graph_);
    absl::flat_hash_set<std::string_view> removed;
    for (const std::string& pattern : options_.remove_outputs) {
      GRAFT_ASSIGN_OR_RETURN(const auto matched, names.Match(pattern));
      removed.insert(matched.begin(), matched.end());
    }
    graph_.RemoveOutputsIf([&](size_t index) {
      if (!removed.contains(graph_.port(index).name)) return false;
      InheritPortType(graph_, index);
      return true;
    });
    return absl::OkStatus();
  }

  absl::Status AddOutputs() {
    if (options_.add_outputs.empty()) return absl::OkStatus();
    NameList names(kModel, "value");
    ForEachValue(graph_,
                 [&](Value& value) { names.Add(value.name(), value.producer() != nullptr); });
    NameList outputs(kModel, "output");
    outputs.AddOutputs(graph_);
    Inference(model_, registry_).InferAll(graph_);
    TypeSpeller speller(model_, /*invents_symbols=*/false);
    for (const std::string& pattern : options_.add_outputs) {
      const auto matched = names.Match(pattern);
      if (!matched.ok()) return NoSuchValue(graph_, pattern);
      for (const std::string_view name : *matched) {
        if (outputs.Contains(name)) continue;
        outputs.Add(name);
        Value& value = *values_.at(name);
        const Type* declared = value.declared_type();
        graph_.AddOutput(&value, name,
                         value.is_input() ? declared : speller.Declare(value.type(), declared));
      }
    }
    return absl::OkStatus();
  }

  // ONNX requires an element type and a rank of each output.
  absl::Status CheckOutputTypes(size_t first) {
    std::vector<std::string_view> dropped;
    absl::Status status;
    graph_.RemoveOutputsIf([&](size_t i) {
      const Port& port = graph_.port(i);
      const Type& type = OrUnknown(port.declared_type);
      const bool has_element = !type.is_unknown() && type.element() != ElementType::kUndefined;
      if (i < first || (type.is_tensor() ? has_element && type.has_rank() : !type.is_unknown())) {
        return false;
      }
      dropped.push_back(port.name);
      status.Update(Invalid("the ", has_element ? "rank" : "type", " of ", Quoted(port.name),
                            " is neither declared nor can it be inferred; give it a port type, "
                            "such as ",
                            has_element ? NameOf(type.element()) : "float", "[?,?]"));
      return true;
    });
    const absl::flat_hash_set<std::string_view> named(options_.add_outputs.begin(),
                                                      options_.add_outputs.end());
    const auto is_named = [&](std::string_view name) { return named.contains(name); };
    if (graph_.num_outputs() == first || std::any_of(dropped.begin(), dropped.end(), is_named)) {
      return status;
    }
    if (!dropped.empty()) {
      report_.notices.push_back(StrCat("the type or rank of ", QuotedList(dropped),
                                       " cannot be inferred, which an output needs; left out"));
    }
    return absl::OkStatus();
  }

  // "float16", or "float16[n,4]" for an output whose rank is not known.
  absl::StatusOr<const Type*> PortType(std::string_view text) {
    const size_t bracket = std::min(text.find('['), text.size());
    const std::optional<ElementType> element = ElementTypeAsTyped(text.substr(0, bracket));
    if (!element) {
      return absl::NotFoundError(
          StrCat(Quoted(text), " is not an element type, such as float16 or int32"));
    }
    if (bracket == text.size()) return &model_.types().UnrankedTensor(*element);
    // In ONNX text, "[]" is any rank.
    if (text.substr(bracket) == "[]") return &model_.types().Tensor(*element, {});
    const absl::StatusOr<const Type*> type =
        ParseType(StrCat(NameOf(*element), text.substr(bracket)), model_);
    if (!type.ok()) return Invalid(Quoted(text), " has no valid dims, as in float[batch,?,4]");
    return type;
  }

  absl::Status DeclareDims(Port& port, const Type& given) {
    const Type& old = OrUnknown(port.declared_type);
    if (!old.is_unknown() && (!old.is_tensor() || old.has_rank())) {
      return Invalid(Quoted(port.name), " is known to be ", Printable(ToString(old)),
                     ", so its port type takes no dims");
    }
    port.declared_type = &model_.types().Tensor(old.element(), given.dims());
    return absl::OkStatus();
  }

  absl::Status ChangeTypes() {
    const NameList names = Ports();
    ByName<const Type*> wanted;
    for (const auto& [pattern, text] : options_.port_types) {
      GRAFT_ASSIGN_OR_RETURN(const Type* type, PortType(text));
      GRAFT_ASSIGN_OR_RETURN(const auto matched, names.Match(pattern));
      for (const std::string_view name : matched) {
        if (type->has_rank() && values_.at(name)->is_input()) {
          return Invalid(Quoted(name), " is an input, so its port type takes no dims");
        }
        wanted[name] = type;
      }
    }
    for (size_t i = 0; i < graph_.num_outputs(); ++i) {
      const auto found = wanted.find(graph_.port(i).name);
      if (found == wanted.end() || !found->second->has_rank()) continue;
      GRAFT_RETURN_IF_ERROR(DeclareDims(graph_.port(i), *found->second));
    }
    // Null if the port needs no Cast.
    const auto new_type = [&](std::string_view name, const Type* old) -> const Type* {
      const auto found = wanted.find(name);
      const Type& type = OrUnknown(old);
      if (found == wanted.end() ||
          (type.is_tensor() && type.element() == found->second->element())) {
        return nullptr;
      }
      return &model_.types().WithElement(type, found->second->element());
    };

    for (Value* input : graph_.inputs()) {
      const Type* type = new_type(input->name(), input->declared_type());
      if (type != nullptr) GRAFT_RETURN_IF_ERROR(CastInput(*input, *type));
    }
    ByName<Value*> casts;  // An output may be listed twice.
    for (size_t i = 0; i < graph_.num_outputs(); ++i) {
      Port& port = graph_.port(i);
      const Type* type = new_type(port.name, port.declared_type);
      if (type == nullptr) continue;
      if (!graph_.output(i)->is_input()) {
        Value*& cast = casts[port.name];
        GRAFT_RETURN_IF_ERROR(PrepareCast(port.name, OrUnknown(port.declared_type), *type));
        if (OrUnknown(port.declared_type).element() != ElementType::kUndefined)
          InheritPortType(graph_, i);
        if (cast == nullptr) cast = Builder(graph_).Cast(graph_.output(i), type->element());
        graph_.SetOutput(i, cast);
      }
      port.declared_type = type;
    }
    return absl::OkStatus();
  }

  absl::Status CastInput(Value& input, const Type& type) {
    const Type& old = OrUnknown(input.declared_type());
    if (input.initializer() != nullptr || old.is_unknown()) {
      return Invalid("cannot change the type of ", Quoted(input.name()), ", which has ",
                     old.is_unknown() ? "none" : "a default");
    }
    GRAFT_RETURN_IF_ERROR(PrepareCast(input.name(), type, old));
    if (!input.is_unused()) {
      Node& first = graph_.first_node() != nullptr ? *graph_.first_node() : graph_.return_node();
      Value& cast = *Builder(first).Cast(&input, old.element());
      for (Use& use : input.uses()) {
        // An output of the same name changes its type too.
        if (&use.user() != cast.producer() && &use.user() != &graph_.return_node()) use.Set(&cast);
      }
      if (cast.is_unused()) cast.producer()->Erase();
    }
    input.set_declared_type(&type);
    return absl::OkStatus();
  }

  absl::Status PrepareCast(std::string_view name, const Type& from, const Type& to) {
    GRAFT_RETURN_IF_ERROR(CheckNotPinned(name));
    for (const Type* type : {&from, &to}) {
      if (type->is_tensor() || type->is_unknown()) continue;
      return Invalid("cannot change the type of ", Quoted(name), ": it is ",
                     Printable(ToString(*type)), ", not a tensor");
    }
    if (graph_.opset() == 0) model_.opsets().Set(kOnnxDomain, kOpsetForCasts);
    const Signature* cast = SignatureOf(Op::kCast, std::min<int64_t>(graph_.opset(), kNewestOpset));
    const bool takes = cast != nullptr && (from.element() == ElementType::kUndefined ||
                                           cast->Takes(0, from.element()));
    if (graph_.opset() >= kCastToNumberSince && takes && cast->Gives(0, to.element())) {
      return absl::OkStatus();
    }
    return Invalid("cannot change the type of ", Quoted(name), ": opset ", graph_.opset(),
                   " has no Cast from ", NameOf(from.element()), " to ", NameOf(to.element()));
  }

  // Settle carries the new names into subgraphs, and moves inner ones out of their way.
  absl::Status Rename() {
    const NameList names = Ports();
    ByName<std::string_view> renames;
    for (const auto& [from, to] : options_.renames) {
      GRAFT_RETURN_IF_ERROR(names.Require(from));
      if (to.empty()) return Invalid("the new name of ", Quoted(from), " is empty");
      if (from != to) GRAFT_RETURN_IF_ERROR(CheckNotPinned(from));
      if (!renames.emplace(from, model_.arena().Copy(to)).second) {
        return Invalid(Quoted(from), " is renamed twice");
      }
    }
    ByName<std::string_view> givers;
    for (const auto& [from, to] : options_.renames) {
      if (const auto [other, is_new] = givers.emplace(to, from); !is_new) {
        return Invalid(Quoted(other->second), " and ", Quoted(from), " cannot both be named ",
                       Quoted(to));
      }
      const auto holder = values_.find(to);
      if (holder != values_.end() && !holder->second->is_erased() && !renames.contains(to)) {
        return Invalid("cannot rename ", Quoted(from), " to ", Quoted(to),
                       ": another value has that name");
      }
    }
    for (const auto& [from, to] : renames) values_.at(from)->set_name(Stable(to));
    for (size_t i = 0; i < graph_.num_outputs(); ++i) {
      const auto renamed = renames.find(graph_.port(i).name);
      if (renamed != renames.end()) graph_.port(i).name = renamed->second;
    }
    return absl::OkStatus();
  }

  Model& model_;
  Graph& graph_;
  const EditOptions& options_;
  const OpRegistry& registry_;
  ByName<Value*> values_;  // Of the main graph, before the edit.
  EditReport report_;
};

}  // namespace

absl::StatusOr<EditReport> EditPorts(Model& model, const EditOptions& options,
                                     const OpRegistry& registry) {
  return PortEditor(model, options, registry).Run();
}

}  // namespace graft::internal
