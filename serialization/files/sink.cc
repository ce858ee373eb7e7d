#include "graft/serialization/files/sink.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "graft/serialization/files/file.h"
#include "graft/serialization/files/system.h"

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
  const uint64_t done = ok() ? os::CopyRange(file.fd(), offset, size, fd_) : 0;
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

void Sink::AllocateUpTo(uint64_t end) {
  if (end <= allocated_) return;
  os::Preallocate(fd_, allocated_, end - allocated_);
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
  if (ok() && !WriteAll(fd_, bytes)) status_ = FileError("write", name_);
}

}  // namespace graft
