#include "graft/passes/rules/common/bounds.h"

#include <cmath>
#include <limits>

#include "graft/ops/views/constant_arguments.h"
#include "graft/passes/rules/common/operands.h"

namespace graft {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::optional<Bounds> BoundsOfClip(const Node& node, ElementType type) {
  const auto limits = LimitsOf(ClipOp(node), IsFloat(type) ? LargestOf(type) : kInfinity);
  if (!limits) return std::nullopt;
  return Bounds{ClipOp::kData, limits->first, limits->second};
}

std::optional<Bounds> UncheckedBoundsOf(const Node& node) {
  if (node.Is(Op::kRelu)) return Bounds{0, 0, kInfinity};
  if (node.Is(Op::kClip)) return BoundsOfClip(node, ElementOf(node.output()));
  if (!node.Is(Op::kMin) && !node.Is(Op::kMax)) return std::nullopt;
  const std::optional<WithScalar> split = SplitScalar(node);
  if (!split) return std::nullopt;
  if (node.op() == Op::kMin) return Bounds{split->data, -kInfinity, split->scalar};
  return Bounds{split->data, split->scalar, kInfinity};
}

}  // namespace

std::optional<Bounds> BoundsOf(const Node& node) {
  const std::optional<Bounds> bounds = UncheckedBoundsOf(node);
  if (!bounds || !(bounds->low <= bounds->high)) return std::nullopt;
  const ElementType type = ElementOf(node.output());
  if (IsFloat(type)) return bounds;
  const auto is_exact = [](double bound) { return std::isinf(bound) || std::abs(bound) < 0x1p53; };
  if (!IsInteger(type) || !is_exact(bounds->low) || !is_exact(bounds->high)) return std::nullopt;
  return bounds;
}

}  // namespace graft
