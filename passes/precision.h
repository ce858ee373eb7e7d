// Storing and computing with fewer bits. Unlike every other pass, this changes a model's results.
// docs/precision.md is the guide.

#ifndef GRAFT_PASSES_PRECISION_H_
#define GRAFT_PASSES_PRECISION_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graft/ir/model.h"
#include "graft/passes/target.h"

namespace graft {

class OpRegistry;

enum class Quantization : uint8_t {
  kNone,
  kInt4,         // Weights in blocks, each with a scale and a zero point.
  kInt8,         // Weights in blocks, each with a scale.
  kDynamicInt8,  // Weights by column, and activations at run time.
};

struct PrecisionOptions {
  // The type to compute in: kFloat16, kBfloat16 or kFloat. Functions are inlined for it.
  std::optional<ElementType> precision;
  // Also converts the model's inputs and outputs.
  bool convert_ports = false;

  // For the constant matrices of MatMul and Gemm.
  Quantization quantize = Quantization::kNone;
  // For kInt4 and kInt8: 16, 32, 64, 128 or 256. By default 32.
  std::optional<int64_t> block_size;
  // Also quantizes the tables that Gather reads.
  bool quantize_embeddings = false;

  // Names of nodes or values, and operators, that stay as they are.
  std::vector<std::string> keep_float;
  // Fails where the opset would have to be raised.
  bool keep_opset = false;
  // The consumer of the result, which `target_ops` narrows. Nothing for standard operators only.
  std::optional<Target> target;
  std::vector<std::string> target_ops;
  // For reading the weights, as in SaveOptions.
  int threads = 0;
  // Null for DefaultRegistry().
  const OpRegistry* registry = nullptr;
};

struct PrecisionReport {
  struct Weight {
    std::string name;
    uint64_t bytes_before = 0;
    uint64_t bytes_after = 0;
    // The RMS of the error over that of the weights. Of a large weight, a sample is taken.
    double error = 0;
  };
  struct Kept {
    std::string name;
    std::string reason;
  };

  // With `precision`. Casts count as neither converted nor unconverted.
  uint64_t converted_nodes = 0;
  uint64_t casts = 0;             // All that the model has.
  std::vector<Kept> unconverted;  // Nodes and ports, in the model's order.

  std::vector<Weight> quantized;     // The largest error first.
  std::vector<Kept> unquantized;     // The weights that stay float.
  std::vector<std::string> notices;  // What the user should hear.
};

// Call it after Optimize. It reads each weight once to decide, and holds none: the new ones are
// computed when the model is saved. Linear.
absl::StatusOr<PrecisionReport> ChangePrecision(Model& model, const PrecisionOptions& options);

}  // namespace graft

#endif  // GRAFT_PASSES_PRECISION_H_
