#include "graft/passes/precision/units.h"

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <string_view>

#include "graft/ops/table/signature.h"
#include "graft/ops/views/operators.h"
#include "graft/ops/views/traits.h"

namespace graft::precision {
namespace {

using Role = Operand::Role;
using Kind = Unit::Kind;

constexpr char kUnknownOperator[] = "graft does not know which types the operator takes";
constexpr char kUnknownType[] = "the type of an input or a result is unknown";
constexpr char kNotTaken[] = "the operator does not take the type";
constexpr char kTakenLater[] = "the operator takes the type only in a newer `opset`";
constexpr char kNamedResult[] = "the operator names the type of a result";
constexpr char kReferredTo[] = "training or an annotation refers to a result";
constexpr char kSequence[] = "a sequence or an optional that cannot be converted is involved";
constexpr char kQuantized[] = "it is part of a quantized layer";
constexpr char kBits[] = "it reads the bits of a number";
constexpr char kSize[] = "it computes a size or an index";
constexpr char kScale[] = "it computes a scale";
constexpr char kPosition[] = "it computes a position";
constexpr char kAngle[] = "it computes an angle";

bool EndsWith(std::string_view text, std::string_view end) {
  return text.size() >= end.size() && text.substr(text.size() - end.size()) == end;
}

// The table says which types an input takes, and its name there says what it is.
const char* WhyExact(Op op, std::string_view parameter) {
  if (parameter == "scales" || EndsWith(parameter, "_scale")) return kScale;
  if (parameter == "indices" || parameter == "depth") return kSize;
  if (parameter == "roi" || parameter == "rois" || parameter == "grid" || op == Op::kRange) {
    return kPosition;
  }
  return op == Op::kSin || op == Op::kCos || op == Op::kTan ? kAngle : nullptr;
}

// It takes a value like this one, with other elements.
bool Admits(const Parameter& parameter, const Value& value, ElementType element) {
  return parameter.types().Admits(WithInnermost(value.model().types(), value.type(), element));
}

bool HasVariable(absl::Span<const Parameter> parameters, const Parameter& wanted) {
  return wanted.variable != Parameter::kNoVariable &&
         std::any_of(parameters.begin(), parameters.end(),
                     [&](const Parameter& each) { return each.variable == wanted.variable; });
}

// An outer product, such as positions times frequencies, sums nothing.
bool IsLayer(const Node& node) {
  if (node.op() == Op::kMatMul) {
    return !node.input(0)->type().dim(-1).Is(1) && !node.input(1)->type().dim(-2).Is(1);
  }
  if (node.op() == Op::kEinsum) {
    const std::string_view equation = EinsumOp(node).equation();
    const size_t arrow = equation.find("->");
    if (node.num_inputs() < 2 || arrow == std::string_view::npos) return node.num_inputs() >= 2;
    return std::any_of(equation.begin(), equation.begin() + arrow, [&](char label) {
      return label >= 'A' && equation.find(label, arrow) == std::string_view::npos;
    });
  }
  return HasTrait(node.op(), kProduct | kRecurrent) || EndsWith(node.op_name().type, "Attention");
}

bool DequantizesActivation(const Node* node) {
  return node != nullptr && node->op() == Op::kDequantizeLinear && node->input(0) != nullptr &&
         node->input(0)->constant() == nullptr;
}

class Finder {
 public:
  Finder(Inference& inference, Units& units) : inference_(inference), units_(units) {}

  void AddModel(Graph& graph) {
    for (Value* input : graph.inputs()) {
      if (!IsOld(input) || input->constant() != nullptr) continue;
      Unit unit = NewUnit(Kind::kPort, nullptr);
      unit.results.push_back(input);
      Add(std::move(unit));
    }
    AddNodes(graph, nullptr);
    for (Use& use : graph.return_node().operands()) {
      if (!IsOld(use.value())) continue;
      Unit unit = NewUnit(Kind::kPort, nullptr);
      unit.operands.push_back({&use});
      Add(std::move(unit));
    }
    TieContainers();
  }

 private:
  static Unit NewUnit(Kind kind, Node* node) {
    Unit unit;
    unit.kind = kind;
    unit.node = node;
    return unit;
  }

  bool narrows() const { return units_.from == ElementType::kFloat; }
  bool IsOld(const Value* value) const {
    return value != nullptr && InnermostElement(value->type()) == units_.from;
  }

  int Add(Unit unit) {
    if (unit.operands.empty() && unit.results.empty()) return Units::kNone;
    const int index = static_cast<int>(units_.list.size());
    for (const Value* result : unit.results) {
      units_.producers[result->id()] = index;
      if (result->is_pinned()) unit.Keep(kReferredTo);
    }
    units_.list.push_back(std::move(unit));
    return index;
  }

  void KeepProducer(const Value& value, const char* reason) {
    const int producer = units_.ProducerOf(value);
    if (producer != Units::kNone) units_.list[producer].Keep(reason);
  }

  // With a reason, all of the graph is kept.
  void AddNodes(Graph& graph, const char* reason) {
    for (Node& node : graph.nodes()) {
      for (const Value* result : node.outputs()) {
        units_.has_new_type |= result != nullptr && result->type().element() == units_.to;
      }
      if (node.op() == Op::kConstant) continue;
      if (reason != nullptr || !AddControlFlow(node)) AddNode(node, reason);
    }
  }

  void AddNode(Node& node, const char* reason) {
    const OpSchema* schema = inference_.SchemaOf(node);
    const Signature* signature = schema != nullptr ? SignatureOf(*schema) : nullptr;
    const bool is_sound = schema != nullptr && reason == nullptr && !node.has_subgraphs() &&
                          inference_.ConflictAt(node).ok() &&
                          (signature == nullptr || signature->Check(node).ok());
    Unit unit = NewUnit(Kind::kNode, &node);
    unit.is_sound = is_sound;
    for (Use& use : node.operands()) {
      if (IsOld(use.value())) unit.operands.push_back({&use});
    }
    for (Value* result : node.outputs()) {
      if (IsOld(result)) unit.results.push_back(result);
    }
    if (!is_sound) {
      unit.Keep(reason != nullptr ? reason : kUnknownOperator);
      node.ForEachSubgraph([&](Graph& body) { AddUnknownSubgraph(node, body); });
    } else if (signature == nullptr) {
      ReadRegistered(unit);
    } else if (node.op() == Op::kShape || node.op() == Op::kSize) {
      return;
    } else if (node.op() == Op::kCast) {
      ReadCast(unit);
    } else {
      ReadSignature(*signature, unit);
    }
    unit.is_wanted = unit.is_layer || ReadsWeight(unit) || (!narrows() && node.op() != Op::kCast);
    Add(std::move(unit));
  }

  static bool ReadsWeight(const Unit& unit) {
    return !HasTrait(unit.op(), kQuantizing) &&
           std::any_of(unit.operands.begin(), unit.operands.end(), [](const Operand& operand) {
             const Tensor* constant = operand.value().constant();
             return operand.role == Role::kFollows && constant != nullptr &&
                    constant->count() >= kLeastWeight;
           });
  }

  // It may declare the outer values that it reads, by name, so those keep their type too.
  void AddUnknownSubgraph(Node& owner, Graph& body) {
    for (const Value& captured : body.captures()) KeepProducer(captured, kUnknownOperator);
    AddNodes(body, kUnknownOperator);
    Unit exit = NewUnit(Kind::kPassage, &owner);
    for (Use& use : body.return_node().operands()) {
      if (IsOld(use.value())) exit.operands.push_back({&use});
    }
    exit.Keep(kUnknownOperator);
    Add(std::move(exit));
  }

  // A Cast between equal types is as good as no node.
  void ReadCast(Unit& unit) const {
    if (unit.operands.empty() || !unit.results.empty()) return;
    unit.operands[0].role = Role::kEither;
    if (narrows() && IsInteger(CastOp(*unit.node).to())) unit.operands[0].exact_because = kSize;
  }

  // The operators of onnxruntime that graft knows have one float type, which may be float16, but
  // for the statistics of their normalizations. Those have no inferred shape.
  void ReadRegistered(Unit& unit) const {
    const OpName& name = unit.node->op_name();
    if ((name.domain != "com.microsoft" && name.domain != kOnnxDomain) ||
        name.type.find("Quantize") != std::string_view::npos ||
        units_.to == ElementType::kBfloat16) {
      return unit.Keep(kUnknownOperator);
    }
    for (const Use& use : unit.node->operands()) {
      if (IsUnknown(use.value())) unit.Keep(kUnknownType);
    }
    for (const Value* result : unit.node->outputs()) {
      if (IsUnknown(result)) unit.Keep(kUnknownType);
    }
    if (name.type.find("Normalization") != std::string_view::npos) {
      const auto is_statistic = [](const Value* result) {
        return (result->index() == 1 || result->index() == 2) && !result->type().has_rank();
      };
      unit.results.erase(std::remove_if(unit.results.begin(), unit.results.end(), is_statistic),
                         unit.results.end());
    }
    unit.is_layer = true;
  }

  static bool IsUnknown(const Value* value) {
    return value != nullptr && InnermostElement(value->type()) == ElementType::kUndefined;
  }

  const char* WhyNotTaken(const Node& node) const {
    return Takes(node.op(), kNewestOpset, 0, units_.to) ? kTakenLater : kNotTaken;
  }

  void ReadSignature(const Signature& signature, Unit& unit) const {
    const Node& node = *unit.node;
    for (const Use& use : node.operands()) {
      if (IsUnknown(use.value()) && signature.Takes(use.index(), units_.from)) {
        unit.Keep(kUnknownType);
      }
      if (narrows() && use.value() != nullptr && DequantizesActivation(use.value()->producer())) {
        unit.Keep(kQuantized);
      }
    }
    for (const Value* result : node.outputs()) {
      if (IsUnknown(result)) unit.Keep(kUnknownType);
    }
    if (node.op() == Op::kBitCast) unit.Keep(kBits);
    // The scales of a weight may be rounded like the weight.
    const bool is_weight = node.op() == Op::kDequantizeLinear && !DequantizesActivation(&node);
    for (Operand& operand : unit.operands) {
      const Parameter& parameter = *signature.input(operand.use->index());
      if (narrows() && !is_weight) operand.exact_because = WhyExact(node.op(), parameter.name());
      if (Admits(parameter, operand.value(), units_.to) && operand.exact_because == nullptr)
        continue;
      const bool is_argument = operand.use->index() > 0 && !unit.results.empty() &&
                               !HasVariable(signature.outputs(), parameter) &&
                               !HasVariable(signature.inputs().subspan(0, 1), parameter);
      if (is_argument && !HasTrait(node.op(), kQuantizing)) {
        operand.role = Role::kStays;
      } else {
        unit.Keep(operand.exact_because != nullptr ? operand.exact_because : WhyNotTaken(node));
      }
    }
    for (const Value* result : unit.results) {
      const Parameter& parameter = *signature.output(result->index());
      if (!Follows(signature, unit, parameter)) unit.Keep(kNamedResult);
      if (!Admits(parameter, *result, units_.to)) unit.Keep(WhyNotTaken(node));
    }
    unit.is_layer = IsLayer(node);
  }

  // The result gets the unit's type: from an input, or from an attribute that Retype sets.
  bool Follows(const Signature& signature, const Unit& unit, const Parameter& result) const {
    const Node& node = *unit.node;
    if (node.op() == Op::kDequantizeLinear) {
      return QuantizeOp(node).output_dtype() == ElementType::kUndefined;
    }
    if (node.op() == Op::kOptional) return node.FindAttribute(Attr::kType) == nullptr;
    if (node.op() == Op::kConstantOfShape || node.op() == Op::kSequenceEmpty) return true;
    // Runtimes lack generators of 16 bits.
    if (signature.FindAttribute(Attr::kDtype) != nullptr) return !narrows();
    const auto is_container = [](const Operand& each) { return !each.value().type().is_tensor(); };
    return HasVariable(signature.inputs(), result) || !result.types().has_only_tensors() ||
           std::any_of(unit.operands.begin(), unit.operands.end(), is_container);
  }

  // The members are one value under several names. Null ones are left out.
  int AddPassage(Kind kind, Node& node, std::initializer_list<Use*> uses, Value* result) {
    Unit unit = NewUnit(kind, &node);
    for (Use* use : uses) {
      if (use == nullptr) continue;
      if (IsOld(use->value())) {
        unit.operands.push_back({use});
      } else {
        unit.Keep(kUnknownType);
      }
    }
    if (IsOld(result)) unit.results.push_back(result);
    if (result != nullptr && (!IsOld(result) || result->initializer() != nullptr)) {
      unit.Keep(kUnknownType);
    }
    const Parameter& carried = *SignatureOf(*inference_.SchemaOf(node))->output(0);
    if (IsOld(result) && !Admits(carried, *result, units_.to)) {
      unit.Keep(kTakenLater);
    }
    unit.is_wanted = !narrows();
    return Add(std::move(unit));
  }

  static Use* OutputOf(const Graph& graph, size_t index) {
    return &graph.return_node().operands()[index];
  }

  // False if it is no well-formed If, Loop or Scan.
  bool AddControlFlow(Node& node) {
    if (node.Is(Op::kIf)) {
      Graph& yes = *IfOp(node).then_branch();
      Graph& no = *IfOp(node).else_branch();
      if (yes.num_outputs() != node.num_outputs() || no.num_outputs() != node.num_outputs()) {
        return false;
      }
      AddNodes(yes, nullptr);
      AddNodes(no, nullptr);
      for (size_t i = 0; i < node.num_outputs(); ++i) {
        AddPassage(Kind::kPassage, node, {OutputOf(yes, i), OutputOf(no, i)}, node.output(i));
      }
      return true;
    }
    if (node.Is(Op::kLoop) && node.num_inputs() >= LoopOp::kFirstCarried) {
      return AddLoop(node, *LoopOp(node).body(), LoopOp::kFirstCarried, node.num_inputs(), 1);
    }
    if (!node.Is(Op::kScan) || ScanOp(node).first_carried_index() != 0) return false;
    const auto scanned = static_cast<size_t>(ScanOp(node).num_scan_inputs());
    return scanned <= node.num_inputs() &&
           AddLoop(node, *ScanOp(node).body(), 0, node.num_inputs() - scanned, 0);
  }

  // The inputs from `first` to `end` are carried, and later ones scanned. The body's outputs from
  // `skipped` on are the node's results.
  bool AddLoop(Node& node, Graph& body, size_t first, size_t end, size_t skipped) {
    if (body.inputs().size() != node.num_inputs() || end - first > node.num_outputs() ||
        body.num_outputs() != node.num_outputs() + skipped) {
      return false;
    }
    std::vector<int> entries;
    for (size_t i = first; i < node.num_inputs(); ++i) {
      Use* next = i < end ? OutputOf(body, i - first + skipped) : nullptr;
      entries.push_back(AddPassage(i < end ? Kind::kLoopEntry : Kind::kPassage, node,
                                   {&node.operands()[i], next}, body.inputs()[i]));
    }
    AddNodes(body, nullptr);
    for (size_t i = 0; i < node.num_outputs(); ++i) {
      Use* initial = i < end - first ? &node.operands()[first + i] : nullptr;
      const int exit =
          AddPassage(Kind::kPassage, node, {initial, OutputOf(body, i + skipped)}, node.output(i));
      if (initial == nullptr) continue;
      if (entries[i] != Units::kNone && exit != Units::kNone) {
        units_.ties.emplace_back(entries[i], exit);
      }
    }
    return true;
  }

  // No Cast takes a sequence or an optional.
  void TieContainers() {
    for (size_t i = 0; i < units_.list.size(); ++i) {
      for (const Operand& operand : units_.list[i].operands) {
        if (operand.value().type().is_tensor()) continue;
        const int producer = units_.ProducerOf(operand.value());
        if (producer == Units::kNone) {
          units_.list[i].Keep(kSequence);
        } else {
          units_.ties.emplace_back(producer, static_cast<int>(i));
        }
      }
    }
  }

  Inference& inference_;
  Units& units_;
};

}  // namespace

ElementType InnermostElement(const Type& type) {
  const bool wraps = type.kind() == Type::Kind::kSequence || type.kind() == Type::Kind::kOptional;
  return wraps ? InnermostElement(type.inner()) : type.element();
}

const Type& WithInnermost(TypePool& pool, const Type& type, ElementType element) {
  if (type.is_tensor()) return pool.WithElement(type, element);
  if (type.kind() == Type::Kind::kSequence) {
    return pool.Sequence(WithInnermost(pool, type.inner(), element));
  }
  if (type.kind() != Type::Kind::kOptional) return type;
  return pool.Optional(WithInnermost(pool, type.inner(), element));
}

Units FindUnits(Graph& graph, Inference& inference, ElementType from, ElementType to) {
  Units units = {from, to, {}, std::vector<int>(graph.model().value_capacity(), Units::kNone), {}};
  Finder(inference, units).AddModel(graph);
  return units;
}

}  // namespace graft::precision
