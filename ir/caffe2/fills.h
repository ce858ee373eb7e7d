// Caffe2's data types, and the tensors that its fill operators spell.

#ifndef GRAFT_IR_CAFFE2_FILLS_H_
#define GRAFT_IR_CAFFE2_FILLS_H_

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/ir/model.h"

namespace graft::caffe2 {

using Arguments = absl::Span<const Attribute>;

const Attribute* FindArgument(Arguments arguments, std::string_view name);

// Caffe2 numbers its data types unlike ONNX. kUndefined and 0 stand for one that the other lacks.
ElementType ElementOfDataType(int64_t data_type);
int64_t DataTypeOf(ElementType element);
// From a number, or from a name such as "float" or "INT32".
ElementType ElementOfArgument(const Attribute& argument);

// What a GivenTensor...Fill or an Int8Given...Fill makes; kUndefined for any other operator.
ElementType ElementOfGivenFill(std::string_view type, Arguments arguments);
// The argument `shape`, which is absent for a scalar. It is within the limits.
absl::StatusOr<absl::Span<const int64_t>> ShapeOfFill(Arguments arguments);
// The data of such a fill, copied into `model`.
absl::StatusOr<const Tensor*> TensorOfGivenFill(Model& model, ElementType element,
                                                Arguments arguments);
// The value of a ConstantFill, as a list of one.
absl::StatusOr<const Tensor*> ValueOfConstantFill(Model& model, Arguments arguments);

}  // namespace graft::caffe2

#endif  // GRAFT_IR_CAFFE2_FILLS_H_
