// Linked into the command, it makes the calls that change the disk go wrong.
//
//   KILL_AT=N  The process is killed in place of the Nth such call.
//   FULL_AT=N  From the Nth on, those that need room fail.
//   FAT=1      The file system has neither hard links nor files without a name.

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdlib>

namespace {

int64_t Setting(const char* name) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return text != nullptr ? std::strtol(text, nullptr, 10) : INT64_MAX;
}

bool IsFat() { return Setting("FAT") == 1; }

// Counts a call. False if the disk is full.
bool Step() {
  static int64_t count = 0;
  if (++count == Setting("KILL_AT")) raise(SIGKILL);
  return count < Setting("FULL_AT");
}

int Fail(int error) {
  errno = error;
  return -1;
}

template <typename... Arguments>
int WithRoom(int call, Arguments... arguments) {
  return Step() ? static_cast<int>(syscall(call, arguments...)) : Fail(ENOSPC);
}

}  // namespace

// The labels give them libc's names, whatever its headers declare.
int Open(const char* path, int flags, mode_t mode) asm("open");
ssize_t Write(int fd, const void* bytes, size_t size) asm("write");
ssize_t Copy(int from, off_t* from_offset, int to, off_t* to_offset, size_t size,
             unsigned flags) asm("copy_file_range");
int LinkAt(int from_folder, const char* from, int to_folder, const char* to,
           int flags) asm("linkat");
int Link(const char* from, const char* to) asm("link");
int Rename(const char* from, const char* to) asm("rename");
int Unlink(const char* path) asm("unlink");

int Open(const char* path, int flags, mode_t mode) {
  if ((flags & O_TMPFILE) == O_TMPFILE && IsFat()) return Fail(EOPNOTSUPP);
  if ((flags & O_ACCMODE) != O_RDONLY) return WithRoom(SYS_openat, AT_FDCWD, path, flags, mode);
  return static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, flags));
}

// A write may be short, so a fault can come in the middle of any file.
ssize_t Write(int fd, const void* bytes, size_t size) {
  if (fd <= STDERR_FILENO) return syscall(SYS_write, fd, bytes, size);
  return WithRoom(SYS_write, fd, bytes, size > 4096 ? size / 2 + 2048 : size);
}

ssize_t Copy(int from, off_t* from_offset, int to, off_t* to_offset, size_t size, unsigned flags) {
  return WithRoom(SYS_copy_file_range, from, from_offset, to, to_offset, size, flags);
}

int LinkAt(int from_folder, const char* from, int to_folder, const char* to, int flags) {
  return IsFat() ? Fail(EPERM) : WithRoom(SYS_linkat, from_folder, from, to_folder, to, flags);
}

int Link(const char* from, const char* to) { return LinkAt(AT_FDCWD, from, AT_FDCWD, to, 0); }

int Rename(const char* from, const char* to) {
  return WithRoom(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0);
}

int Unlink(const char* path) {
  Step();
  return static_cast<int>(syscall(SYS_unlinkat, AT_FDCWD, path, 0));
}
