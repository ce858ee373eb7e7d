#include "graft/serialization/files/file.h"

#include <fcntl.h>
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

std::optional<FileId> FileId::Of(const std::string& path) {
  struct stat status;
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileId{status.st_dev, status.st_ino};
}

FileStamp::FileStamp(const struct stat& status)
    : id{status.st_dev, status.st_ino},
      size(static_cast<uint64_t>(status.st_size)),
      modified_ns(static_cast<uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 +
                  static_cast<uint64_t>(status.st_mtim.tv_nsec)) {}

absl::StatusOr<InputFile> InputFile::Open(const std::string& path, int extra_flags) {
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
