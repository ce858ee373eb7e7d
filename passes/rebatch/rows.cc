#include "graft/passes/rebatch/rows.h"

namespace graft::rebatch {

DimList RowMover::NewDims(Dims old, int axis) const {
  DimList dims(old.begin(), old.end());
  dims[axis] = Scaled(old[axis]);
  return dims;
}

Value* RowMover::Moved(const Rows& rows, Dims old, Place place) {
  const Dim count = math_.Product(old);
  const Dim from = OffsetOf(math_, rows.old, rows.place);
  const Dim to = OffsetOf(math_, old, place);
  Value* value = rows.value;
  if (!ProvablyEqual(from, to)) {
    if (!from.Is(1)) {
      value = sweep_.Reshaped(value, {from, size_, math_.ExactDiv(count, from)});
      value = sweep_.Transpose(value, {1, 0, 2});
    }
    if (!to.Is(1)) {
      value = sweep_.Reshaped(value, {size_, to, math_.ExactDiv(count, to)});
      value = sweep_.Transpose(value, {1, 0, 2});
    }
  }
  return sweep_.Reshaped(value, NewDims(old, place.axis));
}

Rows RowMover::Widened(const Rows& rows, int axis, Dim extent) {
  Rows wide = rows;
  wide.old.insert(wide.old.begin(), 1);
  wide.place = {0};
  wide.value = sweep_.Expanded(Moved(rows, wide.old, wide.place), axis + 1, extent);
  wide.old[axis + 1] = extent;
  return wide;
}

Value* RowMover::Spread(const Rows& rows, Place place, bool broadcasts) {
  if (!Repeats(sweep_, *rows.value, OffsetOf(math_, rows.old, place), old_size_)) return nullptr;
  const Dim extent = rows.old[place.axis];
  const bool is_alone = extent.Is(old_size_);
  Value* value = rows.value;
  int axis = place.axis;
  if (!is_alone) {
    DimList apart = rows.old;
    apart[axis] = math_.ExactDiv(extent, math_.Mul(place.outer, old_size_));
    apart.insert(apart.begin() + axis, {place.outer, old_size_});
    value = sweep_.Reshaped(value, apart);
    ++axis;
  }
  if (old_size_ != 1) value = sweep_.Slice(value, {0}, {1}, {axis});
  if (is_alone && broadcasts) return value;
  return sweep_.Reshaped(sweep_.Expanded(value, axis, size_), NewDims(rows.old, place.axis));
}

}  // namespace graft::rebatch
