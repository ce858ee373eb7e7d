// A group of operators as a model of its own, for an Onnxifi operator to carry.

#ifndef GRAFT_PASSES_CAFFE2_PAYLOAD_H_
#define GRAFT_PASSES_CAFFE2_PAYLOAD_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graft/ir/model.h"
#include "graft/passes/partition/bounds.h"
#include "graft/passes/partition/groups.h"

namespace graft::caffe2 {

// A blob that enters or leaves a group.
struct Crossing {
  BoundShape bound;
  std::string name;  // Within the payload.
};

struct Crossings {
  std::vector<Crossing> inputs;  // With the weights, in order of first use.
  std::vector<Crossing> outputs;
};

// A net of copies of the operators, which lists its inputs with their shapes where they have any.
std::unique_ptr<Model> MakeNet(const NodeGroup& group, const Crossings& crossings);

// A weight that says a shape or an axis. An ONNX payload holds it, so that its shapes are static.
bool IsArgument(const Value& weight);

// The same in ONNX, with static shapes. Other weights are inputs.
absl::StatusOr<std::unique_ptr<Model>> MakeOnnx(const NodeGroup& group, const Crossings& crossings);

}  // namespace graft::caffe2

#endif  // GRAFT_PASSES_CAFFE2_PAYLOAD_H_
