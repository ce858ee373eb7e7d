// The files that `graft partition` writes beside its result.

#ifndef GRAFT_CLI_PART_FILES_H_
#define GRAFT_CLI_PART_FILES_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "graft/io/io.h"
#include "graft/ir/model.h"
#include "graft/passes/partition/partition.h"

namespace graft::cli {

// Saves `model` in `folder`, which is made if need be.
absl::Status SaveIn(const std::string& folder, const std::string& file, Model& model,
                    std::optional<Format> format = std::nullopt);

// Writes "manifest.json": the parts' files, and where each input comes from.
absl::Status WriteManifest(const std::string& folder, const Model& model,
                           const PartitionReport& report, std::optional<int64_t> max_batch_size,
                           std::optional<int64_t> max_seq_size);

}  // namespace graft::cli

#endif  // GRAFT_CLI_PART_FILES_H_
