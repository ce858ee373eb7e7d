// Recipes that move elements: Transposed and JoinedColumns.

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "graft/ir/status.h"
#include "graft/ops/recipes/kernels.h"
#include "graft/ops/recipes/recipes.h"
#include "graft/ops/recipes/source.h"

namespace graft::recipes {
namespace {

using List = absl::InlinedVector<int64_t, 6>;

// A range along each axis of an array, and where its elements go.
struct Box {
  struct Axis {
    int64_t start;
    int64_t size;
    int64_t out_stride;
  };

  int64_t count() const {
    int64_t product = 1;
    for (const Axis& axis : axes) product *= axis.size;
    return product;
  }

  absl::InlinedVector<Axis, 6> axes;
  int64_t out = 0;
};
using BoxVisitor = absl::FunctionRef<absl::Status(const Box&)>;

List StridesOf(const List& dims) {
  List strides(dims.size(), 1);
  for (size_t i = dims.size(); i-- > 1;) strides[i - 1] = strides[i] * dims[i];
  return strides;
}

// Extends `box` by the axes `dims`, in each of the ways that together cover `count` of their
// positions from `first` on. Successive positions go `out_step` apart.
absl::Status CoverRun(absl::Span<const int64_t> dims, int64_t first, int64_t count,
                      int64_t out_step, const Box& box, BoxVisitor visit) {
  const List strides = StridesOf(List(dims.begin(), dims.end()));
  if (dims.empty()) return visit(box);
  for (int64_t done = 0; done < count;) {
    const int64_t position = first + done;
    size_t ranged = 0;  // The outermost axis along which the next box can take whole steps.
    while (position % strides[ranged] != 0 || strides[ranged] > count - done) ++ranged;
    Box next = box;
    next.out += done * out_step;
    for (size_t i = 0; i < dims.size(); ++i) {
      const int64_t start = position / strides[i] % dims[i];
      const int64_t size = i < ranged ? 1 : std::min(dims[i] - start, (count - done) / strides[i]);
      next.axes.push_back({start, size, strides[i] * out_step});
    }
    done += next.axes[box.axes.size() + ranged].size * strides[ranged];
    GRAFT_RETURN_IF_ERROR(visit(next));
  }
  return absl::OkStatus();
}

// Cuts a window of an array into boxes: a few if its rows are those of some axis.
absl::Status CoverWindow(const List& dims, const Window& window, BoxVisitor visit) {
  if (window.is_run()) return CoverRun(dims, window.first, window.count(), 1, {}, visit);
  const List strides = StridesOf(dims);
  const auto split = static_cast<size_t>(std::find(strides.begin(), strides.end(), window.stride) -
                                         strides.begin() + 1);
  const int64_t column = window.first % window.stride;
  if (split <= dims.size() && column + window.width <= window.stride) {
    const absl::Span<const int64_t> all = dims;
    return CoverRun(all.first(split), window.first / window.stride, window.rows, window.width, {},
                    [&](const Box& rows) {
                      return CoverRun(all.subspan(split), column, window.width, 1, rows, visit);
                    });
  }
  for (int64_t row = 0; row < window.rows; ++row) {
    GRAFT_RETURN_IF_ERROR(CoverRun(dims, window.first + row * window.stride, window.width, 1,
                                   {{}, row * window.width}, visit));
  }
  return absl::OkStatus();
}

// Steps through positions, with an offset into each of two arrays.
class Odometer {
 public:
  void AddAxis(int64_t size, int64_t in_stride, int64_t out_stride) {
    if (size > 1) axes_.push_back({size, in_stride, out_stride});
  }
  int64_t in() const { return in_; }
  int64_t out() const { return out_; }
  // False after the last.
  bool Next() {
    for (size_t i = axes_.size(); i-- > 0;) {
      Axis& axis = axes_[i];
      const bool wraps = ++axis.position == axis.size;
      in_ += (wraps ? 1 - axis.size : 1) * axis.in_stride;
      out_ += (wraps ? 1 - axis.size : 1) * axis.out_stride;
      if (!wraps) return true;
      axis.position = 0;
    }
    return false;
  }

 private:
  struct Axis {
    int64_t size;
    int64_t in_stride;
    int64_t out_stride;
    int64_t position = 0;
  };
  absl::InlinedVector<Axis, 6> axes_;
  int64_t in_ = 0;
  int64_t out_ = 0;
};

List SizesOf(const Box& box) {
  List sizes;
  for (const Box::Axis& axis : box.axes) sizes.push_back(axis.size);
  return sizes;
}

// Reads a box of `source`, whose shape is `dims`, into a dense array.
absl::Status Gather(const Source& source, const List& dims, const Box& box, char* dense,
                    Scratch& scratch) {
  const List strides = StridesOf(dims);
  const List dense_strides = StridesOf(SizesOf(box));
  size_t run = dims.size() - 1;  // The axes from this one on make one run.
  while (run > 0 && box.axes[run].size == dims[run]) --run;
  Window window = Window::Run(0, box.axes[run].size * strides[run]);
  for (size_t i = 0; i < dims.size(); ++i) window.first += box.axes[i].start * strides[i];
  if (run > 0) window = {window.first, box.axes[run - 1].size, window.width, strides[run - 1]};
  Odometer outer;
  for (size_t i = 0; i + 1 < run; ++i)
    outer.AddAxis(box.axes[i].size, strides[i], dense_strides[i]);
  do {
    Window moved = window;
    moved.first += outer.in();
    GRAFT_RETURN_IF_ERROR(source.Read(moved, dense + outer.out() * source.width(), scratch));
  } while (outer.Next());
  return absl::OkStatus();
}

// Moves the elements of `box` from a dense array to their places in `out`.
void Scatter(const Box& box, int width, const char* dense, char* out) {
  const List dense_strides = StridesOf(SizesOf(box));
  const size_t last = box.axes.size() - 1;
  const Box::Axis& columns = box.axes[last];
  size_t down = last;  // The axis that is contiguous in `out`, if the box extends along it.
  for (size_t i = 0; i < last; ++i) {
    if (box.axes[i].out_stride == 1 && box.axes[i].size > 1) down = i;
  }
  Odometer outer;
  for (size_t i = 0; i < last; ++i) {
    if (i != down) outer.AddAxis(box.axes[i].size, dense_strides[i], box.axes[i].out_stride);
  }
  do {
    const char* from = dense + outer.in() * width;
    char* to = out + (box.out + outer.out()) * width;
    if (down == last && columns.out_stride == 1) {
      std::memcpy(to, from, static_cast<size_t>(columns.size * width));
    } else {
      FastestKernels().transpose(width, from, dense_strides[down],
                                 down == last ? 1 : box.axes[down].size, columns.size, to,
                                 columns.out_stride);
    }
  } while (outer.Next());
}

// Copies a box of `source`, in pieces that stay in the cache and keep its runs long.
absl::Status CopyBox(const Source& source, const List& dims, const Box& box, char* out,
                     Scratch& scratch) {
  constexpr int64_t kSide = 16;  // Of the squares that the kernels transpose.
  if (box.count() <= (source.row_length() == 1 ? kCachedElements : 16 * kCachedElements)) {
    const Scratch::Lease dense(scratch, BytesOf(source.element(), box.count()));
    GRAFT_RETURN_IF_ERROR(Gather(source, dims, box, dense.data(), scratch));
    Scatter(box, source.width(), dense.data(), out);
    return absl::OkStatus();
  }
  size_t cut = 0;
  while (box.axes[cut].size <= (box.axes[cut].out_stride == 1 ? kSide : 1)) ++cut;
  const Box::Axis& axis = box.axes[cut];
  const int64_t half = axis.size > kSide ? RoundUp(axis.size / 2, kSide) : axis.size / 2;
  Box part = box;
  part.axes[cut].size = half;
  GRAFT_RETURN_IF_ERROR(CopyBox(source, dims, part, out, scratch));
  part.axes[cut] = {axis.start + half, axis.size - half, axis.out_stride};
  part.out += half * axis.out_stride;
  return CopyBox(source, dims, part, out, scratch);
}

// A permutation without axes of size 1, in which those that stay together are one.
struct Permutation {
  Permutation(absl::Span<const int64_t> dims, absl::Span<const int64_t> perm) {
    const List strides = StridesOf(List(dims.begin(), dims.end()));
    List merged_strides;
    for (const int64_t axis : perm) {
      if (dims[axis] == 1) continue;
      if (!out_dims.empty() && merged_strides.back() == strides[axis] * dims[axis]) {
        out_dims.back() *= dims[axis];
        merged_strides.back() = strides[axis];
      } else {
        out_dims.push_back(dims[axis]);
        merged_strides.push_back(strides[axis]);
      }
    }
    in_dims.resize(out_dims.size());
    for (size_t i = 0; i < out_dims.size(); ++i) {
      in_axes.push_back(std::count_if(merged_strides.begin(), merged_strides.end(),
                                      [&](int64_t other) { return other > merged_strides[i]; }));
      in_dims[in_axes[i]] = out_dims[i];
    }
  }

  // As for Tiling. Where the last axis stays but is short, the one before it decides.
  int64_t RowLength() const {
    auto axis = static_cast<int64_t>(in_dims.size()) - 1;
    if (in_axes.back() == axis && in_dims.back() < 1024) --axis;
    return StridesOf(out_dims)[std::find(in_axes.begin(), in_axes.end(), axis) - in_axes.begin()];
  }

  List in_dims;
  List out_dims;
  List in_axes;  // Of each axis of the result.
};

class TransposedRecipe final : public ArrayRecipe {
 public:
  TransposedRecipe(Source source, Permutation permutation)
      : ArrayRecipe(source.element(), source.count(), permutation.RowLength(), source.depth()),
        source_(std::move(source)),
        permutation_(std::move(permutation)) {}

  absl::Status Compute(const Window& window, char* out, Scratch& scratch) const override {
    return CoverWindow(permutation_.out_dims, window, [&](const Box& box) {
      Box read = box;
      for (size_t i = 0; i < box.axes.size(); ++i) read.axes[permutation_.in_axes[i]] = box.axes[i];
      return CopyBox(source_, permutation_.in_dims, read, out, scratch);
    });
  }
  const Source* permuted_source() const override { return &source_; }

 private:
  const Source source_;
  const Permutation permutation_;
};

class JoinedRecipe final : public ArrayRecipe {
 public:
  JoinedRecipe(std::vector<Source> parts, int64_t rows, int64_t columns, bool is_transposed,
               int source_depth)
      : ArrayRecipe(parts[0].element(), rows * columns, is_transposed ? columns : 1, source_depth),
        parts_(std::move(parts)),
        dims_({rows, columns}) {}

  absl::Status Compute(const Window& window, char* out, Scratch& scratch) const override {
    return CoverWindow(dims_, window, [&](const Box& box) {
      const Box::Axis& wanted = box.axes[1];
      int64_t left = 0;
      for (const Source& part : parts_) {
        const int64_t columns = part.count() / dims_[0];
        const int64_t start = std::max(left, wanted.start);
        const int64_t end = std::min(left + columns, wanted.start + wanted.size);
        if (start < end) {
          const Box read = {{box.axes[0], {start - left, end - start, 1}},
                            box.out + start - wanted.start};
          GRAFT_RETURN_IF_ERROR(CopyBox(part, {dims_[0], columns}, read, out, scratch));
        }
        left += columns;
      }
      return absl::OkStatus();
    });
  }

 private:
  const std::vector<Source> parts_;
  const List dims_;
};

}  // namespace

bool CanRearrange(const Tensor& tensor) {
  const int bits = BitsOf(tensor.element());
  return !tensor.is_sparse() && bits >= 8 && bits <= 64;
}

absl::StatusOr<const Tensor*> Transposed(const Tensor& tensor, absl::Span<const int64_t> perm) {
  List dims;
  for (const int64_t axis : perm) dims.push_back(tensor.dims()[axis]);
  GRAFT_ASSIGN_OR_RETURN(Source source, Source::Keep(tensor));
  const auto count = tensor.count();
  if (count > 0) {
    if (Permutation permutation(tensor.dims(), perm); permutation.in_dims.size() > 1) {
      return TensorOf(std::make_shared<TransposedRecipe>(std::move(source), std::move(permutation)),
                      tensor.element(), dims, tensor.model(), tensor.is_external());
    }
  }
  // No element moves.
  return TensorOf(std::make_shared<JoinedRecipe>(std::vector<Source>{source}, 1, count,
                                                 /*is_transposed=*/false, source.depth()),
                  tensor.element(), dims, tensor.model(), tensor.is_external());
}

absl::StatusOr<const Tensor*> JoinedColumns(absl::Span<const Tensor* const> parts) {
  const Tensor& first = *parts[0];
  List dims(first.dims().begin(), first.dims().end());
  dims.back() = 0;
  std::vector<Source> sources;
  bool is_external = false;
  bool is_transposed = false;
  int depth = 0;
  for (const Tensor* part : parts) {
    GRAFT_ASSIGN_OR_RETURN(Source source, Source::Keep(*part));
    dims.back() += part->dims().back();
    is_external |= part->is_external();
    is_transposed |= source.row_length() > 1;
    depth = std::max(depth, source.depth());
    sources.push_back(std::move(source));
  }
  return TensorOf(
      std::make_shared<JoinedRecipe>(std::move(sources), first.rank() == 2 ? dims[0] : 1,
                                     dims.back(), is_transposed, depth),
      first.element(), dims, first.model(), is_external);
}

}  // namespace graft::recipes
