#include "graft/passes/caffe2/payload.h"

#include "graft/ir/access.h"
#include "graft/ir/clone.h"
#include "graft/ir/limits.h"
#include "graft/ops/caffe2/translation.h"
#include "graft/passes/caffe2/finish.h"

namespace graft::caffe2 {
namespace {

const Type* TypeOf(const Crossing& crossing, Model& model) {
  const BoundShape& bound = crossing.bound;
  return bound.dims ? &model.types().StaticTensor(bound.element, *bound.dims) : nullptr;
}

}  // namespace

std::unique_ptr<Model> MakeNet(const NodeGroup& group, const Crossings& crossings) {
  auto model = std::make_unique<Model>();
  StartEmptyNet(*model);
  Graph& net = model->graph();
  SetFlag(net, kDeclaresShapes);
  Cloner cloner(group.front()->model(), *model);
  for (const Crossing& input : crossings.inputs) {
    Value& clone = net.AddInput(input.name, TypeOf(input, *model));
    SetFlag(clone, kIsListed);
    cloner.Map(*input.bound.value, &clone);
  }
  for (const Node* op : group) cloner.CloneNode(*op, net.return_node());
  for (const Crossing& output : crossings.outputs) {
    Value* clone = cloner.Lookup(output.bound.value);
    clone->set_name(output.name);
    net.AddOutput(clone, output.name);
  }
  return model;
}

bool IsArgument(const Value& weight) {
  const Tensor* tensor = weight.constant();
  return tensor != nullptr && IsSignedInteger(tensor->element()) && tensor->rank() <= 1 &&
         tensor->count() <= kMaxRank;
}

absl::StatusOr<std::unique_ptr<Model>> MakeOnnx(const NodeGroup& group,
                                                const Crossings& crossings) {
  const OpRegistry registry;
  auto model = std::make_unique<Model>();
  Graph& graph = model->graph();
  graph.set_name("onnxifi");
  Translation translation(*model, registry);
  for (const Crossing& input : crossings.inputs) {
    if (IsArgument(*input.bound.value)) continue;
    Value& value = graph.AddInput(input.name, TypeOf(input, *model));
    Access::SetType(value, *value.declared_type());
    translation.Bind(*input.bound.value, value);
  }
  for (const Node* op : group)
    GRAFT_RETURN_IF_ERROR(Within(Describe(*op), translation.Translate(*op)));
  for (const Crossing& output : crossings.outputs) {
    graph.AddOutput(translation.Find(*output.bound.value), output.name, TypeOf(output, *model));
  }
  GRAFT_RETURN_IF_ERROR(FinishTranslation(*model, registry));
  return model;
}

}  // namespace graft::caffe2
