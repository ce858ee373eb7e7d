// Conversions between element types that lose nothing.

#include <algorithm>
#include <cmath>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "graft/ops/views/operators.h"
#include "graft/passes/rewriter.h"
#include "graft/passes/rules/common/operands.h"
#include "graft/passes/rules/families.h"

namespace graft {
namespace {

Outcome DropCast(Node& node, Rewriter& rewriter) {
  const ElementType type = ElementOf(node.input(0));
  if (type == ElementType::kUndefined || type != ElementOf(node.output())) return NoMatch();
  // Saturation turns this type's infinities into numbers.
  if (type == ElementType::kFloat8E5M2) return Declined("it saturates infinities");
  return rewriter.Replace(node, node.input(0));
}

Outcome CastLikeToCast(Node& node, Rewriter& rewriter) {
  const ElementType type = ElementOf(CastOp(node).target_type());
  if (type == ElementType::kUndefined) return Declined("the element type is unknown");
  absl::InlinedVector<Attribute, 3> attributes(node.attributes().begin(), node.attributes().end());
  attributes.push_back(attr::To(type));
  return rewriter.Replace(node, rewriter.Add(Op::kCast, {node.input(0)}, attributes));
}

// Bool, and the integers and floats whose conversions have no modes.
bool IsPlain(ElementType type) {
  return type == ElementType::kBool || (IsInteger(type) && BitsOf(type) >= 8) ||
         (IsFloat(type) && BitsOf(type) >= 16);
}

// The binary digits of the magnitudes that a plain type holds exactly.
int DigitsOf(ElementType type) {
  switch (type) {
    case ElementType::kBool:
      return 1;
    case ElementType::kBfloat16:
      return 8;
    case ElementType::kFloat16:
      return 11;
    case ElementType::kFloat:
      return 24;
    case ElementType::kDouble:
      return 53;
    default:
      return BitsOf(type) - (IsSignedInteger(type) ? 1 : 0);
  }
}

bool HoldsEveryValue(ElementType wide, ElementType narrow) {
  if (wide == narrow) return true;
  if (IsFloat(narrow)) return IsFloat(wide) && BitsOf(wide) > BitsOf(narrow);
  if (IsSignedInteger(narrow) && IsUnsignedInteger(wide)) return false;
  return DigitsOf(wide) >= DigitsOf(narrow);
}

bool MaySkip(ElementType from, ElementType via, ElementType to) {
  // Keeping the low bits twice is keeping the fewer of them.
  if (IsInteger(from) && IsInteger(via) && IsInteger(to) && BitsOf(to) <= BitsOf(via)) return true;
  // Out of its range, an integer wraps from an integer but is undefined from a float.
  if (IsInteger(from) && IsFloat(via) && IsInteger(to) && !HoldsEveryValue(to, from)) return false;
  return HoldsEveryValue(via, from);
}

Outcome MergeCasts(Node& node, Rewriter& /*rewriter*/) {
  const Node* inner = node.input(0)->ProducerIf(Op::kCast);
  if (inner == nullptr) return NoMatch();
  const ElementType from = ElementOf(inner->input(0)), via = ElementOf(node.input(0));
  const ElementType to = ElementOf(node.output());
  if (!IsPlain(from) || !IsPlain(via) || !IsPlain(to) || !MaySkip(from, via, to)) {
    return Declined("the type between may lose something");
  }
  node.SetInput(0, inner->input(0));
  return Rewritten();
}

bool SameConstant(const Value* a, const Value* b) {
  return a == b || (a != nullptr && b != nullptr && a->constant() != nullptr &&
                    b->constant() != nullptr && SameTensor(*a->constant(), *b->constant()));
}

// Many nodes may share their scales.
struct ScannedScales {
  absl::flat_hash_map<const Tensor*, bool> are_ordinary;
};

// With such scales, (q * scale) / scale is within a half of q for every q of 16 bits.
bool AreOrdinaryScales(const Value* scale, Rewriter& rewriter) {
  if (ElementOf(scale) != ElementType::kFloat || scale->constant() == nullptr) return false;
  const auto [known, is_new] =
      rewriter.State<ScannedScales>().are_ordinary.try_emplace(scale->constant());
  if (!is_new) return known->second;
  const std::optional<NumberList> scales = ConstantNumbers(scale);
  return known->second = scales && std::all_of(scales->begin(), scales->end(), [](double one) {
                           return one >= 0x1p-100 && one <= 0x1p100;
                         });
}

Outcome CancelRequantization(Node& node, Rewriter& rewriter) {
  const Node* inner = node.input(0)->ProducerIf(Op::kDequantizeLinear);
  if (inner == nullptr) return NoMatch();
  const QuantizeOp to(node), from(*inner);
  const ElementType type = ElementOf(from.data());
  const bool same_axis = to.scale()->type().count() == 1 || to.axis() == from.axis();
  if (type != ElementOf(node.output()) || !same_axis || to.block_size() != from.block_size() ||
      !SameConstant(to.scale(), from.scale()) ||
      !SameConstant(to.zero_point(), from.zero_point())) {
    return Declined("the parameters differ");
  }
  if (!IsInteger(type) || BitsOf(type) > 16 || ElementOf(node.input(0)) != ElementType::kFloat ||
      to.precision() != ElementType::kUndefined || !AreOrdinaryScales(to.scale(), rewriter)) {
    return Declined("the round trip may be inexact");
  }
  return rewriter.Replace(node, inner->input(0));
}

constexpr Rule kRules[] = {
    Rule("drop-cast", DropCast, "A Cast to the type that x has => x")
        .At({Op::kCast, Op::kCastLike}),
    Rule("cast-like-to-cast", CastLikeToCast, "CastLike(x, y) => Cast(x)")
        .At({Op::kCastLike})
        .Creates({Op::kCast}),
    Rule("merge-casts", MergeCasts, "Cast(Cast(x)) => Cast(x), where the first loses nothing")
        .At({Op::kCast}),
    Rule("cancel-requantization", CancelRequantization,
         "QuantizeLinear(DequantizeLinear(x)) => x, with equal parameters")
        .At({Op::kQuantizeLinear}),
};

}  // namespace

RuleFamily CastRules() { return {"casts", kRules}; }

}  // namespace graft
