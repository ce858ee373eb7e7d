// What graft does with a Caffe2 model beyond reading and writing it. docs/caffe2.md is the guide.
//
// Optimize, FixInputShapes and these take a model as Load gives it. Each is linear.

#ifndef GRAFT_PASSES_CAFFE2_CAFFE2_H_
#define GRAFT_PASSES_CAFFE2_CAFFE2_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graft/ir/model.h"
#include "graft/passes/partition/bounds.h"
#include "graft/passes/partition/partition.h"

namespace graft::caffe2 {

// Gives each write of a blob a name of its own, as Caffe2's own rewrite does where that is sound.
// An error leaves the model as it was.
absl::Status RewriteToSsa(Model& model);

// Rewrites to SSA, and gives the bounds of each blob of the predict net whose shape can be known.
// Of the options' fields, the registry is not used.
absl::StatusOr<std::vector<BoundShape>> InferBounds(Model& model, const BoundOptions& options);

// Names the first operator that its arguments, or what is known of its inputs, cannot suit.
absl::Status CheckShapes(const Model& model);

struct Export {
  std::unique_ptr<Model> model;
  std::vector<std::string> notices;  // What the user should hear.
};

// A standard ONNX model with the same results, which shares the weights. The error names all that
// is in the way.
absl::StatusOr<Export> ExportToOnnx(const Model& model);

enum class Payload : uint8_t { kOnnx, kCaffe2 };

struct OnnxifiOptions {
  // Its lists, callback, `min_ops`, `max_batch_size` (which is required) and `adjust_batch` apply.
  PartitionOptions cut;
  std::optional<int64_t> max_seq_size;
  Payload payload = Payload::kOnnx;
  // K in the id "unnamed_K" of a net that has no `model_id`.
  int64_t unnamed_index = 0;
  // Turns a payload into bytes. SaveToBytes does. It is required.
  std::function<absl::StatusOr<std::string>(Model& payload)> serialize;
  // Given three models for each group: "original", "onnxifi" (the payload) and "optimized" (what
  // replaces the group).
  std::function<absl::Status(std::string_view stage, int64_t id, Model& model)> dump;
};

// Rewrites to SSA, and replaces each group of supported operators with an Onnxifi operator.
absl::StatusOr<PartitionReport> LowerToOnnxifi(Model& model, const OnnxifiOptions& options);

}  // namespace graft::caffe2

#endif  // GRAFT_PASSES_CAFFE2_CAFFE2_H_
