// The files that `graft partition` writes beside its result.

#ifndef GRAFT_CLI_PART_FILES_H_
#define GRAFT_CLI_PART_FILES_H_

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graft/io/io.h"
#include "graft/ir/model.h"
#include "graft/passes/partition/partition.h"

namespace graft::cli {

// Saves `model` in `folder`, which is made if need be.
absl::Status SaveIn(const std::string& folder, const std::string& file, Model& model,
                    std::optional<Format> format = std::nullopt);

// The folder of --parts-dir. Its new files wait in a hidden folder inside it, and without Publish()
// it is left as it was.
class PartsFolder {
 public:
  explicit PartsFolder(std::string path) : path_(std::move(path)) {}
  PartsFolder(const PartsFolder&) = delete;
  PartsFolder& operator=(const PartsFolder&) = delete;
  ~PartsFolder();

  absl::Status AddPart(const Part& part, Model& model);
  // "manifest.json": the parts' files, and where each input comes from.
  absl::Status AddManifest(const Model& model, const PartitionReport& report,
                           std::optional<int64_t> max_batch_size,
                           std::optional<int64_t> max_seq_size);
  // Refuses if publishing would replace one of these files, and keeps it from deleting one.
  absl::Status Spare(const std::vector<std::string>& needed);
  // Deletes an earlier run's parts, and puts the new ones in place. The manifest goes first and
  // comes last, so that one never lists a mix of old and new parts.
  absl::Status Publish();

 private:
  absl::StatusOr<std::string> WaitingPath(const std::string& file);

  const std::string path_;
  std::string waiting_;                      // Empty until it is made.
  std::vector<std::filesystem::path> made_;  // The folders that were not there, innermost first.
  absl::flat_hash_set<std::string> stale_;   // An earlier run's files that are not spared.
};

}  // namespace graft::cli

#endif  // GRAFT_CLI_PART_FILES_H_
