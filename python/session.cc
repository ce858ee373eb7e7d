#include "graft/python/session.h"

#include <optional>

#include "graft/ir/caffe2/edits.h"
#include "graft/ir/verify.h"
#include "graft/ops/inference.h"
#include "graft/ops/registry.h"

namespace graft::python {
namespace {

template <typename T>
Key KeyFor(const T& target) {
  return Key{target.generation() & 0x7fffffff} << 32 | target.id();
}
Key KeyFor(const Graph& graph) { return graph.id(); }

template <typename T>
Key Remember(T* target, std::vector<T*>& table) {
  if (target == nullptr) return kNoKey;
  if (target->id() >= table.size()) table.resize(size_t{target->id()} + 1);
  table[target->id()] = target;
  return KeyFor(*target);
}

template <typename T>
T& Recall(Key key, const std::vector<T*>& table, const char* what) {
  const auto id = static_cast<uint32_t>(key);
  T* target = id < table.size() ? table[id] : nullptr;
  if (target == nullptr || target->is_erased() || KeyFor(*target) != key) {
    throw Failure{absl::Status(kErased, StrCat("the ", what, " has been erased"))};
  }
  return *target;
}

}  // namespace

Model& Session::CheckedModel() {
  Check(CheckCalls(*model_));
  NameNewBlobs();
  if (is_caffe2() && has_unchecked_edits_) Check(caffe2::CheckBlobs(model_->graph()));
  has_unchecked_edits_ = false;
  has_current_types_ = false;
  return *model_;
}

void Session::UpdateTypes() {
  if (has_current_types_ || !CheckCalls(*model_).ok()) return;
  const OpRegistry registry = DefaultRegistry();
  Inference(*model_, registry).InferAll(model_->graph());
  has_current_types_ = true;
}

void Session::NameNewBlobs() const {
  if (is_caffe2() && has_unchecked_edits_) caffe2::NameBlobs(model_->graph());
}

Key Session::KeyOf(Node* node) { return Remember(node, nodes_); }
Key Session::KeyOf(Value* value) { return Remember(value, values_); }
Key Session::KeyOf(Graph* graph) { return Remember(graph, graphs_); }

Node& Session::node(Key key) const { return Recall(key, nodes_, "node"); }
Value& Session::value(Key key) const { return Recall(key, values_, "value"); }
Graph& Session::graph(Key key) const { return Recall(key, graphs_, "graph"); }

TensorView Session::View(const Tensor& tensor) {
  Require(!tensor.is_sparse(), "a sparse tensor has no NumPy form");
  const char* data = tensor.resident();
  Owner owner = {tensor.spec().blob};
  if (owner.memory == nullptr) owner.memory = model_;
  if (data == nullptr && tensor.byte_size() > 0) {
    std::shared_ptr<const TensorData> loaded = loaded_[&tensor].lock();
    if (loaded == nullptr) {
      loaded_[&tensor] = loaded = std::make_shared<const TensorData>(Check(tensor.Load()));
    }
    data = loaded->bytes().data();
    owner.memory = loaded;
  }
  return {static_cast<int>(tensor.element()),
          {tensor.dims().begin(), tensor.dims().end()},
          {tensor.strings().begin(), tensor.strings().end()},
          reinterpret_cast<uintptr_t>(data),
          tensor.byte_size(),
          owner};
}

const Tensor& Session::NewTensor(const TensorParts& parts) const {
  const auto& [number, dims, strings, bytes] = parts;
  const auto element = static_cast<ElementType>(number);
  const std::optional<int64_t> count = CountElements(dims);
  Require(count.has_value(), "the array has too many dims or elements");
  if (element != ElementType::kString) {
    Require(BitsOf(element) > 0 && bytes.size() == BytesOf(element, count.value_or(0)),
            "the array's data does not suit its type");
    return model_->NewTensor(element, dims, bytes.data());
  }
  Require(count == static_cast<int64_t>(strings.size()), "the array's data does not suit its type");
  Arena& arena = model_->arena();
  std::vector<std::string_view> copies;
  copies.reserve(strings.size());
  for (const std::string_view text : strings) copies.push_back(arena.Copy(text));
  TensorSpec spec;
  spec.element = element;
  spec.dims = dims;
  spec.strings = arena.Copy(absl::MakeConstSpan(copies));
  return model_->NewTensor(spec);
}

}  // namespace graft::python
