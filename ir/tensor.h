// Weights and other constant data.

#ifndef GRAFT_IR_TENSOR_H_
#define GRAFT_IR_TENSOR_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/ir/rider.h"
#include "graft/ir/type.h"

namespace graft {

class Model;

// Immutable bytes outside the arena: a buffer, a file, or an encoded list that decodes on demand.
// Models share blobs, so reading must be safe from several threads.
class Blob {
 public:
  virtual ~Blob() = default;

  // Copies a range of the bytes. The error names the file and the cause.
  virtual absl::Status Read(uint64_t offset, absl::Span<char> out) const = 0;
  // All the bytes, if they lie in memory as they are; otherwise null.
  virtual const char* resident() const { return nullptr; }
};

// A blob in memory. Fill it before it is given to a tensor.
class Buffer final : public Blob {
 public:
  // Uninitialized, and aligned for every element type.
  explicit Buffer(size_t size) : data_(new char[size]), size_(size) {}

  char* data() { return data_.get(); }
  size_t size() const { return size_; }

  absl::Status Read(uint64_t offset, absl::Span<char> out) const override;
  const char* resident() const override { return data_.get(); }

 private:
  std::unique_ptr<char[]> data_;
  size_t size_;
};

// A tensor's elements in memory: packed, little-endian, row-major, and aligned for their type.
// It is valid while the model lives, even if the tensor is dropped.
class TensorData {
 public:
  TensorData() = default;
  TensorData(std::string_view bytes, std::shared_ptr<const Blob> owner)
      : bytes_(bytes), owner_(std::move(owner)) {}

  std::string_view bytes() const { return bytes_; }
  template <typename T>
  absl::Span<const T> as() const {
    return {reinterpret_cast<const T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }

 private:
  std::string_view bytes_;
  std::shared_ptr<const Blob> owner_;
};

// Everything that a tensor is made from; see Model::NewTensor. Views are borrowed, not copied, and
// must live as long as the model, except `dims`. The data is in exactly one of the four places.
struct TensorSpec {
  ElementType element = ElementType::kUndefined;
  absl::Span<const int64_t> dims;  // None negative, and within ir/limits.h.

  const char* bytes = nullptr;  // BytesOf(element, count) of them, at any alignment.

  std::shared_ptr<const Blob> blob;
  uint64_t blob_offset = 0;

  absl::Span<const std::string_view> strings;

  const class Tensor* sparse_values = nullptr;
  const class Tensor* sparse_indices = nullptr;

  std::string_view name;
  bool is_external = false;
  absl::Span<const Property> external_data;
  Rider rider;
};

// An immutable tensor. The description is in the arena. Large data is in a blob, which is read only
// on request and is let go when the last initializer or attribute that held the tensor is erased.
// Accessors are O(1).
class Tensor {
 public:
  // A static tensor type, also for a sparse tensor.
  const Type& type() const { return *type_; }
  ElementType element() const { return type_->element(); }
  int rank() const { return type_->rank(); }
  absl::Span<const int64_t> dims() const { return {dims_, static_cast<size_t>(rank())}; }
  int64_t count() const { return *type_->count(); }
  // Of the packed elements; 0 for strings and for a sparse tensor.
  uint64_t byte_size() const { return byte_size_; }

  // Brings the elements into memory, with no copy if they are there and aligned. O(bytes).
  absl::StatusOr<TensorData> Load() const;
  // Copies a range of the packed elements. O(range).
  absl::Status Read(uint64_t offset, absl::Span<char> out) const;
  // The packed elements if they lie in memory, at any alignment; otherwise null.
  const char* resident() const { return resident_; }
  // Null if the data is not in a blob.
  const Blob* blob() const;
  uint64_t blob_offset() const { return details().blob_offset; }

  absl::Span<const std::string_view> strings() const { return details().strings; }

  bool is_sparse() const { return details().sparse_values != nullptr; }
  const Tensor* sparse_values() const { return details().sparse_values; }
  const Tensor* sparse_indices() const { return details().sparse_indices; }

  // The name that it had in an attribute. An initializer goes by its value's name instead.
  std::string_view name() const { return details().name; }
  // It belongs in a data file beside the model: it came from one, or from a tensor that did.
  bool is_external() const { return details().is_external; }
  // The reference (location, offset, length) as it was read; empty for a computed tensor.
  absl::Span<const Property> external_data() const { return details().external_data; }
  const Rider& rider() const { return rider_; }

  // A description from which Model::NewTensor makes a tensor that shares this one's data. With
  // other dims of the same count, and no rider, that is a free reshape.
  TensorSpec spec() const;

  Model& model() const { return *model_; }

 private:
  friend class Model;

  // What small constants, the great majority, do without.
  struct Details {
    int64_t blob_slot = -1;
    uint64_t blob_offset = 0;
    absl::Span<const std::string_view> strings;
    const Tensor* sparse_values = nullptr;
    const Tensor* sparse_indices = nullptr;
    std::string_view name;
    absl::Span<const Property> external_data;
    bool is_external = false;
  };
  static const Details kNoDetails;

  const Details& details() const { return *details_; }

  Model* model_ = nullptr;
  const Type* type_ = nullptr;
  const int64_t* dims_ = nullptr;
  mutable const char* resident_ = nullptr;
  uint64_t byte_size_ = 0;
  const Details* details_ = &kNoDetails;
  Rider rider_;
};

// The product of `dims`, or nothing if one is negative or they pass a limit of ir/limits.h.
std::optional<int64_t> CountElements(absl::Span<const int64_t> dims);

// The same type, dims and bits, so 0.0 differs from -0.0. It streams, and stops at the first
// difference. Data that cannot be read is not equal to anything else.
bool SameTensor(const Tensor& a, const Tensor& b);

}  // namespace graft

#endif  // GRAFT_IR_TENSOR_H_
