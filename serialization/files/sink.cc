#include "graft/serialization/files/sink.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "graft/serialization/files/file.h"
#include "graft/serialization/files/system.h"

namespace graft {

namespace {

// A long copy reports its progress after each piece of this size.
constexpr uint64_t kCopiedAtOnce = uint64_t{64} << 20;
// A recipe reads a transposed source in longer runs for a longer range.
constexpr uint64_t kStreamedAtOnce = uint64_t{16} << 20;

}  // namespace

Sink::Sink(int fd, std::string name, Kind kind)
    : can_skip_(kind == Kind::kNewFile), fd_(fd), name_(std::move(name)) {}

Sink::Sink(std::string& bytes) : string_(&bytes) {}

void Sink::SetPace(int threads, OnProgress on_progress) {
  threads_ = threads;
  on_progress_ = std::move(on_progress);
}

void Sink::Fill(size_t count, char byte) {
  while (count > 0) {
    const size_t piece = std::min(count, kBufferBytes);
    char* out = Reserve(piece);
    Commit(std::fill_n(out, piece, byte));
    count -= piece;
  }
}

void Sink::Splice(const InputFile& file, uint64_t offset, uint64_t size) {
  uint64_t done = 0;
  if (string_ == nullptr && size >= kBufferBytes) done = CopyInKernel(file, offset, size);
  while (done < size && ok()) {
    const auto piece = static_cast<size_t>(std::min<uint64_t>(size - done, kBufferBytes));
    char* out = Reserve(piece);
    Update(file.Read(offset + done, piece, out));
    Commit(out + piece);
    done += piece;
  }
}

uint64_t Sink::CopyInKernel(const InputFile& file, uint64_t offset, uint64_t size) {
  Flush();
  uint64_t done = 0;
  while (done < size && ok()) {
    const uint64_t piece = std::min(size - done, kCopiedAtOnce);
    const uint64_t copied = os::CopyRange(file.fd(), offset + done, piece, fd_);
    done += copied;
    flushed_ += copied;
    ReportProgress();
    if (copied < piece) break;
  }
  Update(file.CheckUnchanged());
  return done;
}

void Sink::Compute(const RecipeBlob& blob) {
  if (!ok()) return;
  if (!can_skip_) {
    Buffer piece(std::min(blob.size(), kStreamedAtOnce));
    for (uint64_t done = 0; done < blob.size() && ok(); done += piece.size()) {
      const size_t size = std::min<uint64_t>(blob.size() - done, piece.size());
      Update(blob.Read(done, {piece.data(), size}));
      Write({piece.data(), size});
    }
    return;
  }
  Flush();
  gaps_.push_back({&blob, flushed_});
  flushed_ += blob.size();
  unfilled_ += blob.size();
  if (string_ != nullptr) {
    string_->append(blob.size(), '\0');
  } else if (lseek(fd_, static_cast<off_t>(flushed_), SEEK_SET) < 0) {
    Update(FileError("write", name_));
  }
}

absl::Status Sink::WriteAt(uint64_t position, std::string_view bytes) const {
  if (string_ != nullptr) {
    std::memcpy(string_->data() + (string_->size() - flushed_ + position), bytes.data(),
                bytes.size());
    return absl::OkStatus();
  }
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        pwrite(fd_, bytes.data() + done, bytes.size() - done, static_cast<off_t>(position + done));
    if (count < 0 && errno != EINTR) return FileError("write", name_);
    if (count > 0) done += static_cast<size_t>(count);
  }
  return absl::OkStatus();
}

void Sink::ReportProgress() const {
  if (on_progress_ && ok() && flushed_ <= expected_) on_progress_(flushed_ - unfilled_, expected_);
}

void Sink::Expect(uint64_t size) {
  expected_ = position() + size;
  if (string_ != nullptr) {
    string_->reserve(string_->size() + (kBufferBytes - room()) + size);
  } else if (size > kBufferBytes) {
    AllocateUpTo(position() + size);
  }
}

void Sink::AllocateUpTo(uint64_t end) {
  if (end <= allocated_) return;
  os::Preallocate(fd_, allocated_, end - allocated_);
  allocated_ = end;
}

absl::Status Sink::Finish() {
  Flush();
  if (gaps_.empty() || !ok()) return status_;
  const uint64_t gap_bytes = unfilled_;
  Update(FillGaps(
      std::exchange(gaps_, {}), threads_,
      [this](uint64_t position, std::string_view bytes) { return WriteAt(position, bytes); },
      [&](uint64_t filled) {
        unfilled_ = gap_bytes - filled;
        ReportProgress();
      }));
  return status_;
}

void Sink::WriteLong(std::string_view bytes) {
  Flush();
  if (bytes.size() >= kBufferBytes) return Send(bytes);
  next_ = std::copy(bytes.begin(), bytes.end(), next_);
}

void Sink::Flush() {
  Send({buffer_.get(), kBufferBytes - room()});
  next_ = buffer_.get();
}

void Sink::Send(std::string_view bytes) {
  flushed_ += bytes.size();
  if (string_ != nullptr) {
    if (ok()) string_->append(bytes);
  } else {
    if (flushed_ > kBufferBytes / 2) AllocateUpTo(flushed_);
    if (ok() && !WriteAll(fd_, bytes)) status_ = FileError("write", name_);
  }
  if (!bytes.empty()) ReportProgress();
}

}  // namespace graft
