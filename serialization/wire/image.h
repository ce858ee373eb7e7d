#ifndef GRAFT_SERIALIZATION_WIRE_IMAGE_H_
#define GRAFT_SERIALIZATION_WIRE_IMAGE_H_

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graft/ir/tensor.h"
#include "graft/serialization/files/file.h"
#include "graft/serialization/wire/blobs.h"
#include "graft/serialization/wire/schema.h"
#include "graft/serialization/wire/wire.h"

namespace graft {

// An input's bytes in one piece of memory, which a model keeps so that its names can point into
// them. Large weights may be left behind in the file. The bytes then still form a valid message, in
// which each such field is empty, and a gap tells where its contents are.
class Image final : public Blob {
 public:
  struct Gap {
    size_t position;  // In bytes().
    uint64_t file_offset;
    uint64_t size;
  };

  static std::shared_ptr<const Image> Of(std::string bytes);
  // All that is left to read from a descriptor, but no more than `limit`.
  static absl::StatusOr<std::shared_ptr<const Image>> OfStream(int fd, std::string_view name,
                                                               uint64_t limit);
  // All of a regular file.
  static absl::StatusOr<std::shared_ptr<const Image>> OfFile(const InputFile& file);
  // A regular file that holds a message of `schema`, without those of its fields of weights that
  // have at least `min_gap` bytes. If the file is malformed, the image ends there: see fault().
  static absl::StatusOr<std::shared_ptr<const Image>> WithoutWeights(
      std::shared_ptr<const InputFile> file, const wire::MessageSchema& schema, size_t min_gap);

  std::string_view bytes() const { return bytes_; }
  const wire::Fault& fault() const { return fault_; }
  // Whether `part` is the contents of one of its fields, rather than a copy.
  bool Contains(std::string_view part) const {
    return reinterpret_cast<uintptr_t>(part.data()) - reinterpret_cast<uintptr_t>(bytes_.data()) -
               1 <
           bytes_.size();
  }

  // The gap that the empty `contents` of a field stand for, or null. O(log gaps).
  const Gap* GapAt(std::string_view contents) const;
  // Whether anything was left out of `part`, a part of bytes(). O(log gaps).
  bool HasGapIn(std::string_view part) const;
  // The file that the gaps refer to. Null if there are none.
  const std::shared_ptr<const FileBlob>& file() const { return file_; }
  // Where a byte of the image was in the input. O(log gaps).
  uint64_t FileOffsetOf(const char* position) const;

  absl::Status Read(uint64_t offset, absl::Span<char> out) const override;
  const char* resident() const override { return bytes_.data(); }

 private:
  class Cutter;
  struct Free {
    void operator()(char* memory) const { std::free(memory); }
  };

  // Keeps the first `used` bytes. False if there is no memory.
  bool Grow(size_t capacity, size_t used);
  // The first gap after `position`.
  std::vector<Gap>::const_iterator GapAfter(const char* position) const;

  std::string_view bytes_;
  std::string string_;                  // The bytes are either here,
  std::unique_ptr<char, Free> memory_;  // or here.
  size_t capacity_ = 0;
  std::vector<Gap> gaps_;
  std::shared_ptr<const FileBlob> file_;
  wire::Fault fault_;
};

}  // namespace graft

#endif  // GRAFT_SERIALIZATION_WIRE_IMAGE_H_
