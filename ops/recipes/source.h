// How recipes read their sources, and the base of those whose result is a plain array.

#ifndef GRAFT_OPS_RECIPES_SOURCE_H_
#define GRAFT_OPS_RECIPES_SOURCE_H_

#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/ir/recipe/recipe.h"
#include "graft/ir/tensor.h"

namespace graft::recipes {

// So many floats, and what is made of them, stay in a core's own cache.
inline constexpr int64_t kCachedElements = int64_t{1} << 17;

inline int64_t DivideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }
inline int64_t RoundUp(int64_t a, int64_t multiple) { return DivideUp(a, multiple) * multiple; }

// `rows` runs of `width` elements, `stride` apart. It is read into one dense array.
struct Window {
  static Window Run(int64_t first, int64_t count) { return {first, 1, count, count}; }

  int64_t count() const { return rows * width; }
  bool is_run() const { return rows == 1 || width == stride; }

  int64_t first;
  int64_t rows;
  int64_t width;
  int64_t stride;
};

// Cuts an array into windows that are quick to read. Under a Transpose, a run of the result is
// scattered over the source, so the array is cut into tiles that have long runs on both sides.
class Tiling {
 public:
  // `row_length` is the distance between elements that are neighbours in a file; 1 if they are
  // neighbours here too.
  Tiling(int64_t count, int64_t row_length);

  int64_t size() const { return down_ * DivideUp(row_length_, tile_width_); }
  Window operator[](int64_t index) const;

 private:
  int64_t row_length_;
  int64_t rows_;
  int64_t tile_width_;
  int64_t tile_rows_;
  int64_t down_;
};

class ArrayRecipe;

// The elements of a tensor, whole bytes wide.
class Source {
 public:
  // Valid while `tensor` is.
  explicit Source(const Tensor& tensor);
  // One for a recipe to keep, which may outlive the model.
  static absl::StatusOr<Source> Keep(const Tensor& tensor);

  ElementType element() const { return element_; }
  int width() const { return BitsOf(element_) / 8; }
  int64_t count() const { return count_; }
  // Null if the elements are stored.
  const ArrayRecipe* recipe() const { return recipe_; }
  int64_t row_length() const;  // As for Tiling.
  int depth() const;           // Of recipes.

  absl::Status Read(const Window& window, char* out, Scratch& scratch) const;
  // Reads everything, a tile at a time.
  absl::Status Scan(absl::FunctionRef<void(const Window&, const char* elements)> visit) const;

 private:
  absl::Status ReadRun(int64_t first, int64_t count, char* out) const;

  ElementType element_;
  int64_t count_;
  const char* resident_;
  std::shared_ptr<const Blob> blob_;
  uint64_t offset_;
  const ArrayRecipe* recipe_;
};

// A recipe with one result, of which it can compute any window.
class ArrayRecipe : public RecipeBlob, private Recipe {
 public:
  ElementType element() const { return element_; }
  int width() const { return BitsOf(element_) / 8; }
  int64_t row_length() const { return row_length_; }
  int depth() const { return depth_; }

  // `out` is aligned for the elements.
  virtual absl::Status Compute(const Window& window, char* out, Scratch& scratch) const = 0;
  // The source, if the result has its elements in another order.
  virtual const Source* permuted_source() const { return nullptr; }

  absl::Status Read(uint64_t offset, absl::Span<char> out) const final;
  const Recipe& recipe() const final { return *this; }
  int result() const final { return 0; }
  uint64_t size() const final { return BytesOf(element_, count_); }

 protected:
  ArrayRecipe(ElementType element, int64_t count, int64_t row_length, int source_depth)
      : element_(element), count_(count), row_length_(row_length), depth_(source_depth + 1) {}

 private:
  int64_t num_jobs() const final { return Tiling(count_, row_length_).size(); }
  absl::Status Run(int64_t job, Scratch& scratch, Emit emit) const final;

  ElementType element_;
  int64_t count_;
  int64_t row_length_;
  int depth_;

  // Where the last Read() ended, for a caller that goes through the bytes in small steps.
  struct Cursor {
    uint64_t next = 0;
    uint64_t in_order = 0;
    std::unique_ptr<Buffer> buffer;
    std::string_view ahead;
  };
  mutable std::mutex mutex_;
  mutable Cursor cursor_;
};

// A tensor of `model` that holds `blob`, or its bytes if they are few.
absl::StatusOr<const Tensor*> TensorOf(std::shared_ptr<const RecipeBlob> blob, ElementType element,
                                       absl::Span<const int64_t> dims, Model& model,
                                       bool is_external);

}  // namespace graft::recipes

#endif  // GRAFT_OPS_RECIPES_SOURCE_H_
