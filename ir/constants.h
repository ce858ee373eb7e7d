// Reading and making the small constants that operators take as arguments.

#ifndef GRAFT_IR_CONSTANTS_H_
#define GRAFT_IR_CONSTANTS_H_

#include <cstdint>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "graft/ir/model.h"

namespace graft {

using IntList = absl::InlinedVector<int64_t, 8>;
using DimList = absl::InlinedVector<Dim, 6>;
using NumberList = absl::InlinedVector<double, 4>;

// The elements of a tensor of bool or of integers of 8 to 64 bits. Nothing if it has another type,
// cannot be read, or holds a uint64 past the range. O(elements).
std::optional<IntList> IntsOf(const Tensor& tensor);
// Likewise for those types and the floats of 16 to 64 bits. Integers past 2^53 round.
std::optional<NumberList> NumbersOf(const Tensor& tensor);

// The same for a value. Nothing if it is null or not a constant.
std::optional<IntList> ConstantInts(const Value* value);
std::optional<NumberList> ConstantNumbers(const Value* value);
// The element of a constant that has exactly one, at any rank. O(1).
std::optional<int64_t> ConstantInt(const Value* value);
std::optional<double> ConstantNumber(const Value* value);

// An argument that newer opsets moved from an attribute to an input, from wherever the node has it.
// Empty if it has neither; nothing if the input is not a constant.
std::optional<IntList> IntsArgument(const Node& node, Attr attribute, size_t input);

// `axis` in [0, rank), where a negative one counts from the end; nothing if it is out of range.
inline std::optional<int> NormalizeAxis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) return std::nullopt;
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

// A tensor of one of the types that NumbersOf reads. Each element is converted to `element`, and
// must be in its range if that is an integer type.
const Tensor& TensorOfInts(Model& model, ElementType element, absl::Span<const int64_t> dims,
                           absl::Span<const int64_t> elements);
const Tensor& TensorOfNumbers(Model& model, ElementType element, absl::Span<const int64_t> dims,
                              absl::Span<const double> elements);

}  // namespace graft

#endif  // GRAFT_IR_CONSTANTS_H_
