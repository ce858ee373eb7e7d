// What is known of one version of an operator.

#ifndef GRAFT_OPS_SCHEMA_H_
#define GRAFT_OPS_SCHEMA_H_

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "graft/ir/op.h"

namespace graft {

class EvalContext;   // ops/eval_context.h
class ShapeContext;  // ops/shape_context.h

// Properties that rules ask about in place of listing operators.
using Traits = uint32_t;
// Element i of the one result depends only on element i of each input, after broadcasting. Clip
// and Cast are; Dropout, PRelu, Identity and the quantizing operators are not.
inline constexpr Traits kElementwise = 1 << 0;
// All inputs broadcast against each other as in NumPy. An elementwise operator without this trait
// has the shape of its first input, and any other input is a scalar argument.
inline constexpr Traits kBroadcasting = 1 << 1;
// Swapping its two inputs keeps every bit of the result.
inline constexpr Traits kCommutative = 1 << 2;
// Two runs may differ. Dropout is, in the versions that have a training mode.
inline constexpr Traits kRandom = 1 << 3;
// It must run even if its results are unused.
inline constexpr Traits kSideEffects = 1 << 4;
// One of the Reduce operators.
inline constexpr Traits kReduction = 1 << 5;

using ShapeRule = void (*)(ShapeContext& context);
using Evaluator = absl::Status (*)(EvalContext& context);

namespace internal {
// A row of the table of signatures.
struct SignatureIndex {
  constexpr SignatureIndex(uint16_t index = 0) : row(index) {}  // NOLINT(*-explicit-*)
  uint16_t row;
};
}  // namespace internal

struct OpSchema {
  std::string_view domain;
  std::string_view name;
  int since_version = 1;
  Traits traits = 0;
  // Of a registered operator; null if it has none. The standard ones' are found by their Op, so
  // that a program links them only if it infers or folds.
  ShapeRule shape_rule = nullptr;
  Evaluator evaluator = nullptr;

  // The rest describes a standard operator. A registered one leaves it as it is.
  Op op = Op::kOther;
  internal::SignatureIndex signature_index = {};
  bool is_deprecated = false;      // ONNX's checker refuses this version.
  bool has_function_body = false;  // ONNX defines it in terms of other operators.

  bool Has(Traits wanted) const { return (traits & wanted) == wanted; }
};

}  // namespace graft

#endif  // GRAFT_OPS_SCHEMA_H_
