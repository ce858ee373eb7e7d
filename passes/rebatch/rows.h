// Tensors that hold a batch, and moving it about within them.

#ifndef GRAFT_PASSES_REBATCH_ROWS_H_
#define GRAFT_PASSES_REBATCH_ROWS_H_

#include <cstdint>

#include "graft/passes/rebatch/factors.h"
#include "graft/passes/rebatch/sweep.h"

namespace graft::rebatch {

// A value with the dims that it had for the old batch. Along the batch's place, each sample has
// what the old model would compute for it.
struct Rows {
  bool has_batch() const { return place.axis >= 0; }

  Value* value = nullptr;
  DimList old;
  Place place;
  // The place was graft's choice among several that an old batch of 1 allows.
  bool is_chosen = false;
};

class RowMover {
 public:
  RowMover(Sweep& sweep, int64_t old_size, Dim size)
      : sweep_(sweep), math_(sweep.math()), old_size_(old_size), size_(size) {}

  // An old extent that holds the batch, for the new one.
  Dim Scaled(Dim old) const { return math_.Mul(math_.ExactDiv(old, old_size_), size_); }
  DimList NewDims(Dims old, int axis) const;
  // The batch has its axis to itself.
  bool IsAlone(const Rows& rows) const { return rows.old[rows.place.axis].Is(old_size_); }
  // The old extent of one step along the outer part of the batch's axis.
  Dim BlockOf(const Rows& rows) const {
    return math_.ExactDiv(rows.old[rows.place.axis], rows.place.outer);
  }

  // The same samples as if the old dims were `old`, which has as many elements, with the batch at
  // `place`. Any other order than that of `rows` needs an old batch of 1.
  Value* Moved(const Rows& rows, Dims old, Place place);
  // Repeats each sample along `axis`, whose old extent is 1.
  Rows Widened(const Rows& rows, int axis, Dim extent);
  // Copies a value that lacks the batch for each sample. Null if the old samples' copies differ.
  Value* Spread(const Rows& rows, Place place, bool broadcasts);

 private:
  Sweep& sweep_;
  DimMath math_;
  int64_t old_size_;
  Dim size_;
};

}  // namespace graft::rebatch

#endif  // GRAFT_PASSES_REBATCH_ROWS_H_
