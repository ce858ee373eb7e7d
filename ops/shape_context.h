// What a shape rule works with. docs/shapes.md is the guide.

#ifndef GRAFT_OPS_SHAPE_CONTEXT_H_
#define GRAFT_OPS_SHAPE_CONTEXT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/types/span.h"
#include "graft/ir/constants.h"
#include "graft/ir/model.h"
#include "graft/ir/strings.h"
#include "graft/ops/dim_math.h"

namespace graft {
namespace internal {
class InferenceEngine;
}  // namespace internal

// One node's inputs and attributes, and a place for what follows about its results:
//
//   void PairwiseDistances(ShapeContext& context) {
//     context.SetElement(0, context.input(0).element());
//     context.SetShape(0, {context.input(0).dim(0), context.input(1).dim(0)});
//   }
//
// A rule states only what holds in every run that succeeds. It may leave any dim unknown, and
// inference then gives that a symbol. An index past the node's inputs or results is harmless.
class ShapeContext {
 public:
  ShapeContext(const ShapeContext&) = delete;
  ShapeContext& operator=(const ShapeContext&) = delete;

  Op op() const { return node_.op(); }
  // The operator's version: the `since_version` of its schema.
  int version() const { return version_; }
  TypePool& types() const { return types_; }
  DimMath math() const { return DimMath(types_); }

  // Inputs.

  size_t num_inputs() const { return inputs_.size(); }
  bool has_input(size_t index) const { return value(index) != nullptr; }
  // The unknown type if the input is absent.
  const Type& input(size_t index) const {
    return has_input(index) ? inputs_[index]->type() : types_.Unknown();
  }
  // The tracked elements of a small integer or bool tensor, or null.
  const Contents* contents(size_t index) const;
  // One entry for each element of a short list or a scalar, unknown where that is not tracked.
  // Nothing if even their number is unknown.
  std::optional<DimList> Elements(size_t index) const;
  // The element of a tensor that has exactly one.
  Dim Element(size_t index) const;
  // The elements, if all are known numbers. O(elements).
  std::optional<IntList> Ints(size_t index) const;
  // Likewise for a short list of floats or integers.
  std::optional<NumberList> Numbers(size_t index) const;
  // An argument that is an attribute in old versions and an input in new ones. Empty if it is
  // neither.
  std::optional<IntList> IntsArgument(Attr attribute, size_t index) const;

  // Attributes, with references to a function's attributes resolved. `name` is an Attr or a string.

  template <typename Name>
  const Attribute* FindAttribute(Name name) const {
    const Attribute* found = node_.FindAttribute(name);
    return found != nullptr && found->is_reference() ? Resolve(*found) : found;
  }
  template <typename Name>
  int64_t IntAttr(Name name, int64_t fallback = 0) const {
    const Attribute* found = FindAttribute(name);
    return found != nullptr ? found->i() : fallback;
  }
  template <typename Name>
  absl::Span<const int64_t> IntsAttr(Name name) const {
    const Attribute* found = FindAttribute(name);
    return found != nullptr ? found->ints() : absl::Span<const int64_t>();
  }
  template <typename Name>
  std::string_view StringAttr(Name name, std::string_view fallback = {}) const {
    const Attribute* found = FindAttribute(name);
    return found != nullptr ? found->s() : fallback;
  }

  // Results. A standard operator's element types are already set where its signature tells them.

  size_t num_outputs() const { return results_.size(); }
  bool has_output(size_t index) const { return node_.output(index) != nullptr; }
  void SetElement(size_t index, ElementType element);
  void SetShape(size_t index, Dims dims);
  // The shape of `like`, if that has one.
  void SetShape(size_t index, const Type& like);
  void SetRank(size_t index, int64_t rank);
  // The whole type, which need not be a tensor's.
  void SetType(size_t index, const Type& type);
  // They are kept if the result is a small integer or bool tensor of that many elements.
  void SetContents(size_t index, Dims elements);
  void SetContents(size_t index, const Contents* contents);

  // Reasoning. Those that find a contradiction report it as a conflict.

  // A new extent that only the data decides, for results that share it or where it has a bound.
  Dim NewSymbol(Dim at_most = Dim());
  bool IsNonNegative(Dim dim) const;
  // The better known of two extents that the operator requires to be equal.
  Dim Unify(Dim a, Dim b);
  Dim Broadcast(Dim a, Dim b);
  DimList Broadcast(Dims a, Dims b);
  // `axis` in [0, rank). Nothing if it is out of range, or if `rank` is -1 for unknown.
  std::optional<int> Axis(int64_t axis, int rank);
  // The input is known to have this rank.
  bool RequireRank(size_t index, int rank);

  // Says that no run can succeed. Whatever the rule sets is then ignored.
  template <typename... Parts>
  void Conflict(const Parts&... parts) {
    if (conflict_.empty()) conflict_ = StrCat(parts...);
  }

  // For rules that look at the graph itself. Null for an absent input.
  const Value* value(size_t index) const {
    return index < inputs_.size() ? inputs_[index] : nullptr;
  }
  const Node& node() const { return node_; }
  // InferenceOptions::exact.
  bool is_exact() const;

 private:
  friend class internal::InferenceEngine;

  struct Result {
    ElementType element = ElementType::kUndefined;
    const Type* type = nullptr;  // If it is a tensor's, `element` overrides its own.
    const Contents* contents = nullptr;
  };

  ShapeContext(internal::InferenceEngine& engine, const Node& node, int version,
               absl::Span<Value* const> inputs, absl::Span<Result> results)
      : engine_(engine),
        types_(node.model().types()),
        node_(node),
        version_(version),
        inputs_(inputs),
        results_(results) {}

  const Attribute* Resolve(const Attribute& reference) const;

  internal::InferenceEngine& engine_;
  TypePool& types_;
  const Node& node_;
  int version_;
  uint32_t first_new_symbol_ = UINT32_MAX;
  absl::Span<Value* const> inputs_;
  absl::Span<Result> results_;
  std::string conflict_;
};

}  // namespace graft

#endif  // GRAFT_OPS_SHAPE_CONTEXT_H_
