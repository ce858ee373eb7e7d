// A model: the owner of a main graph, its functions, and all the memory behind them.

#ifndef GRAFT_IR_MODEL_H_
#define GRAFT_IR_MODEL_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graft/ir/arena.h"
#include "graft/ir/graph.h"
#include "graft/ir/op.h"
#include "graft/ir/tensor.h"
#include "graft/ir/type.h"

namespace graft {

namespace internal {
class EditListener;
struct ModelOrigin;  // The files that a model was read from.
}  // namespace internal

// The operator sets that a model or a function imports, in the file's order. O(imports).
struct Opsets {
  struct Import {
    std::string domain;  // As it was spelled.
    int64_t version = 0;
    Rider rider = {};
  };

  // 0 if `domain` is not imported.
  int64_t VersionOf(std::string_view domain) const;
  void Set(std::string_view domain, int64_t version);

  std::vector<Import> imports;
};

// A function that a model defines. Its body's inputs and ports are its signature.
class Function {
 public:
  Function(const OpName& name, Graph& body) : name_(&name), body_(&body) {}

  const OpName& name() const { return *name_; }
  Graph& body() const { return *body_; }
  bool is_erased() const { return body_->is_erased(); }

  // The attributes that have a default. A graph among them is a subgraph of the body that no node
  // holds.
  absl::Span<const Attribute> defaults() const { return defaults_; }
  void AddDefault(const Attribute& attribute);

  Opsets opsets;
  std::vector<std::string> attribute_names;  // Of those without a default.
  std::optional<std::string> doc_string;
  Rider rider;

 private:
  const OpName* name_;
  Graph* body_;
  std::vector<Attribute> defaults_;
};

// What a model says about itself. A field that the file leaves out is empty.
struct ModelInfo {
  std::optional<std::string> producer_name;
  std::optional<std::string> producer_version;
  std::optional<std::string> domain;
  std::optional<int64_t> model_version;
  std::optional<std::string> doc_string;
  std::vector<Property> metadata;  // The text lives as long as the model.
  Rider rider;
};

// A model is used from one thread at a time, and separate models from any. Nodes and values point
// back to it, so it does not move: hold it in a std::unique_ptr. Destroying it costs nothing per
// node. Everything is O(1) unless it says otherwise.
class Model {
 public:
  // Whose conventions the names and riders follow.
  enum class Dialect : uint8_t { kOnnx, kCaffe2 };

  // An empty ONNX model that imports nothing.
  Model();
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model();

  Graph& graph() const { return *graph_; }

  Dialect dialect() const { return dialect_; }
  void set_dialect(Dialect dialect) { dialect_ = dialect; }
  // Up to 3, an initializer that is an input is a constant; from 4 on, a default.
  int64_t ir_version() const { return ir_version_; }
  void set_ir_version(int64_t version) { ir_version_ = version; }
  Opsets& opsets() { return opsets_; }
  const Opsets& opsets() const { return opsets_; }
  ModelInfo& info() { return info_; }
  const ModelInfo& info() const { return info_; }

  // Functions.

  // Adding or removing one invalidates the span.
  absl::Span<Function* const> functions() const { return functions_; }
  // A function with an empty body; null if the model has one of this name.
  Function* AddFunction(const OpName& name);
  // O(functions + size of those removed).
  void RemoveFunctionsIf(absl::FunctionRef<bool(const Function&)> should_remove);

  // Interned names and types.

  const OpName& OpNameOf(Op op);
  const OpName& OpNameOf(std::string_view domain, std::string_view type,
                         std::string_view overload = {});
  TypePool& types() { return types_; }

  // Tensors. One is let go when it loses its last holder, so attach it to its new holder first.

  const Tensor& NewTensor(const TensorSpec& spec);
  // Copies BytesOf(element, count) bytes: few into the arena, many into a Buffer.
  const Tensor& NewTensor(ElementType element, absl::Span<const int64_t> dims, const void* bytes);
  // A tensor of another model, in this one. A blob is shared, not copied.
  const Tensor& ImportTensor(const Tensor& foreign);

  // Memory.

  Arena& arena() { return arena_; }
  // Keeps `owner` alive with the model, so that Stable text and tensors may point into it.
  void Retain(std::shared_ptr<const void> owner);
  // Bounds on ids, for side tables.
  size_t node_capacity() const { return nodes_.capacity; }
  size_t value_capacity() const { return values_.capacity; }
  size_t graph_capacity() const { return graph_capacity_; }

 private:
  friend struct internal::Access;
  friend class Function;
  friend class Graph;
  friend class Node;
  friend class Tensor;
  friend class Use;
  friend class Value;

  struct Tables;
  struct Capture {
    uint32_t num_uses = 0;
    uint32_t slot = 0;
  };
  template <typename T>
  struct Slots {
    uint32_t capacity = 0;
    std::vector<T*> erased;
    std::vector<T*> reusable;
  };

  template <typename T>
  T& Construct(Slots<T>& slots);
  void Recycle();
  Graph& NewGraph(Graph* parent, Function* function);
  Node& NewNode(Graph& graph, const OpName& op);
  Value& NewValue(Graph& graph);
  void Bury(Node& node);
  void Bury(Value& value);
  void Hold(const Tensor& tensor);
  void Release(const Tensor& tensor);
  const std::shared_ptr<const Blob>& BlobAt(int64_t slot) const;
  Capture& CaptureOf(const Graph& graph, const Value& value);
  void ForgetCapture(const Graph& graph, const Value& value);

  Arena arena_;
  TypePool types_;
  std::unique_ptr<Tables> tables_;
  internal::EditListener* listener_ = nullptr;
  Slots<Node> nodes_;
  Slots<Value> values_;
  uint32_t graph_capacity_ = 0;
  bool is_settled_ = false;
  bool was_edited_ = false;
  Dialect dialect_ = Dialect::kOnnx;
  int64_t ir_version_ = 10;
  Graph* graph_ = nullptr;
  std::vector<Function*> functions_;
  Opsets opsets_;
  ModelInfo info_;
  std::shared_ptr<internal::ModelOrigin> origin_;
};

// Visits the main graph, each function's body, and every graph nested in those.
void ForEachGraph(const Model& model, absl::FunctionRef<void(Graph&)> visit);

}  // namespace graft

#endif  // GRAFT_IR_MODEL_H_
