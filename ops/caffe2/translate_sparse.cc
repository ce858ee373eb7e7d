// Operators on bags of indices, where `lengths` says how many each example has.

#include "graft/ir/access.h"
#include "graft/ops/caffe2/translation.h"

namespace graft::caffe2 {
namespace {

using E = ElementType;

// A quantized row ends in its scale and its bias, as floats.
constexpr int64_t kRowTrailerBytes = 8;

bool HasWord(const OpView& op, std::string_view word) {
  return op.type().find(word) != std::string_view::npos;
}

// The inputs are the table, the weights if there are any, the indices and the lengths.
void DeduceBags(const OpView& op) {
  Translation& out = op.out();
  Value& indices = *op.In(op.num_inputs() - 2);
  out.Assume(indices, E::kInt64, {indices.type().has_rank() ? Dim() : out.NewSequence()});
  out.Assume(*op.In(op.num_inputs() - 1), E::kInt32, {out.batch()});
  if (op.num_inputs() == 4) out.Assume(*op.In(1), E::kFloat, {indices.type().dim(0)});
}

void DeduceLengths(const OpView& op) {
  op.out().Assume(*op.In(op.num_inputs() - 1), E::kInt32, {op.out().batch()});
}

// The float in the four bytes from column `first` of each row, as [rows,1]. ONNX has no cast of
// bits at this opset, so the fields are taken apart as doubles, which is exact.
Value* FloatInColumns(Translation& out, Value* rows, int64_t first) {
  const auto number = [&](double value) { return out.Scalar(E::kDouble, value); };
  const auto byte = [&](int64_t i) {
    return out.Cast(out.Slice(rows, {first + i}, {first + i + 1}, {1}), E::kDouble);
  };
  const auto times = [&](Value* value, double factor) {
    return out.Add(Op::kMul, {value, number(factor)});
  };
  const auto top_bit = [&](Value* value) {
    return out.Cast(out.Add(Op::kGreater, {value, number(127)}), E::kDouble);
  };
  Value* third = byte(2);
  Value* fourth = byte(3);
  Value* low_exponent_bit = top_bit(third);
  Value* is_negative = top_bit(fourth);
  Value* exponent =
      out.Add(Op::kSum, {times(fourth, 2), times(is_negative, -256), low_exponent_bit});
  Value* significand = out.Add(Op::kSum, {byte(0), times(byte(1), 0x1p8), times(third, 0x1p16),
                                          times(low_exponent_bit, -0x1p23),
                                          times(out.Add(Op::kMin, {exponent, number(1)}), 0x1p23)});
  Value* power = out.Add(Op::kSub, {out.Add(Op::kMax, {exponent, number(1)}), number(150)});
  Value* magnitude = out.Add(Op::kMul, {significand, out.Add(Op::kPow, {number(2), power})});
  return out.Cast(
      out.Add(Op::kMul, {magnitude, out.Add(Op::kSub, {number(1), times(is_negative, 2)})}),
      E::kFloat);
}

absl::StatusOr<Value*> Dequantize(Translation& out, Value* rows) {
  const Dim width = rows->type().dim(1);
  if (rows->type().element() != E::kUint8 || !width.is_number() ||
      width.number() <= kRowTrailerBytes) {
    return Invalid("its table is not rows of bytes with a scale and a bias");
  }
  const int64_t count = width.number() - kRowTrailerBytes;
  Value* levels = out.Cast(out.Slice(rows, {0}, {count}, {1}), E::kFloat);
  Value* scaled = out.Add(Op::kMul, {levels, FloatInColumns(out, rows, count)});
  return out.Add(Op::kAdd, {scaled, FloatInColumns(out, rows, count + 4)});
}

// int64[bags,1]: where each bag ends in the list of indices.
Value* EndsOf(Translation& out, Value* lengths) {
  return out.Unsqueeze(out.Add(Op::kCumSum, {lengths, out.Int64Scalar(0)}), {1});
}

Value* PositionsBelow(Translation& out, Value* count) {
  return out.Add(Op::kRange, {out.Int64Scalar(0), count, out.Int64Scalar(1)});
}

// A mask of which of `count` rows is in which bag, times the rows. Those past the last bag are in
// none.
absl::Status SumBags(const OpView& op, Value* rows, Value* count) {
  Translation& out = op.out();
  if (rows->type().element() != E::kFloat) rows = out.Cast(rows, E::kFloat);
  if (HasWord(op, "Weighted")) rows = out.Add(Op::kMul, {rows, out.Unsqueeze(op.In(1), {1})});

  Value* lengths = out.Cast(op.In(op.num_inputs() - 1), E::kInt64);
  Value* counts = out.Unsqueeze(lengths, {1});
  Value* ends = EndsOf(out, lengths);
  Value* positions = PositionsBelow(out, count);
  Value* has_begun = out.Add(Op::kGreaterOrEqual, {positions, out.Add(Op::kSub, {ends, counts})});
  Value* is_in_bag = out.Add(Op::kAnd, {has_begun, out.Add(Op::kLess, {positions, ends})});
  Value* sums = out.Add(Op::kMatMul, {out.Cast(is_in_bag, E::kFloat), rows});
  if (!HasWord(op, "Mean")) return op.Result(sums);
  return op.Result(out.Add(
      Op::kDiv, {sums, out.Cast(out.Add(Op::kMax, {counts, out.Int64Scalar(1)}), E::kFloat)}));
}

absl::Status SparseLengths(const OpView& op) {
  Translation& out = op.out();
  Value* indices = op.In(op.num_inputs() - 2);
  Value* lengths = op.In(op.num_inputs() - 1);
  if (op.Rank(0) != 2) return Unsupported("its table is not a matrix");
  if (indices->type().rank() != 1 || lengths->type().rank() != 1)
    return Invalid("its indices and lengths must be lists");
  Value* rows = out.Add(Op::kGather, {op.In(0), indices});
  if (HasWord(op, "Fused8BitRowwise")) {
    GRAFT_ASSIGN_OR_RETURN(rows, Dequantize(out, rows));
  }
  return SumBags(op, rows, out.Add(Op::kSize, {indices}));
}

// The inputs are the rows, the weights if there are any, and the lengths.
absl::Status DenseLengths(const OpView& op) {
  Translation& out = op.out();
  Value* rows = op.In(0);
  if (op.Rank(0) != 2 || rows->type().element() != E::kFloat) {
    return Unsupported("its data is not a matrix of floats");
  }
  if (op.Rank(op.num_inputs() - 1) != 1) return Invalid("its lengths must be a list");
  return SumBags(op, rows, out.Add(Op::kGather, {out.Add(Op::kShape, {rows}), out.Int64Scalar(0)}));
}

// Each position, less the lengths of the bags that end at or before it.
absl::Status LengthsRangeFill(const OpView& op) {
  Translation& out = op.out();
  if (op.Rank(0) != 1) return Invalid("its lengths must be a list");
  Value* lengths = out.Cast(op.In(0), E::kInt64);
  Value* positions = PositionsBelow(out, out.Reduce(Op::kReduceSum, lengths, {0}, false));
  Value* is_past =
      out.Cast(out.Add(Op::kGreaterOrEqual, {positions, EndsOf(out, lengths)}), E::kInt64);
  Value* skipped = out.Reduce(
      Op::kReduceSum, out.Add(Op::kMul, {is_past, out.Unsqueeze(lengths, {1})}), {0}, false);
  Value* result = out.Cast(out.Add(Op::kSub, {positions, skipped}), E::kInt32);
  Access::SetType(*result, out.types().Tensor(E::kInt32, {out.NewSequence()}));
  return op.Result(result);
}

constexpr Translator kTranslators[] = {
    {"SparseLengthsSum", 3, 3, SparseLengths, DeduceBags},
    {"SparseLengthsMean", 3, 3, SparseLengths, DeduceBags},
    {"SparseLengthsWeightedSum", 4, 4, SparseLengths, DeduceBags},
    {"SparseLengthsSumFused8BitRowwise", 3, 3, SparseLengths, DeduceBags},
    {"SparseLengthsMeanFused8BitRowwise", 3, 3, SparseLengths, DeduceBags},
    {"SparseLengthsWeightedSumFused8BitRowwise", 4, 4, SparseLengths, DeduceBags},
    {"LengthsSum", 2, 2, DenseLengths, DeduceLengths},
    {"LengthsMean", 2, 2, DenseLengths, DeduceLengths},
    {"LengthsWeightedSum", 3, 3, DenseLengths, DeduceLengths},
    {"LengthsRangeFill", 1, 1, LengthsRangeFill, DeduceLengths},
};

}  // namespace

absl::Span<const Translator> SparseTranslators() { return kTranslators; }

}  // namespace graft::caffe2
