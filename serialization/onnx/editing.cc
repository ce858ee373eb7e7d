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

// A rider may hold whole messages, such as the graphs of training information.
std::string WithoutDocumentation(wire::Reader reader, const wire::MessageSchema& schema) {
  std::string kept;
  while (const uint32_t tag = reader.Next()) {
    const wire::FieldSchema* field = schema.Find(wire::FieldOf(tag));
    if (field != nullptr && (field->name == "doc_string" || field->name == "metadata_props")) {
      reader.Skip(tag);
    } else if (field != nullptr && field->message != nullptr && wire::TypeOf(tag) == wire::kBytes) {
      const std::string inner = WithoutDocumentation(reader.Message(), *field->message);
      char head[2 * wire::kMaxVarintBytes];
      kept.append(head, wire::PutVarint(wire::PutVarint(head, tag), inner.size()));
      kept += inner;
    } else {
      kept += reader.Skip(tag);
    }
  }
  return kept;
}

class Stripper {
 public:
  explicit Stripper(Model& model) : model_(model) {}

  void Strip(ModelInfo& info) {
    info.doc_string.reset();
    info.rider = Stripped(info.rider, wire::OnnxModelSchema());
  }

  void Strip(Function& function) {
    function.doc_string.reset();
    function.rider = Stripped(function.rider, wire::OnnxFunctionSchema());
    for (const Attribute& attribute : function.defaults()) Strip(attribute);
  }

  void Strip(Graph& graph) {
    graph.set_rider(Stripped(graph.rider(), wire::OnnxGraphSchema()));
    for (Value* input : graph.inputs()) Strip(*input);
    for (Value& value : graph.initializers()) {
      Strip(value);
      Strip(*value.initializer());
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
    for (const Attribute& attribute : node.attributes()) Strip(attribute);
  }

  // In place, since no holder keeps count of a rider.
  void Strip(const Attribute& attribute) {
    const_cast<Attribute&>(attribute) =
        attribute.WithRider(Stripped(attribute.rider(), wire::OnnxAttributeSchema()));
    for (const Tensor* tensor : attribute.tensors()) Strip(*tensor);
  }

  // Each model has descriptions of its own, so no other one sees this.
  void Strip(const Tensor& tensor) {
    if (!tensor.is_sparse()) {
      const_cast<Rider&>(tensor.rider()) = Stripped(tensor.rider(), wire::OnnxTensorSchema());
      return;
    }
    for (const Tensor* part : {tensor.sparse_values(), tensor.sparse_indices()}) {
      if (part != nullptr) Strip(*part);
    }
  }

  Rider Stripped(const Rider& rider, const wire::MessageSchema& schema) {
    wire::Fault fault;
    const std::string kept = WithoutDocumentation(wire::Reader(RiderBytes(rider), fault), schema);
    if (kept.size() == SizeOf(rider)) return rider;
    return MakeRider(Stable(model_.arena().Copy(std::string_view(kept))), RiderFlags(rider));
  }

  Model& model_;
};

}  // namespace

void StripDocumentation(Model& model) {
  Stripper stripper(model);
  stripper.Strip(model.info());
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
