// A model as Python holds it. Python names a node, a value or a graph by a key, which is checked at
// every use, so no key can reach freed memory. Errors are thrown as Failure.

#ifndef GRAFT_PYTHON_SESSION_H_
#define GRAFT_PYTHON_SESSION_H_

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graft/ir/model.h"
#include "graft/ir/status.h"

namespace graft::python {

using Key = int64_t;
using Keys = std::vector<Key>;
inline constexpr Key kNoKey = -1;

// A Python str. Bytes that are not UTF-8 cross as lone surrogates, as in file names.
struct Text : std::string {
  Text() = default;
  Text(std::string_view text) : std::string(text) {}        // NOLINT(google-explicit-constructor)
  Text(std::string text) : std::string(std::move(text)) {}  // NOLINT(google-explicit-constructor)
};
using Texts = std::vector<Text>;

struct Bytes {
  std::string bytes;
};

// Keeps memory alive for as long as Python has this.
struct Owner {
  std::shared_ptr<const void> memory;
};

// A tensor for Python: element type, dims, strings, and the address, size and owner of packed data.
using TensorView = std::tuple<int, std::vector<int64_t>, Texts, uintptr_t, size_t, Owner>;
// A tensor from Python: element type, dims, strings, packed data.
using TensorParts = std::tuple<int, std::vector<int64_t>, Texts, std::string_view>;

struct Failure {
  absl::Status status;
  bool is_of_file = false;  // Its code may be that of an error from the system.
};
// The code for a key whose target has been erased.
inline constexpr absl::StatusCode kErased = absl::StatusCode::kAborted;

inline void Check(absl::Status status) {
  if (!status.ok()) throw Failure{std::move(status)};
}
template <typename T>
T Check(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}
inline void CheckFile(const absl::Status& status) {
  if (!status.ok()) throw Failure{status, /*is_of_file=*/true};
}
template <typename... Parts>
void Require(bool condition, const Parts&... parts) {
  if (!condition) throw Failure{Invalid(parts...)};
}

// Everything but mutex() needs that mutex held, and nothing here calls Python. It is recursive so
// that the condition of a rule can read the model.
class Session {
 public:
  explicit Session(std::unique_ptr<Model> model) : model_(std::move(model)) {}

  std::recursive_mutex& mutex() { return mutex_; }
  // A pass is waiting for Python's answer, so the model may only be read.
  bool is_in_callback() const { return is_in_callback_; }
  void set_is_in_callback(bool is_in) { is_in_callback_ = is_in; }
  Model& model() const { return *model_; }
  // The model for a pass or a writer. Edits keep every invariant but those on calls, and those on
  // the names of a Caffe2 net's blobs.
  Model& CheckedModel();
  void NoteEdit() {
    has_unchecked_edits_ = true;
    has_current_types_ = false;
  }
  // Infers the main graph's types, unless nothing has happened to it since the last time.
  void UpdateTypes();
  // For a Caffe2 net that has been edited, what Settle is for an ONNX model.
  void NameNewBlobs() const;

  bool is_caffe2() const { return model_->dialect() == Model::Dialect::kCaffe2; }
  void RequireOnnx() const {
    Require(!is_caffe2(), "this needs an ONNX model, which to_onnx() makes of a Caffe2 net");
  }

  // kNoKey for null.
  Key KeyOf(Node* node);
  Key KeyOf(Value* value);
  Key KeyOf(Graph* graph);

  Node& node(Key key) const;
  Value& value(Key key) const;
  Graph& graph(Key key) const;
  // Null for kNoKey.
  Value* optional_value(Key key) const { return key == kNoKey ? nullptr : &value(key); }

  // Data in memory is not copied, and data in a file is read once for all its views.
  TensorView View(const Tensor& tensor);
  const Tensor& NewTensor(const TensorParts& parts) const;

 private:
  std::recursive_mutex mutex_;
  std::shared_ptr<Model> model_;
  bool is_in_callback_ = false;
  bool has_unchecked_edits_ = false;
  bool has_current_types_ = false;
  // By id, those that Python has been given.
  std::vector<Node*> nodes_;
  std::vector<Value*> values_;
  std::vector<Graph*> graphs_;
  std::unordered_map<const Tensor*, std::weak_ptr<const TensorData>> loaded_;
};

}  // namespace graft::python

#endif  // GRAFT_PYTHON_SESSION_H_
