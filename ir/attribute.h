// A node's named, constant arguments.

#ifndef GRAFT_IR_ATTRIBUTE_H_
#define GRAFT_IR_ATTRIBUTE_H_

#include <cstdint>
#include <string_view>

#include "absl/types/span.h"
#include "graft/ir/op.h"
#include "graft/ir/rider.h"

namespace graft {

class Graph;
class Tensor;
class Type;

// An attribute's name: `Attr::kAxis` or "axis". A standard name is always held as its enum.
class AttrName {
 public:
  AttrName(Attr attr) : attr_(attr), text_(NameOf(attr)) {}  // NOLINT(google-explicit-constructor)
  AttrName(std::string_view text)                            // NOLINT(google-explicit-constructor)
      : attr_(AttrNamed(text)), text_(attr_ == Attr::kOther ? text : NameOf(attr_)) {}
  AttrName(const char* text)  // NOLINT(google-explicit-constructor)
      : AttrName(std::string_view(text)) {}

  Attr attr() const { return attr_; }
  std::string_view text() const { return text_; }

 private:
  Attr attr_;
  std::string_view text_;
};

// A name and a value. It is a view: one that a factory makes borrows its strings and lists, and
// Node::SetAttribute copies them into the arena. Accessors are O(1), and one of the wrong kind
// gives zero, null or an empty list.
class Attribute {
 public:
  // Numbered as in ONNX.
  enum class Kind : uint8_t {
    kUndefined = 0,  // Whatever the file held is in the rider.
    kFloat = 1,
    kInt = 2,
    kString = 3,
    kTensor = 4,
    kGraph = 5,
    kFloats = 6,
    kInts = 7,
    kStrings = 8,
    kTensors = 9,
    kGraphs = 10,
    kSparseTensor = 11,
    kSparseTensors = 12,
    kType = 13,
    kTypes = 14,
  };

  static Attribute Undefined(AttrName name) { return {name, Kind::kUndefined, nullptr, 0}; }
  static Attribute Float(AttrName name, float number);
  static Attribute Int(AttrName name, int64_t number);
  static Attribute String(AttrName name, std::string_view text) {
    return {name, Kind::kString, text.data(), text.size()};
  }
  static Attribute Floats(AttrName name, absl::Span<const float> items) {
    return {name, Kind::kFloats, items.data(), items.size()};
  }
  static Attribute Ints(AttrName name, absl::Span<const int64_t> items) {
    return {name, Kind::kInts, items.data(), items.size()};
  }
  static Attribute Strings(AttrName name, absl::Span<const std::string_view> items) {
    return {name, Kind::kStrings, items.data(), items.size()};
  }
  // Of kind kSparseTensor if the tensor is sparse.
  static Attribute OfTensor(AttrName name, const Tensor& tensor);
  static Attribute OfTensors(AttrName name, absl::Span<const Tensor* const> items,
                             bool sparse = false) {
    return {name, sparse ? Kind::kSparseTensors : Kind::kTensors, items.data(), items.size()};
  }
  // A graph comes from Graph::NewSubgraph, and belongs to the one node that is given it.
  static Attribute OfGraph(AttrName name, Graph& graph) { return {name, Kind::kGraph, &graph, 1}; }
  static Attribute OfGraphs(AttrName name, absl::Span<Graph* const> items) {
    return {name, Kind::kGraphs, items.data(), items.size()};
  }
  static Attribute OfType(AttrName name, const Type& type) { return {name, Kind::kType, &type, 1}; }
  static Attribute OfTypes(AttrName name, absl::Span<const Type* const> items) {
    return {name, Kind::kTypes, items.data(), items.size()};
  }
  // Within a function: stands for the call's attribute `target`, which is of `kind`.
  static Attribute Reference(AttrName name, Kind kind, std::string_view target);

  std::string_view name() const { return {name_, name_size_}; }
  Attr key() const { return key_; }
  bool IsNamed(const AttrName& other) const {
    return key_ == other.attr() && (key_ != Attr::kOther || name() == other.text());
  }
  Kind kind() const { return kind_; }

  // A reference has a kind but no value.
  bool is_reference() const { return is_reference_; }
  std::string_view reference() const {
    return is_reference_ ? std::string_view(static_cast<const char*>(data_), size_) : "";
  }

  float f() const { return Holds(Kind::kFloat) ? float_ : 0; }
  int64_t i() const { return Holds(Kind::kInt) ? int_ : 0; }
  std::string_view s() const {
    const absl::Span<const char> text = List<char>(Kind::kString);
    return {text.data(), text.size()};
  }
  absl::Span<const float> floats() const { return List<float>(Kind::kFloats); }
  absl::Span<const int64_t> ints() const { return List<int64_t>(Kind::kInts); }
  absl::Span<const std::string_view> strings() const {
    return List<std::string_view>(Kind::kStrings);
  }
  // Dense or sparse.
  const Tensor* tensor() const {
    return Holds(Kind::kTensor) || Holds(Kind::kSparseTensor) ? tensor_ : nullptr;
  }
  Graph* graph() const { return Holds(Kind::kGraph) ? graph_ : nullptr; }
  const Type* type() const { return Holds(Kind::kType) ? type_ : nullptr; }

  // These three also give a single tensor, graph or type, as a list of one inside this attribute.
  absl::Span<const Tensor* const> tensors() const {
    if (tensor() != nullptr) return {&tensor_, 1};
    return List<const Tensor*>(kind_ == Kind::kSparseTensors ? kind_ : Kind::kTensors);
  }
  absl::Span<Graph* const> graphs() const {
    if (Holds(Kind::kGraph)) return {&graph_, 1};
    return List<Graph*>(Kind::kGraphs);
  }
  absl::Span<const Type* const> types() const {
    if (Holds(Kind::kType)) return {&type_, 1};
    return List<const Type*>(Kind::kTypes);
  }

  const Rider& rider() const { return rider_; }
  Attribute WithRider(Rider rider) const;
  Attribute WithName(AttrName name) const;

  // The same attribute with its name, strings and lists in `arena`. O(size).
  Attribute CopyTo(Arena& arena) const;

 private:
  Attribute(AttrName name, Kind kind, const void* data, size_t size)
      : name_(name.text().data()),
        name_size_(static_cast<uint32_t>(name.text().size())),
        key_(name.attr()),
        kind_(kind),
        data_(data),
        size_(size) {}

  bool Holds(Kind kind) const { return kind_ == kind && !is_reference_; }
  template <typename T>
  absl::Span<const T> List(Kind kind) const {
    if (!Holds(kind)) return {};
    return {static_cast<const T*>(data_), size_};
  }

  const char* name_;
  uint32_t name_size_;
  Attr key_;
  Kind kind_;
  bool is_reference_ = false;
  union {
    const void* data_;
    float float_;
    int64_t int_;
    const Tensor* tensor_;
    Graph* graph_;
    const Type* type_;
  };
  size_t size_;
  Rider rider_;
};

// The kind's name in ONNX's text syntax: "float", "ints", "sparse_tensor", "type_proto".
std::string_view NameOf(Attribute::Kind kind);

// The same kind and bits, whatever the names. Graphs are equal only to themselves. O(size).
bool SameValue(const Attribute& a, const Attribute& b);

inline Attribute Attribute::Float(AttrName name, float number) {
  Attribute attribute(name, Kind::kFloat, nullptr, 1);
  attribute.float_ = number;
  return attribute;
}

inline Attribute Attribute::Int(AttrName name, int64_t number) {
  Attribute attribute(name, Kind::kInt, nullptr, 1);
  attribute.int_ = number;
  return attribute;
}

inline Attribute Attribute::WithRider(Rider rider) const {
  Attribute copy = *this;
  copy.rider_ = rider;
  return copy;
}

}  // namespace graft

#endif  // GRAFT_IR_ATTRIBUTE_H_
