#include "graft/serialization/wire/blobs.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "graft/ir/recipe/recipe.h"
#include "graft/ir/status.h"
#include "graft/serialization/wire/wire.h"

namespace graft {
namespace {

constexpr uint64_t kMaxResidentEntries = 256;

// A part of `range` in memory: where it lies already, or else in `scratch`.
absl::StatusOr<std::string_view> View(const BlobRange& range, uint64_t offset, size_t size,
                                      std::string& scratch) {
  if (const char* resident = range.blob->resident()) {
    return std::string_view(resident + range.offset + offset, size);
  }
  scratch.resize(size);
  GRAFT_RETURN_IF_ERROR(range.blob->Read(range.offset + offset, {scratch.data(), size}));
  return std::string_view(scratch);
}

}  // namespace

absl::Status FileBlob::Read(uint64_t offset, absl::Span<char> out) const {
  GRAFT_ASSIGN_OR_RETURN(const std::shared_ptr<const InputFile> file, Open());
  return file->Read(offset, out.size(), out.data());
}

absl::StatusOr<std::shared_ptr<const VarintList>> VarintList::Index(BlobRange encoded,
                                                                    ElementType element) {
  auto list = std::make_shared<VarintList>();
  list->encoded_ = std::move(encoded);
  list->element_ = element;
  GRAFT_RETURN_IF_ERROR(list->Count());
  if (list->num_entries_ <= kMaxResidentEntries) {
    list->decoded_ = std::make_unique<char[]>(list->decoded_size());
    GRAFT_RETURN_IF_ERROR(list->Read(0, {list->decoded_.get(), list->decoded_size()}));
  }
  return list;
}

absl::Status VarintList::Count() {
  std::string scratch;
  uint64_t count = 0;
  size_t continued = 0;  // Bytes of the current entry so far.
  bool too_long = false;
  for (uint64_t offset = 0; offset < encoded_.size;) {
    const size_t size = std::min<uint64_t>(encoded_.size - offset, Sink::kBufferBytes);
    GRAFT_ASSIGN_OR_RETURN(const std::string_view piece, View(encoded_, offset, size, scratch));
    for (const char byte : piece) {
      const size_t continues = static_cast<uint8_t>(byte) >> 7;
      continued = (continued + 1) * continues;
      too_long |= continued == wire::kMaxVarintBytes;
      count += 1 - continues;
      ++offset;
      if (count == (block_ends_.size() + 1) * kBlockEntries) block_ends_.push_back(offset);
    }
  }
  if (too_long || continued != 0) return Invalid("its list of integers is malformed");
  num_entries_ = count;
  return absl::OkStatus();
}

absl::Status VarintList::Read(uint64_t offset, absl::Span<char> out) const {
  const uint64_t entry_bytes = width();
  std::string scratch;
  while (!out.empty()) {
    const uint64_t block = offset / entry_bytes / kBlockEntries;
    const uint64_t begin = block == 0 ? 0 : block_ends_[block - 1];
    const uint64_t end = block < block_ends_.size() ? block_ends_[block] : encoded_.size;
    GRAFT_ASSIGN_OR_RETURN(const std::string_view piece,
                           View(encoded_, begin, end - begin, scratch));

    char decoded[kBlockEntries * sizeof(uint64_t)];
    size_t size = 0;
    wire::Fault fault;
    for (wire::Reader reader(piece, fault); !reader.done() && size < kBlockEntries * entry_bytes;) {
      uint64_t entry = reader.Varint();
      if (element_ == ElementType::kBool) entry = static_cast<int32_t>(entry) != 0 ? 1 : 0;
      std::memcpy(decoded + size, &entry, sizeof entry);  // The next entry overwrites the excess.
      size += entry_bytes;
    }
    const uint64_t skipped = offset - block * kBlockEntries * entry_bytes;
    if (fault || skipped >= size) return Invalid("a tensor's list of integers is malformed");
    const size_t taken = std::min<uint64_t>(size - skipped, out.size());
    std::memcpy(out.data(), decoded + skipped, taken);
    out.remove_prefix(taken);
    offset += taken;
  }
  return absl::OkStatus();
}

void WriteBlob(const Blob& blob, uint64_t offset, uint64_t size, Sink& sink) {
  if (const char* resident = blob.resident()) return sink.Write({resident + offset, size});
  if (const auto* file_blob = dynamic_cast<const FileBlob*>(&blob)) {
    const absl::StatusOr<std::shared_ptr<const InputFile>> file = file_blob->Open();
    return file.ok() ? sink.Splice(**file, offset, size) : sink.Update(file.status());
  }
  const auto* computed = dynamic_cast<const RecipeBlob*>(&blob);
  if (computed != nullptr && computed->size() == size) return sink.Compute(*computed);
  for (uint64_t done = 0; done < size && sink.ok();) {
    const size_t piece = std::min<uint64_t>(size - done, Sink::kBufferBytes);
    char* out = sink.Reserve(piece);
    sink.Update(blob.Read(offset + done, {out, piece}));
    sink.Commit(out + piece);
    done += piece;
  }
}

void WriteElements(const Tensor& tensor, Sink& sink) {
  if (tensor.byte_size() == 0) return;
  if (tensor.resident() != nullptr) return sink.Write({tensor.resident(), tensor.byte_size()});
  if (tensor.blob() == nullptr) {
    return sink.Update(Invalid("tensor ", Quoted(tensor.name()), " has no data"));
  }
  WriteBlob(*tensor.blob(), tensor.blob_offset(), tensor.byte_size(), sink);
}

}  // namespace graft
