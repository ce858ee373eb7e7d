// The type that a view for people puts beside a value.

#ifndef GRAFT_PRINTER_SYNTAX_SHOWN_TYPE_H_
#define GRAFT_PRINTER_SYNTAX_SHOWN_TYPE_H_

#include "graft/ir/graph.h"

namespace graft::syntax {

// The inferred type, unless only the declared one has a rank. Null if nothing is known.
inline const Type* ShownType(const Value& value) {
  const Type& inferred = value.type();
  const Type* declared = value.declared_type();
  if (declared != nullptr && declared->is_unknown()) declared = nullptr;
  if (inferred.is_unknown()) return declared;
  return !inferred.has_rank() && declared != nullptr && declared->has_rank() ? declared : &inferred;
}

}  // namespace graft::syntax

#endif  // GRAFT_PRINTER_SYNTAX_SHOWN_TYPE_H_
