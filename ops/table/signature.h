// The inputs, results, attributes and types that one version of a standard operator takes. Not
// public.

#ifndef GRAFT_OPS_TABLE_SIGNATURE_H_
#define GRAFT_OPS_TABLE_SIGNATURE_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "graft/ir/attribute.h"
#include "graft/ir/element_type.h"
#include "graft/ir/type.h"
#include "graft/ops/schema.h"

namespace graft {

class Node;

struct ElementSet {
  constexpr bool Contains(ElementType element) const {
    const auto index = static_cast<uint32_t>(element);
    return index < 32 && (bits >> index & 1) != 0;
  }
  // The member if there is exactly one, else kUndefined.
  constexpr ElementType Only() const {
    const bool is_single = bits != 0 && (bits & (bits - 1)) == 0;
    return is_single ? static_cast<ElementType>(__builtin_ctz(bits)) : ElementType::kUndefined;
  }

  uint32_t bits = 0;
};

// The types that a parameter takes, by the element type of the innermost tensor.
struct TypeSet {
  // False only if what is known of `type` rules it out.
  bool Admits(const Type& type) const;
  bool has_only_tensors() const {
    return (sequences.bits | optional_tensors.bits | optional_sequences.bits | maps.bits |
            map_sequences.bits) == 0;
  }

  ElementSet tensors;
  ElementSet sequences;
  ElementSet optional_tensors;
  ElementSet optional_sequences;
  ElementSet maps;
  ElementSet map_sequences;
};

// One formal input or result.
struct Parameter {
  enum class Presence : uint8_t { kRequired, kOptional, kVariadic };
  static constexpr uint8_t kNoVariable = 255;
  static constexpr int kMaxVariables = 8;

  std::string_view name() const;
  const TypeSet& types() const;

  Presence presence;
  uint8_t variable;  // Parameters with the same type variable have the same type.
  uint16_t types_index;
  uint16_t name_offset;
};

struct AttributeSpec {
  // What it views lives as long as the program.
  std::optional<Attribute> Default() const;

  Attr key;
  Attribute::Kind kind;
  bool is_required;
  uint8_t default_size;
  uint16_t default_index;
};

// It holds indices rather than pointers, so that loading a program does not touch the table.
struct Signature {
  absl::Span<const Parameter> inputs() const;
  absl::Span<const Parameter> outputs() const;
  absl::Span<const AttributeSpec> attributes() const;

  // The parameter for a node's input or result; null if it can have none at `index`.
  const Parameter* input(size_t index) const { return At(inputs(), index); }
  const Parameter* output(size_t index) const { return At(outputs(), index); }
  const AttributeSpec* FindAttribute(Attr key) const;

  // It has such an input, and that may be a tensor of `element`.
  bool Takes(size_t index, ElementType element) const {
    const Parameter* parameter = input(index);
    return parameter != nullptr && parameter->types().tensors.Contains(element);
  }
  bool Gives(size_t index, ElementType element) const {
    const Parameter* parameter = output(index);
    return parameter != nullptr && parameter->types().tensors.Contains(element);
  }

  // Whether `node` has the inputs, results and attributes that it must, and no others. An attribute
  // reference counts as an attribute, and an internal one does not. Types are inference's business.
  absl::Status Check(const Node& node) const;

  static const Parameter* At(absl::Span<const Parameter> parameters, size_t index) {
    if (index < parameters.size()) return &parameters[index];
    const bool is_open =
        !parameters.empty() && parameters.back().presence == Parameter::Presence::kVariadic;
    return is_open ? &parameters.back() : nullptr;
  }

  uint16_t parameters_index;
  uint16_t attributes_index;
  uint8_t num_inputs;
  uint8_t num_outputs;
  uint8_t num_attributes;
  uint8_t num_required_attributes;
  uint8_t min_inputs;
  uint8_t min_outputs;
};

// ONNX leaves attributes whose names start with two underscores to implementations.
inline bool IsInternal(const Attribute& attribute) {
  return attribute.key() == Attr::kOther && attribute.name().substr(0, 2) == "__";
}

// onnxruntime runs some operators in the default domain before ONNX has them, and its tools write
// them. If `op` is such a one in `opset`, the opset that made it standard; else 0.
int64_t LaterStandardOpset(Op op, int64_t opset);
// Such a node means what it does in that opset. onnxruntime's may also mix element types.
bool FitsLaterStandard(const Node& node, int64_t standard_opset);

// Null for a registered operator. O(1).
const Signature* SignatureOf(const OpSchema& schema);
// Null where StandardSchema is.
const Signature* SignatureOf(Op op, int64_t opset);

// `opset` has `op`, and there its input at `index` may be a tensor of `element`.
inline bool Takes(Op op, int64_t opset, size_t index, ElementType element) {
  const Signature* signature = SignatureOf(op, opset);
  return signature != nullptr && signature->Takes(index, element);
}

}  // namespace graft

#endif  // GRAFT_OPS_TABLE_SIGNATURE_H_
