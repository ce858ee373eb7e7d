#include "graft/passes/caffe2/shapes.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "graft/ir/access.h"
#include "graft/passes/caffe2/caffe2.h"

namespace graft::caffe2 {
namespace {

bool IsSparseLengths(const Node& op) { return TypeOf(op).rfind("SparseLengths", 0) == 0; }

// Batch and DimBounds know the batch by the first input.
Value& AddBatchInput(Translation& translation) {
  Value& input = translation.graph().AddInput();
  Access::SetType(input, translation.types().Tensor(ElementType::kFloat, {translation.batch()}));
  return input;
}

}  // namespace

NetShapes::NetShapes(int64_t max_batch_size, std::optional<int64_t> max_seq_size)
    : translation_(onnx_, registry_),
      batch_(AddBatchInput(translation_), max_batch_size),
      rows_(&batch_, translation_.inference()),
      bounds_(onnx_.graph(), max_batch_size, max_seq_size) {}

// A hint's first dim is the batch if it is a symbol or the bound itself.
void NetShapes::TakeHint(const Value& blob, bool is_index_list) {
  Value& input = translation_.ValueOf(blob);
  DimList dims(input.type().dims().begin(), input.type().dims().end());
  if (dims.empty()) return;
  for (Dim& dim : dims) {
    if (dim.is_unknown()) dim = translation_.NewSequence();
  }
  if (is_index_list) {
    dims[0] = translation_.types().Symbol("num_indices");
  } else if (!dims[0].is_number() || dims[0].Is(batch_.bound())) {
    dims[0] = translation_.batch();
  }
  Access::SetType(input, translation_.types().Tensor(input.type().element(), dims));
}

absl::Status NetShapes::Infer(const Graph& net) {
  absl::flat_hash_set<const Value*> index_lists;
  for (const Node& op : net.nodes()) {
    for (size_t i = 1; IsSparseLengths(op) && op.input(i + 1) != nullptr; ++i)
      index_lists.insert(op.input(i));
  }
  for (const Value* blob : net.inputs()) {
    translation_.ValueOf(*blob);
    if (!IsWeight(*blob)) TakeHint(*blob, index_lists.contains(blob));
  }
  translated_.resize(net.model().node_capacity());
  Graph& graph = onnx_.graph();
  for (const Node& op : net.nodes()) {
    Node* before = graph.last_node();
    const absl::Status status = translation_.Translate(op);
    if (absl::IsInvalidArgument(status)) return Within(Describe(op), status);
    Translated& entry = translated_[op.id()];
    if (!status.ok())
      entry.failure =
          absl::IsFailedPrecondition(status) ? "an input's shape is unknown" : MessageOf(status);
    if (graph.last_node() == before) continue;
    entry.first = before != nullptr ? before->next() : graph.first_node();
    entry.last = graph.last_node();
  }
  for (Value* input : graph.inputs()) {
    if (input->type().has_rank()) translation_.Assume(*input, ElementType::kFloat, {});
  }
  return absl::OkStatus();
}

std::optional<BoundShape> NetShapes::BoundOf(Value& blob) const {
  Value* value = translation_.Find(blob);
  if (value == nullptr || !value->type().has_rank()) return std::nullopt;
  BoundShape bound = bounds_.BoundOf(*value);
  bound.value = &blob;
  return bound;
}

std::string NetShapes::Objection(const Node& op, bool pads) {
  if (!translated_[op.id()].failure.empty()) return translated_[op.id()].failure;
  if (op.num_inputs() != NumListedInputs(op)) return "it has control inputs";
  std::vector<Value*> blobs;
  ForEachDependency(op, [&](Value& input) { blobs.push_back(&input); });
  std::copy_if(op.outputs().begin(), op.outputs().end(), std::back_inserter(blobs),
               [](const Value* result) { return result != nullptr && !result->is_unused(); });
  bool has_batch = false;
  for (Value* blob : blobs) {
    const std::optional<BoundShape> bound = BoundOf(*blob);
    if (!bound || std::count(bound->dims->begin(), bound->dims->end(), -1) > 0 ||
        !CountElements(*bound->dims)) {
      return "a shape has no bound; `fix_inputs(shapes)` or `max_seq_size` may give it one";
    }
    if (pads && ShowsDynamicSize(translation_.Find(*blob)))
      return "it reads or writes a dynamic size";
    const bool is_index_list = bound->dim_type == DimType::kSeq && IsSparseLengths(op);
    const bool is_batched =
        bound->dim_type == DimType::kBatch && batch_.AxisOf(translation_.Find(*blob));
    has_batch = has_batch || (is_batched && blob->producer() != &op);
    if (pads && is_batched && !has_batch) return "no input of it has the batch";
    if (pads && bound->dim_type != DimType::kConstant && !is_batched && !is_index_list) {
      return "a dynamic dim of it is not the batch on axis 0";
    }
  }
  // A back end ignores the indices that no length accounts for.
  return pads && !IsSparseLengths(op) ? PaddingObjection(op) : "";
}

std::string NetShapes::PaddingObjection(const Node& op) {
  absl::flat_hash_set<const Value*> results;
  for (const Value* blob : op.outputs()) {
    if (blob != nullptr && !blob->is_unused()) results.insert(translation_.Find(*blob));
  }
  const Translated& nodes = translated_[op.id()];
  for (const Node* node = nodes.first; node != nullptr;
       node = node == nodes.last ? nullptr : node->next()) {
    // The translation's own arithmetic on shapes comes out right for any batch.
    if (node->output()->contents() != nullptr && !results.contains(node->output())) continue;
    if (std::string objection = rows_.Objection(*node); !objection.empty()) return objection;
  }
  return "";
}

absl::Status CheckShapes(const Model& model) {
  return NetShapes(kMaxElements, std::nullopt).Infer(model.graph());
}

absl::StatusOr<std::vector<BoundShape>> InferBounds(Model& model, const BoundOptions& options) {
  if (options.max_batch_size < 1 || options.max_seq_size.value_or(1) < 1)
    return Invalid("a bound must be at least 1");
  GRAFT_RETURN_IF_ERROR(RewriteToSsa(model));
  NetShapes shapes(options.max_batch_size, options.max_seq_size);
  GRAFT_RETURN_IF_ERROR(shapes.Infer(model.graph()));
  std::vector<BoundShape> bounds;
  absl::flat_hash_set<std::string_view> listed;
  const auto add = [&](Value* blob) {
    const std::optional<BoundShape> bound = blob != nullptr ? shapes.BoundOf(*blob) : std::nullopt;
    if (bound && listed.insert(blob->name()).second) bounds.push_back(*bound);
  };
  for (Value* input : model.graph().inputs()) add(input);
  for (const Node& op : model.graph().nodes())
    std::for_each(op.outputs().begin(), op.outputs().end(), add);
  return bounds;
}

}  // namespace graft::caffe2
