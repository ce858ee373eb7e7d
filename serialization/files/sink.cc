#include "graft/serialization/files/sink.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "graft/serialization/files/file.h"

namespace graft {

Sink::Sink(int fd, std::string name) : fd_(fd), name_(std::move(name)) {}

Sink::Sink(std::string& bytes) : string_(&bytes) {}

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
    auto from = static_cast<off_t>(offset + done);
    const ssize_t count = copy_file_range(file.fd(), &from, fd_, nullptr, size - done, 0);
    if (count <= 0) break;  // If this is a real error, plain reads and writes will name it.
    done += static_cast<uint64_t>(count);
  }
  flushed_ += done;
  Update(file.CheckUnchanged());
  return done;
}

void Sink::Expect(uint64_t size) {
  if (string_ != nullptr) {
    string_->reserve(string_->size() + (kBufferBytes - room()) + size);
  } else if (size > kBufferBytes) {
    AllocateUpTo(position() + size);
  }
}

// Only a hint: allocating blocks at once is cheaper than page by page.
void Sink::AllocateUpTo(uint64_t end) {
  if (end <= allocated_) return;
  fallocate(fd_, FALLOC_FL_KEEP_SIZE, static_cast<off_t>(allocated_),
            static_cast<off_t>(end - allocated_));
  allocated_ = end;
}

absl::Status Sink::Finish() {
  Flush();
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
    return;
  }
  if (flushed_ > kBufferBytes / 2) AllocateUpTo(flushed_);
  while (!bytes.empty() && ok()) {
    const ssize_t count = write(fd_, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<size_t>(count));
    } else if (errno == EAGAIN) {  // The descriptor is another's, and does not block.
      pollfd room = {fd_, POLLOUT, 0};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      status_ = FileError("write", name_);
    }
  }
}

}  // namespace graft
