// Files that are read piece by piece, long after they were opened.

#ifndef GRAFT_SERIALIZATION_FILES_FILE_H_
#define GRAFT_SERIALIZATION_FILES_FILE_H_

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace graft {

// "cannot read a.onnx: Permission denied", for the `action` "read" and the current errno.
absl::Status FileError(std::string_view action, std::string_view path);

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(other.Release()) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  explicit operator bool() const { return fd_ >= 0; }
  int get() const { return fd_; }
  int Release() { return std::exchange(fd_, -1); }

 private:
  int fd_;
};

inline constexpr int kStandardInput = 0;
inline constexpr int kStandardOutput = 1;
inline constexpr int kStandardError = 2;

bool IsTerminal(int fd);

// Unlike stdio, these two wait on a descriptor that its owner has made non-blocking. After an error
// they return nothing or false, with errno set. The count is 0 at the end of the input.
std::optional<size_t> ReadSome(int fd, char* out, size_t size);
bool WriteAll(int fd, std::string_view bytes);

// A pipe or a device to write into; "-" is standard output. Empty, with errno set, if that fails.
Descriptor OpenStream(const std::string& path);

// Which file something is, whatever the path to it.
struct FileId {
  // Follows symbolic links. Empty if there is no such file.
  static std::optional<FileId> Of(const std::string& path);

  bool operator==(const FileId& other) const {
    return device == other.device && inode == other.inode;
  }

  dev_t device;
  ino_t inode;
};

// A file at one moment: any later write gives it another stamp.
struct FileStamp {
  // Follows symbolic links. Empty, with errno set, if there is no such file.
  static std::optional<FileStamp> Of(const std::string& path);

  explicit FileStamp(const struct stat& status);

  bool operator==(const FileStamp& other) const {
    return id == other.id && size == other.size && modified_ns == other.modified_ns;
  }

  FileId id;
  uint64_t size;
  uint64_t modified_ns;
  bool is_regular;
};

// A file as it was when opened. It is never mapped, so a later change cannot raise a signal, and
// each read is checked, so it cannot yield other bytes. Threads may share one.
class InputFile {
 public:
  static absl::StatusOr<InputFile> Open(const std::string& path);
  // Fails unless `path` is still the file of this stamp.
  static absl::StatusOr<InputFile> Reopen(const std::string& path, const FileStamp& stamp);

  // Only a regular file has a size, and can be read at an offset.
  bool is_regular() const { return stamp_.is_regular; }
  uint64_t size() const { return stamp_.size; }
  const FileStamp& stamp() const { return stamp_; }
  const std::string& path() const { return path_; }
  int fd() const { return fd_.get(); }

  absl::Status Read(uint64_t offset, size_t size, char* out) const;
  // To be called after taking bytes from fd().
  absl::Status CheckUnchanged() const;

 private:
  static absl::StatusOr<InputFile> OpenWith(const std::string& path, int extra_flags);

  InputFile(Descriptor fd, std::string path, const struct stat& status)
      : fd_(std::move(fd)), path_(std::move(path)), stamp_(status) {}

  Descriptor fd_;
  std::string path_;
  FileStamp stamp_;
};

// The error for a file that is no longer what it was when its model was loaded.
absl::Status ChangedFileError(std::string_view path);

}  // namespace graft

#endif  // GRAFT_SERIALIZATION_FILES_FILE_H_
