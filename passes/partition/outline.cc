#include "graft/passes/partition/outline.h"

#include "graft/ir/access.h"
#include "graft/ir/status.h"
#include "graft/passes/partition/rows.h"
#include "graft/passes/partition/standalone.h"

namespace graft {
namespace {

constexpr std::string_view kModelIdAttribute = "model_id";
constexpr std::string_view kPositionAttribute = "net_pos";
// Before this opset a Constant node holds floats only.
constexpr int64_t kIntegerConstantsSince = 9;
constexpr int64_t kMaxArgumentElements = 64;

bool IsWeight(const Value& value) {
  return value.initializer() != nullptr && value.constant() != nullptr;
}

// Shapes, axes and scalars belong in the function, where a back end needs to see them. Weights stay
// outside, so that parts can share them and a data file can hold them.
bool BelongsInside(const Value& value) {
  if (!IsWeight(value) || value.graph().opset() < kIntegerConstantsSince) return false;
  const Tensor& tensor = *value.constant();
  const int64_t most = IsFloat(tensor.element()) ? 8 : kMaxArgumentElements;
  return tensor.rank() <= 1 && tensor.count() <= most && !tensor.is_external();
}

}  // namespace

const Type& Outliner::TypeInPart(const Value& value) {
  if (batch_ == nullptr) return speller_.PortType(value);
  return model_.types().StaticTensor(value.type().element(), batch_->PaddedDims(value));
}

void Outliner::DescribePorts(const Boundary& boundary, Part& part) {
  const auto port_of = [&](const Value& value) {
    Part::Port port;
    port.name = value.name();
    port.element = TypeInPart(value).element();
    port.type = ToString(TypeInPart(value));
    if (IsPadded(value)) {
      port.padded_axis = batch_->AxisOf(&value)->axis;
      port.rows_per_example = batch_->AxisOf(&value)->factor;
    }
    return port;
  };
  part.inputs.clear();
  part.outputs.clear();
  for (const Value* input : boundary.inputs) {
    if (!IsWeight(*input)) part.inputs.push_back(port_of(*input));
  }
  for (const Value* output : boundary.outputs) part.outputs.push_back(port_of(*output));
}

void Outliner::FixShapeOperands(const NodeGroup& group) const {
  for (Node* node : group) {
    const std::optional<size_t> operand = ShapeOperandOf(*node);
    if (operand && IsPadded(*node->output())) {
      node->SetInput(*operand, Builder(*node).Int64List(batch_->PaddedDims(*node->output())));
    }
  }
}

Function& Outliner::NewFunction(Part& part) {
  Function* function = nullptr;
  // A blocked call of an earlier partition keeps its function.
  while ((function = model_.AddFunction(model_.OpNameOf(kPartitionDomain, part.name))) == nullptr) {
    part.name += '_';
  }
  function->opsets = model_.opsets();
  function->attribute_names = {std::string(kModelIdAttribute), std::string(kPositionAttribute)};
  return *function;
}

// Returns the values that the call passes.
std::vector<Value*> Outliner::FillFunction(Function& function, const NodeGroup& group,
                                           const Boundary& boundary) {
  Graph& body = function.body();
  std::vector<Value*> arguments;
  for (Value* input : boundary.inputs) {
    if (BelongsInside(*input)) {
      cloner_.Map(*input, &body.AddInitializer(*input->constant(), input->name()));
    } else {
      cloner_.Map(*input, &body.AddInput(input->name()));
      arguments.push_back(input);
    }
  }
  for (const Node* node : group) cloner_.CloneNode(*node, body.return_node());
  for (Value* output : boundary.outputs) body.AddOutput(cloner_.Lookup(output), output->name());
  return arguments;
}

void Outliner::Call(const Function& function, const Part& part, const NodeGroup& group,
                    std::vector<Value*> arguments, const Boundary& boundary, Padder* padder) {
  Builder builder(*group.front());
  for (Value*& argument : arguments) {
    if (IsPadded(*argument)) argument = padder->Pad(builder, *argument);
  }
  Node& call = builder.AddNode(function.name(), arguments,
                               {Attribute::String(kModelIdAttribute, model_id_),
                                Attribute::Int(kPositionAttribute, part.id)},
                               boundary.outputs.size());
  call.set_name(part.name);
  for (size_t i = 0; i < boundary.outputs.size(); ++i) {
    Value& old = *boundary.outputs[i];
    Value* result = call.output(i);
    if (IsPadded(old)) {
      result->set_name(StrCat(old.name(), "_padded"));
      result->set_declared_type(&TypeInPart(old));
      result = padder->Trim(builder, *result, old);
    }
    result->set_name(Stable(old.name()));
    Access::SetType(*result, old.type());
    Access::SetContents(*result, old.contents());
    result->set_declared_type(old.declared_type());
    result->set_rider(old.rider());
    old.ReplaceAllUsesWith(*result);
  }
}

absl::StatusOr<Part> Outliner::Outline(const NodeGroup& group, Padder* padder) {
  Part part;
  part.id = next_id_++;
  part.name = StrCat("part_", part.id);
  part.num_nodes = group.size();
  Function& function = NewFunction(part);
  if (options_.on_group) {
    const Boundary boundary = BoundaryOf(group);
    DescribePorts(boundary, part);
    const auto type_of = [this](const Value& value) -> const Type& {
      return speller_.PortType(value);
    };
    GRAFT_RETURN_IF_ERROR(options_.on_group(
        part, *MakeStandalone(model_, part.name, group, boundary, IsWeight, type_of)));
  }

  if (batch_ != nullptr) FixShapeOperands(group);
  const Boundary boundary = BoundaryOf(group);
  DescribePorts(boundary, part);
  std::vector<Value*> arguments = FillFunction(function, group, boundary);
  if (options_.on_part) {
    const auto type_of = [this](const Value& value) -> const Type& { return TypeInPart(value); };
    GRAFT_RETURN_IF_ERROR(options_.on_part(
        part, *MakeStandalone(model_, part.name, group, boundary, IsWeight, type_of)));
  }
  Call(function, part, group, std::move(arguments), boundary, padder);
  EraseGroup(group);
  return part;
}

}  // namespace graft
