#include "graft/ir/tensor.h"

#include <algorithm>
#include <cstring>

#include "graft/ir/limits.h"
#include "graft/ir/model.h"
#include "graft/ir/rider_contents.h"

namespace graft {
namespace {

constexpr uint64_t kCompareWindow = uint64_t{256} << 10;

bool IsAligned(const char* data, ElementType element) {
  const auto width = static_cast<uintptr_t>(std::clamp(BitsOf(element) / 8, 1, 8));
  return reinterpret_cast<uintptr_t>(data) % width == 0;
}

bool SameBytes(const Tensor& a, const Tensor& b) {
  const uint64_t size = a.byte_size();
  if (size == 0) return true;
  if (a.resident() != nullptr && b.resident() != nullptr) {
    return std::memcmp(a.resident(), b.resident(), size) == 0;
  }
  if (a.blob() != nullptr && a.blob() == b.blob() && a.blob_offset() == b.blob_offset())
    return true;
  Buffer left(std::min(size, kCompareWindow));
  Buffer right(left.size());
  for (uint64_t offset = 0; offset < size; offset += kCompareWindow) {
    const size_t length = std::min(size - offset, kCompareWindow);
    if (!a.Read(offset, {left.data(), length}).ok() ||
        !b.Read(offset, {right.data(), length}).ok() ||
        std::memcmp(left.data(), right.data(), length) != 0) {
      return false;
    }
  }
  return true;
}

}  // namespace

const Tensor::Details Tensor::kNoDetails = {};

absl::Status Buffer::Read(uint64_t offset, absl::Span<char> out) const {
  if (offset > size_ || out.size() > size_ - offset) {
    return absl::OutOfRangeError("a read goes past the end of a buffer");
  }
  std::copy_n(data_.get() + offset, out.size(), out.data());
  return absl::OkStatus();
}

const Blob* Tensor::blob() const {
  return details().blob_slot >= 0 ? model_->BlobAt(details().blob_slot).get() : nullptr;
}

absl::Status Tensor::Read(uint64_t offset, absl::Span<char> out) const {
  if (offset > byte_size_ || out.size() > byte_size_ - offset) {
    return absl::OutOfRangeError("a read goes past the end of a tensor");
  }
  if (out.empty()) return absl::OkStatus();
  if (resident_ != nullptr) {
    std::memcpy(out.data(), resident_ + offset, out.size());
    return absl::OkStatus();
  }
  if (blob() == nullptr) return absl::FailedPreconditionError("a tensor's data is not at hand");
  return blob()->Read(blob_offset() + offset, out);
}

absl::StatusOr<TensorData> Tensor::Load() const {
  if (is_sparse() || BitsOf(element()) == 0) {
    return absl::FailedPreconditionError("a tensor has no packed elements");
  }
  if (resident_ != nullptr && IsAligned(resident_, element())) {
    const int64_t slot = details().blob_slot;
    return TensorData({resident_, byte_size_}, slot >= 0 ? model_->BlobAt(slot) : nullptr);
  }
  // The last byte is tried first, so that dims with no data behind them reserve no memory.
  char last = 0;
  if (byte_size_ > kCompareWindow) {
    if (absl::Status status = Read(byte_size_ - 1, {&last, 1}); !status.ok()) return status;
  }
  auto buffer = std::make_shared<Buffer>(byte_size_);
  if (absl::Status status = Read(0, {buffer->data(), byte_size_}); !status.ok()) return status;
  const std::string_view bytes(buffer->data(), byte_size_);
  return TensorData(bytes, std::move(buffer));
}

TensorSpec Tensor::spec() const {
  TensorSpec spec;
  spec.element = element();
  spec.dims = dims();
  if (details().blob_slot >= 0) {
    spec.blob = model_->BlobAt(details().blob_slot);
    spec.blob_offset = blob_offset();
  } else {
    spec.bytes = resident_;
  }
  spec.strings = strings();
  spec.sparse_values = sparse_values();
  spec.sparse_indices = sparse_indices();
  spec.name = name();
  spec.is_external = is_external();
  spec.external_data = external_data();
  spec.rider = rider_;
  return spec;
}

std::optional<int64_t> CountElements(absl::Span<const int64_t> dims) {
  if (dims.size() > kMaxRank) return std::nullopt;
  // An empty tensor's other dims are held to the limit too, so that its strides cannot overflow.
  int64_t product = 1;
  bool is_empty = false;
  for (const int64_t dim : dims) {
    is_empty |= dim == 0;
    if (dim < 0 || __builtin_mul_overflow(product, std::max<int64_t>(dim, 1), &product) ||
        product > kMaxElements) {
      return std::nullopt;
    }
  }
  return is_empty ? 0 : product;
}

bool SameTensor(const Tensor& a, const Tensor& b) {
  if (&a == &b) return true;
  if (a.element() != b.element() || a.dims() != b.dims() || a.is_sparse() != b.is_sparse()) {
    return false;
  }
  if (a.is_sparse()) {
    const bool have_indices = a.sparse_indices() != nullptr && b.sparse_indices() != nullptr;
    return SameTensor(*a.sparse_values(), *b.sparse_values()) &&
           (have_indices ? SameTensor(*a.sparse_indices(), *b.sparse_indices())
                         : a.sparse_indices() == b.sparse_indices());
  }
  if (a.element() == ElementType::kString) return a.strings() == b.strings();
  // The data of an element type from a later IR version is in the rider.
  return BitsOf(a.element()) > 0 ? SameBytes(a, b) : RiderBytes(a.rider()) == RiderBytes(b.rider());
}

}  // namespace graft
