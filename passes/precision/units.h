// A graph as a conversion between float types sees it: units that change their type as a whole.

#ifndef GRAFT_PASSES_PRECISION_UNITS_H_
#define GRAFT_PASSES_PRECISION_UNITS_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "graft/ir/model.h"
#include "graft/ops/inference.h"

namespace graft::precision {

// A constant with so many elements is a weight, which is worth Casts to have converted.
inline constexpr int64_t kLeastWeight = 1024;

// An input, or an output of a graph, that has the old type.
struct Operand {
  enum class Role : uint8_t {
    kFollows,  // It has its unit's type.
    kStays,    // It has the old type.
    kEither,   // Its unit takes it as it comes.
  };

  Value& value() const { return *use->value(); }

  Use* use;
  Role role = Role::kFollows;
  // Why it may not be rounded, if so.
  const char* exact_because = nullptr;
  // A mask that is too low for the new type, and is raised on the way there.
  bool is_raised = false;
};

struct Unit {
  enum class Kind : uint8_t {
    kNode,
    kPassage,    // One way into or out of the subgraphs of `node`.
    kLoopEntry,  // The passage of a carried value into a body: its first value, then its next.
    kPort,       // An input or an output of the model.
  };

  // Of a kNode that obeys its schema; otherwise kOther.
  Op op() const { return is_sound ? node->op() : Op::kOther; }
  // The first reason holds.
  void Keep(const char* reason) {
    if (kept_because == nullptr) kept_because = reason;
  }

  Kind kind = Kind::kNode;
  Node* node = nullptr;
  absl::InlinedVector<Operand, 3> operands;
  absl::InlinedVector<Value*, 1> results;  // Those that have its type.
  const char* kept_because = nullptr;
  bool is_sound = false;
  // It sums products of data, so its results are inexact in any type.
  bool is_layer = false;
  // It is converted unless it is kept, whatever Casts that takes.
  bool is_wanted = false;
  bool is_converted = false;
};

struct Units {
  static constexpr int kNone = -1;

  // kNone for a constant, and for a value that has the old type whatever happens.
  int ProducerOf(const Value& value) const {
    return value.id() < producers.size() ? producers[value.id()] : kNone;
  }

  ElementType from;
  ElementType to;
  std::vector<Unit> list;                 // Producers first, but for the way back in a loop.
  std::vector<int> producers;             // By Value::id.
  std::vector<std::pair<int, int>> ties;  // Units with no place for a Cast between them.
  bool has_new_type = false;              // Some node gives it already.
};

// For an inferred main graph. It keeps the units that the operator table or the graph's structure
// rules out, and leaves the ports to the caller.
Units FindUnits(Graph& graph, Inference& inference, ElementType from, ElementType to);

// Of a tensor, or of those in a sequence or an optional.
ElementType InnermostElement(const Type& type);
const Type& WithInnermost(TypePool& pool, const Type& type, ElementType element);

}  // namespace graft::precision

#endif  // GRAFT_PASSES_PRECISION_UNITS_H_
