// Counting what a run of a model takes. docs/cost.md says what is counted.

#ifndef GRAFT_PASSES_COST_H_
#define GRAFT_PASSES_COST_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graft/ir/model.h"

namespace graft {

class OpRegistry;

struct CostOptions {
  // Null for DefaultRegistry().
  const OpRegistry* registry = nullptr;
  // Fills CostReport::nodes.
  bool nodes = false;
};

struct CostReport {
  struct Amount {
    std::optional<int64_t> number;  // Nothing if it depends on a dynamic dim, or is too large.
    std::string formula;            // In any case: "4096", or "64*batch + 8*batch*seq".
  };
  // A weight with several readers counts for the first, so the rows add up to the total.
  struct Row {
    std::string name;  // Of the node, or else of its first result. Empty for a sum of nodes.
    std::string op;    // "Conv", "com.microsoft:MatMulNBits". Empty for the total.
    int64_t num_nodes = 0;
    Amount macs;  // One multiply-add is two floating-point operations.
    int64_t parameters = 0;
    int64_t weight_bytes = 0;
    Amount peak_activation_bytes;  // The most that is alive while one of these nodes runs.
  };

  Row total;
  std::vector<Row> operators;  // Most multiply-adds first.
  std::vector<Row> nodes;      // In the graph's order.
  // What the figures leave out, each with its node and the cause.
  std::vector<std::string> uncounted;
};

// Counts a model as if its functions were inlined, and a Caffe2 net as its export. It leaves the
// model as it is, and reads none of an ONNX model's weights. Linear.
absl::StatusOr<CostReport> CountCost(const Model& model, const CostOptions& options = {});

}  // namespace graft

#endif  // GRAFT_PASSES_COST_H_
