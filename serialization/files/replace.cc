#include "graft/serialization/files/replace.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "absl/status/status.h"
#include "graft/ir/status.h"
#include "graft/ir/strings.h"
#include "graft/serialization/files/file.h"
#include "graft/serialization/files/path.h"
#include "graft/serialization/files/sink.h"
#include "graft/serialization/files/system.h"

namespace graft {
namespace {

constexpr int kMaxLinks = 40;  // As many as Linux follows.

// During a switch the data has two names. ONNX's own loader refuses a file with two hard links, so
// a second copy is better, as long as it is cheap.
constexpr uint64_t kMaxCopiedData = uint64_t{16} << 20;

// A name beside `path` that no other thread or process picks.
std::string TemporaryBeside(std::string_view path) {
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  const size_t thread = std::hash<std::thread::id>()(std::this_thread::get_id());
  return StrCat(FolderOf(path), "graft-", getpid(), "-", thread, "-", now, ".tmp");
}

// As far as this user and this file system allow. Where the group's bits would come to mean other
// people, those get no more than everyone has.
void CopyPermissions(const std::string& path, const struct stat& old, int fd) {
  const bool has_group = fchown(fd, old.st_uid, old.st_gid) == 0 ||
                         fchown(fd, static_cast<uid_t>(-1), old.st_gid) == 0;
  const bool has_acl = os::CopyAcl(path, fd);
  const mode_t allowed = has_group && has_acl ? 0777 : 0707 | (old.st_mode & 07) << 3;
  fchmod(fd, old.st_mode & allowed);
}

// Leaves the model referring to its own weights between any two steps: it first moves to the new
// data under a temporary name, which frees the final name, and then moves again.
absl::Status SwitchThroughTemporaryData(
    const std::string& path, const std::string& location, PendingFile data, PendingFile model,
    absl::FunctionRef<absl::Status(std::string_view, Sink&)> write_model,
    WriteContents write_data) {
  const std::string data_path = StrCat(FolderOf(path), location);
  const std::string interim_location = TemporaryBeside(location);
  const std::string interim_path = StrCat(FolderOf(path), interim_location);
  const auto write_interim = [&](Sink& sink) { return write_model(interim_location, sink); };
  GRAFT_ASSIGN_OR_RETURN(PendingFile interim_model, PendingFile::Write(path, write_interim));
  std::optional<PendingFile> copy;
  if (data.size() <= kMaxCopiedData) {
    GRAFT_ASSIGN_OR_RETURN(PendingFile written, PendingFile::Write(data_path, write_data));
    copy.emplace(std::move(written));
  }

  // Freeing a large file takes long. Holding the old ones open puts that after the switch.
  const Descriptor old_data(os::Hold(data_path));
  const Descriptor old_model(os::Hold(path));

  GRAFT_RETURN_IF_ERROR(data.Publish(interim_path));
  if (absl::Status status = interim_model.Publish(path); !status.ok()) {
    unlink(interim_path.c_str());
    return status;
  }
  if (unlink(data_path.c_str()) != 0) return FileError("replace", data_path);
  if (!copy && link(interim_path.c_str(), data_path.c_str()) != 0) {  // FAT has no hard links.
    GRAFT_ASSIGN_OR_RETURN(PendingFile written, PendingFile::Write(data_path, write_data));
    copy.emplace(std::move(written));
  }
  if (copy) GRAFT_RETURN_IF_ERROR(copy->Publish(data_path));
  GRAFT_RETURN_IF_ERROR(model.Publish(path));
  unlink(interim_path.c_str());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<PendingFile> PendingFile::Write(const std::string& path, WriteContents write) {
  struct stat old;
  const bool replaces = stat(path.c_str(), &old) == 0;
  if (replaces && !S_ISREG(old.st_mode)) {
    return absl::InvalidArgumentError(
        StrCat("cannot write ", Printable(path), ": it is not a regular file"));
  }
  const mode_t mode = replaces ? old.st_mode & 0777 : 0666;

  // A file without a name leaves nothing behind a killed process. Not all file systems have them.
  PendingFile file;
  file.fd_ = Descriptor(os::OpenUnnamed(StrCat(FolderOf(path), "."), mode));
  if (!file.fd_) {
    std::string temporary = TemporaryBeside(path);
    file.fd_ = Descriptor(open(temporary.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode));
    if (!file.fd_) return FileError("write", path);
    file.temporary_path_ = std::move(temporary);
  }
  if (replaces) CopyPermissions(path, old, file.fd_.get());
  Sink sink(file.fd_.get(), path, Sink::Kind::kNewFile);
  sink.Update(write(sink));
  GRAFT_RETURN_IF_ERROR(sink.Finish());
  file.size_ = sink.position();
  // Network file systems report a full disk only when a descriptor is closed.
  if (close(dup(file.fd_.get())) != 0) return FileError("write", path);
  return file;
}

PendingFile::PendingFile(PendingFile&& other) noexcept
    : fd_(std::move(other.fd_)),
      temporary_path_(std::exchange(other.temporary_path_, {})),
      size_(other.size_) {}

PendingFile::~PendingFile() {
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

absl::Status PendingFile::Publish(const std::string& path) {
  if (temporary_path_.empty()) {
    std::string temporary = TemporaryBeside(path);
    if (!os::NameUnnamed(fd_.get(), temporary)) return FileError("write", path);
    temporary_path_ = std::move(temporary);
  }
  if (std::rename(temporary_path_.c_str(), path.c_str()) != 0) return FileError("write", path);
  temporary_path_.clear();
  return absl::OkStatus();
}

absl::StatusOr<std::string> FollowLinks(const std::string& path) {
  // The kernel finds loops, and links that this user may not follow.
  if (!FileId::Of(path) && errno != ENOENT) return FileError("write", path);
  std::string target = path;
  for (int hops = 0; hops < kMaxLinks; ++hops) {
    char next[PATH_MAX];
    const ssize_t size = readlink(target.c_str(), next, sizeof next);
    if (size <= 0) break;
    target = StrCat(next[0] == '/' ? "" : FolderOf(target),
                    std::string_view(next, static_cast<size_t>(size)));
  }
  return target;
}

absl::Status ReplaceFile(const std::string& path, WriteContents write) {
  GRAFT_ASSIGN_OR_RETURN(const std::string target, FollowLinks(path));
  GRAFT_ASSIGN_OR_RETURN(PendingFile file, PendingFile::Write(target, write));
  return file.Publish(target);
}

absl::Status ReplaceModelAndData(
    const std::string& path, const std::string& location,
    absl::FunctionRef<absl::Status(std::string_view location, Sink&)> write_model,
    WriteContents write_data) {
  const std::string data_path = StrCat(FolderOf(path), location);
  const auto write_final = [&](Sink& sink) { return write_model(location, sink); };
  GRAFT_ASSIGN_OR_RETURN(PendingFile model, PendingFile::Write(path, write_final));
  GRAFT_ASSIGN_OR_RETURN(PendingFile data, PendingFile::Write(data_path, write_data));
  const bool had_data = FileId::Of(data_path).has_value();
  if (had_data && FileId::Of(path)) {
    return SwitchThroughTemporaryData(path, location, std::move(data), std::move(model),
                                      write_model, write_data);
  }
  GRAFT_RETURN_IF_ERROR(data.Publish(data_path));
  absl::Status status = model.Publish(path);
  if (!status.ok() && !had_data) unlink(data_path.c_str());
  return status;
}

}  // namespace graft
