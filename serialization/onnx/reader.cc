#include "graft/serialization/onnx/reader.h"

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/ir/access.h"
#include "graft/ir/rider_contents.h"
#include "graft/ir/status.h"
#include "graft/ir/verify.h"
#include "graft/serialization/onnx/fields.h"
#include "graft/serialization/onnx/graph_reader.h"
#include "graft/serialization/onnx/schema.h"
#include "graft/serialization/onnx/tensor_reader.h"
#include "graft/serialization/wire/read_context.h"
#include "graft/serialization/wire/riders.h"
#include "graft/serialization/wire/schema.h"

namespace graft::onnx {
namespace {

using F = ModelField;
using wire::BytesTag;
using wire::VarintTag;

// The fields that are read once the model's versions are known, wherever those stand.
struct Bodies {
  std::vector<std::string_view> graph;
  std::vector<std::string_view> functions;
  std::vector<std::string_view> training;
};

Bodies ScanModel(ReadContext& context, RiderBuilder& rider) {
  Model& model = context.model();
  ModelInfo& info = model.info();
  Bodies bodies;
  model.set_ir_version(0);
  for (wire::Reader reader = context.OpenRoot(); const uint32_t tag = reader.Next();) {
    switch (tag) {
      case VarintTag(F::kIrVersion):
        model.set_ir_version(reader.Int64());
        rider.SetFlag(kZeroIrVersion, model.ir_version() == 0);
        break;
      case BytesTag(F::kProducerName):
        info.producer_name = reader.Bytes();
        break;
      case BytesTag(F::kProducerVersion):
        info.producer_version = reader.Bytes();
        break;
      case BytesTag(F::kDomain):
        info.domain = reader.Bytes();
        break;
      case VarintTag(F::kModelVersion):
        info.model_version = reader.Int64();
        break;
      case BytesTag(F::kDocString):
        info.doc_string = reader.Bytes();
        break;
      case BytesTag(F::kGraph):
        bodies.graph.push_back(reader.Bytes());
        break;
      case BytesTag(F::kOpsetImport):
        model.opsets().imports.push_back(ReadOpsetImport(context, reader.Bytes()));
        break;
      case BytesTag(F::kMetadata):
        info.metadata.push_back(ReadProperty(context, reader.Bytes()));
        break;
      case BytesTag(F::kFunction):
        bodies.functions.push_back(reader.Bytes());
        break;
      case BytesTag(F::kTrainingInfo):
        bodies.training.push_back(reader.Bytes());
        rider.Add(reader.field());
        break;
      default:
        rider.Add(wire::SkipChecked(reader, tag, wire::OnnxModelSchema()));
    }
  }
  return bodies;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Model>> ReadModel(std::shared_ptr<const Image> image,
                                                 std::shared_ptr<internal::ModelOrigin> origin) {
  auto model = std::make_unique<Model>();
  Access::SetOrigin(*model, std::move(origin));
  ReadContext context(*model, std::move(image));
  RiderBuilder rider(model->arena());
  const Bodies bodies = ScanModel(context, rider);
  if (bodies.graph.empty()) context.Fail("not an ONNX model: it has no graph");

  GraphReader reader(context, *Access::Origin(*model));
  for (const std::string_view function : bodies.functions) {
    if (!context.failed()) reader.ReadFunction(function);
  }
  if (!context.failed()) reader.ReadMainGraph(bodies.graph);
  const wire::MessageSchema& training = *wire::OnnxModelSchema().Find(F::kTrainingInfo)->message;
  for (const std::string_view message : bodies.training) {
    rider.SetFlag(kHasTraining);
    if (reader.PinMentioned(message, training)) rider.SetFlag(kHiddenExternal);
  }
  GRAFT_RETURN_IF_ERROR(context.status());
  GRAFT_RETURN_IF_ERROR(CheckCalls(*model));
  model->info().rider = rider.Build();
  Access::SetSettled(*model, true);
  return model;
}

}  // namespace graft::onnx
