#include "graft/ir/caffe2/fills.h"

#include <algorithm>
#include <cctype>
#include <iterator>
#include <string>
#include <vector>

#include "graft/ir/constants.h"
#include "graft/ir/status.h"

namespace graft::caffe2 {
namespace {

using E = ElementType;

// By Caffe2's number. 3 is BYTE, which is deprecated, and 11 is unused.
constexpr E kDataTypes[] = {E::kUndefined, E::kFloat,     E::kInt32,   E::kUndefined, E::kString,
                            E::kBool,      E::kUint8,     E::kInt8,    E::kUint16,    E::kInt16,
                            E::kInt64,     E::kUndefined, E::kFloat16, E::kDouble};

constexpr std::pair<std::string_view, E> kGivenFills[] = {
    {"GivenTensorFill", E::kFloat},        {"GivenTensorDoubleFill", E::kDouble},
    {"GivenTensorIntFill", E::kInt32},     {"GivenTensorInt64Fill", E::kInt64},
    {"GivenTensorInt16Fill", E::kInt16},   {"GivenTensorBoolFill", E::kBool},
    {"GivenTensorStringFill", E::kString}, {"GivenTensorByteStringToUInt8Fill", E::kUint8},
    {"Int8GivenTensorFill", E::kUint8},    {"Int8GivenIntTensorFill", E::kInt32},
};

absl::Status CheckCount(size_t found, int64_t wanted) {
  if (found == static_cast<uint64_t>(wanted)) return absl::OkStatus();
  return Invalid("it has ", found, " values of the right kind, but its shape needs ", wanted);
}

}  // namespace

const Attribute* FindArgument(Arguments arguments, std::string_view name) {
  const auto is_it = [name](const Attribute& argument) { return argument.name() == name; };
  const Attribute* found = std::find_if(arguments.begin(), arguments.end(), is_it);
  return found != arguments.end() ? found : nullptr;
}

ElementType ElementOfDataType(int64_t data_type) {
  return kDataTypes[static_cast<uint64_t>(data_type) < std::size(kDataTypes) ? data_type : 0];
}

int64_t DataTypeOf(ElementType element) {
  const E* found = std::find(std::begin(kDataTypes), std::end(kDataTypes), element);
  return found != std::end(kDataTypes) ? found - std::begin(kDataTypes) : 0;
}

ElementType ElementOfArgument(const Attribute& argument) {
  if (argument.kind() != Attribute::Kind::kString) return ElementOfDataType(argument.i());
  std::string name(argument.s());
  for (char& letter : name)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const ElementType element = ElementTypeNamed(name).value_or(E::kUndefined);
  return DataTypeOf(element) != 0 ? element : E::kUndefined;
}

ElementType ElementOfGivenFill(std::string_view type, Arguments arguments) {
  const Attribute* dtype = type == "GivenTensorFill" ? FindArgument(arguments, "dtype") : nullptr;
  if (dtype != nullptr) return ElementOfArgument(*dtype);
  for (const auto& [name, element] : kGivenFills) {
    if (name == type) return element;
  }
  return E::kUndefined;
}

absl::StatusOr<absl::Span<const int64_t>> ShapeOfFill(Arguments arguments) {
  const Attribute* shape = FindArgument(arguments, "shape");
  if (shape == nullptr) return absl::Span<const int64_t>();
  if (!CountElements(shape->ints())) return Invalid("its shape is negative or past the limits");
  return shape->ints();
}

absl::StatusOr<const Tensor*> TensorOfGivenFill(Model& model, ElementType element,
                                                Arguments arguments) {
  GRAFT_ASSIGN_OR_RETURN(const absl::Span<const int64_t> dims, ShapeOfFill(arguments));
  const int64_t count = *CountElements(dims);
  const Attribute* found = FindArgument(arguments, "values");
  const Attribute values = found != nullptr ? *found : Attribute::Undefined("values");
  if (element == E::kString) {
    GRAFT_RETURN_IF_ERROR(CheckCount(values.strings().size(), count));
    TensorSpec spec;
    spec.element = element;
    spec.dims = dims;
    spec.strings = values.CopyTo(model.arena()).strings();
    return &model.NewTensor(spec);
  }
  if (element == E::kUint8 && values.ints().empty()) {
    const std::string_view bytes = values.strings().size() == 1 ? values.strings()[0] : values.s();
    GRAFT_RETURN_IF_ERROR(CheckCount(bytes.size(), count));
    return &model.NewTensor(element, dims, bytes.data());
  }
  if (!IsFloat(element)) {
    GRAFT_RETURN_IF_ERROR(CheckCount(values.ints().size(), count));
    return &TensorOfInts(model, element, dims, values.ints());
  }
  GRAFT_RETURN_IF_ERROR(CheckCount(values.floats().size(), count));
  if (element == E::kFloat) return &model.NewTensor(element, dims, values.floats().data());
  return &TensorOfNumbers(model, element, dims,
                          std::vector<double>(values.floats().begin(), values.floats().end()));
}

absl::StatusOr<const Tensor*> ValueOfConstantFill(Model& model, Arguments arguments) {
  const Attribute* value = FindArgument(arguments, "value");
  const Attribute* dtype = FindArgument(arguments, "dtype");
  const bool is_int = value != nullptr && value->kind() == Attribute::Kind::kInt;
  const ElementType element = dtype != nullptr ? ElementOfArgument(*dtype)
                              : is_int         ? E::kInt64
                                               : E::kFloat;
  if (BitsOf(element) == 0) return Invalid("its data type is not a number");
  if (value == nullptr || is_int)
    return &TensorOfInts(model, element, {1}, {is_int ? value->i() : 0});
  if (!IsFloat(element) || value->kind() != Attribute::Kind::kFloat)
    return Invalid("its value is not of its data type");
  return &TensorOfNumbers(model, element, {1}, {value->f()});
}

}  // namespace graft::caffe2
