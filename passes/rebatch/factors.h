// Where a factor of a tensor's extents lies, and whether the tensor varies along it.

#ifndef GRAFT_PASSES_REBATCH_FACTORS_H_
#define GRAFT_PASSES_REBATCH_FACTORS_H_

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "graft/passes/rebatch/sweep.h"

namespace graft::rebatch {

// The extent of `axis` is `outer` times the factor times what lies within it. In [49*batch, 96] the
// batch has the outer 49, and in [batch*49, 96] the outer 1.
struct Place {
  int axis = -1;
  Dim outer = 1;
};

// The product of all that lies outside the factor. Reshaping keeps it.
Dim OffsetOf(DimMath math, Dims dims, Place place);

// The places of a factor of `size` at `offset`, outermost first. Only a 1 can have several.
using Places = absl::InlinedVector<Place, 3>;
Places PlacesAt(DimMath math, Dims dims, Dim offset, Dim size);

// Before the changes, `value` had `size` equal copies along the factor at `offset`. Reads a
// constant up to the first difference.
bool Repeats(Sweep& sweep, const Value& value, Dim offset, int64_t size);

}  // namespace graft::rebatch

#endif  // GRAFT_PASSES_REBATCH_FACTORS_H_
