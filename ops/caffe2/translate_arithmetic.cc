// Elementwise operators, reductions and products.

#include <cmath>
#include <numeric>

#include "graft/ir/caffe2/fills.h"
#include "graft/ops/caffe2/translation.h"
#include "graft/ops/dim_math.h"
#include "graft/ops/views/operators.h"

namespace graft::caffe2 {
namespace {

template <Op kOp>
absl::Status Plain(const OpView& op) {
  return op.Result(op.out().Add(kOp, op.Inputs()));
}

absl::Status WithAlpha(const OpView& op, Op onnx, float alpha) {
  return op.Result(op.out().Add(onnx, {op.In(0)}, {attr::Alpha(op.Float("alpha", alpha))}));
}
absl::Status LeakyRelu(const OpView& op) { return WithAlpha(op, Op::kLeakyRelu, 0.01F); }
absl::Status Elu(const OpView& op) { return WithAlpha(op, Op::kElu, 1); }
absl::Status ThresholdedRelu(const OpView& op) { return WithAlpha(op, Op::kThresholdedRelu, 1); }

absl::Status HardSigmoid(const OpView& op) {
  return op.Result(
      op.out().Add(Op::kHardSigmoid, {op.In(0)},
                   {attr::Alpha(op.Float("alpha", 0.2F)), attr::Beta(op.Float("beta", 0.5F))}));
}

absl::Status Swish(const OpView& op) {
  return op.Result(op.out().Add(Op::kMul, {op.In(0), op.out().Add(Op::kSigmoid, {op.In(0)})}));
}

absl::Status Sqr(const OpView& op) {
  return op.Result(op.out().Add(Op::kMul, {op.In(0), op.In(0)}));
}

absl::Status RequireFloats(const OpView& op) {
  const ElementType element = op.In(0)->type().element();
  return IsFloat(element) && BitsOf(element) >= 16 ? absl::OkStatus()
                                                   : Unsupported("its input is not a float");
}

absl::Status Cube(const OpView& op) {
  return op.Result(
      op.out().Add(Op::kMul, {op.out().Add(Op::kMul, {op.In(0), op.In(0)}), op.In(0)}));
}

absl::Status Rsqrt(const OpView& op) {
  return op.Result(op.out().Add(Op::kReciprocal, {op.out().Add(Op::kSqrt, {op.In(0)})}));
}

absl::Status Selu(const OpView& op) {
  return op.Result(op.out().Add(
      Op::kSelu, {op.In(0)},
      {attr::Alpha(op.Float("alpha", 1.67326324F)), attr::Gamma(op.Float("scale", 1.05070099F))}));
}

absl::Status Gelu(const OpView& op) {
  GRAFT_RETURN_IF_ERROR(RequireFloats(op));
  Translation& out = op.out();
  Value* x = op.In(0);
  const auto times = [&](Value* a, Value* b) { return out.Add(Op::kMul, {a, b}); };
  Value* gate = nullptr;
  if (op.Int("fast_gelu") != 0) {
    Value* cubic = times(times(times(x, x), x), op.Scalar(0.044715));
    Value* inner = out.Add(Op::kAdd, {x, cubic});
    gate = out.Add(Op::kTanh, {times(inner, op.Scalar(M_2_SQRTPI * M_SQRT1_2))});
  } else {
    gate = out.Add(Op::kErf, {out.Add(Op::kDiv, {x, op.Scalar(M_SQRT2)})});
  }
  Value* twice = times(x, out.Add(Op::kAdd, {gate, op.Scalar(1)}));
  return op.Result(times(twice, op.Scalar(0.5)));
}

absl::Status Where(const OpView& op) {
  Value* condition = op.In(0);
  if (op.Int("broadcast_on_rows") != 0 && op.Rank(1) > 1) {
    IntList units(static_cast<size_t>(op.Rank(1) - 1));
    std::iota(units.begin(), units.end(), 1);
    condition = op.out().Unsqueeze(condition, units);
  }
  return op.Result(op.out().Add(Op::kWhere, {condition, op.In(1), op.In(2)}));
}

// A hint without a type is no float here.
void DeduceCondition(const OpView& op) {
  if (op.In(0)->type().has_rank()) op.out().Assume(*op.In(0), ElementType::kBool, {});
}

absl::Status Logit(const OpView& op) {
  GRAFT_RETURN_IF_ERROR(RequireFloats(op));
  Translation& out = op.out();
  const float margin = op.Float("eps", 1e-6F);
  Value* p = out.Add(Op::kClip, {op.In(0), op.Scalar(margin), op.Scalar(1 - margin)});
  Value* odds = out.Add(Op::kDiv, {p, out.Add(Op::kSub, {op.Scalar(1), p})});
  return op.Result(out.Add(Op::kLog, {odds}));
}

absl::Status ReplaceNan(const OpView& op) {
  GRAFT_RETURN_IF_ERROR(RequireFloats(op));
  Value* is_nan = op.out().Add(Op::kIsNaN, {op.In(0)});
  return op.Result(op.out().Add(Op::kWhere, {is_nan, op.Scalar(op.Float("value", 0)), op.In(0)}));
}

// ONNX's Sum takes no integers.
absl::Status Sum(const OpView& op) {
  if (IsFloat(op.In(0)->type().element())) return Plain<Op::kSum>(op);
  Value* sum = op.out().Add(Op::kIdentity, {op.In(0)});
  for (size_t i = 1; i < op.num_inputs(); ++i) sum = op.out().Add(Op::kAdd, {sum, op.In(i)});
  return op.Result(sum);
}

absl::Status Scale(const OpView& op) {
  GRAFT_RETURN_IF_ERROR(RequireFloats(op));
  return op.Result(op.out().Add(Op::kMul, {op.In(0), op.Scalar(op.Float("scale", 1))}));
}

absl::Status Clip(const OpView& op) {
  GRAFT_RETURN_IF_ERROR(RequireFloats(op));
  const auto bound = [&](std::string_view name) {
    return op.Has(name) ? op.Scalar(op.Float(name, 0)) : nullptr;
  };
  return op.Result(op.out().Add(Op::kClip, {op.In(0), bound("min"), bound("max")}));
}

absl::Status Cast(const OpView& op) {
  const Attribute* to = op.op().FindAttribute("to");
  const ElementType element = to != nullptr ? ElementOfArgument(*to) : ElementType::kFloat;
  if (BitsOf(element) == 0) return Unsupported("it casts to a type that is not a number");
  return op.Result(op.out().Cast(op.In(0), element));
}

// With `broadcast`, the second input starts at `axis` of the first.
absl::StatusOr<Value*> SecondOperand(const OpView& op) {
  Value* b = op.In(1);
  int64_t axis = op.Int("axis", -1);
  if (const std::string_view letter = op.op().String("axis_str"); !letter.empty()) {
    axis = static_cast<int64_t>(op.op().String("order", "NCHW").find(letter));
  }
  if (op.Int("broadcast") == 0 || op.Rank(1) == 0) return b;
  // One element is a scalar, whatever its rank and the axis.
  if (b->type().count() == 1) return op.out().Reshape(b, {});
  if (axis == -1) return b;
  if (axis < 0 || axis > op.Rank(0) - op.Rank(1))
    return Invalid("its second input does not fit at axis ", axis);
  IntList units(static_cast<size_t>(op.Rank(0) - axis - op.Rank(1)));
  std::iota(units.begin(), units.end(), op.Rank(1));
  return units.empty() ? b : op.out().Unsqueeze(b, units);
}

absl::Status BinaryAs(const OpView& op, Op onnx) {
  GRAFT_ASSIGN_OR_RETURN(Value* const b, SecondOperand(op));
  Value* result = op.out().Add(onnx, {op.In(0), b});
  return op.Result(op.type() == "NE" ? op.out().Add(Op::kNot, {result}) : result);
}

template <Op kOp>
absl::Status Binary(const OpView& op) {
  return BinaryAs(op, kOp);
}

absl::Status Pow(const OpView& op) {
  if (op.num_inputs() == 2) return BinaryAs(op, Op::kPow);
  GRAFT_RETURN_IF_ERROR(RequireFloats(op));
  return op.Result(op.out().Add(Op::kPow, {op.In(0), op.Scalar(op.Float("exponent", 0))}));
}

template <Op kOp>
absl::Status Reduce(const OpView& op) {
  return op.Result(op.out().Reduce(kOp, op.In(0), op.Ints("axes"), op.Int("keepdims", 1) != 0));
}

// ReduceFrontSum, ReduceBackMean and the like.
template <Op kOp>
absl::Status ReduceEnd(const OpView& op) {
  const int64_t count = op.Int("num_reduce_dim", 1);
  if (count < 0 || count > op.Rank(0)) return Invalid("its num_reduce_dim does not suit its input");
  if (count == 0) return Plain<Op::kIdentity>(op);
  const bool is_front = op.type().find("Front") != std::string_view::npos;
  IntList axes(static_cast<size_t>(count));
  std::iota(axes.begin(), axes.end(), is_front ? 0 : op.Rank(0) - count);
  return op.Result(op.out().Reduce(kOp, op.In(0), axes, /*keep_dims=*/false));
}

absl::Status SumElements(const OpView& op) {
  const Op onnx = op.Int("average") != 0 ? Op::kReduceMean : Op::kReduceSum;
  return op.Result(op.out().Reduce(onnx, op.In(0), {}, /*keep_dims=*/false));
}

absl::Status ArgExtreme(const OpView& op) {
  GRAFT_ASSIGN_OR_RETURN(const int axis, op.Axis("axis", -1, op.Rank(0)));
  return op.Result(op.out().Add(op.type() == "ArgMax" ? Op::kArgMax : Op::kArgMin, {op.In(0)},
                                {attr::Axis(axis), attr::Keepdims(op.Int("keepdims", 1) != 0)}));
}

absl::Status Normalize(const OpView& op) {
  GRAFT_RETURN_IF_ERROR(RequireFloats(op));
  GRAFT_ASSIGN_OR_RETURN(const int axis, op.Axis("axis", -1, op.Rank(0)));
  Translation& out = op.out();
  Value* norm = out.Reduce(Op::kReduceL2, op.In(0), {axis}, /*keep_dims=*/true);
  return op.Result(out.Add(Op::kDiv, {op.In(0), out.Add(Op::kMax, {norm, op.Scalar(1e-12)})}));
}

// Caffe2 sees many inputs as matrices, split at an axis.
Value* AsMatrix(const OpView& op, Value* value, int axis) {
  if (value->type().rank() == 2 && axis == 1) return value;
  return op.out().Add(Op::kFlatten, {value}, {attr::Axis(axis)});
}

Value* ReshapeTo(const OpView& op, Value* value, Value* shape) {
  return op.out().Add(Op::kReshape, {value, shape}, {attr::Allowzero(true)});
}

absl::Status DotProduct(const OpView& op) {
  if (op.Rank(0) == 0) return Unsupported("its inputs are scalars");
  Value* terms = AsMatrix(op, op.out().Add(Op::kMul, op.Inputs()), 1);
  return op.Result(op.out().Reduce(Op::kReduceSum, terms, {1}, /*keep_dims=*/false));
}

absl::Status Softmax(const OpView& op) {
  Translation& out = op.out();
  GRAFT_ASSIGN_OR_RETURN(const int axis, op.Axis("axis", 1, op.Rank(0)));
  const Attribute last = attr::Axis(-1);
  if (axis == op.Rank(0) - 1) return op.Result(out.Add(Op::kSoftmax, {op.In(0)}, {last}));
  Value* rows = out.Add(Op::kSoftmax, {AsMatrix(op, op.In(0), axis)}, {last});
  return op.Result(ReshapeTo(op, rows, out.Add(Op::kShape, {op.In(0)})));
}

// Its other results are the mean and the deviation, with one axis of 1 for all that it spans.
absl::Status LayerNorm(const OpView& op) {
  GRAFT_RETURN_IF_ERROR(RequireFloats(op));
  Translation& out = op.out();
  GRAFT_ASSIGN_OR_RETURN(const int axis, op.Axis("axis", 1, op.Rank(0)));
  const bool is_affine = op.Int("elementwise_affine") != 0;
  if (is_affine && op.num_inputs() != 3) return Invalid("it lacks its gain and bias");
  IntList spanned;
  for (const Dim dim : op.In(0)->type().dims().subspan(axis)) {
    if (!dim.is_number()) return Unsupported("it normalizes over a dynamic dim");
    spanned.push_back(dim.number());
  }
  Value* gain = is_affine ? out.Reshape(op.In(1), spanned)
                          : out.Add(Op::kExpand, {op.Scalar(1), out.Int64List(spanned)});
  Value* bias = is_affine ? out.Reshape(op.In(2), spanned) : nullptr;
  const auto is_read = [&](size_t index) {
    return op.op().output(index) != nullptr && !op.op().output(index)->is_unused();
  };
  const bool has_statistics = is_read(1) || is_read(2);
  const Node& norm = out.AddNode(Op::kLayerNormalization, {op.In(0), gain, bias},
                                 {attr::Axis(axis), attr::Epsilon(op.Float("epsilon", 1e-5F))},
                                 has_statistics ? 3 : 1);
  IntList extra(spanned.size() - 1);
  std::iota(extra.begin(), extra.end(), axis + 1);
  for (size_t i = 1; i < norm.num_outputs(); ++i) {
    Value* statistic = i == 1 ? norm.output(i) : out.Add(Op::kReciprocal, {norm.output(i)});
    GRAFT_RETURN_IF_ERROR(op.Result(extra.empty() ? statistic : out.Squeeze(statistic, extra), i));
  }
  return op.Result(norm.output());
}

void DeduceFcInput(const OpView& op) {
  const Type& weights = op.In(1)->type();
  const std::optional<int> axis_w = NormalizeAxis(op.Int("axis_w", 1), weights.rank());
  if (!weights.has_rank() || !axis_w || op.Int("axis", 1) != 1) return;
  const Dims dims =
      op.type() == "FC" ? weights.dims().subspan(*axis_w) : weights.dims().first(*axis_w);
  op.out().Assume(*op.In(0), weights.element(),
                  {op.out().batch(), DimMath(op.out().types()).Product(dims)});
}

absl::Status Fc(const OpView& op) {
  Translation& out = op.out();
  GRAFT_ASSIGN_OR_RETURN(const int axis, op.Axis("axis", 1, op.Rank(0)));
  GRAFT_ASSIGN_OR_RETURN(const int axis_w, op.Axis("axis_w", 1, op.Rank(1)));
  Value* bias = op.Rank(2) == 1 ? op.In(2) : out.Reshape(op.In(2), {-1});
  Value* rows =
      out.Add(Op::kGemm, {AsMatrix(op, op.In(0), axis), AsMatrix(op, op.In(1), axis_w), bias},
              {attr::TransB(op.type() == "FC")});
  if (axis == 1) return op.Result(rows);
  Value* leading = out.Add(Op::kShape, {op.In(0)}, {attr::End(axis)});
  Value* width = out.Add(Op::kShape, {rows}, {attr::Start(1)});
  return op.Result(ReshapeTo(op, rows, out.Concat({leading, width}, 0)));
}

Value* TransposedIf(const OpView& op, std::string_view flag, Value* value) {
  const int rank = value->type().rank();
  if (op.Int(flag) == 0 || rank < 2) return value;
  IntList perm(static_cast<size_t>(rank));
  std::iota(perm.begin(), perm.end(), 0);
  std::swap(perm[rank - 2], perm[rank - 1]);
  return op.out().Transpose(value, perm);
}

absl::Status BatchMatMul(const OpView& op) {
  Value* a = TransposedIf(op, "trans_a", op.In(0));
  Value* product = op.out().Add(Op::kMatMul, {a, TransposedIf(op, "trans_b", op.In(1))});
  // The product of two vectors has one element there, and none here.
  return op.Result(op.Rank(0) == 1 && op.Rank(1) == 1 ? op.out().Unsqueeze(product, {0}) : product);
}

absl::Status MatMul(const OpView& op) {
  GRAFT_ASSIGN_OR_RETURN(const int axis_a, op.Axis("axis_a", 1, op.Rank(0)));
  GRAFT_ASSIGN_OR_RETURN(const int axis_b, op.Axis("axis_b", 1, op.Rank(1)));
  Value* a = TransposedIf(op, "trans_a", AsMatrix(op, op.In(0), axis_a));
  return op.Result(
      op.out().Add(Op::kMatMul, {a, TransposedIf(op, "trans_b", AsMatrix(op, op.In(1), axis_b))}));
}

constexpr Translator kTranslators[] = {
    {"Relu", 1, 1, Plain<Op::kRelu>},
    {"FC", 3, 3, Fc, DeduceFcInput},
    {"FCTransposed", 3, 3, Fc, DeduceFcInput},
    {"Sigmoid", 1, 1, Plain<Op::kSigmoid>},
    {"Tanh", 1, 1, Plain<Op::kTanh>},
    {"Exp", 1, 1, Plain<Op::kExp>},
    {"Log", 1, 1, Plain<Op::kLog>},
    {"Abs", 1, 1, Plain<Op::kAbs>},
    {"Sqrt", 1, 1, Plain<Op::kSqrt>},
    {"Negative", 1, 1, Plain<Op::kNeg>},
    {"Reciprocal", 1, 1, Plain<Op::kReciprocal>},
    {"Sin", 1, 1, Plain<Op::kSin>},
    {"Cos", 1, 1, Plain<Op::kCos>},
    {"Erf", 1, 1, Plain<Op::kErf>},
    {"Floor", 1, 1, Plain<Op::kFloor>},
    {"Ceil", 1, 1, Plain<Op::kCeil>},
    {"Not", 1, 1, Plain<Op::kNot>},
    {"Softsign", 1, 1, Plain<Op::kSoftsign>},
    {"Softplus", 1, 1, Plain<Op::kSoftplus>},
    {"Tan", 1, 1, Plain<Op::kTan>},
    {"Atan", 1, 1, Plain<Op::kAtan>},
    {"Sinh", 1, 1, Plain<Op::kSinh>},
    {"Cosh", 1, 1, Plain<Op::kCosh>},
    {"Sign", 1, 1, Plain<Op::kSign>},
    {"Cube", 1, 1, Cube},
    {"Rsqrt", 1, 1, Rsqrt},
    {"Selu", 1, 1, Selu},
    {"Gelu", 1, 1, Gelu},
    {"Where", 3, 3, Where, DeduceCondition},
    {"LayerNorm", 1, 3, LayerNorm},
    {"Logit", 1, 1, Logit},
    {"ReplaceNaN", 1, 1, ReplaceNan},
    {"Sum", 1, kAnyNumber, Sum},
    {"Mean", 1, kAnyNumber, Plain<Op::kMean>},
    {"Max", 1, kAnyNumber, Plain<Op::kMax>},
    {"Min", 1, kAnyNumber, Plain<Op::kMin>},
    {"LeakyRelu", 1, 1, LeakyRelu},
    {"Elu", 1, 1, Elu},
    {"ThresholdedRelu", 1, 1, ThresholdedRelu},
    {"HardSigmoid", 1, 1, HardSigmoid},
    {"Swish", 1, 1, Swish},
    {"Sqr", 1, 1, Sqr},
    {"Scale", 1, 1, Scale},
    {"Clip", 1, 1, Clip},
    {"Cast", 1, 1, Cast},
    {"Add", 2, 2, Binary<Op::kAdd>},
    {"Sub", 2, 2, Binary<Op::kSub>},
    {"Mul", 2, 2, Binary<Op::kMul>},
    {"Div", 2, 2, Binary<Op::kDiv>},
    {"EQ", 2, 2, Binary<Op::kEqual>},
    {"NE", 2, 2, Binary<Op::kEqual>},
    {"LT", 2, 2, Binary<Op::kLess>},
    {"LE", 2, 2, Binary<Op::kLessOrEqual>},
    {"GT", 2, 2, Binary<Op::kGreater>},
    {"GE", 2, 2, Binary<Op::kGreaterOrEqual>},
    {"And", 2, 2, Binary<Op::kAnd>},
    {"Or", 2, 2, Binary<Op::kOr>},
    {"Xor", 2, 2, Binary<Op::kXor>},
    {"Pow", 1, 2, Pow},
    {"ReduceSum", 1, 1, Reduce<Op::kReduceSum>},
    {"ReduceMean", 1, 1, Reduce<Op::kReduceMean>},
    {"ReduceMax", 1, 1, Reduce<Op::kReduceMax>},
    {"ReduceMin", 1, 1, Reduce<Op::kReduceMin>},
    {"ReduceL1", 1, 1, Reduce<Op::kReduceL1>},
    {"ReduceL2", 1, 1, Reduce<Op::kReduceL2>},
    {"ReduceFrontSum", 1, 1, ReduceEnd<Op::kReduceSum>},
    {"ReduceFrontMean", 1, 1, ReduceEnd<Op::kReduceMean>},
    {"ReduceFrontMax", 1, 1, ReduceEnd<Op::kReduceMax>},
    {"ReduceBackSum", 1, 1, ReduceEnd<Op::kReduceSum>},
    {"ReduceBackMean", 1, 1, ReduceEnd<Op::kReduceMean>},
    {"ReduceBackMax", 1, 1, ReduceEnd<Op::kReduceMax>},
    {"SumElements", 1, 1, SumElements},
    {"ArgMax", 1, 1, ArgExtreme},
    {"ArgMin", 1, 1, ArgExtreme},
    {"Normalize", 1, 1, Normalize},
    {"DotProduct", 2, 2, DotProduct},
    {"Softmax", 1, 1, Softmax},
    {"BatchMatMul", 2, 2, BatchMatMul},
    {"MatMul", 2, 2, MatMul},
};

}  // namespace

absl::Span<const Translator> ArithmeticTranslators() { return kTranslators; }

}  // namespace graft::caffe2
