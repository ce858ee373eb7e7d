#include "graft/ops/recipes/source.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

#include "graft/ir/model.h"
#include "graft/ir/status.h"

namespace graft::recipes {
namespace {

// A tile of a transposed array, and the longest row of one.
constexpr int64_t kTileElements = int64_t{1} << 21;
constexpr int64_t kMaxTileWidth = 4096;
// Reading over a gap of this size costs about as much as another system call.
constexpr int64_t kMaxGapBytes = 6 << 10;
constexpr int64_t kGappedReadBytes = 128 << 10;
// Each level of recipes takes stack, working memory and time for every read.
constexpr int kMaxDepth = 8;
// A result of fewer bytes is computed at once.
constexpr uint64_t kLeastLazyBytes = 4096;

}  // namespace

Tiling::Tiling(int64_t count, int64_t row_length)
    : row_length_(row_length), rows_(count / row_length) {
  const int64_t widest = std::max(kMaxTileWidth, kTileElements / std::max<int64_t>(rows_, 1));
  tile_width_ = DivideUp(row_length, DivideUp(row_length, widest));
  tile_rows_ = (row_length == 1 ? kCachedElements : kTileElements) / tile_width_;
  down_ = DivideUp(rows_, tile_rows_);
}

// Downwards first, which is the order of the file.
Window Tiling::operator[](int64_t index) const {
  const int64_t row = index % down_ * tile_rows_;
  const int64_t column = index / down_ * tile_width_;
  const Window tile = {row * row_length_ + column, std::min(tile_rows_, rows_ - row),
                       std::min(tile_width_, row_length_ - column), row_length_};
  return tile.is_run() ? Window::Run(tile.first, tile.count()) : tile;
}

Source::Source(const Tensor& tensor)
    : element_(tensor.element()),
      count_(tensor.count()),
      resident_(tensor.resident()),
      blob_(tensor.spec().blob),
      offset_(tensor.blob_offset()),
      recipe_(dynamic_cast<const ArrayRecipe*>(blob_.get())) {
  if (recipe_ != nullptr &&
      (recipe_->size() != tensor.byte_size() || recipe_->width() != width())) {
    recipe_ = nullptr;
  }
}

absl::StatusOr<Source> Source::Keep(const Tensor& tensor) {
  Source source(tensor);
  if (source.blob_ != nullptr && source.depth() < kMaxDepth) {
    char last = 0;  // A missing or short file is found now, while the caller can still decline.
    if (source.recipe_ == nullptr && tensor.byte_size() > 0) {
      GRAFT_RETURN_IF_ERROR(tensor.Read(tensor.byte_size() - 1, {&last, 1}));
    }
    return source;
  }
  auto copy = std::make_shared<Buffer>(tensor.byte_size());
  GRAFT_RETURN_IF_ERROR(tensor.Read(0, {copy->data(), copy->size()}));
  source.resident_ = copy->data();
  source.blob_ = std::move(copy);
  source.recipe_ = nullptr;
  return source;
}

int64_t Source::row_length() const { return recipe_ != nullptr ? recipe_->row_length() : 1; }
int Source::depth() const { return recipe_ != nullptr ? recipe_->depth() : 0; }

absl::Status Source::ReadRun(int64_t first, int64_t count, char* out) const {
  const uint64_t start = BytesOf(element_, first);
  const size_t size = BytesOf(element_, count);
  if (resident_ != nullptr) {
    std::memcpy(out, resident_ + start, size);
    return absl::OkStatus();
  }
  if (blob_ == nullptr) return absl::FailedPreconditionError("a tensor's data is not at hand");
  return blob_->Read(offset_ + start, {out, size});
}

absl::Status Source::Read(const Window& window, char* out, Scratch& scratch) const {
  if (recipe_ != nullptr) return recipe_->Compute(window, out, scratch);
  if (window.is_run()) return ReadRun(window.first, window.count(), out);
  const int64_t run = window.width * width();
  const int64_t stride = window.stride * width();
  const int64_t together = kGappedReadBytes / stride;
  if (resident_ != nullptr || stride - run > kMaxGapBytes || together < 2) {
    for (int64_t row = 0; row < window.rows; ++row) {
      GRAFT_RETURN_IF_ERROR(
          ReadRun(window.first + row * window.stride, window.width, out + row * run));
    }
    return absl::OkStatus();
  }
  const Scratch::Lease gapped(scratch, kGappedReadBytes);
  for (int64_t row = 0; row < window.rows; row += together) {
    const int64_t rows = std::min(together, window.rows - row);
    GRAFT_RETURN_IF_ERROR(ReadRun(window.first + row * window.stride,
                                  (rows - 1) * window.stride + window.width, gapped.data()));
    for (int64_t i = 0; i < rows; ++i) {
      std::memcpy(out + (row + i) * run, gapped.data() + i * stride, static_cast<size_t>(run));
    }
  }
  return absl::OkStatus();
}

absl::Status Source::Scan(absl::FunctionRef<void(const Window&, const char*)> visit) const {
  Scratch scratch;
  const Tiling tiling(count_, row_length());
  for (int64_t index = 0; index < tiling.size(); ++index) {
    const Window tile = tiling[index];
    const Scratch::Lease elements(scratch, BytesOf(element_, tile.count()));
    GRAFT_RETURN_IF_ERROR(Read(tile, elements.data(), scratch));
    visit(tile, elements.data());
  }
  return absl::OkStatus();
}

absl::Status ArrayRecipe::Run(int64_t job, Scratch& scratch, Emit emit) const {
  const Window tile = Tiling(count_, row_length_)[job];
  const Scratch::Lease elements(scratch, BytesOf(element_, tile.count()));
  GRAFT_RETURN_IF_ERROR(Compute(tile, elements.data(), scratch));
  const size_t run = BytesOf(element_, tile.width);
  for (int64_t row = 0; row < tile.rows; ++row) {
    emit(0, BytesOf(element_, tile.first + row * tile.stride), {elements.data() + row * run, run});
  }
  return absl::OkStatus();
}

absl::Status ArrayRecipe::Read(uint64_t offset, absl::Span<char> out) const {
  if (offset > size() || out.size() > size() - offset) {
    return absl::OutOfRangeError("a read goes past the end of a computed weight");
  }
  Scratch scratch;
  if (out.size() == size()) {
    const auto copy = [&](int /*result*/, uint64_t place, std::string_view bytes) {
      std::memcpy(out.data() + place, bytes.data(), bytes.size());
    };
    for (int64_t job = 0; job < num_jobs(); ++job) GRAFT_RETURN_IF_ERROR(Run(job, scratch, copy));
    return absl::OkStatus();
  }
  const std::lock_guard<std::mutex> lock(mutex_);
  if (offset != cursor_.next) cursor_ = {offset};
  while (!out.empty()) {
    if (cursor_.ahead.empty()) {
      // Reading ahead as much as was read in order keeps the runs in a transposed source long.
      const uint64_t wanted =
          std::max<uint64_t>(out.size(), row_length_ > 1 ? cursor_.in_order : 0);
      const auto first = static_cast<int64_t>(cursor_.next) / width();
      const uint64_t skipped = cursor_.next - BytesOf(element_, first);
      const int64_t count = std::min({DivideUp(static_cast<int64_t>(skipped + wanted), width()),
                                      kTileElements, count_ - first});
      cursor_.buffer = std::make_unique<Buffer>(BytesOf(element_, count));
      GRAFT_RETURN_IF_ERROR(Compute(Window::Run(first, count), cursor_.buffer->data(), scratch));
      cursor_.ahead = {cursor_.buffer->data() + skipped, cursor_.buffer->size() - skipped};
    }
    const size_t taken = cursor_.ahead.copy(out.data(), out.size());
    out.remove_prefix(taken);
    cursor_.ahead.remove_prefix(taken);
    cursor_.next += taken;
    cursor_.in_order += taken;
    if (cursor_.ahead.empty()) cursor_.buffer.reset();
  }
  return absl::OkStatus();
}

absl::StatusOr<const Tensor*> TensorOf(std::shared_ptr<const RecipeBlob> blob, ElementType element,
                                       absl::Span<const int64_t> dims, Model& model,
                                       bool is_external) {
  TensorSpec spec;
  spec.element = element;
  spec.dims = dims;
  spec.is_external = is_external;
  if (blob->size() >= kLeastLazyBytes) {
    spec.blob = std::move(blob);
  } else {
    auto bytes = std::make_shared<Buffer>(blob->size());
    GRAFT_RETURN_IF_ERROR(blob->Read(0, {bytes->data(), bytes->size()}));
    spec.blob = std::move(bytes);
  }
  return &model.NewTensor(spec);
}

}  // namespace graft::recipes
