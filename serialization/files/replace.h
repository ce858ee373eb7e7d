// Replaces files so that an error, a full disk or a kill at any moment leaves a whole model with
// its own weights, old or new.

#ifndef GRAFT_SERIALIZATION_FILES_REPLACE_H_
#define GRAFT_SERIALIZATION_FILES_REPLACE_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graft/serialization/files/file.h"
#include "graft/serialization/files/sink.h"

namespace graft {

using WriteContents = absl::FunctionRef<absl::Status(Sink&)>;

// The finished contents of a file, which nobody sees until Publish(), and which vanish without it.
class PendingFile {
 public:
  // Writes in the folder of `path`, with the permissions of the file that is there now, if any.
  static absl::StatusOr<PendingFile> Write(const std::string& path, WriteContents write);

  PendingFile(PendingFile&& other) noexcept;
  ~PendingFile();

  uint64_t size() const { return size_; }

  // Atomically puts the file at `path`, in the folder where it was written.
  absl::Status Publish(const std::string& path);

 private:
  PendingFile() = default;

  Descriptor fd_;
  std::string temporary_path_;  // Empty while the file has no name.
  uint64_t size_ = 0;
};

// Where a symbolic link at `path` leads, even if nothing is there yet; otherwise `path`.
absl::StatusOr<std::string> FollowLinks(const std::string& path);

// Follows a symbolic link at `path`.
absl::Status ReplaceFile(const std::string& path, WriteContents write);

// Replaces the model at `path` and its data file, whose `location` is relative to the model's
// folder. `write_model` is told which location to refer to. Either may be called twice.
absl::Status ReplaceModelAndData(
    const std::string& path, const std::string& location,
    absl::FunctionRef<absl::Status(std::string_view location, Sink&)> write_model,
    WriteContents write_data);

}  // namespace graft

#endif  // GRAFT_SERIALIZATION_FILES_REPLACE_H_
