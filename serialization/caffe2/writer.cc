#include "graft/ir/caffe2/conventions.h"
#include "graft/ir/caffe2/fills.h"
#include "graft/ir/rider_contents.h"
#include "graft/ir/status.h"
#include "graft/serialization/caffe2/caffe2.h"
#include "graft/serialization/caffe2/fields.h"
#include "graft/serialization/wire/encoder.h"
#include "graft/serialization/wire/riders.h"

namespace graft::caffe2 {
namespace {

// Describes a net to a wire::Sizer or a wire::Emitter.
template <typename Out>
class NetWriter {
 public:
  explicit NetWriter(Out& out) : out_(out) {}

  void Net(const Graph& graph) {
    RiderCursor rider(graph.rider());
    if (!graph.name().empty() || rider.Has(kHasEmptyName))
      out_.Bytes(NetField::kName, graph.name());
    for (const Node& node : graph.nodes()) out_.Message(NetField::kOp, [&] { Operator(node); });
    out_.Raw(rider.TakeBelow(NetField::kExternalInput));
    if (rider.Has(kDeclaresShapes)) out_.Message(NetField::kArg, [&] { InputShapes(graph); });
    if (rider.Has(kWasRenamed)) rider.TakeBelow(NetField::kExternalOutput + 1);
    for (const Value* input : graph.inputs()) {
      if (HasFlag(*input, kIsListed)) out_.Bytes(NetField::kExternalInput, input->name());
    }
    for (size_t i = 0; graph.parent() == nullptr && i < graph.num_outputs(); ++i) {
      out_.Bytes(NetField::kExternalOutput, graph.port(i).name);
    }
    out_.Raw(rider.rest());
  }

 private:
  void Operator(const Node& op) {
    RiderCursor rider(op.rider());
    size_t next = 0;
    for (; op.input(next) != nullptr; ++next) out_.Bytes(OpField::kInput, op.input(next)->name());
    for (size_t i = 0; op.output(i) != nullptr; ++i)
      out_.Bytes(OpField::kOutput, op.output(i)->name());
    if (!op.name().empty() || rider.Has(kHasEmptyName)) out_.Bytes(OpField::kName, op.name());
    if (!rider.Has(kHasNoType)) out_.Bytes(OpField::kType, TypeOf(op));
    for (const Attribute& argument : op.attributes())
      out_.Message(OpField::kArg, [&] { Argument(argument); });
    out_.Raw(rider.TakeBelow(OpField::kControlInput));
    for (++next; op.input(next) != nullptr; ++next)
      out_.Bytes(OpField::kControlInput, op.input(next)->name());
    out_.Raw(rider.rest());
  }

  void Argument(const Attribute& argument) {
    using Kind = Attribute::Kind;
    if (!HasFlag(argument, kHasNoName)) out_.Bytes(ArgField::kName, argument.name());
    if (argument.kind() == Kind::kFloat) out_.Float(ArgField::kF, argument.f());
    if (argument.kind() == Kind::kInt) out_.Int(ArgField::kI, argument.i());
    if (argument.kind() == Kind::kString) out_.Bytes(ArgField::kS, argument.s());
    for (const float item : argument.floats()) out_.Float(ArgField::kFloats, item);
    for (const int64_t item : argument.ints()) out_.Int(ArgField::kInts, item);
    for (const std::string_view item : argument.strings()) out_.Bytes(ArgField::kStrings, item);
    for (const Graph* net : argument.graphs()) {
      out_.Message(argument.kind() == Kind::kGraph ? ArgField::kN : ArgField::kNets,
                   [&] { Net(*net); });
    }
    out_.Raw(RiderBytes(argument.rider()));
  }

  void InputShapes(const Graph& graph) {
    out_.Bytes(ArgField::kName, "input_shape_info");
    for (const Value* input : graph.inputs()) {
      const Type* type = input->declared_type();
      if (type == nullptr || !type->is_static()) continue;
      out_.Message(ArgField::kTensors, [&] {
        for (const Dim dim : type->dims()) out_.Int(TensorField::kDims, dim.number());
        out_.Int(TensorField::kDataType, DataTypeOf(type->element()));
        out_.Bytes(TensorField::kName, input->name());
      });
    }
  }

  Out& out_;
};

// A program may have edited the model into something that a NetDef cannot say.
absl::Status CheckSpellable(const Node& op) {
  if (op.op_name().domain != kCaffe2Domain)
    return Invalid(Describe(op), " is not a Caffe2 operator");
  for (const Attribute& argument : op.attributes()) {
    if (!argument.tensors().empty() || !argument.types().empty() || argument.is_reference()) {
      return Invalid(Describe(op), ": a NetDef cannot hold the argument ", Quoted(argument.name()));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status WriteNet(const Model& model, Sink& sink) {
  absl::Status status;
  ForEachNode(model.graph(), [&](const Node& op) { status.Update(CheckSpellable(op)); });
  GRAFT_RETURN_IF_ERROR(status);
  wire::Sizer sizer;
  NetWriter<wire::Sizer>{sizer}.Net(model.graph());
  if (sizer.size() > wire::kMaxMessageBytes) {
    return Invalid("the net needs ", sizer.size(), " bytes, and protobuf allows less than 2 GiB");
  }
  wire::Emitter emitter(sizer, sink);
  NetWriter<wire::Emitter>{emitter}.Net(model.graph());
  return absl::OkStatus();
}

}  // namespace graft::caffe2
