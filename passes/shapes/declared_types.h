// Between what inference finds and what a file declares.

#ifndef GRAFT_PASSES_SHAPES_DECLARED_TYPES_H_
#define GRAFT_PASSES_SHAPES_DECLARED_TYPES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "graft/ir/model.h"
#include "graft/ops/inference.h"

namespace graft::internal {

// Spells inferred types as a file can hold them, where a dim is a number, a name or nothing.
class TypeSpeller {
 public:
  // Without `invents_symbols`, a dim that the inputs' symbols do not express is left unknown.
  TypeSpeller(Model& model, bool invents_symbols);

  // `declared`, which may be null, with all that `inferred` knows better.
  const Type* Declare(const Type& inferred, const Type* declared);

  // For a value that becomes an input or an output: what is inferred of it, or else declared.
  const Type& PortType(const Value& value);

  // Grows whenever a type holds a symbol of inference's that no earlier one did.
  int64_t num_unnamed_seen() const { return num_unnamed_seen_; }

 private:
  const Type& Spell(const Type& type);
  Dim Spell(Dim dim);
  Dim SpellOperation(const DimExpr& expr);
  Dim Invent();
  const Type& Merge(const Type& inferred, const Type& declared);

  TypePool& pool_;
  bool invents_symbols_;
  int64_t next_number_ = 0;
  int64_t num_unnamed_seen_ = 0;
  std::vector<uint32_t> invented_;     // Their ids, ascending.
  std::vector<bool> is_input_symbol_;  // By DimExpr::id, like the next.
  std::vector<Dim> dims_;
  std::vector<const Type*> types_;  // By Type::id.
};

// It could stand in an expression.
bool IsIdentifier(std::string_view name);

// No value can have both types.
bool Contradicts(const Type& inferred, const Type& declared);

// Why graft cannot reason about the node's operator, or empty.
struct Obstacle {
  std::string cause;
  bool is_fault = false;
};
Obstacle ObstacleAt(Inference& inference, const Node& node);

}  // namespace graft::internal

#endif  // GRAFT_PASSES_SHAPES_DECLARED_TYPES_H_
