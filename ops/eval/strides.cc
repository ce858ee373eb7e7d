#include "graft/ops/eval/strides.h"

#include <algorithm>
#include <string_view>

namespace graft::eval {
namespace {

// A transposition moves squares of this side, so that both arrays are touched a cache line at a
// time.
constexpr int64_t kTile = 32;

// Steps that are multiples of a page put all the lines of a square in one set of the cache. So the
// square passes through a buffer, and each line is touched once. Steps are in bytes.
template <int64_t kWidth>
void TransposeTile(const char* from, int64_t from_step, char* to, int64_t to_step) {
  char tile[kTile][kTile][kWidth];
  for (int64_t column = 0; column < kTile; ++column) {
    std::memcpy(tile[column], from + column * from_step, sizeof tile[0]);
  }
  for (int64_t row = 0; row < kTile; ++row) {
    char line[kTile][kWidth];
#pragma GCC unroll 32
    for (int64_t column = 0; column < kTile; ++column) {
      std::memcpy(line[column], tile[column][row], kWidth);
    }
    std::memcpy(to + row * to_step, line, sizeof line);
  }
}

// Offsets 0 and 1 of `walker` are in `from` and `to`; `columns` is contiguous in `to`.
template <int64_t kWidth>
void CopyPlanes(const char* from, char* to, Walker& walker, const Walker::Axis rows,
                const Walker::Axis columns, int64_t planes) {
  const int64_t tile = rows.size > 1 ? kTile : columns.size;
  for (; planes > 0; --planes, walker.Next()) {
    for (int64_t top = 0; top < rows.size; top += kTile) {
      const int64_t bottom = std::min(top + kTile, rows.size);
      for (int64_t left = 0; left < columns.size; left += tile) {
        const int64_t right = std::min(left + tile, columns.size);
        if (bottom - top == kTile && right - left == kTile) {
          TransposeTile<kWidth>(
              from + (walker.offset(0) + top + left * columns.strides[0]) * kWidth,
              columns.strides[0] * kWidth,
              to + (walker.offset(1) + top * rows.strides[1] + left) * kWidth,
              rows.strides[1] * kWidth);
          continue;
        }
        for (int64_t row = top; row < bottom; ++row) {
          const char* source = from + (walker.offset(0) + row) * kWidth;
          char* target = to + (walker.offset(1) + row * rows.strides[1]) * kWidth;
          for (int64_t column = left; column < right; ++column) {
            std::memcpy(target + column * kWidth, source + column * columns.strides[0] * kWidth,
                        kWidth);
          }
        }
      }
    }
  }
}

}  // namespace

IntList StridesOf(Ints dims) {
  IntList strides(dims.size());
  int64_t stride = 1;
  for (size_t i = dims.size(); i-- > 0; stride *= dims[i]) strides[i] = stride;
  return strides;
}

bool Broadcast(Ints other, IntList& dims) {
  if (other.size() > dims.size()) dims.insert(dims.begin(), other.size() - dims.size(), 1);
  int64_t* dim = dims.data() + (dims.size() - other.size());
  for (const int64_t size : other) {
    if (*dim == 1) *dim = size;
    if (size != *dim++ && size != 1) return false;
  }
  return true;
}

bool BroadcastsTo(Ints dims, Ints target) {
  IntList both = ListOf(target);
  return Broadcast(dims, both) && Ints(both) == target;
}

IntList BroadcastStrides(Ints dims, Ints target) {
  IntList strides(target.size());
  int64_t stride = 1;
  for (size_t i = dims.size(); i-- > 0; stride *= dims[i]) {
    if (dims[i] != 1) strides[target.size() - dims.size() + i] = stride;
  }
  return strides;
}

Walker::Walker(Ints dims, Ints first, Ints second, Ints third) {
  const Ints lists[kMaxArrays] = {first, second, third};
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] == 1) continue;
    Axis axis;
    axis.size = dims[i];
    bool merges = !axes_.empty();
    for (size_t k = 0; k < kMaxArrays; ++k) {
      axis.strides[k] = lists[k].empty() ? 0 : lists[k][i];
      merges = merges && axes_.back().strides[k] == axis.strides[k] * axis.size;
    }
    if (merges) {
      axis.size *= axes_.back().size;
      axes_.pop_back();
    }
    axes_.push_back(axis);
  }
}

Walker::Axis Walker::TakeInnermost() {
  if (axes_.empty()) return {};
  const Axis axis = axes_.back();
  axes_.pop_back();
  return axis;
}

Walker::Axis Walker::TakeContiguousInFirst() {
  const auto* found = std::find_if(axes_.cbegin(), axes_.cend(),
                                   [](const Axis& axis) { return axis.strides[0] == 1; });
  if (found == axes_.cend()) return {};
  const Axis axis = *found;
  axes_.erase(found);
  return axis;
}

void CopyStrided(const Array& from, int64_t start, Ints dims, Ints strides,
                 const MutableArray& to) {
  if (to.count == 0) return;
  Walker walker(dims, strides, StridesOf(dims));
  const Walker::Axis columns = walker.TakeInnermost();
  if (columns.strides[0] == 1 || columns.size == 1) {
    for (int64_t done = 0; done < to.count; done += columns.size, walker.Next()) {
      CopyElements(from, start + walker.offset(), to, done, columns.size);
    }
    return;
  }
  const Walker::Axis rows = walker.TakeContiguousInFirst();
  const auto copy = to.width == 1   ? CopyPlanes<1>
                    : to.width == 2 ? CopyPlanes<2>
                    : to.width == 4 ? CopyPlanes<4>
                    : to.width == 8 ? CopyPlanes<8>
                                    : CopyPlanes<16>;
  copy(from.data + start * to.width, to.writable<char>(), walker, rows, columns,
       to.count / rows.size / columns.size);
}

void CopyTransposed(const Array& from, Ints perm, const MutableArray& to) {
  const IntList own_strides = StridesOf(from.dims);
  IntList dims;
  IntList strides;
  for (const int64_t axis : perm) {
    dims.push_back(from.dims[axis]);
    strides.push_back(own_strides[axis]);
  }
  CopyStrided(from, 0, dims, strides, to);
}

void Fill(const Array& value, const MutableArray& to) {
  if (to.count == 0) return;
  if (value.data != to.data) CopyElements(value, 0, to, 0);
  for (int64_t done = 1; done < to.count; done *= 2) {
    CopyElements(to, 0, to, done, std::min(done, to.count - done));
  }
}

bool FillWithZeros(const MutableArray& to) {
  if (to.element == ElementType::kString) {
    std::fill_n(to.writable<std::string_view>(), to.count, "");
  } else {
    std::fill_n(to.writable<char>(), to.count * to.width, 0);
  }
  return to.element != ElementType::kFloat8E8M0;
}

void CopyByAxis(const Array& from, absl::Span<const int64_t* const> sources,
                const MutableArray& to) {
  if (to.count == 0) return;
  if (to.rank() == 0) return CopyElements(from, 0, to, 0);
  const IntList strides = StridesOf(from.dims);
  const Ints outer_dims = to.dims.first(to.dims.size() - 1);
  IntList position(outer_dims.size());
  for (int64_t row = 0; row < to.count; row += to.dims.back(), NextPosition(outer_dims, position)) {
    int64_t start = 0;
    for (size_t axis = 0; axis < position.size() && start >= 0; ++axis) {
      const int64_t source = sources[axis][position[axis]];
      start = source < 0 ? -1 : start + source * strides[axis];
    }
    for (int64_t i = 0; i < to.dims.back() && start >= 0; ++i) {
      if (sources.back()[i] >= 0) CopyElements(from, start + sources.back()[i], to, row + i);
    }
  }
}

}  // namespace graft::eval
