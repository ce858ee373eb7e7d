#include "graft/passes/infer_shapes.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "graft/ir/strings.h"
#include "graft/ops/infer/as_specified.h"
#include "graft/ops/inference.h"
#include "graft/ops/table/disputed.h"
#include "graft/passes/shapes/declared_types.h"

namespace graft {
namespace {

using internal::Contradicts;
using internal::Obstacle;
using internal::ObstacleAt;

bool LacksRank(const Value* value) {
  return value != nullptr && (value->type().is_unknown() || value->type().is_tensor()) &&
         !value->type().has_rank();
}

class ShapeWriter {
 public:
  ShapeWriter(Model& model, Inference& inference)
      : inference_(inference), speller_(model, /*invents_symbols=*/true) {}

  void Write(Graph& graph) {
    for (Node& node : graph.nodes()) Write(node);
    // onnxruntime shapes a loop's results by what its body declares, so that stays.
    const bool writes_ports = graph.owner() == nullptr || graph.owner()->op() == Op::kIf;
    for (size_t i = 0; writes_ports && i < graph.num_outputs(); ++i) {
      if (graph.output(i) == nullptr) continue;
      Port& port = graph.port(i);
      port.declared_type = speller_.Declare(graph.output(i)->type(), port.declared_type);
    }
  }

  InferShapesReport TakeReport() { return std::move(report_); }

 private:
  void Write(Node& node) {
    node.ForEachSubgraph([&](Graph& body) {
      for (const Value* input : body.inputs()) speller_.Declare(input->type(), nullptr);
      Write(body);
    });
    const int64_t num_unnamed = speller_.num_unnamed_seen();
    bool lacks_rank = false;
    for (Value* value : node.outputs()) {
      if (value == nullptr) continue;
      const Type* declared = speller_.Declare(value->type(), value->declared_type());
      if (!value->is_graph_output() || value->declared_type()) value->set_declared_type(declared);
      Count(value->type());
      lacks_rank = lacks_rank || LacksRank(value);
    }
    const bool has_new_symbol = speller_.num_unnamed_seen() > num_unnamed;
    if (node.is_opaque() || lacks_rank || has_new_symbol)
      NoteStop(node, lacks_rank, has_new_symbol);
  }

  void Count(const Type& type) {
    const auto is_named = [](Dim dim) {
      return dim.is_number() || !dim.expr()->has_unnamed_symbol;
    };
    ++report_.num_values;
    if (type.is_static()) {
      ++report_.num_static;
    } else if (type.is_tensor() && type.has_rank()) {
      report_.num_symbolic += std::all_of(type.dims().begin(), type.dims().end(), is_named) ? 1 : 0;
    }
  }

  void NoteStop(const Node& node, bool lacks_rank, bool has_new_symbol) {
    Obstacle obstacle = ObstacleAt(inference_, node);
    if (obstacle.cause.empty()) {
      const auto uses = node.operands();
      if (std::any_of(uses.begin(), uses.end(), [](const Use& x) { return LacksRank(x.value()); }))
        return;
      if (!lacks_rank && !has_new_symbol) return;
      obstacle.cause = Dispute(node, node.graph().opset());
    }
    if (obstacle.cause.empty()) {
      obstacle.cause = lacks_rank ? "the rank does not follow from what is known of the inputs"
                                  : "a dim does not follow from what is known of the inputs";
    }
    report_.stops.push_back({&node, std::move(obstacle.cause), obstacle.is_fault});
  }

  Inference& inference_;
  internal::TypeSpeller speller_;
  InferShapesReport report_;
};

class TypeChecker {
 public:
  TypeChecker(Inference& inference, std::vector<std::string>& faults)
      : inference_(inference), faults_(faults) {}

  // In a branch that is never taken, only schemas count.
  void Check(const Graph& graph, bool is_live) {
    for (Value& value : graph.initializers()) {
      if (value.declared_type() &&
          Contradicts(value.initializer()->type(), *value.declared_type())) {
        Add(graph, StrCat("initializer ", Quoted(value.name())),
            Mismatch("it", value.initializer()->type(), *value.declared_type()));
      }
    }
    for (const Node& node : graph.nodes()) Check(node, is_live);
    for (size_t i = 0; is_live && i < graph.num_outputs(); ++i) {
      const Value* value = graph.output(i);
      const Port& port = graph.port(i);
      if (!value || !port.declared_type || !Contradicts(value->type(), *port.declared_type))
        continue;
      const std::string output = StrCat("output ", Quoted(port.name));
      Add(graph,
          value->producer() ? Describe(*value->producer()) : StrCat("graph ", Quoted(graph.name())),
          Mismatch(output, value->type(), *port.declared_type));
    }
  }

 private:
  static std::string Mismatch(std::string_view subject, const Type& actual, const Type& declared) {
    return StrCat(subject, " is ", ToString(actual), ", but is declared as ", ToString(declared));
  }

  void Add(const Graph& graph, std::string_view place, std::string_view cause) {
    const Function* function = graph.function();
    faults_.push_back(
        StrCat(function ? StrCat("function ", Quoted(function->name().type), ": ") : "", place,
               ": ", cause));
  }

  void Check(const Node& node, bool is_live) {
    const Obstacle obstacle = ObstacleAt(inference_, node);
    if (obstacle.is_fault && (is_live || inference_.ConflictAt(node).ok())) {
      Add(node.graph(), Describe(node), obstacle.cause);
    }
    for (const Value* value : node.outputs()) {
      if (!is_live || value == nullptr || value->declared_type() == nullptr) continue;
      if (!Contradicts(value->type(), *value->declared_type())) continue;
      Add(node.graph(), Describe(node),
          Mismatch(StrCat("result ", Quoted(value->name())), value->type(),
                   *value->declared_type()));
    }
    const Graph* dead = nullptr;
    const Contents* condition = node.Is(Op::kIf) ? inference_.ContentsOf(*node.input(0)) : nullptr;
    if (condition != nullptr && condition->elements.size() == 1 &&
        condition->elements[0].is_number()) {
      dead = node.Subgraph(condition->elements[0].Is(0) ? Attr::kThenBranch : Attr::kElseBranch);
    }
    node.ForEachSubgraph([&](const Graph& body) { Check(body, is_live && &body != dead); });
  }

  Inference& inference_;
  std::vector<std::string>& faults_;
};

}  // namespace

InferShapesReport InferShapes(Model& model, const InferShapesOptions& options) {
  const OpRegistry standard = DefaultRegistry();
  const OpRegistry& registry = options.registry != nullptr ? *options.registry : standard;
  const InferenceOptions settings = {options.trust_value_info, options.exact};
  Inference inference(model, registry, settings);
  inference.InferAll(model.graph());
  bool declares_more = false;
  ForEachNode(model.graph(), [&](const Node& node) {
    declares_more = declares_more || (node.is_opaque() && HasDeclarableDispute(node));
  });
  if (declares_more) internal::InferAsSpecified(model, registry, settings);
  ShapeWriter writer(model, inference);
  writer.Write(model.graph());
  if (declares_more) inference.InferAll(model.graph());
  return writer.TakeReport();
}

std::vector<std::string> CheckTypes(Model& model, const OpRegistry* registry) {
  const OpRegistry standard = DefaultRegistry();
  Inference inference(model, registry != nullptr ? *registry : standard);
  std::vector<std::string> faults;
  const auto check = [&](Graph& root) {
    inference.InferAll(root);
    TypeChecker(inference, faults).Check(root, /*is_live=*/true);
  };
  check(model.graph());
  for (const Function* function : model.functions()) check(function->body());
  return faults;
}

}  // namespace graft
