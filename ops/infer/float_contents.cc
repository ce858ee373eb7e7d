#include "graft/ops/infer/float_contents.h"

#include <algorithm>
#include <cmath>

#include "graft/ir/limits.h"
#include "graft/ops/dim_math.h"

namespace graft::internal {
namespace {

constexpr int kMaxProducers = 16;
// Up to these, every integer is a double or a float.
constexpr int64_t kExactInDouble = int64_t{1} << 53;
constexpr int64_t kExactInFloat = int64_t{1} << 24;

bool IsSmall(const Value& value) {
  return value.type().count().value_or(INT64_MAX) <= kMaxContents;
}

// Runtimes differ in where they round narrower floats.
bool IsWide(ElementType element) {
  return element == ElementType::kFloat || element == ElementType::kDouble;
}

std::optional<NumberList> Evaluate(const Value* value, int& budget);

std::optional<NumberList> EvaluateBinary(const Node& node, size_t count, int& budget) {
  const std::optional<NumberList> a = Evaluate(node.input(0), budget);
  const std::optional<NumberList> b = a ? Evaluate(node.input(1), budget) : std::nullopt;
  if (!b || (a->size() != 1 && a->size() != count) || (b->size() != 1 && b->size() != count)) {
    return std::nullopt;
  }
  NumberList result(count);
  for (size_t i = 0; i < count; ++i) {
    const double x = (*a)[i % a->size()];
    const double y = (*b)[i % b->size()];
    if (node.op() == Op::kDiv && y == 0) return std::nullopt;
    const double sum = node.op() == Op::kAdd ? x + y : x - y;
    result[i] = node.op() == Op::kMul ? x * y : node.op() == Op::kDiv ? x / y : sum;
  }
  return result;
}

std::optional<NumberList> EvaluateNode(const Node& node, size_t count, int& budget) {
  const Op op = node.op();
  if (op == Op::kAdd || op == Op::kSub || op == Op::kMul || op == Op::kDiv) {
    return EvaluateBinary(node, count, budget);
  }
  if (op == Op::kConcat && node.output()->type().rank() == 1) {
    NumberList all;
    for (const Use& use : node.operands()) {
      const std::optional<NumberList> part = Evaluate(use.value(), budget);
      if (!part) return std::nullopt;
      all.insert(all.end(), part->begin(), part->end());
    }
    return all;
  }
  const bool rounds = op == Op::kFloor || op == Op::kCeil;
  if (!rounds && op != Op::kCast && !KeepsElements(op)) return std::nullopt;
  std::optional<NumberList> result = Evaluate(node.input(0), budget);
  if (result && rounds) {
    for (double& x : *result) x = op == Op::kFloor ? std::floor(x) : std::ceil(x);
  }
  return result;
}

std::optional<NumberList> Evaluate(const Value* value, int& budget) {
  if (value == nullptr || --budget < 0 || !IsSmall(*value)) return std::nullopt;
  std::optional<NumberList> result;
  const ElementType element = value->type().element();
  if (value->constant() != nullptr) {
    result = ConstantNumbers(value);
  } else if (value->contents() != nullptr) {
    result.emplace();
    for (const Dim dim : value->contents()->elements) {
      if (!dim.is_number()) return std::nullopt;
      result->push_back(static_cast<double>(dim.number()));
    }
  } else if (const Node* node = PlainProducer(*value); node != nullptr && IsWide(element)) {
    result = EvaluateNode(*node, static_cast<size_t>(*value->type().count()), budget);
  }
  if (!result) return std::nullopt;
  for (double& x : *result) {
    if (!(std::abs(x) < static_cast<double>(kExactInDouble))) return std::nullopt;
    if (element == ElementType::kFloat) x = static_cast<float>(x);
  }
  return result;
}

std::optional<DimList> TruncatedPart(const Value& value) {
  if (!IsSmall(value) || !IsWide(value.type().element())) return std::nullopt;
  DimList elements;
  if (const std::optional<NumberList> numbers = KnownNumbers(value)) {
    for (const double x : *numbers) elements.emplace_back(static_cast<int64_t>(x));
    return elements;
  }
  const Node* cast = PlainProducer(value);
  for (int i = 0; i < kMaxProducers && cast != nullptr && KeepsElements(cast->op()); ++i) {
    cast = PlainProducer(*cast->input(0));
  }
  if (cast == nullptr || cast->op() != Op::kCast || cast->input(0)->contents() == nullptr) {
    return std::nullopt;
  }
  const int64_t limit =
      value.type().element() == ElementType::kFloat ? kExactInFloat : kExactInDouble;
  for (const Dim dim : cast->input(0)->contents()->elements) {
    elements.push_back(LowerBound(dim) >= -limit && UpperBound(dim) <= limit ? dim : Dim());
  }
  return elements;
}

}  // namespace

// In a function's body, a node with an attribute reference is not marked as opaque.
const Node* PlainProducer(const Value& value) {
  const Node* node = value.producer();
  if (node == nullptr || node->is_opaque() || node->input(0) == nullptr) return nullptr;
  const auto attributes = node->attributes();
  const bool has_reference = std::any_of(attributes.begin(), attributes.end(),
                                         [](const Attribute& x) { return x.is_reference(); });
  return has_reference ? nullptr : node;
}

bool KeepsElements(Op op) {
  return op == Op::kIdentity || op == Op::kReshape || op == Op::kSqueeze || op == Op::kUnsqueeze;
}

std::optional<NumberList> KnownNumbers(const Value& value) {
  int budget = kMaxProducers;
  return Evaluate(&value, budget);
}

std::optional<DimList> TruncatedElements(const Value& value) {
  const Node* concat = PlainProducer(value);
  if (concat == nullptr || concat->op() != Op::kConcat || value.type().rank() != 1 ||
      !IsSmall(value)) {
    return TruncatedPart(value);
  }
  DimList all;
  for (const Use& use : concat->operands()) {
    if (use.value() == nullptr || !IsSmall(*use.value())) return std::nullopt;
    const auto count = static_cast<size_t>(use.value()->type().count().value_or(0));
    const DimList part = TruncatedPart(*use.value()).value_or(DimList(count));
    all.insert(all.end(), part.begin(), part.end());
  }
  const bool is_any_known =
      std::any_of(all.begin(), all.end(), [](Dim dim) { return !dim.is_unknown(); });
  return is_any_known ? std::optional(all) : std::nullopt;
}

}  // namespace graft::internal
