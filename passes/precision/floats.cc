// units.cc asks the operator table what can be converted, needs.cc finds what should not be, this
// file places the border for the rest, and retype.cc makes the edits.

#include "graft/passes/precision/floats.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

#include "graft/ir/status.h"
#include "graft/ops/inference.h"
#include "graft/ops/table/signature.h"
#include "graft/ops/views/operators.h"
#include "graft/passes/inline.h"
#include "graft/passes/precision/min_cut.h"
#include "graft/passes/precision/needs.h"
#include "graft/passes/precision/retype.h"
#include "graft/passes/precision/units.h"

namespace graft::precision {
namespace {

using Kind = Unit::Kind;
using Role = Operand::Role;

constexpr char kAsked[] = "`keep_float` names it";
constexpr char kPort[] = "it is a port, which only `convert_ports` converts";
constexpr char kOverridable[] = "a caller may override it; see `freeze_initializers`";
constexpr char kFewerCasts[] = "converting it would only add Casts";

// Max broadcasts from this opset on.
constexpr int64_t kOldestOpset = 8;

// One body may serve calls that need different types.
absl::Status InlineFunctions(Model& model, const KeepList& keep, const OpRegistry& registry,
                             PrecisionReport& report) {
  if (model.functions().empty()) return absl::OkStatus();
  InlineOptions options;
  options.filter = [&](const Node& call) { return !keep.Contains(call.op_name()); };
  options.keep_unconvertible = true;
  options.registry = &registry;
  GRAFT_ASSIGN_OR_RETURN(const InlineReport done, Inline(model, options));
  report.notices.insert(report.notices.end(), done.notices.begin(), done.notices.end());
  if (done.calls > 0) {
    report.notices.emplace_back("functions were inlined, since each call has types of its own");
  }
  return absl::OkStatus();
}

// A CastLike would tie its result's type to that of an unrelated value.
void SpellOutCastLikes(Model& model, ElementType from) {
  ForEachNode(model.graph(), [&](Node& node) {
    if (!node.Is(Op::kCastLike)) return;
    const ElementType type = CastOp(node).target_type()->type().element();
    const bool is_involved = type == from || CastOp(node).data()->type().element() == from;
    if (type == ElementType::kUndefined || !is_involved) return;
    node.set_op_name(model.OpNameOf(Op::kCast));
    node.ResizeInputs(1);
    node.SetAttribute(attr::To(type));
  });
}

std::string_view LabelOf(const Unit& unit) {
  if (unit.kind == Kind::kPort) {
    if (!unit.results.empty()) return unit.results[0]->name();
    const Use& use = *unit.operands[0].use;
    return use.user().graph().port(use.index()).name;
  }
  const Node& node = *unit.node;
  if (!node.name().empty()) return node.name();
  const bool has_name = node.output() != nullptr && !node.output()->name().empty();
  return has_name ? node.output()->name() : node.op_name().type;
}

void ApplyOptions(Units& units, bool convert_ports, const KeepList* keep) {
  for (Unit& unit : units.list) {
    if (unit.kind != Kind::kPort) {
      if (keep != nullptr && keep->Contains(*unit.node)) unit.Keep(kAsked);
      continue;
    }
    const Tensor* usual = unit.results.empty() ? nullptr : unit.results[0]->initializer();
    const Value& value = unit.results.empty() ? unit.operands[0].value() : *unit.results[0];
    unit.is_wanted = true;
    if (!convert_ports || (usual != nullptr && usual->is_sparse())) {
      unit.Keep(usual != nullptr ? kOverridable : kPort);
    }
    if (keep != nullptr && keep->Contains(value)) unit.Keep(kAsked);
  }
}

// For each unit, the one that stands for all that are tied to it. That one gathers their marks.
std::vector<int> MergeTies(Units& units) {
  std::vector<int> leaders(units.list.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto find = [&](int unit) {
    while (leaders[unit] != unit) unit = leaders[unit] = leaders[leaders[unit]];
    return unit;
  };
  for (const auto& [a, b] : units.ties) {
    const int first = find(a);
    const int second = find(b);
    leaders[std::max(first, second)] = std::min(first, second);
  }
  for (size_t i = 0; i < leaders.size(); ++i) {
    leaders[i] = find(static_cast<int>(i));
    units.list[leaders[i]].Keep(units.list[i].kept_because);
    units.list[leaders[i]].is_wanted |= units.list[i].is_wanted;
  }
  return leaders;
}

// A Cast that the model has between the two types. It counts for leaving its neighbour as it is,
// so that neither a second run nor this one moves a border that was drawn on purpose.
bool IsBorder(const Units& units, const Unit& unit) {
  if (units.from != ElementType::kFloat || unit.op() != Op::kCast || unit.node->is_opaque()) {
    return false;
  }
  const CastOp cast(*unit.node);
  return cast.to() == units.to ||
         (cast.data()->type().element() == units.to && cast.data()->constant() == nullptr);
}

// Converts the wanted units, and of the free ones those that make for the fewest Casts.
void Choose(Units& units) {
  const std::vector<int> leaders = MergeTies(units);
  // Without a layer or a weight, the fewest Casts would be had by converting nothing.
  const bool wants_all = !units.has_new_type &&
                         std::none_of(units.list.begin(), units.list.end(), [](const Unit& each) {
                           return each.is_wanted && each.kind == Kind::kNode;
                         });
  MinCut cut;
  std::vector<int> vertices(units.list.size());
  for (size_t i = 0; i < vertices.size(); ++i) {
    Unit& unit = units.list[i];
    unit.Keep(units.list[leaders[i]].kept_because);
    const bool computes = unit.op() != Op::kCast && unit.op() != Op::kIdentity;
    vertices[i] = leaders[i] != static_cast<int>(i)           ? vertices[leaders[i]]
                  : unit.kept_because != nullptr              ? MinCut::kSource
                  : unit.is_wanted || (wants_all && computes) ? MinCut::kSink
                                                              : cut.AddVertex();
  }
  std::vector<int> nets(units.producers.size(), Units::kNone);
  const auto connect = [&](const Value& value, int vertex) {
    if (value.constant() != nullptr) return;  // It is stored in both types if need be.
    int& net = nets[value.id()];
    if (net == Units::kNone) {
      net = cut.AddNet();
      const int producer = units.ProducerOf(value);
      cut.Connect(net, producer != Units::kNone ? vertices[producer] : MinCut::kSource);
    }
    cut.Connect(net, vertex);
  };
  for (size_t i = 0; i < vertices.size(); ++i) {
    const Unit& unit = units.list[i];
    const bool is_border = IsBorder(units, unit);
    for (const Operand& operand : unit.operands) {
      if (operand.role == Role::kEither && !is_border) continue;
      connect(operand.value(), operand.role == Role::kFollows ? vertices[i] : MinCut::kSource);
    }
    if (is_border && !unit.results.empty()) connect(*unit.results[0], MinCut::kSource);
  }
  const std::vector<bool> stays = cut.Solve();
  for (size_t i = 0; i < vertices.size(); ++i) units.list[i].is_converted = !stays[vertices[i]];
}

void Describe(const Units& units, PrecisionReport& report) {
  for (const Unit& unit : units.list) {
    const bool is_node = unit.kind == Kind::kNode && unit.op() != Op::kCast;
    if (unit.is_converted) {
      report.converted_nodes += is_node ? 1 : 0;
    } else if (is_node || (unit.kind == Kind::kPort && unit.kept_because != kPort)) {
      const char* reason = unit.kept_because != nullptr ? unit.kept_because : kFewerCasts;
      report.unconverted.push_back({std::string(LabelOf(unit)), reason});
    }
  }
}

bool HasValueOf(const Model& model, ElementType type) {
  bool found = false;
  const auto look = [&](const Value* value) {
    found |= value != nullptr && InnermostElement(value->type()) == type;
  };
  ForEachNode(model.graph(), [&](const Node& node) {
    for (const Use& use : node.operands()) look(use.value());
    for (const Value* result : node.outputs()) look(result);
  });
  for (const Value* input : model.graph().inputs()) look(input);
  for (const Use& use : model.graph().return_node().operands()) look(use.value());
  return found;
}

}  // namespace

absl::Status CheckFloats(const Model& model, const PrecisionOptions& options) {
  if (!options.precision) {
    return options.convert_ports ? absl::NotFoundError("`convert_ports` needs `precision`")
                                 : absl::OkStatus();
  }
  const ElementType type = *options.precision;
  if (type != ElementType::kFloat && type != ElementType::kFloat16 &&
      type != ElementType::kBfloat16) {
    return absl::NotFoundError(
        StrCat("`precision` is float16, bfloat16 or float32, not ", NameOf(type)));
  }
  const int64_t opset = model.graph().opset();
  if (opset == 0 || opset > kNewestOpset) return absl::OkStatus();  // Nothing is converted.
  int64_t needed = std::max(opset, kOldestOpset);
  while (!Takes(Op::kCast, needed, 0, type)) ++needed;
  if (needed == opset) return absl::OkStatus();
  return Invalid("converting to ", NameOf(type), " needs opset ", needed, ", and the model has ",
                 opset, "; raise it with `opset`");
}

absl::Status ConvertFloats(Model& model, const PrecisionOptions& options, const KeepList& keep,
                           const OpRegistry& registry, PrecisionReport& report) {
  GRAFT_RETURN_IF_ERROR(InlineFunctions(model, keep, registry, report));
  if (SignatureOf(Op::kCast, model.graph().opset()) == nullptr) {
    report.notices.emplace_back(
        "nothing was converted, since the model imports no default opset that graft knows");
    return absl::OkStatus();
  }
  Inference inference(model, registry);
  inference.InferAll(model.graph());
  const ElementType goal = *options.precision;
  // The way from one type of 16 bits to the other leads through float.
  for (const ElementType from :
       {ElementType::kFloat16, ElementType::kBfloat16, ElementType::kFloat}) {
    if (from == goal || !HasValueOf(model, from)) continue;
    const bool narrows = from == ElementType::kFloat;
    if (!narrows) RestoreMasks(model, from);
    SpellOutCastLikes(model, from);
    Units units = FindUnits(model.graph(), inference, from, narrows ? goal : ElementType::kFloat);
    ApplyOptions(units, options.convert_ports, narrows ? &keep : nullptr);
    if (narrows) GRAFT_RETURN_IF_ERROR(KeepWhatNeedsFloat(units, options.threads));
    Choose(units);
    if (units.to == goal) Describe(units, report);
    GRAFT_RETURN_IF_ERROR(Retype(model, units));
    if (!narrows) inference.InferAll(model.graph());
  }
  ForEachNode(model.graph(),
              [&](const Node& node) { report.casts += node.op() == Op::kCast ? 1 : 0; });
  return absl::OkStatus();
}

}  // namespace graft::precision
