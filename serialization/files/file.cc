#include "graft/serialization/files/file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "graft/ir/strings.h"

namespace graft {
namespace {

uint64_t ModifiedNanoseconds(const struct stat& status) {
#ifdef __APPLE__
  const timespec& time = status.st_mtimespec;
#else
  const timespec& time = status.st_mtim;
#endif
  return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(time.tv_nsec);
}

// After a read or a write has failed: whether to try it again, once `fd` is ready for `event`.
bool AwaitRetry(int fd, decltype(pollfd::events) event) {
  if (errno != EAGAIN) return errno == EINTR;
  pollfd ready = {fd, event, 0};
  poll(&ready, 1, -1);
  return true;
}

}  // namespace

absl::Status FileError(std::string_view action, std::string_view path) {
  const int error = errno;
  return absl::ErrnoToStatus(error, StrCat("cannot ", action, " ", Printable(path)));
}

absl::Status ChangedFileError(std::string_view path) {
  return absl::DataLossError(
      StrCat(Printable(path), " was changed after the model was loaded from it; load it again"));
}

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

bool IsTerminal(int fd) { return isatty(fd) != 0; }

std::optional<size_t> ReadSome(int fd, char* out, size_t size) {
  while (true) {
    const ssize_t count = read(fd, out, size);
    if (count >= 0) return static_cast<size_t>(count);
    if (!AwaitRetry(fd, POLLIN)) return std::nullopt;
  }
}

bool WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count < 0 && !AwaitRetry(fd, POLLOUT)) return false;
    if (count > 0) bytes.remove_prefix(static_cast<size_t>(count));
  }
  return true;
}

Descriptor OpenStream(const std::string& path) {
  return Descriptor(path == "-" ? dup(kStandardOutput)
                                : open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY));
}

std::optional<FileId> FileId::Of(const std::string& path) {
  const std::optional<FileStamp> stamp = FileStamp::Of(path);
  return stamp ? std::optional<FileId>(stamp->id) : std::nullopt;
}

std::optional<FileStamp> FileStamp::Of(const std::string& path) {
  struct stat status;
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileStamp(status);
}

FileStamp::FileStamp(const struct stat& status)
    : id{status.st_dev, status.st_ino},
      size(static_cast<uint64_t>(status.st_size)),
      modified_ns(ModifiedNanoseconds(status)),
      is_regular(S_ISREG(status.st_mode)) {}

absl::StatusOr<InputFile> InputFile::Open(const std::string& path) { return OpenWith(path, 0); }

absl::StatusOr<InputFile> InputFile::Reopen(const std::string& path, const FileStamp& stamp) {
  // Whatever has been put in its place since is told by its stamp, and must not block us.
  absl::StatusOr<InputFile> file = OpenWith(path, O_NOFOLLOW | O_NONBLOCK);
  if (file.ok() && !(file->stamp() == stamp)) return ChangedFileError(path);
  return file;
}

absl::StatusOr<InputFile> InputFile::OpenWith(const std::string& path, int extra_flags) {
  Descriptor fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY | extra_flags));
  struct stat status;
  if (!fd || fstat(fd.get(), &status) != 0) return FileError("read", path);
  return InputFile(std::move(fd), path, status);
}

absl::Status InputFile::Read(uint64_t offset, size_t size, char* out) const {
  for (size_t done = 0; done < size;) {
    const ssize_t count = pread(fd(), out + done, size - done, static_cast<off_t>(offset + done));
    if (count == 0) return ChangedFileError(path_);
    if (count < 0 && errno != EINTR) return FileError("read", path_);
    if (count > 0) done += static_cast<size_t>(count);
  }
  return CheckUnchanged();
}

absl::Status InputFile::CheckUnchanged() const {
  struct stat status;
  if (fstat(fd(), &status) != 0) return FileError("read", path_);
  return FileStamp(status) == stamp_ ? absl::OkStatus() : ChangedFileError(path_);
}

}  // namespace graft
