// The places where a loaded tensor's data can lie, other than plain memory.

#ifndef GRAFT_SERIALIZATION_WIRE_BLOBS_H_
#define GRAFT_SERIALIZATION_WIRE_BLOBS_H_

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/ir/element_type.h"
#include "graft/ir/tensor.h"
#include "graft/serialization/files/file.h"
#include "graft/serialization/files/sink.h"

namespace graft {

// A whole file.
class FileBlob : public Blob {
 public:
  virtual absl::StatusOr<std::shared_ptr<const InputFile>> Open() const = 0;

  absl::Status Read(uint64_t offset, absl::Span<char> out) const final;
};

// A file that stays open, so that it can be read even after it has been replaced.
class OpenFileBlob final : public FileBlob {
 public:
  explicit OpenFileBlob(std::shared_ptr<const InputFile> file) : file_(std::move(file)) {}

  absl::StatusOr<std::shared_ptr<const InputFile>> Open() const override { return file_; }

 private:
  std::shared_ptr<const InputFile> file_;
};

struct BlobRange {
  std::shared_ptr<const Blob> blob;
  uint64_t offset = 0;
  uint64_t size = 0;
};

// Elements that are stored as a packed list of varints. The list is kept as it came, to be written
// back, and any range of it is decoded on demand.
class VarintList final : public Blob {
 public:
  // Reads the list once, to count and index it. An entry holds one element, or one byte of elements
  // that are narrower.
  static absl::StatusOr<std::shared_ptr<const VarintList>> Index(BlobRange encoded,
                                                                 ElementType element);

  const BlobRange& encoded() const { return encoded_; }
  ElementType element() const { return element_; }
  uint64_t num_entries() const { return num_entries_; }
  uint64_t decoded_size() const { return num_entries_ * width(); }

  absl::Status Read(uint64_t offset, absl::Span<char> out) const override;
  const char* resident() const override { return decoded_.get(); }

 private:
  static constexpr uint64_t kBlockEntries = 1024;

  uint64_t width() const { return BytesOf(element_, 1); }
  absl::Status Count();

  BlobRange encoded_;
  ElementType element_ = ElementType::kUndefined;
  uint64_t num_entries_ = 0;
  std::vector<uint64_t> block_ends_;  // In the encoded list, of each full block.
  std::unique_ptr<char[]> decoded_;   // Only of a short list.
};

// Appends a range of `blob` to `sink`, holding only a piece of it in memory at a time.
void WriteBlob(const Blob& blob, uint64_t offset, uint64_t size, Sink& sink);
// Likewise for a tensor's packed elements.
void WriteElements(const Tensor& tensor, Sink& sink);

}  // namespace graft

#endif  // GRAFT_SERIALIZATION_WIRE_BLOBS_H_
