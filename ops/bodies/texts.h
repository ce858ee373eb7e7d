// The bodies that are the same for every node, in the newest opset.

#ifndef GRAFT_OPS_BODIES_TEXTS_H_
#define GRAFT_OPS_BODIES_TEXTS_H_

#include <string_view>

namespace graft::internal {

// A reference to an attribute that the node leaves out takes the operator's default. A CastLike of
// a constant becomes a constant wherever the type is known.
inline constexpr std::string_view kBodyTexts = R"(
<domain: "body", opset_import: ["" : 27]>
Celu <alpha> (x) => (y) {
  c0 = Constant <value = float {0}> ()
  c1 = Constant <value = float {1}> ()
  a = Constant <value_float: float = @alpha> ()
  alpha = CastLike(a, x)
  zero = CastLike(c0, x)
  one = CastLike(c1, x)
  scaled = Div(x, alpha)
  grown = Exp(scaled)
  shifted = Sub(grown, one)
  curve = Mul(alpha, shifted)
  below = Min(curve, zero)
  above = Max(x, zero)
  y = Add(above, below)
}

<domain: "body", opset_import: ["" : 27]>
DynamicQuantizeLinear (x) => (y, scale, zero_point) {
  zero = Constant <value = float {0}> ()
  one = Constant <value = float {1}> ()
  top = Constant <value = float {255}> ()
  least = ReduceMin <keepdims = 0> (x)
  greatest = ReduceMax <keepdims = 0> (x)
  low = Min(least, zero)
  high = Max(greatest, zero)
  span = Sub(high, low)
  step = Div(span, top)
  has_span = Greater(span, zero)
  scale = Where(has_span, step, one)
  steps = Div(low, scale)
  offset = Neg(steps)
  bounded = Min(offset, top)
  rounded = Round(bounded)
  zero_point = Cast <to = 2> (rounded)
  y = QuantizeLinear(x, scale, zero_point)
}

<domain: "body", opset_import: ["" : 27]>
Elu <alpha> (x) => (y) {
  c0 = Constant <value = float {0}> ()
  c1 = Constant <value = float {1}> ()
  a = Constant <value_float: float = @alpha> ()
  alpha = CastLike(a, x)
  zero = CastLike(c0, x)
  one = CastLike(c1, x)
  grown = Exp(x)
  shifted = Sub(grown, one)
  curve = Mul(alpha, shifted)
  is_negative = Less(x, zero)
  y = Where(is_negative, curve, x)
}

<domain: "body", opset_import: ["" : 27]>
Gelu (x) => (y) {
  c1 = Constant <value = float {1}> ()
  c2 = Constant <value = float {0.5}> ()
  c3 = Constant <value = double {1.4142135623730951}> ()
  one = CastLike(c1, x)
  half = CastLike(c2, x)
  root_of_two = CastLike(c3, x)
  scaled = Div(x, root_of_two)
  curve = Erf(scaled)
  gate = Add(curve, one)
  halved = Mul(x, half)
  y = Mul(halved, gate)
}

<domain: "body", opset_import: ["" : 27]>
TanhGelu (x) => (y) {
  c1 = Constant <value = float {1}> ()
  c2 = Constant <value = float {0.5}> ()
  c3 = Constant <value = double {0.044715}> ()
  c4 = Constant <value = double {0.7978845608028654}> ()
  one = CastLike(c1, x)
  half = CastLike(c2, x)
  weight = CastLike(c3, x)
  root_of_two_over_pi = CastLike(c4, x)
  square = Mul(x, x)
  cube = Mul(square, x)
  weighted = Mul(cube, weight)
  sum = Add(x, weighted)
  scaled = Mul(sum, root_of_two_over_pi)
  curve = Tanh(scaled)
  gate = Add(curve, one)
  halved = Mul(x, half)
  y = Mul(halved, gate)
}

<domain: "body", opset_import: ["" : 27]>
GreaterOrEqual (a, b) => (y) {
  greater = Greater(a, b)
  equal = Equal(a, b)
  y = Or(greater, equal)
}

<domain: "body", opset_import: ["" : 27]>
HardSigmoid <alpha, beta> (x) => (y) {
  c0 = Constant <value = float {0}> ()
  c1 = Constant <value = float {1}> ()
  a = Constant <value_float: float = @alpha> ()
  b = Constant <value_float: float = @beta> ()
  alpha = CastLike(a, x)
  beta = CastLike(b, x)
  zero = CastLike(c0, x)
  one = CastLike(c1, x)
  scaled = Mul(x, alpha)
  line = Add(scaled, beta)
  y = Clip(line, zero, one)
}

<domain: "body", opset_import: ["" : 27]>
HardSwish (x) => (y) {
  gate = HardSigmoid <alpha = 0.16666667, beta = 0.5> (x)
  y = Mul(x, gate)
}

<domain: "body", opset_import: ["" : 27]>
LeakyRelu <alpha> (x) => (y) {
  c0 = Constant <value = float {0}> ()
  a = Constant <value_float: float = @alpha> ()
  alpha = CastLike(a, x)
  zero = CastLike(c0, x)
  leak = Mul(x, alpha)
  is_negative = Less(x, zero)
  y = Where(is_negative, leak, x)
}

<domain: "body", opset_import: ["" : 27]>
LessOrEqual (a, b) => (y) {
  less = Less(a, b)
  equal = Equal(a, b)
  y = Or(less, equal)
}

<domain: "body", opset_import: ["" : 27]>
MeanVarianceNormalization <axes> (x) => (y) {
  tiny = Constant <value = float {1e-9}> ()
  axes = Constant <value_ints: ints = @axes> ()
  epsilon = CastLike(tiny, x)
  mean = ReduceMean(x, axes)
  centered = Sub(x, mean)
  square = Mul(centered, centered)
  variance = ReduceMean(square, axes)
  deviation = Sqrt(variance)
  divisor = Add(deviation, epsilon)
  y = Div(centered, divisor)
}

<domain: "body", opset_import: ["" : 27]>
Mish (x) => (y) {
  soft = Softplus(x)
  gate = Tanh(soft)
  y = Mul(x, gate)
}

<domain: "body", opset_import: ["" : 27]>
PRelu (x, slope) => (y) {
  c0 = Constant <value = float {0}> ()
  zero = CastLike(c0, x)
  leak = Mul(x, slope)
  is_negative = Less(x, zero)
  y = Where(is_negative, leak, x)
}

<domain: "body", opset_import: ["" : 27]>
Relu (x) => (y) {
  c0 = Constant <value = float {0}> ()
  zero = CastLike(c0, x)
  y = Max(x, zero)
}

<domain: "body", opset_import: ["" : 27]>
Selu <alpha, gamma> (x) => (y) {
  c0 = Constant <value = float {0}> ()
  c1 = Constant <value = float {1}> ()
  a = Constant <value_float: float = @alpha> ()
  g = Constant <value_float: float = @gamma> ()
  alpha = CastLike(a, x)
  gamma = CastLike(g, x)
  zero = CastLike(c0, x)
  one = CastLike(c1, x)
  grown = Exp(x)
  shifted = Sub(grown, one)
  curve = Mul(alpha, shifted)
  is_negative = Less(x, zero)
  unit = Where(is_negative, curve, x)
  y = Mul(unit, gamma)
}

# As max(x, 0) + log(1 + exp(-|x|)), which does not overflow.
<domain: "body", opset_import: ["" : 27]>
Softplus (x) => (y) {
  c0 = Constant <value = float {0}> ()
  c1 = Constant <value = float {1}> ()
  zero = CastLike(c0, x)
  one = CastLike(c1, x)
  size = Abs(x)
  negated = Neg(size)
  small = Exp(negated)
  sum = Add(small, one)
  rest = Log(sum)
  above = Max(x, zero)
  y = Add(above, rest)
}

<domain: "body", opset_import: ["" : 27]>
Softsign (x) => (y) {
  c1 = Constant <value = float {1}> ()
  one = CastLike(c1, x)
  size = Abs(x)
  divisor = Add(size, one)
  y = Div(x, divisor)
}

<domain: "body", opset_import: ["" : 27]>
Swish <alpha> (x) => (y) {
  a = Constant <value_float: float = @alpha> ()
  alpha = CastLike(a, x)
  scaled = Mul(x, alpha)
  gate = Sigmoid(scaled)
  y = Mul(x, gate)
}

<domain: "body", opset_import: ["" : 27]>
ThresholdedRelu <alpha> (x) => (y) {
  c0 = Constant <value = float {0}> ()
  a = Constant <value_float: float = @alpha> ()
  alpha = CastLike(a, x)
  zero = CastLike(c0, x)
  is_above = Greater(x, alpha)
  y = Where(is_above, x, zero)
}
)";

}  // namespace graft::internal

#endif  // GRAFT_OPS_BODIES_TEXTS_H_
