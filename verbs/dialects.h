// The verbs that take one pass for an ONNX model and another for a Caffe2 net.

#ifndef GRAFT_VERBS_DIALECTS_H_
#define GRAFT_VERBS_DIALECTS_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graft/ir/model.h"
#include "graft/passes/caffe2/caffe2.h"
#include "graft/passes/partition/fit.h"

namespace graft::verbs {

// Exports a Caffe2 net if `path` has an extension of ONNX's. Otherwise the result has no model.
absl::StatusOr<caffe2::Export> ExportFor(const Model& model, const std::string& path);

struct Findings {
  std::vector<std::string> faults;   // Nodes that break their operator's rules.
  std::vector<std::string> misfits;  // What the back end would refuse, if there is no fault.
  std::vector<std::string> notices;
};
// For a model that passes Verify.
Findings Check(Model& model, const FitOptions& fit);

absl::StatusOr<std::vector<BoundShape>> Bounds(Model& model, const BoundOptions& options);

// An ONNX model is in that form already.
absl::Status Ssa(Model& model);

// Those for an ONNX model are `cut`. `serialize` needs no value.
using CutOptions = caffe2::OnnxifiOptions;
// Partition starts with this: the options suit the model's dialect.
absl::Status CheckOptions(const Model& model, const CutOptions& options);
absl::StatusOr<PartitionReport> Partition(Model& model, CutOptions options);

}  // namespace graft::verbs

#endif  // GRAFT_VERBS_DIALECTS_H_
