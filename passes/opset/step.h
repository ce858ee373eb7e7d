// Carrying one node across one change of its operator.

#ifndef GRAFT_PASSES_OPSET_STEP_H_
#define GRAFT_PASSES_OPSET_STEP_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <variant>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "graft/ir/constants.h"
#include "graft/ir/model.h"
#include "graft/ops/bodies/bodies.h"
#include "graft/ops/bodies/formula.h"
#include "graft/ops/views/operators.h"
#include "graft/ops/views/traits.h"

namespace graft::internal {

// Why a node cannot be converted, as a literal; null if it was. A step that meets an obstacle must
// leave the node meaning what it did.
using Obstacle = const char*;
inline constexpr Obstacle kDone = nullptr;
inline constexpr Obstacle kUnknownRank = "the rank of its input is unknown";
inline constexpr Obstacle kUnknownElement = "its element type is unknown";

// What steps ask of the converter.
class StepHost {
 public:
  virtual ~StepHost() = default;

  // A node like `original`, with copies of its subgraphs, in the spelling of `opset`.
  virtual Node& Remake(const Node& original, Builder::Inputs inputs, int64_t opset) = 0;
  virtual const Contents* ContentsOf(Value& value) = 0;
  // The attribute that `reference` names has a value in every call of the node's function.
  virtual bool IsAlwaysBound(const Node& node, const Attribute& reference) = 0;
  // Asks for a conversion that may differ on empty tensors. If it may, the user hears `notice`.
  virtual bool MayAssume(std::string_view notice) = 0;
};

// A step either edits its node in place, keeping the meaning of each result, or adds nodes with `f`
// and calls Replace. The node meets its signature on the side that it comes from.
class Step {
 public:
  Step(Node& subject, const Formula& formula, StepHost& converter, int64_t newer_opset)
      : node(subject), f(formula), host(converter), opset(newer_opset) {}

  // Read attributes through this or a view of the step: if one is a reference, the step does not
  // count.
  const Attribute* Find(Attr key);
  void Set(const Attribute& attribute) const { node.SetAttribute(attribute); }

  Value* x() const { return node.input(0); }
  // The elements of an input, if they are the same in every run. Empty if it is absent.
  std::optional<IntList> Known(size_t input) const;

  // The node as it is now, on other inputs, in the spelling of `opset`.
  Node& Remake(Builder::Inputs inputs) const { return host.Remake(node, inputs, opset); }
  Obstacle Replace(Results results) {
    replacement = std::move(results);
    return kDone;
  }

  // Replaces each result by what `adapt` makes of that of `remade`, given its index.
  Obstacle ReplaceEach(const Node& remade, absl::FunctionRef<Value*(Value*, size_t)> adapt);

  Node& node;
  const Formula& f;
  StepHost& host;
  const int64_t opset;   // The one that brought the change.
  int64_t from = opset;  // One in whose spelling the node arrives.

  Results replacement;
  const char* warning = nullptr;  // Why the results may change after all, as a literal.
  Attr unbound = Attr::kOther;    // A reference that the step has tried to read.
};

// Lets a step make a view of its node as it arrived: `SoftmaxOp(step)`.
inline ViewSource ViewSourceOf(Step& step) {
  return {&step.node, step.from, &step,
          [](void* self, Attr key) { return static_cast<Step*>(self)->Find(key); },
          [](void* self, size_t input) { return static_cast<Step*>(self)->Known(input); }};
}

inline bool AreAll(IntSpan numbers, int64_t wanted) {
  return std::all_of(numbers.begin(), numbers.end(), [&](int64_t each) { return each == wanted; });
}
inline bool IsUsed(const Value* result) { return result != nullptr && !result->is_unused(); }
Results InputsOf(const Node& node);
// None of them is absent afterwards.
void SetNumResults(Node& node, size_t count);

// What `opset` changed about an operator, or about those with one of some traits that have a
// version there. A function is null where nothing is to be done beyond what the signatures tell: a
// new attribute at its default is dropped, and any other attribute, input or type that the older
// version lacks is in the way. At the opset that brought the operator, `lower` replaces the node.
struct Change {
  using Apply = Obstacle (*)(Step& step);

  std::variant<Op, Traits> subject;
  int opset;
  Apply raise;
  Apply lower;
};

absl::Span<const Change> ArgumentChanges();
absl::Span<const Change> NegativeChanges();
absl::Span<const Change> LayerChanges();
absl::Span<const Change> ControlFlowChanges();
absl::Span<const Change> MeaningChanges();
absl::Span<const Change> TypeChanges();
absl::Span<const Change> ResizeChanges();

// `op` has a version in `opset`, or ends there. Null if there is nothing to do.
const Change* FindChange(Op op, int64_t opset);

// Replaces a node that has an input of a type that the step's opset does not admit.
Obstacle AvoidType(Step& step, size_t input);

}  // namespace graft::internal

#endif  // GRAFT_PASSES_OPSET_STEP_H_
