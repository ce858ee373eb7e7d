#include "graft/serialization/files/system.h"

#if defined(__linux__) && !defined(GRAFT_POSIX_ONLY)

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/mman.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>

namespace graft::os {
namespace {

constexpr char kOpenFiles[] = "/proc/self/fd/";

}  // namespace

void AdviseHugePages(void* memory, size_t size) { madvise(memory, size, MADV_HUGEPAGE); }

void Preallocate(int fd, uint64_t offset, uint64_t size) {
  fallocate(fd, FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset), static_cast<off_t>(size));
}

uint64_t CopyRange(int from, uint64_t offset, uint64_t size, int to) {
  uint64_t done = 0;
  while (done < size) {
    auto position = static_cast<off_t>(offset + done);
    const ssize_t count = copy_file_range(from, &position, to, nullptr, size - done, 0);
    if (count <= 0) break;  // If this is a real error, plain reads and writes will name it.
    done += static_cast<uint64_t>(count);
  }
  return done;
}

int OpenUnnamed(const std::string& folder, unsigned mode) {
  if (access(kOpenFiles, X_OK) != 0) return -1;  // It could never get a name.
  return open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
}

bool NameUnnamed(int fd, const std::string& path) {
  const std::string self = kOpenFiles + std::to_string(fd);
  return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

int Hold(const std::string& path) { return open(path.c_str(), O_PATH | O_CLOEXEC); }

bool CopyAcl(const std::string& path, int fd) {
  constexpr char kAcl[] = "system.posix_acl_access";
  std::string acl(XATTR_SIZE_MAX, '\0');
  const ssize_t size = getxattr(path.c_str(), kAcl, acl.data(), acl.size());
  if (size >= 0) return fsetxattr(fd, kAcl, acl.data(), static_cast<size_t>(size), 0) == 0;
  const bool has_none = errno == ENODATA || errno == ENOTSUP;
  fremovexattr(fd, kAcl);  // A new file inherits one from its folder.
  return has_none;
}

}  // namespace graft::os

#else

#include <fcntl.h>

namespace graft::os {

void AdviseHugePages(void* /*memory*/, size_t /*size*/) {}
void Preallocate(int /*fd*/, uint64_t /*offset*/, uint64_t /*size*/) {}
uint64_t CopyRange(int /*from*/, uint64_t /*offset*/, uint64_t /*size*/, int /*to*/) { return 0; }
int OpenUnnamed(const std::string& /*folder*/, unsigned /*mode*/) { return -1; }
bool NameUnnamed(int /*fd*/, const std::string& /*path*/) { return false; }
int Hold(const std::string& path) { return open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC); }
bool CopyAcl(const std::string& /*path*/, int /*fd*/) { return true; }

}  // namespace graft::os

#endif
