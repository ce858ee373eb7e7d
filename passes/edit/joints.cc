#include "graft/passes/edit/joints.h"

#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/status.h"
#include "graft/ops/infer/type_lattice.h"
#include "graft/passes/common/names.h"
#include "graft/passes/edit/port_names.h"
#include "graft/passes/edit/reconcile.h"
#include "graft/passes/shapes/declared_types.h"

namespace graft::internal {
namespace {

bool IsSize(Dim dim) { return dim.is_number() && dim.number() >= 0; }
bool IsNamed(Dim dim) { return dim.is_symbolic() && !IsPlaceholder(dim.expr()->name); }

class TypeFitter {
 public:
  TypeFitter(Model& first, Model& second)
      : first_(first), second_(second), speller_(first, /*invents_symbols=*/false) {}

  absl::Status Fit(const Joint& joint, std::vector<std::string>& notices) {
    const Type* stated =
        joint.port != nullptr ? joint.port->declared_type : joint.source->declared_type();
    const Type* known = speller_.Declare(joint.source->type(), stated);
    if (known == nullptr || joint.input->declared_type() == nullptr) return absl::OkStatus();
    const Type& given = MapDims(first_.types(), *known,
                                [](Dim dim) { return IsSize(dim) || IsNamed(dim) ? dim : Dim(); });
    const Type& taken = *joint.input->declared_type();
    const auto describe = [&] {
      return Printable(StrCat("the first model's ", joint.port != nullptr ? "output " : "input ",
                              Quoted(joint.source->name()), " is ", ToString(given),
                              ", but the second model's input ", Quoted(joint.input->name()),
                              " is ", ToString(taken)));
    };
    const bool kinds_differ =
        given.kind() != taken.kind() && !given.is_unknown() && !taken.is_unknown();
    if (kinds_differ || Contradicts(given, taken)) return Invalid(describe());

    // Only what is proved may tie other inputs' dims to the first model's.
    const Type* proved = speller_.Declare(joint.source->type(), nullptr);
    bool is_narrower = false;
    for (int axis = 0; axis < taken.rank(); ++axis) {
      const Dim wanted = taken.dim(axis);
      is_narrower = is_narrower || (IsSize(wanted) && !IsSize(given.dim(axis)));
      const Dim found = proved != nullptr ? proved->dim(axis) : Dim();
      if (!IsNamed(wanted) || found.is_unknown()) continue;
      const Dim dim = found.is_number() ? found : second_.types().Symbol(found.expr()->name);
      const Dim earlier = dims_.try_emplace(wanted.expr(), dim).first->second;
      if (earlier.is_number() && dim.is_number() && !earlier.Is(dim.number())) {
        return Invalid(describe(), ", where ", Quoted(wanted.expr()->name), " is already ",
                       earlier.number());
      }
    }
    if (is_narrower) notices.push_back(describe() + ", so only those sizes will work");
    return absl::OkStatus();
  }

  void Redeclare() {
    ForEachGraph(second_, [&](const Graph& graph) {
      ForEachValue(graph,
                   [&](Value& value) { value.set_declared_type(Mapped(value.declared_type())); });
      for (size_t i = 0; i < graph.num_outputs(); ++i) {
        graph.port(i).declared_type = Mapped(graph.port(i).declared_type);
      }
    });
  }

 private:
  const Type* Mapped(const Type* type) {
    if (type == nullptr) return nullptr;
    const Type& mapped = MapDims(second_.types(), *type, [&](Dim dim) { return Mapped(dim); });
    return &mapped == &type->plain() ? type : &mapped;
  }

  Dim Mapped(Dim dim) {
    if (!IsNamed(dim)) return dim;
    const auto [entry, is_new] = dims_.try_emplace(dim.expr(), dim);
    if (is_new && first_.types().HasSymbol(dim.expr()->name)) {
      entry->second = second_.types().Symbol(FreeName(dim.expr()->name, [&](std::string_view name) {
        return first_.types().HasSymbol(name) || second_.types().HasSymbol(name);
      }));
    }
    return entry->second;
  }

  Model& first_;
  Model& second_;
  TypeSpeller speller_;
  absl::flat_hash_map<const DimExpr*, Dim> dims_;  // For the symbols of the second model.
};

}  // namespace

absl::StatusOr<std::vector<Joint>> FindJoints(
    const Model& first, const Model& second,
    const std::vector<std::pair<std::string, std::string>>& connections) {
  const Graph& from = first.graph();
  absl::flat_hash_map<std::string_view, Joint> sources;
  for (Value* input : from.inputs()) sources[input->name()] = {input, nullptr, nullptr};
  for (size_t i = 0; i < from.num_outputs(); ++i) {
    sources[from.port(i).name] = {from.output(i), &from.port(i), nullptr};
  }
  NameList offered("the first model", "output or input");
  NameList wanted("the second model", "input");
  offered.AddOutputs(from);
  wanted.AddInputs(second.graph());

  std::vector<Joint> joints;
  if (connections.empty()) {
    bool joins_output = false;
    for (Value* input : second.graph().inputs()) {
      const auto source = sources.find(input->name());
      if (source == sources.end()) continue;
      const Joint joint = {source->second.source, source->second.port, input};
      // Two defaults of one name are each model's own weights.
      const bool has_default =
          input->initializer() != nullptr || joint.source->initializer() != nullptr;
      if (joint.port != nullptr || !has_default) joints.push_back(joint);
      joins_output = joins_output || joint.port != nullptr;
    }
    if (joins_output) return joints;
    return absl::NotFoundError(StrCat("no output of the first model (", offered.Listed(),
                                      ") has the name of an input of the second (", wanted.Listed(),
                                      "); say which to connect"));
  }

  offered.AddInputs(from);
  absl::flat_hash_map<std::string_view, Value*> unconnected;
  for (Value* input : second.graph().inputs()) unconnected[input->name()] = input;
  for (const auto& [output, input] : connections) {
    GRAFT_RETURN_IF_ERROR(offered.Require(output));
    GRAFT_RETURN_IF_ERROR(wanted.Require(input));
    Joint& joint = joints.emplace_back(sources.at(output));
    joint.input = std::exchange(unconnected.at(input), nullptr);
    if (joint.input == nullptr) {
      return Invalid("the second model's input ", Quoted(input), " is connected twice");
    }
  }
  return joints;
}

absl::Status FitTypes(Model& first, Model& second, const std::vector<Joint>& joints,
                      std::vector<std::string>& notices) {
  TypeFitter fitter(first, second);
  for (const Joint& joint : joints) GRAFT_RETURN_IF_ERROR(fitter.Fit(joint, notices));
  fitter.Redeclare();
  return absl::OkStatus();
}

}  // namespace graft::internal
