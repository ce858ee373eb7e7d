// Caffe2 operators as ONNX nodes. This is all that graft knows of their meaning: exporting, bound
// shapes and the safety of padding each read it off the translation.

#ifndef GRAFT_OPS_CAFFE2_TRANSLATION_H_
#define GRAFT_OPS_CAFFE2_TRANSLATION_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "graft/ir/builder.h"
#include "graft/ir/caffe2/conventions.h"
#include "graft/ir/status.h"
#include "graft/ops/inference.h"

namespace graft::caffe2 {

inline constexpr int64_t kExportOpset = 17;
inline constexpr int64_t kExportIrVersion = 8;

// Builds an ONNX model operator by operator, and infers as it goes.
class Translation final : public Builder {
 public:
  // `target` is empty.
  Translation(Model& target, const OpRegistry& registry);

  // The ONNX value for a blob. One that was not translated becomes a constant if it is one, and
  // otherwise an input of its declared type, which may be unknown or lack its element type.
  Value& ValueOf(const Value& blob);
  Value* Find(const Value& blob) const;
  void Bind(const Value& blob, Value& value) { values_[&blob] = &value; }

  // Adds the nodes for `op`, and binds each of its results that is used. The error is
  // kUnimplemented if the operator cannot be translated, kFailedPrecondition if an input's shape is
  // unknown, and otherwise a fault in the net.
  absl::Status Translate(const Node& op);

  Inference& inference() { return inference_; }
  Dim batch() const { return types().Symbol("batch"); }

  // For the translators.

  // Gives an input of the model what it lacks of this type.
  void Assume(Value& input, ElementType element, Dims dims);
  // A new symbol for the length of a list of indices.
  Dim NewSequence();

 private:
  void Added(Node& node) override;

  Inference inference_;
  absl::flat_hash_map<const Value*, Value*> values_;
  absl::Status conflict_;
  int64_t num_sequences_ = 0;
};

// One operator while it is translated.
class OpView {
 public:
  OpView(const Node& op, Translation& out) : op_(op), out_(out), num_inputs_(NumListedInputs(op)) {}

  Translation& out() const { return out_; }
  const Node& op() const { return op_; }
  std::string_view type() const { return op_.op_name().type; }

  size_t num_inputs() const { return num_inputs_; }
  // Null past the end. By the time that the translator runs, each has a rank and an element type.
  Value* In(size_t index) const {
    return index < num_inputs() ? &out_.ValueOf(*op_.input(index)) : nullptr;
  }
  std::vector<Value*> Inputs() const;
  int Rank(size_t index) const { return In(index)->type().rank(); }
  // A scalar of the first input's element type.
  Value* Scalar(double number) const { return out_.Scalar(In(0)->type().element(), number); }

  bool Has(std::string_view name) const { return op_.FindAttribute(name) != nullptr; }
  int64_t Int(std::string_view name, int64_t fallback = 0) const { return op_.Int(name, fallback); }
  float Float(std::string_view name, float fallback) const { return op_.Float(name, fallback); }
  IntList Ints(std::string_view name) const;
  // In [0, rank).
  absl::StatusOr<int> Axis(std::string_view name, int64_t fallback, int rank) const;
  bool IsNhwc() const { return op_.String("order") == "NHWC"; }

  absl::Status Result(Value* value, size_t index = 0) const;

 private:
  const Node& op_;
  Translation& out_;
  size_t num_inputs_;
};

template <typename... Parts>
absl::Status Unsupported(const Parts&... parts) {
  return absl::UnimplementedError(StrCat(parts...));
}

struct Translator {
  std::string_view type;
  size_t min_inputs;
  size_t max_inputs;
  absl::Status (*translate)(const OpView& op);
  // Fills in the types of inputs that the others imply. May be null.
  void (*deduce)(const OpView& op) = nullptr;
};
inline constexpr size_t kAnyNumber = SIZE_MAX;

// Null for an operator that graft does not know.
const Translator* TranslatorOf(std::string_view type);

// One table for each file.
absl::Span<const Translator> ArithmeticTranslators();
absl::Span<const Translator> LayerTranslators();
absl::Span<const Translator> MovementTranslators();
absl::Span<const Translator> SparseTranslators();

}  // namespace graft::caffe2

#endif  // GRAFT_OPS_CAFFE2_TRANSLATION_H_
