#include "graft/serialization/wire/image.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "graft/ir/status.h"
#include "graft/ir/strings.h"
#include "graft/serialization/files/system.h"
#include "graft/serialization/wire/wire.h"

namespace graft {
namespace {

using os::kHugePage;

constexpr size_t kFirstCapacity = size_t{128} << 20;
constexpr size_t kMinReadAhead = size_t{1} << 10;
constexpr size_t kMaxReadAhead = size_t{512} << 10;

absl::Status NoMemoryFor(std::string_view name) {
  return absl::ResourceExhaustedError(StrCat("cannot read ", Printable(name), ": out of memory"));
}

// Protobuf allows a varint more bytes than it needs, so a smaller one can take another's place.
void OverwriteVarint(char* begin, char* end, uint64_t value) {
  for (; begin != end; value >>= 7) {
    *begin = static_cast<char>((value & 0x7f) | (begin + 1 == end ? 0 : 0x80));
    ++begin;
  }
}

}  // namespace

// Copies a file into an image, stepping over its weights. It looks only into messages that are
// large enough to hold any, so most of a graph passes at the cost of one tag and length a node.
class Image::Cutter {
 public:
  Cutter(Image& image, const InputFile& file, size_t min_gap)
      : image_(image), file_(file), min_gap_(min_gap) {}

  absl::Status Run(const wire::MessageSchema& schema) {
    if (!image_.Grow(std::min<uint64_t>(file_.size(), kFirstCapacity), 0)) {
      return NoMemoryFor(file_.path());
    }
    CutMessage(file_.size(), schema, 0);
    if (cause_ == nullptr) Fill(file_.size());
    image_.bytes_ = {image_.memory_.get(), static_cast<size_t>(filled_ - cut_)};
    if (cause_ != nullptr) image_.fault_ = {cause_, At(next_)};
    return status_;
  }

 private:
  char* At(uint64_t file_offset) const { return image_.memory_.get() + (file_offset - cut_); }

  // Makes the file available up to `end`.
  bool Fill(uint64_t end) {
    if (end <= filled_ || !status_.ok()) return status_.ok();
    end = std::min(std::max(end, filled_ + read_ahead_), file_.size());
    read_ahead_ = std::min(2 * read_ahead_, kMaxReadAhead);
    if (end - cut_ > image_.capacity_) {
      const uint64_t wanted = std::max<uint64_t>(end - cut_, 2 * image_.capacity_);
      if (!image_.Grow(std::min(wanted, file_.size() - cut_), filled_ - cut_)) {
        status_ = NoMemoryFor(file_.path());
        return false;
      }
    }
    status_ = file_.Read(filled_, end - filled_, At(filled_));
    filled_ = end;
    return status_.ok();
  }

  void CutMessage(uint64_t end, const wire::MessageSchema& schema, int depth) {
    while (next_ < end && cause_ == nullptr) {
      const uint64_t head_end = std::min(next_ + 2 * wire::kMaxVarintBytes, end);
      if (!Fill(head_end)) return;
      wire::Fault fault;
      wire::Reader head({At(next_), static_cast<size_t>(head_end - next_)}, fault, depth);
      const uint32_t tag = head.Next();
      if (wire::TypeOf(tag) == wire::kStartGroup) {
        next_ = end;  // Too rare to be worth following: the rest of the message is kept.
        return;
      }
      const size_t tag_size = head.field().size();
      uint64_t size = 0;
      if (wire::TypeOf(tag) == wire::kBytes) {
        size = head.Varint();
      } else {
        head.Skip(tag);
      }
      const uint64_t contents = next_ + head.field().size();
      if (fault || size > end - contents) {
        cause_ = fault ? fault.cause : head.CutShort();
        return;
      }
      const wire::FieldSchema* field = size < min_gap_ ? nullptr : schema.Find(wire::FieldOf(tag));
      if (field != nullptr && field->has_weights && depth < wire::kMaxMessageDepth) {
        CutField(*field, next_ + tag_size, contents, size, depth);
      } else {
        next_ = contents + size;
      }
    }
  }

  // `length` is the offset of the varint that holds `size`.
  void CutField(const wire::FieldSchema& field, uint64_t length, uint64_t contents, uint64_t size,
                int depth) {
    const uint64_t cut_before = cut_;
    next_ = contents;
    if (field.message != nullptr) {
      CutMessage(contents + size, *field.message, depth + 1);
    } else {
      LeaveOut(size);
    }
    char* memory = image_.memory_.get();
    OverwriteVarint(memory + (length - cut_before), memory + (contents - cut_before),
                    size - (cut_ - cut_before));
  }

  void LeaveOut(uint64_t size) {
    image_.gaps_.push_back({static_cast<size_t>(next_ - cut_), next_, size});
    // What was read ahead is dropped. Starting small again keeps that in proportion.
    next_ += size;
    filled_ = next_;
    cut_ += size;
    read_ahead_ = kMinReadAhead;
  }

  Image& image_;
  const InputFile& file_;
  const size_t min_gap_;
  uint64_t next_ = 0;    // The offset of the next field to look at.
  uint64_t filled_ = 0;  // The offset up to which the file has been read or left out.
  uint64_t cut_ = 0;     // The bytes left out so far.
  size_t read_ahead_ = kMinReadAhead;
  const char* cause_ = nullptr;
  absl::Status status_;
};

std::shared_ptr<const Image> Image::Of(std::string bytes) {
  auto image = std::make_shared<Image>();
  image->string_ = std::move(bytes);
  image->bytes_ = image->string_;
  return image;
}

absl::StatusOr<std::shared_ptr<const Image>> Image::OfStream(int fd, std::string_view name,
                                                             uint64_t limit) {
  auto image = std::make_shared<Image>();
  size_t size = 0;
  while (size < limit) {
    if (size == image->capacity_ &&
        !image->Grow(std::min<uint64_t>(std::max(2 * size, kMaxReadAhead), limit), size)) {
      return NoMemoryFor(name);
    }
    const std::optional<size_t> count =
        ReadSome(fd, image->memory_.get() + size, image->capacity_ - size);
    if (!count) return FileError("read", name);
    if (*count == 0) break;
    size += *count;
  }
  image->bytes_ = {image->memory_.get(), size};
  return image;
}

absl::StatusOr<std::shared_ptr<const Image>> Image::OfFile(const InputFile& file) {
  auto image = std::make_shared<Image>();
  if (!image->Grow(file.size(), 0)) return NoMemoryFor(file.path());
  GRAFT_RETURN_IF_ERROR(file.Read(0, file.size(), image->memory_.get()));
  image->bytes_ = {image->memory_.get(), static_cast<size_t>(file.size())};
  return image;
}

absl::StatusOr<std::shared_ptr<const Image>> Image::WithoutWeights(
    std::shared_ptr<const InputFile> file, const wire::MessageSchema& schema, size_t min_gap) {
  auto image = std::make_shared<Image>();
  GRAFT_RETURN_IF_ERROR(Cutter(*image, *file, min_gap).Run(schema));
  if (!image->gaps_.empty()) image->file_ = std::make_shared<OpenFileBlob>(std::move(file));
  return image;
}

bool Image::Grow(size_t capacity, size_t used) {
  // Huge pages turn 512 page faults into one, and faults would cost more than parsing does.
  const bool huge = capacity >= kHugePage / 4;
  const size_t rounded = (capacity + kHugePage - 1) / kHugePage * kHugePage;
  std::unique_ptr<char, Free> memory(static_cast<char*>(
      huge ? std::aligned_alloc(kHugePage, rounded) : std::malloc(std::max<size_t>(capacity, 1))));
  if (memory == nullptr) return false;
  if (huge) os::AdviseHugePages(memory.get(), rounded);
  std::copy_n(memory_.get(), used, memory.get());
  memory_ = std::move(memory);
  capacity_ = capacity;
  return true;
}

std::vector<Image::Gap>::const_iterator Image::GapAfter(const char* position) const {
  const auto index = static_cast<size_t>(position - bytes_.data());
  return std::partition_point(gaps_.begin(), gaps_.end(),
                              [index](const Gap& gap) { return gap.position <= index; });
}

const Image::Gap* Image::GapAt(std::string_view contents) const {
  if (!contents.empty() || gaps_.empty() || !Contains(contents)) return nullptr;
  const auto gap = GapAfter(contents.data() - 1);
  return gap != gaps_.end() && bytes_.data() + gap->position == contents.data() ? &*gap : nullptr;
}

bool Image::HasGapIn(std::string_view part) const {
  return !gaps_.empty() && GapAfter(part.data()) != GapAfter(part.data() + part.size());
}

uint64_t Image::FileOffsetOf(const char* position) const {
  const auto index = static_cast<size_t>(position - bytes_.data());
  const auto after = GapAfter(position);
  if (after == gaps_.begin()) return index;
  const Gap& gap = after[-1];
  return gap.file_offset + gap.size + (index - gap.position);
}

absl::Status Image::Read(uint64_t offset, absl::Span<char> out) const {
  std::copy_n(bytes_.data() + offset, out.size(), out.data());
  return absl::OkStatus();
}

}  // namespace graft
