#include "graft/passes/partition/padding.h"

#include "graft/ir/strings.h"
#include "graft/ops/views/operators.h"

namespace graft {
namespace {

// The node's name is what a runtime shows when the batch is too large.
Value* Zeros(Builder& builder, Value* shape, ElementType element, int64_t bound) {
  const Tensor& zero = TensorOfInts(builder.model(), element, {1}, {0});
  Value* zeros = builder.Add(Op::kConstantOfShape, {shape}, {attr::Value(zero)});
  zeros->producer()->set_name(StrCat("batch_must_be_at_most_", bound));
  return zeros;
}

}  // namespace

// int64[1]: the bound less the batch.
Value* Padder::SpareRows(Builder& builder) {
  if (spare_rows_ == nullptr) {
    Value* shape = builder.Add(Op::kShape, {&batch_.input()});
    Value* size = builder.Add(Op::kGather, {shape, builder.Int64List({0})});
    spare_rows_ = builder.Add(Op::kSub, {builder.Int64List({batch_.bound()}), size});
    spare_rows_->set_name(Stable("spare_rows"));
  }
  return spare_rows_;
}

// int64[1]: `factor` times the batch, by way of a tensor that cannot be made past the bound.
Value* Padder::RealRows(Builder& builder, int64_t factor) {
  if (const auto known = real_rows_.find(factor); known != real_rows_.end()) return known->second;
  Value* rows = nullptr;
  if (factor == 1) {
    Value* guard = Zeros(builder, SpareRows(builder), ElementType::kInt64, batch_.bound());
    Value* bound = builder.Int64List({batch_.bound()});
    rows = builder.Add(Op::kSub, {bound, builder.Add(Op::kShape, {guard})});
    rows->set_name(Stable("real_batch_size"));
  } else {
    rows = builder.Add(Op::kMul, {RealRows(builder, 1), builder.Int64List({factor})});
  }
  return real_rows_[factor] = rows;
}

Value* Padder::Pad(Builder& builder, Value& value) {
  // A value with one reader goes into one part.
  if (value.has_one_use()) return AddPadded(builder, value);
  Value*& padded = padded_[&value];
  if (padded == nullptr) padded = AddPadded(builder, value);
  return padded;
}

Value* Padder::AddPadded(Builder& builder, Value& value) {
  const BatchAxis batched = *batch_.AxisOf(&value);
  Value*& zeros = zeros_[&value.type()];
  if (zeros == nullptr) {
    IntList others = batch_.PaddedDims(value);
    IntList per_row(others.size(), 0);
    others[batched.axis] = 0;
    per_row[batched.axis] = batched.factor;
    Value* rows = builder.Add(Op::kMul, {SpareRows(builder), builder.Int64List(per_row)});
    Value* shape = builder.Add(Op::kAdd, {rows, builder.Int64List(others)});
    zeros = Zeros(builder, shape, value.type().element(), batch_.bound());
  }
  Value* padded = builder.Concat({&value, zeros}, batched.axis);
  padded->set_name(StrCat(value.name(), "_padded"));
  return padded;
}

Value* Padder::Trim(Builder& builder, Value& padded, const Value& original) {
  const BatchAxis batched = *batch_.AxisOf(&original);
  return builder.Add(Op::kSlice,
                     {&padded, builder.Int64List({0}), RealRows(builder, batched.factor),
                      builder.Int64List({batched.axis})});
}

}  // namespace graft
