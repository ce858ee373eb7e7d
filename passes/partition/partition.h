// Cutting a model into parts for an accelerator. docs/partitioning.md is the guide.

#ifndef GRAFT_PASSES_PARTITION_PARTITION_H_
#define GRAFT_PASSES_PARTITION_PARTITION_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graft/ir/model.h"
#include "graft/passes/options.h"

namespace graft {

inline constexpr std::string_view kPartitionDomain = "graft.partition";

// One group of nodes that was lowered.
struct Part {
  // An input or an output of the part. Weights are not listed.
  struct Port {
    std::string name;  // Also that of the value, before padding or after trimming, in the model.
    ElementType element = ElementType::kUndefined;
    std::string type;                // As the part has it: "float[8,3]".
    std::optional<int> padded_axis;  // The axis that is padded to the bound.
    int64_t rows_per_example = 1;    // That axis has this many entries for each of the batch.
  };

  int64_t id = 0;    // From 0, in an order in which the parts can run.
  std::string name;  // Of its function.
  size_t num_nodes = 0;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

struct PartitionOptions {
  // A node is supported if it passes all of these. An operator is "Conv", "com.microsoft.Attention"
  // or "com.microsoft:Attention".
  std::vector<std::string> ops;  // If empty, every operator that graft knows.
  std::vector<std::string> block_ops;
  std::vector<std::string> block_nodes;  // Names, or positions from 0 in the main graph as it came.
  // Sees the node with inferred types on its values, and must not edit. With it, and without `ops`,
  // it is asked about unknown operators too.
  std::function<bool(const Node& node)> is_supported;

  // A smaller group stays on the host.
  size_t min_ops = 1;

  // With a bound, parts get static shapes: their inputs are padded and their outputs trimmed.
  std::optional<int64_t> max_batch_size;
  // False for a back end that handles the batch itself.
  bool adjust_batch = true;

  // Given each part as a model that stands alone, with its weights. An error ends the run.
  std::function<absl::Status(const Part& part, Model& standalone)> on_part;
  // Likewise given each group before it is lowered, with its dynamic shapes.
  std::function<absl::Status(const Part& part, Model& standalone)> on_group;

  // For the rewrites that come first: the registry, the limits and the observers. Partition chooses
  // the passes.
  OptimizeOptions preparation;
};

struct PartitionReport {
  // Nodes of one operator that stay on the host for one reason.
  struct Kept {
    std::string op;
    std::string reason;
    uint64_t count = 0;
  };

  std::string model_id;
  std::vector<Part> parts;
  uint64_t lowered_nodes = 0;  // Nodes in subgraphs count, and constants do not.
  uint64_t host_nodes = 0;
  std::vector<Kept> kept;      // Commonest first.
  OptimizeReport preparation;  // With what the user should hear.
};

// Inlines the model's functions, and replaces each group of supported nodes with a call of a new
// function in kPartitionDomain. The model computes what it did. Linear.
absl::StatusOr<PartitionReport> Partition(Model& model, const PartitionOptions& options = {});

}  // namespace graft

#endif  // GRAFT_PASSES_PARTITION_PARTITION_H_
