// The bodies of the operators that make, cast, bound, crop and map tensors.

#include <numeric>
#include <vector>

#include "graft/ops/bodies/definitions.h"

namespace graft::internal {
namespace {

constexpr double kPi = 3.14159265358979323846;
constexpr int64_t kCumSumSince = 11;

// The centers of `count` pixels on an axis from -1 to 1.
Value* PixelCenters(Value* count, bool align_corners, const Formula& f) {
  Value* indices = f.Cast(f.Iota(count), ElementType::kFloat);
  Value* size = f.Cast(count, ElementType::kFloat);
  Value* one = f.Like(size, 1);
  Value* doubled = f(Op::kAdd, {indices, indices});
  Value* from_zero = align_corners
                         ? f(Op::kDiv, {doubled, f(Op::kMax, {f(Op::kSub, {size, one}), one})})
                         : f(Op::kDiv, {f(Op::kAdd, {doubled, one}), size});
  return f(Op::kSub, {from_zero, one});
}

// Like Formula::Iota, without Range.
Value* CountUp(Value* count, const Formula& f) {
  const auto filled = [&](ElementType element) {
    const Tensor& one = TensorOfInts(f.builder().model(), element, {1}, {1});
    return f(Op::kConstantOfShape, {count}, {attr::Value(one)});
  };
  if (f.final_opset() < kCumSumSince) {
    return f.Squeeze(f(Op::kNonZero, {filled(ElementType::kFloat)}), {0});
  }
  return f(Op::kCumSum, {filled(ElementType::kInt64), f.Int(0)}, {attr::Exclusive(true)});
}

// Fills the body of the Loop that stands for a SequenceMap.
void MapOneElement(const Node& node, absl::Span<const ElementType> elements, Graph& body,
                   const Formula& f) {
  TypePool& types = body.model().types();
  const Graph& mapping = *SequenceMapOp(node).body();
  const Type& flag = types.Tensor(ElementType::kBool, {});
  Value& index = body.AddInput({}, &types.Tensor(ElementType::kInt64, {}));
  body.AddOutput(&body.AddInput({}, &flag), {}, &flag);

  Cloner& cloner = f.cloner();
  for (size_t i = 0; i < node.num_inputs(); ++i) {
    Value* input = node.input(i);
    cloner.Map(*mapping.inputs()[i],
               input->type().is_tensor() ? input : f(Op::kSequenceAt, {input, &index}));
  }
  cloner.CloneBody(mapping, body.return_node());
  for (size_t i = 0; i < elements.size(); ++i) {
    const Type& sequence = types.Sequence(types.UnrankedTensor(elements[i]));
    Value* longer =
        f(Op::kSequenceInsert, {&body.AddInput({}, &sequence), cloner.Lookup(mapping.output(i))});
    body.AddOutput(longer, {}, &sequence);
  }
}

}  // namespace

Expansion ExpandAffineGrid(const Node& node, const Formula& f) {
  const AffineGridOp op(node);
  Value* theta = op.theta();
  Value* size = op.size();
  const auto has_axes = [&](int64_t count) {
    return theta->type().dim(1).Is(count) || size->type().dim(0).Is(count + 2);
  };
  if (!has_axes(2) && !has_axes(3)) return Invalid("it is unknown whether it has 2 axes or 3");
  const int64_t num_axes = has_axes(2) ? 2 : 3;

  IntList spatial(num_axes);
  std::iota(spatial.begin(), spatial.end(), 1);
  const auto column = [&](int64_t index) {
    return f.Unsqueeze(f(Op::kGather, {theta, f.Int(index)}, {attr::Axis(2)}), spatial);
  };
  // Coordinate 0 runs along the last axis. The sum broadcasts to the whole grid.
  Value* grid = column(num_axes);
  IntList shape = {-1, 1};
  for (int64_t i = 0; i < num_axes; ++i, shape.push_back(1)) {
    Value* count = f(Op::kGather, {size, f.List({num_axes + 1 - i})});
    Value* centers = PixelCenters(count, op.align_corners(), f);
    grid =
        f(Op::kAdd, {grid, f(Op::kMul, {f.Regroup(f.CastLike(centers, theta), shape), column(i)})});
  }
  return Results{grid};
}

Expansion ExpandBernoulli(const Node& node, const Formula& f) {
  const BernoulliOp op(node);
  Value* chance = op.data();
  if (ElementOf(chance) != ElementType::kDouble) chance = f.Cast(chance, ElementType::kFloat);
  const Attribute* seed = node.FindAttribute(Attr::kSeed);
  Value* draw = f(Op::kRandomUniformLike, {chance}, {seed, seed != nullptr ? 1U : 0U});
  Value* hit = f(Op::kLess, {draw, chance});

  return Results{op.has_dtype() ? f.Cast(hit, op.dtype(ElementType::kUndefined))
                                : f.CastLike(hit, op.data())};
}

Expansion ExpandCastLike(const Node& node, const Formula& f) {
  const CastOp op(node);
  const ElementType to = ElementOf(op.target_type());
  if (to == ElementType::kUndefined) return UnknownElement();
  std::vector<Attribute> attributes(node.attributes().begin(), node.attributes().end());
  attributes.push_back(attr::To(to));
  return Results{f(Op::kCast, {op.data()}, attributes)};
}

Expansion ExpandCenterCropPad(const Node& node, const Formula& f) {
  const CenterCropPadOp op(node);
  Value* x = op.data();
  IntList axis_list(op.axes().begin(), op.axes().end());
  for (int64_t& axis : axis_list) axis += axis < 0 && x->type().has_rank() ? x->type().rank() : 0;
  Value* axes = axis_list.empty() ? nullptr : f.List(axis_list);
  Value* have = f(Op::kShape, {x});
  if (axes != nullptr) have = f(Op::kGather, {have, axes});
  Value* want = f.Cast(op.shape(), ElementType::kInt64);

  Value* padded_size = f(Op::kMax, {have, want});
  Value* missing = f(Op::kSub, {padded_size, have});
  Value* before = f(Op::kDiv, {missing, f.Int(2)});
  Value* pads = f.Concat({before, f(Op::kSub, {missing, before})});
  Value* padded = f(Op::kPad, {x, pads, nullptr, axes});
  Value* starts = f(Op::kDiv, {f(Op::kSub, {padded_size, want}), f.Int(2)});
  return Results{f(Op::kSlice, {padded, starts, f(Op::kAdd, {starts, want}), axes})};
}

Expansion ExpandClip(const Node& node, const Formula& f) {
  Value* y = node.input(0);
  // Runtimes take a bound of shape [1] for a scalar, which must not raise the rank.
  const auto scalar = [&](Value* bound) {
    return bound->type().rank() > 0 ? f.Regroup(bound, {}) : bound;
  };
  for (const size_t index : {ClipOp::kMin, ClipOp::kMax}) {
    const Op op = index == ClipOp::kMin ? Op::kMax : Op::kMin;
    if (node.input(index) != nullptr) {
      y = f(op, {y, scalar(node.input(index))});
    } else if (IsFloat(ElementOf(y))) {  // An absent bound still makes an infinity finite.
      const double largest = LargestFinite(ElementOf(y));
      y = f(op, {y, f.Like(y, op == Op::kMax ? -largest : largest)});
    }
  }
  return Results{y};
}

Expansion ExpandRange(const Node& node, const Formula& f) {
  const RangeOp op(node);
  const ElementType element = ElementOf(op.start());
  if (element == ElementType::kUndefined) return UnknownElement();
  ElementType wide = IsInteger(element) ? ElementType::kInt64 : element;
  if (IsFloat(element) && BitsOf(element) == 16) {
    wide = op.stash_type();
  }
  Value* start = f.Cast(op.start(), wide);
  Value* delta = f.Cast(op.delta(), wide);
  Value* span = f(Op::kSub, {f.Cast(op.limit(), wide), start});
  Value* count = nullptr;
  if (IsInteger(element)) {
    Value* almost_a_step = f(Op::kSub, {delta, f(Op::kSign, {delta})});
    count = f(Op::kDiv, {f(Op::kAdd, {span, almost_a_step}), delta});
    count = f(Op::kMax, {count, f.Int(0)});
  } else {
    // A quotient in float may round down to a whole number, and lose the last element.
    Value* ratio =
        f(Op::kDiv, {f.Cast(span, ElementType::kDouble), f.Cast(delta, ElementType::kDouble)});
    ratio = f(Op::kMax, {ratio, f.Like(ratio, 0)});
    Value* whole = f.Cast(ratio, ElementType::kInt64);
    Value* has_rest = f(Op::kGreater, {ratio, f.Cast(whole, ElementType::kDouble)});
    count = f(Op::kAdd, {whole, f.Cast(has_rest, ElementType::kInt64)});
  }
  Value* steps = f.Cast(CountUp(f.Regroup(count, {1}), f), wide);
  return Results{f.Cast(f(Op::kAdd, {start, f(Op::kMul, {steps, delta})}), element)};
}

Expansion ExpandSequenceMap(const Node& node, const Formula& f) {
  const Graph& mapping = *SequenceMapOp(node).body();
  if (mapping.inputs().size() != node.num_inputs() || mapping.num_outputs() != node.num_outputs()) {
    return Invalid("its body has other numbers of inputs and outputs");
  }
  for (size_t i = 1; i < node.num_inputs(); ++i) {
    if (node.input(i)->type().is_unknown()) return Invalid("the type of input ", i, " is unknown");
  }
  Results inputs = {f(Op::kSequenceLength, {node.input(0)}),
                    f.builder().Scalar(ElementType::kBool, 1)};
  std::vector<ElementType> elements;
  for (size_t i = 0; i < mapping.num_outputs(); ++i) {
    const Type* declared = mapping.port(i).declared_type;
    ElementType element = ElementOf(mapping.output(i));
    if (element == ElementType::kUndefined && declared != nullptr) element = declared->element();
    if (element == ElementType::kUndefined) return UnknownElement();
    elements.push_back(element);
    inputs.push_back(f(Op::kSequenceEmpty, {}, {attr::Dtype(element)}));
  }
  const Attribute body =
      f.Body("sequence_map", [&](Graph& graph) { MapOneElement(node, elements, graph, f); });
  const Node& loop = f.builder().AddNode(Op::kLoop, inputs, {body}, elements.size());
  return Results(loop.outputs().begin(), loop.outputs().end());
}

Expansion ExpandShrink(const Node& node, const Formula& f) {
  const ShrinkOp op(node);
  Value* x = op.data();
  const ElementType element = ElementOf(x);
  if (element == ElementType::kUndefined) return UnknownElement();
  if (IsInteger(element)) x = f.Cast(x, ElementType::kDouble);
  const float threshold = op.lambd();
  Value* bias = f.Like(x, op.bias());
  Value* above = f(Op::kWhere, {f(Op::kGreater, {x, f.Like(x, threshold)}), f(Op::kSub, {x, bias}),
                                f.Like(x, 0)});
  Value* y =
      f(Op::kWhere, {f(Op::kLess, {x, f.Like(x, -threshold)}), f(Op::kAdd, {x, bias}), above});
  return Results{f.Cast(y, element)};
}

// a0 - a1 * cos(angle) + a2 * cos(2 * angle).
Expansion ExpandWindow(const Node& node, const Formula& f) {
  const CosineWindowOp op(node);
  const bool is_blackman = node.op() == Op::kBlackmanWindow;
  const bool is_hamming = node.op() == Op::kHammingWindow;
  const double a1 = is_hamming ? 21.0 / 46 : 0.5;
  const double a2 = is_blackman ? 0.08 : 0;

  Value* size = f.Cast(op.size(), ElementType::kFloat);
  const auto number = [&](double value) { return f.Like(size, value); };
  Value* period = op.periodic() ? size : f(Op::kSub, {size, number(1)});
  Value* angle = f(Op::kMul, {f(Op::kRange, {number(0), size, number(1)}),
                              f(Op::kDiv, {number(2 * kPi), period})});
  Value* y = f(Op::kSub, {number(1 - a1 - a2), f(Op::kMul, {f(Op::kCos, {angle}), number(a1)})});
  if (is_blackman) {
    Value* overtone = f(Op::kCos, {f(Op::kAdd, {angle, angle})});
    y = f(Op::kAdd, {y, f(Op::kMul, {overtone, number(a2)})});
  }
  return Results{f.Cast(y, op.output_datatype())};
}

}  // namespace graft::internal
