#include "graft/serialization/caffe2/weights.h"

#include <algorithm>
#include <cstring>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/caffe2/fills.h"
#include "graft/serialization/caffe2/fields.h"
#include "graft/serialization/caffe2/op_reader.h"
#include "graft/serialization/wire/read_context.h"

namespace graft::caffe2 {
namespace {

// Elements of `width` bytes that lie `stride` apart. A stride of 0 repeats one.
class StridedBlob final : public Blob {
 public:
  StridedBlob(std::shared_ptr<const void> owner, const char* first, size_t width, size_t stride)
      : owner_(std::move(owner)), first_(first), width_(width), stride_(stride) {}

  absl::Status Read(uint64_t offset, absl::Span<char> out) const override {
    const char* element = first_ + offset / width_ * stride_;
    for (size_t skip = offset % width_; !out.empty(); element += stride_, skip = 0) {
      const size_t count = std::min(width_ - skip, out.size());
      if (count == sizeof(float)) {
        std::memcpy(out.data(), element + skip, sizeof(float));  // Compiles to one move.
      } else {
        std::memcpy(out.data(), element + skip, count);
      }
      out.remove_prefix(count);
    }
    return absl::OkStatus();
  }

 private:
  std::shared_ptr<const void> owner_;
  const char* first_;
  size_t width_;
  size_t stride_;
};

bool IsRandomFloatFill(std::string_view type) {
  return type == "XavierFill" || type == "MSRAFill" || type == "GaussianFill" ||
         type == "UniformFill";
}

// What the operator leaves in its one output, as far as its arguments say.
absl::StatusOr<Weight> Evaluate(const OpFields& op, const std::shared_ptr<const Image>& image,
                                Model& model) {
  Weight weight;
  const ElementType given = ElementOfGivenFill(op.type, op.arguments);
  const bool is_constant_fill = op.type == "ConstantFill";
  if (!op.inputs.empty() || op.outputs.size() != 1 ||
      (given == ElementType::kUndefined && !is_constant_fill && !IsRandomFloatFill(op.type))) {
    return weight;
  }
  TensorSpec spec;
  GRAFT_ASSIGN_OR_RETURN(spec.dims, ShapeOfFill(op.arguments));
  if (IsRandomFloatFill(op.type)) {
    weight.type = &model.types().StaticTensor(ElementType::kFloat, spec.dims);
    return weight;
  }
  if (is_constant_fill) {
    const absl::StatusOr<const Tensor*> value = ValueOfConstantFill(model, op.arguments);
    if (!value.ok()) return weight;
    const auto bytes = std::make_shared<std::string>((*value)->resident(), (*value)->byte_size());
    spec.element = (*value)->element();
    spec.blob = std::make_shared<StridedBlob>(bytes, bytes->data(), bytes->size(), 0);
    weight.data = &model.NewTensor(spec);
  } else if (!op.encoded_floats.empty()) {
    const size_t count = op.encoded_floats.size() / kUnpackedFloatBytes;
    if (CountElements(spec.dims) != static_cast<int64_t>(count)) {
      return Invalid("it has ", count, " values, but its shape needs ", *CountElements(spec.dims));
    }
    spec.element = ElementType::kFloat;
    spec.blob = std::make_shared<StridedBlob>(image, op.encoded_floats.data() + 1, sizeof(float),
                                              kUnpackedFloatBytes);
    weight.data = &model.NewTensor(spec);
  } else {
    GRAFT_ASSIGN_OR_RETURN(weight.data, TensorOfGivenFill(model, given, op.arguments));
  }
  weight.type = &weight.data->type();
  return weight;
}

}  // namespace

absl::StatusOr<std::vector<Weight>> ReadWeights(const std::shared_ptr<const Image>& image,
                                                Model& model) {
  ReadContext context(model, image);
  std::vector<Weight> weights;
  absl::flat_hash_map<std::string_view, size_t> positions;
  OpFields op;
  wire::Reader reader = context.OpenRoot();
  while (const uint32_t tag = reader.Next()) {
    if (tag != wire::BytesTag(NetField::kOp)) {
      reader.Skip(tag);
      continue;
    }
    Arena scratch;
    const wire::Reader message = reader.Message();
    ReadOp(message, scratch, /*leave_floats_encoded=*/true, op);
    if (!op.encoded_floats.empty() &&
        ElementOfGivenFill(op.type, op.arguments) != ElementType::kFloat) {
      ReadOp(message, scratch, /*leave_floats_encoded=*/false, op);
    }
    if (context.failed()) break;
    // A nested net may write any blob.
    if (!op.nets.empty()) {
      for (Weight& earlier : weights) earlier = {earlier.name};
    }
    const absl::StatusOr<Weight> weight = Evaluate(op, image, model);
    if (!weight.ok())
      return Within(StrCat("the ", Printable(op.type), " of ", Quoted(op.outputs[0])),
                    weight.status());
    for (const std::string_view name : op.outputs) {
      const auto [position, is_new] = positions.try_emplace(name, weights.size());
      if (is_new) weights.emplace_back();
      weights[position->second] = {name, weight->data, weight->type};
    }
  }
  if (context.failed()) return context.status();
  return weights;
}

}  // namespace graft::caffe2
