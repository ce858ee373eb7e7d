// Operators that make, move or reshape data.

#include <algorithm>

#include "graft/ir/caffe2/fills.h"
#include "graft/ops/caffe2/translation.h"
#include "graft/ops/views/operators.h"

namespace graft::caffe2 {
namespace {

Value* ShapeOf(const OpView& op, Value* value) { return op.out().Add(Op::kShape, {value}); }

absl::Status Copy(const OpView& op) {
  if (op.type() == "Dropout" && op.Int("is_test") == 0)
    return Unsupported("it is in training mode (is_test = 0)");
  return op.Result(op.out().Add(Op::kIdentity, {op.In(0)}));
}

absl::Status Shape(const OpView& op) {
  Value* shape = ShapeOf(op, op.In(0));
  const IntList axes = op.Ints("axes");
  return op.Result(axes.empty() ? shape
                                : op.out().Add(Op::kGather, {shape, op.out().Int64List(axes)}));
}

absl::Status Reshape(const OpView& op) {
  Translation& out = op.out();
  Value* target = op.num_inputs() == 2 ? out.Cast(op.In(1), ElementType::kInt64)
                                       : out.Int64List(op.Ints("shape"));
  GRAFT_RETURN_IF_ERROR(op.Result(out.Add(Op::kReshape, {op.In(0), target})));
  return op.Result(ShapeOf(op, op.In(0)), 1);
}

absl::Status Flatten(const OpView& op) {
  return op.Result(op.out().Add(Op::kFlatten, {op.In(0)}, {attr::Axis(op.Int("axis", 1))}));
}

absl::Status FlattenToVec(const OpView& op) { return op.Result(op.out().Reshape(op.In(0), {-1})); }

absl::Status Transpose(const OpView& op) {
  const IntList axes = op.Ints("axes");
  return op.Result(axes.empty() ? op.out().Add(Op::kTranspose, {op.In(0)})
                                : op.out().Transpose(op.In(0), axes));
}

absl::Status SqueezeOrExpand(const OpView& op) {
  IntList dims = op.Ints("dims");
  std::sort(dims.begin(), dims.end());
  dims.erase(std::unique(dims.begin(), dims.end()), dims.end());
  if (dims.empty()) return Invalid("it has no dims");
  return op.Result(op.type() == "Squeeze" ? op.out().Squeeze(op.In(0), dims)
                                          : op.out().Unsqueeze(op.In(0), dims));
}

// Only an explicit `axis` goes with `add_axis`.
bool Stacks(const OpView& op) { return op.Has("axis") && op.Int("add_axis") != 0; }

void DeduceStackedInputs(const OpView& op) {
  if (!Stacks(op)) return;
  const std::vector<Value*> inputs = op.Inputs();
  const auto known = std::find_if(inputs.begin(), inputs.end(),
                                  [](const Value* input) { return input->type().has_rank(); });
  if (known == inputs.end()) return;
  const Type& type = (*known)->type();
  for (Value* input : inputs) op.out().Assume(*input, type.element(), type.dims());
}

absl::Status Concat(const OpView& op) {
  Translation& out = op.out();
  GRAFT_ASSIGN_OR_RETURN(const int axis,
                         op.Axis("axis", op.IsNhwc() ? 3 : 1, op.Rank(0) + (Stacks(op) ? 1 : 0)));
  std::vector<Value*> parts = op.Inputs();
  std::vector<Value*> sizes;
  for (Value*& part : parts) {
    if (Stacks(op)) part = out.Unsqueeze(part, {axis});
    sizes.push_back(out.Add(Op::kShape, {part}, {attr::End(axis + 1), attr::Start(axis)}));
  }
  GRAFT_RETURN_IF_ERROR(op.Result(out.Concat(parts, axis)));
  return op.Result(out.Cast(out.Concat(sizes, 0), ElementType::kInt32), 1);
}

absl::Status Split(const OpView& op) {
  Translation& out = op.out();
  GRAFT_ASSIGN_OR_RETURN(const int axis, op.Axis("axis", op.IsNhwc() ? 3 : 1, op.Rank(0)));
  Value* sizes = op.num_inputs() == 2 ? out.Cast(op.In(1), ElementType::kInt64) : nullptr;
  if (sizes == nullptr && !op.Ints("split").empty()) sizes = out.Int64List(op.Ints("split"));
  const Node& split =
      out.AddNode(Op::kSplit, {op.In(0), sizes}, {attr::Axis(axis)}, NumListedOutputs(op.op()));
  for (Value* part : split.outputs()) {
    GRAFT_RETURN_IF_ERROR(op.Result(Stacks(op) ? out.Squeeze(part, {axis}) : part, part->index()));
  }
  return absl::OkStatus();
}

// A negative bound v stands for size + 1 + v.
absl::Status Slice(const OpView& op) {
  const std::optional<IntList> starts =
      op.num_inputs() > 1 ? ConstantInts(op.In(1)) : op.Ints("starts");
  const std::optional<IntList> ends =
      op.num_inputs() > 1 ? ConstantInts(op.In(2)) : op.Ints("ends");
  if (!starts || !ends) return Unsupported("its bounds are not constants");
  if (starts->size() != ends->size() || starts->size() > static_cast<size_t>(op.Rank(0))) {
    return Invalid("its starts and ends do not suit its input");
  }
  const auto position = [](int64_t bound) {
    return bound == -1 ? INT64_MAX : bound < 0 ? bound + 1 : bound;
  };
  IntList from;
  IntList to;
  IntList axes;
  for (size_t i = 0; i < starts->size(); ++i) {
    if ((*starts)[i] == 0 && (*ends)[i] == -1) continue;
    from.push_back(position((*starts)[i]));
    to.push_back(position((*ends)[i]));
    axes.push_back(static_cast<int64_t>(i));
  }
  return axes.empty() ? Copy(op) : op.Result(op.out().Slice(op.In(0), from, to, axes));
}

// A hint without a type is no float here.
void DeduceIndices(const OpView& op) {
  if (op.In(1)->type().has_rank()) op.out().Assume(*op.In(1), ElementType::kInt64, {});
}

absl::Status Tile(const OpView& op) {
  GRAFT_ASSIGN_OR_RETURN(const int axis, op.Axis("axis", 0, op.Rank(0)));
  IntList repeats(static_cast<size_t>(op.Rank(0)), 1);
  repeats[axis] = op.Int("tiles", 1);
  if (repeats[axis] < 0) return Invalid("its tiles are negative");
  return op.Result(op.out().Add(Op::kTile, {op.In(0), op.out().Int64List(repeats)}));
}

absl::Status Gather(const OpView& op) {
  if (op.Int("match_outer") != 0) return Unsupported("it has match_outer");
  const int64_t axis = op.type() == "BatchGather" ? 1 : op.Int("axis", 0);
  return op.Result(op.out().Add(Op::kGather, op.Inputs(), {attr::Axis(axis)}));
}

absl::Status GivenFill(const OpView& op) {
  const Arguments arguments = op.op().attributes();
  const ElementType element = ElementOfGivenFill(op.type(), arguments);
  if (element == ElementType::kUndefined) return Unsupported("its data type is unknown");
  GRAFT_ASSIGN_OR_RETURN(const Tensor* tensor,
                         TensorOfGivenFill(op.out().model(), element, arguments));
  return op.Result(op.out().Constant(*tensor));
}

absl::Status ConstantFill(const OpView& op) {
  Translation& out = op.out();
  const absl::StatusOr<const Tensor*> value =
      ValueOfConstantFill(out.model(), op.op().attributes());
  if (!value.ok()) return Unsupported(MessageOf(value.status()));
  Value* shape = out.Int64List(op.Ints(op.num_inputs() == 0 ? "shape" : "extra_shape"));
  if (op.num_inputs() == 1) {
    Value* head = op.Int("input_as_shape") != 0 ? out.Cast(op.In(0), ElementType::kInt64)
                                                : ShapeOf(op, op.In(0));
    shape = op.Has("extra_shape") ? out.Concat({head, shape}, 0) : head;
  }
  return op.Result(out.Add(Op::kConstantOfShape, {shape}, {attr::Value(**value)}));
}

constexpr Translator kTranslators[] = {
    {"Concat", 1, kAnyNumber, Concat, DeduceStackedInputs},
    {"Reshape", 1, 2, Reshape},
    {"Dropout", 1, 1, Copy},
    {"Copy", 1, 1, Copy},
    {"StopGradient", 1, 1, Copy},
    {"EnsureCPUOutput", 1, 1, Copy},
    {"Shape", 1, 1, Shape},
    {"Flatten", 1, 1, Flatten},
    {"FlattenToVec", 1, 1, FlattenToVec},
    {"Transpose", 1, 1, Transpose},
    {"Squeeze", 1, 1, SqueezeOrExpand},
    {"ExpandDims", 1, 1, SqueezeOrExpand},
    {"Split", 1, 2, Split},
    {"Slice", 1, 3, Slice},
    {"Gather", 2, 2, Gather, DeduceIndices},
    {"BatchGather", 2, 2, Gather, DeduceIndices},
    {"Tile", 1, 1, Tile},
    {"DepthConcat", 1, kAnyNumber, Concat, DeduceStackedInputs},
    {"DepthSplit", 1, 2, Split},
    {"ConstantFill", 0, 1, ConstantFill},
    {"GivenTensorFill", 0, 0, GivenFill},
    {"GivenTensorDoubleFill", 0, 0, GivenFill},
    {"GivenTensorIntFill", 0, 0, GivenFill},
    {"GivenTensorInt16Fill", 0, 0, GivenFill},
    {"GivenTensorInt64Fill", 0, 0, GivenFill},
    {"GivenTensorBoolFill", 0, 0, GivenFill},
    {"GivenTensorStringFill", 0, 0, GivenFill},
    {"GivenTensorByteStringToUInt8Fill", 0, 0, GivenFill},
    {"Int8GivenTensorFill", 0, 0, GivenFill},
    {"Int8GivenIntTensorFill", 0, 0, GivenFill},
};

}  // namespace

absl::Span<const Translator> MovementTranslators() { return kTranslators; }

}  // namespace graft::caffe2
