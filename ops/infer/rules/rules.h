// The shape rules of the standard operators, and what several families share.

#ifndef GRAFT_OPS_INFER_RULES_RULES_H_
#define GRAFT_OPS_INFER_RULES_RULES_H_

#include <cstdint>
#include <optional>

#include "graft/ops/infer/rules/view_source.h"
#include "graft/ops/schema.h"
#include "graft/ops/shape_context.h"
#include "graft/ops/views/operators.h"

namespace graft::internal {

// Null if there is none. The engine itself handles the operators that have subgraphs.
ShapeRule ShapeRuleOf(const OpSchema& schema);

// Each gives the rule of an operator in its family, or null.
ShapeRule ElementwiseRule(Op op);
ShapeRule ReshapingRule(Op op);
ShapeRule IndexingRule(Op op);
ShapeRule GeneratorRule(Op op);
ShapeRule LinearAlgebraRule(Op op);
ShapeRule WindowRule(Op op);
ShapeRule NetworkRule(Op op);
ShapeRule SequenceRule(Op op);
ShapeRule MlRule(Op op);

// The first result has the shape of the first input.
void SameShape(ShapeContext& context);
// The first result has the shape that all inputs broadcast to.
void BroadcastShape(ShapeContext& context);
// Sets the first result's shape to that of the matrix product of two inputs.
void MatMulShape(ShapeContext& context, const Type& a, const Type& b);

inline DimList DimsOf(const Type& type) { return {type.dims().begin(), type.dims().end()}; }

// The elements of a list, from the attribute or the input. Nothing if their number is unknown.
std::optional<DimList> ListOf(const ShapeContext& context, Argument argument);
// The element type that an integer attribute names. Unlike a view, it reports one that is invalid.
ElementType ElementAttr(ShapeContext& context, Attr name, ElementType fallback);

// A mask of `axes`, which must be distinct and in range for `rank`.
std::optional<uint64_t> AxisMask(ShapeContext& context, absl::Span<const int64_t> axes, int rank);
inline bool HasAxis(uint64_t mask, size_t axis) { return (mask >> axis & 1) != 0; }

// a / b, rounded up.
Dim CeilDiv(const DimMath& math, Dim a, int64_t b);
// a / b, where a run fails unless that is whole.
Dim Quotient(ShapeContext& context, Dim a, Dim b);
// max(dim, 0)
Dim AtLeastZero(const ShapeContext& context, Dim dim);

// `dims` as numbers, if a tensor of that shape is small enough to have contents.
std::optional<IntList> SmallShape(Dims dims);
// How far apart a row-major tensor's elements are along each axis.
IntList StridesOf(absl::Span<const int64_t> shape);
// The elements of a small tensor of `shape`, of which that at index i is source[offset +
// i·strides].
DimList StridedCopy(Dims source, absl::Span<const int64_t> shape, absl::Span<const int64_t> strides,
                    int64_t offset = 0);
// The elements of an input, broadcast to a small shape that it suits.
DimList BroadcastElements(const ShapeContext& context, size_t index,
                          absl::Span<const int64_t> shape);

}  // namespace graft::internal

#endif  // GRAFT_OPS_INFER_RULES_RULES_H_
