#include "graft/passes/text_rules/matcher.h"

#include <algorithm>

#include "graft/ir/status.h"
#include "graft/ops/registry.h"
#include "graft/passes/targets/op_list.h"
#include "graft/printer/printer.h"

namespace graft::internal {
namespace {

// Each commutative node may double the orders that there are to try.
constexpr int kMaxSteps = 4096;
constexpr int64_t kElementsShown = 8;

using Symbols = std::vector<std::pair<const DimExpr*, Dim>>;

template <typename Subject>
std::string Show(const Subject& subject) {
  PrintOptions options;
  options.max_elements = kElementsShown;
  return Printable(ToText(subject, options));
}

std::string Show(const std::optional<Attribute>& attribute, std::string_view name) {
  return attribute ? Show(attribute->WithName(name)) : StrCat("no ", Printable(name));
}

bool Takes(const Signature* signature, Attr key) {
  return signature != nullptr && signature->FindAttribute(key) != nullptr;
}

// It is proved that a value of the type `actual` has the type `wanted`.
bool Fits(const Type& wanted, const Type& actual, Symbols& symbols) {
  if (wanted.is_unknown()) return true;
  if (wanted.kind() != actual.kind() || wanted.opaque_name() != actual.opaque_name()) return false;
  if (wanted.element() != ElementType::kUndefined && wanted.element() != actual.element()) {
    return false;
  }
  if (wanted.has_rank() && wanted.rank() != actual.rank()) return false;
  for (int axis = 0; axis < wanted.rank(); ++axis) {
    const Dim dim = wanted.dim(axis), size = actual.dim(axis);
    if (dim.is_number() && !size.Is(dim.number())) return false;
    if (!dim.is_symbolic()) continue;
    const auto known = std::find_if(symbols.begin(), symbols.end(),
                                    [&](const auto& each) { return each.first == dim.expr(); });
    if (known == symbols.end()) {
      symbols.emplace_back(dim.expr(), size);
    } else if (!ProvablyEqual(known->second, size)) {
      return false;
    }
  }
  return Fits(wanted.inner(), actual.inner(), symbols);
}

// Inference takes an unknown operator for opaque, but a pattern may name one.
bool IsOffLimits(const Node& node) {
  if (node.op() != Op::kOther) return node.is_opaque() || node.has_subgraphs();
  const auto is_pinned = [](const Value* value) { return value != nullptr && value->is_pinned(); };
  const auto is_reference = [](const Attribute& attribute) { return attribute.is_reference(); };
  return node.has_subgraphs() ||
         std::any_of(node.outputs().begin(), node.outputs().end(), is_pinned) ||
         std::any_of(node.attributes().begin(), node.attributes().end(), is_reference);
}

}  // namespace

bool HaveSameOperator(const Node& a, const Node& b) {
  if (a.op() != Op::kOther || b.op() != Op::kOther) return a.op() == b.op();
  const OpName &first = a.op_name(), &second = b.op_name();
  return first.type == second.type && first.domain == second.domain &&
         first.overload == second.overload;
}

bool Matcher::Match(const TextRule& rule, Node& root, Miss& nearest, absl::Status& error) {
  rule_ = &rule;
  root_ = &root;
  nearest_ = &nearest;
  error_ = &error;
  steps_left_ = kMaxSteps;
  nodes_.clear();
  values_.clear();
  attributes_.clear();
  if (!lists_.ints.empty()) lists_.ints.clear();
  if (!lists_.floats.empty()) lists_.floats.clear();
  miss_.progress = nearest.progress;
  if (MatchFrom(0)) return true;
  if (miss_.progress == nearest.progress) return false;
  if (steps_left_ < 0) {
    miss_.text = StrCat(graft::Describe(root), ": its operands have too many orders to try");
  }
  nearest = miss_;
  return false;
}

void Matcher::Reject(std::string_view reason) {
  miss_.progress = nearest_->progress;
  Fail(*root_, kNumStages, [&] { return std::string(reason); });
  if (miss_.progress > nearest_->progress) *nearest_ = miss_;
}

bool Matcher::Fail(const Node& node, MatchStage stage, absl::FunctionRef<std::string()> reason) {
  const int progress = Miss::ProgressAt(nodes_.size()) + stage;
  if (progress > miss_.progress) {
    miss_ = {progress, Handle<Node>(*root_), StrCat(graft::Describe(node), ": ", reason())};
  }
  return false;
}

const Operand* Matcher::Find(const Value& of_pattern) const {
  for (const auto& [value, operand] : values_) {
    if (value == &of_pattern) return &operand;
  }
  return nullptr;
}

const Attribute* Matcher::FindAttribute(std::string_view reference) const {
  for (const auto& [name, attribute] : attributes_) {
    if (name == reference && attribute) return &*attribute;
  }
  return nullptr;
}

bool Matcher::Contains(const Node* node) const {
  return std::find(nodes_.begin(), nodes_.end(), node) != nodes_.end();
}

Node& Matcher::CounterpartOf(const Node& wanted) const {
  for (const auto& [value, operand] : values_) {
    if (value->producer() == &wanted) return *operand.value->producer();
  }
  return *root_;
}

bool Matcher::MatchFrom(size_t index) {
  if (index == rule_->nodes.size()) return CheckTypes() && CheckReaders() && CheckCondition();
  if (--steps_left_ < 0 || !error_->ok()) return false;
  const PatternNode& wanted = rule_->nodes[index];
  Node& node = CounterpartOf(*wanted.node);
  const int64_t opset = node.graph().opset(node.op_name().domain);
  const bool is_standard = node.op() != Op::kOther;
  const OpSchema* schema = is_standard ? StandardSchema(node.op(), opset) : nullptr;
  const Pair pair = {*wanted.node,
                     node,
                     wanted.opset,
                     opset,
                     is_standard ? SignatureOf(node.op(), wanted.opset) : nullptr,
                     schema != nullptr ? SignatureOf(*schema) : nullptr};
  const bool commutes = schema != nullptr && schema->Has(kCommutative) && node.num_inputs() == 2 &&
                        node.input(0) != node.input(1);
  const size_t num_values = values_.size(), num_attributes = attributes_.size();
  for (const bool swapped : {false, true}) {
    if (swapped && !commutes) break;
    if (BindOperands(pair, swapped) && CheckNode(pair) && BindResults(pair) &&
        BindAttributes(pair)) {
      nodes_.push_back(&node);
      if (MatchFrom(index + 1)) return true;
      nodes_.pop_back();
    }
    values_.resize(num_values);
    attributes_.resize(num_attributes);
  }
  return false;
}

bool Matcher::BindOperands(const Pair& pair, bool swapped) {
  const Node& node = pair.node;
  const absl::Span<const Argument> moved =
      pair.signature != pair.wanted_signature && !node.is_opaque() ? MovedArguments(node.op())
                                                                   : absl::Span<const Argument>();
  const size_t count = std::max(
      {pair.wanted.num_inputs(), node.num_inputs(), moved.empty() ? 0 : moved.back().input + 1});
  for (size_t i = 0; i < count; ++i) {
    const size_t index = swapped && i < 2 ? 1 - i : i;
    Operand operand = {node.input(index)};
    for (const Argument argument : moved) {
      if (argument.input != i) continue;
      if (Takes(pair.wanted_signature, argument.attribute)) {
        operand = {};  // It is compared as an attribute.
      } else if (const Attribute* given = node.FindAttribute(argument.attribute)) {
        operand.literal = AsInput(*given, node);
        if (operand.is_absent()) return Fail(node, kOperands, [] { return "its type is unknown"; });
      }
    }
    if (!BindOperand(pair, index, pair.wanted.input(i), operand)) return false;
  }
  return true;
}

bool Matcher::BindOperand(const Pair& pair, size_t index, const Value* wanted, Operand operand) {
  const auto fail = [&](MatchStage stage, absl::FunctionRef<std::string()> reason) {
    return Fail(pair.node, stage, [&] { return StrCat("its input ", index, " ", reason()); });
  };
  if (wanted == nullptr) {
    return operand.is_absent() || fail(kOperators, [] { return "is not in the pattern"; });
  }
  if (operand.is_absent()) return fail(kOperators, [] { return "is absent"; });
  if (const Operand* bound = Find(*wanted)) {
    if (operand.value != nullptr && bound->value == operand.value) return true;
    // Exporters write a constant anew for each reader.
    const Tensor *first = bound->constant(), *second = operand.constant();
    return (first != nullptr && second != nullptr && SameTensor(*first, *second)) ||
           fail(kOperands, [&] { return StrCat("is not the same ", Quoted(wanted->name())); });
  }
  if (const Node* operation = OperationOf(*wanted)) {
    const Node* producer = operand.value != nullptr ? operand.value->producer() : nullptr;
    if (producer == nullptr || !HaveSameOperator(*producer, *operation)) {
      return fail(kOperators, [&] {
        return StrCat("does not come from ", Printable(LabelOf(operation->op_name())));
      });
    }
  } else if (wanted->producer() != nullptr) {
    const Tensor* tensor = operand.constant();
    if (tensor == nullptr) return fail(kOperators, [] { return "is not a constant"; });
    if (!BindConstant(pair.node, *wanted, *tensor)) return false;
  }
  values_.emplace_back(wanted, operand);
  return true;
}

bool Matcher::BindConstant(const Node& node, const Value& wanted, const Tensor& tensor) {
  const Attribute& attribute = wanted.producer()->attributes()[0];
  if (!attribute.is_reference()) {
    return SameTensor(*wanted.constant(), tensor) || Fail(node, kOperands, [&] {
             return StrCat("it reads ", Show(tensor), ", not ", Show(*wanted.constant()));
           });
  }
  // `value_float` and its kin say the element type and the rank.
  const Attr key = attribute.key();
  const bool is_scalar = key == Attr::kValueFloat || key == Attr::kValueInt;
  const bool has_ints = key == Attr::kValueInt || key == Attr::kValueInts;
  const bool has_floats = key == Attr::kValueFloat || key == Attr::kValueFloats;
  const bool fits = (!is_scalar || tensor.rank() == 0) &&
                    (!has_ints || tensor.element() == ElementType::kInt64) &&
                    (!has_floats || tensor.element() == ElementType::kFloat);
  const MaybeAttribute actual =
      fits ? AsAttribute(tensor, attribute.name(), attribute.kind(), lists_) : std::nullopt;
  if (actual) return BindAttribute(node, attribute.reference(), attribute, actual);
  return Fail(node, kOperands, [&] {
    return StrCat("it reads a ", ToString(tensor.type()), ", which is no ",
                  Printable(attribute.name()));
  });
}

bool Matcher::CheckNode(const Pair& pair) {
  const Node& node = pair.node;
  const auto fail = [&](const char* reason) {
    return Fail(node, kAttributes, [&] { return reason; });
  };
  if (&node.graph() != &root_->graph()) return fail("it is outside the subgraph");
  if (Contains(&node)) return fail("it would stand for two nodes of the pattern");
  if (IsOffLimits(node)) return fail("it is kept or opaque, so no rule may touch it");
  const bool is_same = node.op() == Op::kOther
                           ? pair.opset == pair.wanted_opset
                           : pair.signature != nullptr && pair.wanted_signature != nullptr &&
                                 MeansTheSame(node, pair.opset, pair.wanted_opset);
  return is_same || Fail(node, kAttributes, [&] {
           return StrCat("in opset ", pair.opset, " it may not mean what it does in the rule's, ",
                         pair.wanted_opset);
         });
}

bool Matcher::BindResults(const Pair& pair) {
  const Node& node = pair.node;
  for (size_t i = 0; i < std::max(node.num_outputs(), pair.wanted.num_outputs()); ++i) {
    const Value* wanted = pair.wanted.output(i);
    Value* result = node.output(i);
    bool agrees = result == nullptr;
    if (wanted != nullptr) {
      const Operand* bound = Find(*wanted);
      agrees = result != nullptr && (bound == nullptr || bound->value == result);
      if (agrees && bound == nullptr) values_.emplace_back(wanted, Operand{result});
    } else if (result != nullptr && pair.signature != nullptr) {
      // An older BatchNormalization trains if it has more results.
      agrees = result->is_unused() && node.op() != Op::kBatchNormalization &&
               pair.signature->output(i)->presence == Parameter::Presence::kOptional;
    }
    if (agrees) continue;
    return Fail(node, kAttributes,
                [&] { return StrCat("its result ", i, " is not used as in the pattern"); });
  }
  return true;
}

bool Matcher::BindAttributes(const Pair& pair) {
  const Node& node = pair.node;
  if (pair.signature == nullptr) {
    for (const Attribute& wanted : pair.wanted.attributes()) {
      const Attribute* found = node.FindAttribute(wanted.name());
      const MaybeAttribute actual = found != nullptr ? *found : MaybeAttribute();
      if (!BindAttribute(node, wanted.name(), wanted, actual)) return false;
    }
    for (const Attribute& actual : node.attributes()) {
      if (pair.wanted.FindAttribute(actual.name()) != nullptr) continue;
      return BindAttribute(node, actual.name(), std::nullopt, actual);
    }
    return true;
  }
  for (const AttributeSpec& spec : pair.wanted_signature->attributes()) {
    if (!BindStandardAttribute(pair, spec.key)) return false;
  }
  for (const AttributeSpec& spec : pair.signature->attributes()) {
    if (Takes(pair.wanted_signature, spec.key)) continue;
    const absl::Span<const Argument> moved = MovedArguments(node.op());
    const auto is_it = [&](Argument argument) { return argument.attribute == spec.key; };
    if (std::any_of(moved.begin(), moved.end(), is_it)) continue;
    if (!BindStandardAttribute(pair, spec.key)) return false;
  }
  return true;
}

// A version that lacks the attribute does what its default says in the other.
bool Matcher::BindStandardAttribute(const Pair& pair, Attr key) {
  const Node& node = pair.node;
  const AttributeSpec* wanted_spec = pair.wanted_signature->FindAttribute(key);
  const AttributeSpec* spec = pair.signature->FindAttribute(key);
  const auto read = [&](const Node& from, const AttributeSpec* own, const AttributeSpec* other) {
    const Attribute* given = from.FindAttribute(key);
    return given != nullptr ? *given : DefaultOf(own != nullptr ? *own : *other, node, lists_);
  };
  MaybeAttribute actual = read(node, spec, wanted_spec);
  for (const Argument argument : MovedArguments(node.op())) {
    if (spec != nullptr || argument.attribute != key || node.input(argument) == nullptr) continue;
    const Tensor* tensor = node.input(argument)->constant();
    actual =
        tensor != nullptr ? AsAttribute(*tensor, key, wanted_spec->kind, lists_) : std::nullopt;
    if (actual) continue;
    return Fail(node, kAttributes, [&] {
      return StrCat("its input ", argument.input, " is no constant that ", NameOf(key),
                    " can hold");
    });
  }
  return BindAttribute(node, NameOf(key), read(pair.wanted, wanted_spec, spec), actual);
}

bool Matcher::BindAttribute(const Node& node, std::string_view name, const MaybeAttribute& wanted,
                            const MaybeAttribute& actual) {
  MaybeAttribute expected = wanted;
  bool agrees = false;
  if (wanted && wanted->is_reference()) {
    const auto bound = std::find_if(attributes_.begin(), attributes_.end(), [&](const auto& each) {
      return each.first == wanted->reference();
    });
    if (bound != attributes_.end()) {
      expected = bound->second;
      agrees = expected && actual ? SameValue(*expected, *actual) : !expected && !actual;
    } else if (!actual || wanted->kind() == actual->kind() ||
               wanted->kind() == Attribute::Kind::kUndefined) {
      attributes_.emplace_back(wanted->reference(), actual);
      agrees = true;
    }
  } else {
    agrees = wanted && actual ? AreEquivalent(*wanted, *actual, node) : !wanted && !actual;
  }
  return agrees || Fail(node, kAttributes, [&] {
           return StrCat("it has ", Show(actual, name), ", and the rule ", Show(expected, name));
         });
}

bool Matcher::CheckTypes() {
  Symbols symbols;
  for (const auto& entry : values_) {
    const Value& wanted = *entry.first;
    const Type& actual = entry.second.type();
    if (wanted.declared_type() == nullptr || Fits(*wanted.declared_type(), actual, symbols))
      continue;
    return Fail(*root_, kOperators, [&] {
      return StrCat(Quoted(wanted.name()), " is ", Printable(ToString(actual)),
                    ", which does not fit ", Printable(ToString(*wanted.declared_type())));
    });
  }
  return true;
}

bool Matcher::CheckReaders() {
  const Graph& graph = root_->graph();
  position_ = root_;
  for (const auto& entry : values_) {
    if (OperationOf(*entry.first) == nullptr) continue;
    const Value& value = *entry.second.value;
    for (const Use& use : value.uses()) {
      Node* reader = &use.user();
      if (Contains(reader)) continue;
      if (!entry.first->is_graph_output()) {
        return Fail(*root_, kOperands, [&] {
          return StrCat(
              "the inner value ", Quoted(value.name()), " is also ",
              use.is_graph_output() ? "an output" : StrCat("read by ", graft::Describe(*reader)));
        });
      }
      if (value.producer() == root_) break;
      while (&reader->graph() != &graph) reader = reader->graph().owner();
      if (reader->op() != Op::kReturn && reader->IsBefore(*position_)) position_ = reader;
    }
  }
  for (const Value* wanted : rule_->match->body().inputs()) {
    const Value* value = Find(*wanted)->value;
    if (value == nullptr || !Contains(value->producer())) continue;
    return Fail(*root_, kOperands,
                [&] { return StrCat(Quoted(wanted->name()), " is computed within the match"); });
  }
  for (const Value* wanted : rule_->arguments) {
    const Value* value = Find(*wanted)->value;
    if (value == nullptr || IsVisibleAt(*value, *position_)) continue;
    return Fail(*root_, kOperands, [&] {
      return StrCat(Quoted(wanted->name()), " is computed after ", graft::Describe(*position_),
                    " reads an output of the match");
    });
  }
  return true;
}

bool Matcher::CheckCondition() {
  if (!rule_->condition) return true;
  const absl::StatusOr<bool> holds = rule_->condition(Describe());
  error_->Update(holds.status());
  return holds.value_or(false) ||
         Fail(*root_, kAttributes, [] { return "the condition is false"; });
}

TextMatch Matcher::Describe() const {
  TextMatch match;
  match.rule = rule_->name();
  match.nodes.assign(nodes_.rbegin(), nodes_.rend());
  for (const auto& [wanted, operand] : values_) {
    if (operand.value != nullptr) match.values.emplace_back(wanted->name(), operand.value);
  }
  for (const auto& [name, attribute] : attributes_) {
    if (attribute)
      match.attributes.push_back(attribute->WithName(name).CopyTo(root_->model().arena()));
  }
  return match;
}

}  // namespace graft::internal
