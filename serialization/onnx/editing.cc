#include "graft/serialization/onnx/editing.h"

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "graft/ir/access.h"
#include "graft/ir/rider_contents.h"
#include "graft/serialization/onnx/data_folder.h"
#include "graft/serialization/onnx/schema.h"
#include "graft/serialization/wire/schema.h"
#include "graft/serialization/wire/wire.h"

namespace graft::onnx {
namespace {

class Stripper {
 public:
  explicit Stripper(Model& model) : model_(model) {}

  void Strip(Function& function) {
    function.doc_string.reset();
    function.rider = Stripped(function.rider, wire::OnnxFunctionSchema());
    for (const Attribute& attribute : function.defaults()) StripInPlace(attribute);
  }

  void Strip(Graph& graph) {
    graph.set_rider(Stripped(graph.rider(), wire::OnnxGraphSchema()));
    for (Value* input : graph.inputs()) Strip(*input);
    for (Value& value : graph.initializers()) {
      Strip(value);
      const Tensor& tensor = Stripped(*value.initializer());
      if (&tensor != value.initializer()) graph.SetInitializer(value, tensor);
    }
    for (Node& node : graph.nodes()) Strip(node);
    for (size_t i = 0; i < graph.num_outputs(); ++i) {
      graph.port(i).rider = Stripped(graph.port(i).rider, wire::OnnxValueInfoSchema());
    }
  }

 private:
  void Strip(Value& value) {
    value.set_rider(Stripped(value.rider(), wire::OnnxValueInfoSchema()));
  }

  void Strip(Node& node) {
    node.set_rider(Stripped(node.rider(), wire::OnnxNodeSchema()));
    for (Value* result : node.outputs()) {
      if (result != nullptr) Strip(*result);
    }
    for (const Attribute& attribute : node.attributes()) {
      StripInPlace(attribute);
      if (attribute.tensor() == nullptr) continue;
      const Tensor& tensor = Stripped(*attribute.tensor());
      if (&tensor == attribute.tensor()) continue;
      node.SetAttribute(Attribute::OfTensor(attribute.name(), tensor).WithRider(attribute.rider()));
    }
  }

  // No holder keeps count of an attribute's rider.
  void StripInPlace(const Attribute& attribute) {
    const_cast<Attribute&>(attribute) =
        attribute.WithRider(Stripped(attribute.rider(), wire::OnnxAttributeSchema()));
  }

  const Tensor& Stripped(const Tensor& tensor) {
    if (tensor.is_sparse()) return tensor;
    const Rider rider = Stripped(tensor.rider(), wire::OnnxTensorSchema());
    if (SizeOf(rider) == SizeOf(tensor.rider())) return tensor;
    TensorSpec spec = tensor.spec();
    spec.rider = rider;
    return model_.NewTensor(spec);
  }

  Rider Stripped(const Rider& rider, const wire::MessageSchema& schema) {
    std::string kept;
    wire::Fault fault;
    for (wire::Reader reader(RiderBytes(rider), fault); const uint32_t tag = reader.Next();) {
      const std::string_view bytes = reader.Skip(tag);
      const wire::FieldSchema* field = schema.Find(wire::FieldOf(tag));
      if (field == nullptr || (field->name != "doc_string" && field->name != "metadata_props")) {
        kept += bytes;
      }
    }
    if (kept.size() == SizeOf(rider)) return rider;
    return MakeRider(Stable(model_.arena().Copy(std::string_view(kept))), RiderFlags(rider));
  }

  Model& model_;
};

}  // namespace

void StripDocumentation(Model& model) {
  Stripper stripper(model);
  model.info().doc_string.reset();
  for (Function* function : model.functions()) stripper.Strip(*function);
  ForEachGraph(model, [&](Graph& graph) { stripper.Strip(graph); });
  Access::SetSettled(model, false);  // The writer then drops the declarations of no value.
}

void JoinOrigins(Model& model, const Model& other) {
  auto joined = std::make_shared<internal::ModelOrigin>("", false);
  for (const Model* part : {&std::as_const(model), &other}) {
    if (Access::Origin(*part) != nullptr) joined->Include(Access::Origin(*part));
  }
  Access::SetOrigin(model, std::move(joined));
}

}  // namespace graft::onnx
