// Combining what is known of types.

#ifndef GRAFT_OPS_INFER_TYPE_LATTICE_H_
#define GRAFT_OPS_INFER_TYPE_LATTICE_H_

#include <string_view>

#include "absl/functional/function_ref.h"
#include "graft/ir/type.h"

namespace graft::internal {

// Of two dims that are equal in every run: numbers are best, then what the inputs' symbols express,
// then short expressions.
bool IsBetterKnown(Dim a, Dim b);

// Exporters give these names to all dynamic dims alike.
bool IsPlaceholder(std::string_view name);

// `type` without riders and with `map` applied to its dims, inner types' too.
const Type& MapDims(TypePool& pool, const Type& type, absl::FunctionRef<Dim(Dim)> map);

// Only the kinds and element types.
const Type& WithoutShape(TypePool& pool, const Type& type);

// What holds of a value that has one type or the other.
const Type& Join(TypePool& pool, const Type& a, const Type& b);

// What holds of a value that has both types. `old` wins ties and contradictions.
const Type& Meet(TypePool& pool, const Type& old, const Type& found);
const Contents* Meet(TypePool& pool, const Contents* old, const Contents* found);

}  // namespace graft::internal

#endif  // GRAFT_OPS_INFER_TYPE_LATTICE_H_
