// Walking over arrays and moving their elements, whatever the type.

#ifndef GRAFT_OPS_EVAL_STRIDES_H_
#define GRAFT_OPS_EVAL_STRIDES_H_

#include <array>
#include <cstdint>
#include <cstring>

#include "absl/container/inlined_vector.h"
#include "graft/ops/eval/kernel.h"

namespace graft::eval {

// Of a row-major array, in elements.
IntList StridesOf(Ints dims);
// Widens `dims` to what it and `other` broadcast to. False if they do not.
bool Broadcast(Ints other, IntList& dims);
bool BroadcastsTo(Ints dims, Ints target);
// The strides that read an array of `dims` as one of `target`, which it broadcasts to.
IntList BroadcastStrides(Ints dims, Ints target);

// Steps through the positions of a shape in row-major order, with an offset into each of up to
// three arrays. It merges axes that all of them hold contiguously.
class Walker {
 public:
  static constexpr size_t kMaxArrays = 3;
  struct Axis {
    int64_t size = 1;
    std::array<int64_t, kMaxArrays> strides = {};
    int64_t position = 0;
  };

  // Each list of strides is as long as `dims`, or is empty for an array that is not there.
  Walker(Ints dims, Ints first, Ints second = {}, Ints third = {});

  int64_t offset(size_t array = 0) const { return offsets_[array]; }
  // After the last position it starts again.
  void Next() {
    for (size_t i = axes_.size(); i-- > 0;) {
      Axis& axis = axes_[i];
      const bool wraps = ++axis.position == axis.size;
      const int64_t moves = wraps ? 1 - axis.size : 1;
      for (size_t k = 0; k < kMaxArrays; ++k) offsets_[k] += moves * axis.strides[k];
      if (!wraps) return;
      axis.position = 0;
    }
  }

  // Before the first step, these take an axis out of the walk, for the caller to loop over. If
  // there is no such axis they give one of size 1.
  Axis TakeInnermost();
  Axis TakeContiguousInFirst();

 private:
  absl::InlinedVector<Axis, 6> axes_;
  std::array<int64_t, kMaxArrays> offsets_ = {};
};

// Advances `position` within `dims` in row-major order, and starts again after the last.
inline void NextPosition(Ints dims, IntList& position) {
  for (size_t i = dims.size(); i-- > 0 && ++position[i] == dims[i];) position[i] = 0;
}

inline void CopyElements(const Array& from, int64_t source, const MutableArray& to, int64_t target,
                         int64_t count = 1) {
  std::memcpy(to.writable<char>() + target * to.width, from.data + source * to.width,
              static_cast<size_t>(count * to.width));
}

// Fills `to` in order with the elements of `from` at `start` plus each position of `dims` times
// `strides`. `dims` has as many positions as `to` has elements.
void CopyStrided(const Array& from, int64_t start, Ints dims, Ints strides, const MutableArray& to);

// Fills `to` with `from` under the permutation `perm` of its axes.
void CopyTransposed(const Array& from, Ints perm, const MutableArray& to);

// Sets each element to the first of `value`.
void Fill(const Array& value, const MutableArray& to);
// Sets each element to 0, false or the empty string. False if the type has none of those.
bool FillWithZeros(const MutableArray& to);

// Fills `to` with elements of `from`, of the same rank. Along each axis, position i reads position
// `sources[axis][i]`; where that is negative, `to` keeps its element.
void CopyByAxis(const Array& from, absl::Span<const int64_t* const> sources,
                const MutableArray& to);

}  // namespace graft::eval

#endif  // GRAFT_OPS_EVAL_STRIDES_H_
