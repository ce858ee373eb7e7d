// What all views of operators share. docs/architecture.md says what a view is.

#ifndef GRAFT_OPS_VIEWS_VIEW_H_
#define GRAFT_OPS_VIEWS_VIEW_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/types/span.h"
#include "graft/ir/constants.h"
#include "graft/ir/model.h"

namespace graft {

using IntSpan = absl::Span<const int64_t>;
using FloatSpan = absl::Span<const float>;
using StringSpan = absl::Span<const std::string_view>;
using MaybeInts = std::optional<IntList>;

// An attribute that later versions made an input. It also serves as that input's index.
struct Argument {
  constexpr operator size_t() const { return input; }  // NOLINT(google-explicit-constructor)

  Attr attribute;
  size_t input;
};

// Where a view reads. A context that knows more than the node does overloads ViewSourceOf.
struct ViewSource {
  const Node* node = nullptr;
  int64_t version = 0;  // 0 for the opset of the node's graph.
  void* context = nullptr;
  // What an attribute that is a reference stands for; null if it counts as absent.
  const Attribute* (*resolve)(void* context, Attr key) = nullptr;
  // The elements of an input that is present.
  MaybeInts (*read_ints)(void* context, size_t input) = nullptr;
  // The value that an input stands for, where that is not the node's own.
  Value* (*input)(void* context, size_t index) = nullptr;
};

inline ViewSource ViewSourceOf(const Node& node) { return {&node}; }

// A view does not check the node's operator. All of it is inline, so that a view of a plain node
// compiles to the node's own accessors.
class OpView {
 public:
  // The index of an operand that this version lacks: no node has such an input.
  static constexpr size_t kAbsent = SIZE_MAX;

  // `subject` is a node, a context, or another view.
  template <typename Subject>
  explicit OpView(Subject& subject) : source_(ViewSourceOf(subject)) {}
  // Reads the node as `opset` spells it, whatever its graph imports.
  template <typename Subject>
  OpView(Subject& subject, int64_t opset) : source_(ViewSourceOf(subject)) {
    source_.version = opset;
  }

  const Node& node() const { return *source_.node; }
  Op op() const { return node().op(); }
  // Good only for comparing with a version in which the operator changed.
  int64_t version() const {
    return source_.version != 0 ? source_.version : node().graph().opset();
  }
  bool Has(Attr key) const { return Find(key) != nullptr; }
  // The elements of an input. Empty if it is absent; nothing if they are not known.
  MaybeInts IntsOf(size_t input) const {
    if (Input(input) == nullptr) return IntList();
    return source_.read_ints != nullptr ? source_.read_ints(source_.context, input)
                                        : ConstantInts(Input(input));
  }
  // Likewise, from wherever the node has them.
  MaybeInts IntsOf(Argument argument) const {
    if (Input(argument) != nullptr) return IntsOf(argument.input);
    const IntSpan listed = Ints(argument.attribute);
    return IntList(listed.begin(), listed.end());
  }

  friend ViewSource ViewSourceOf(const OpView& view) { return view.source_; }

 protected:
  Value* Input(size_t index) const {
    return source_.input != nullptr ? source_.input(source_.context, index) : node().input(index);
  }
  const Attribute* Find(Attr key) const {
    const Attribute* found = node().FindAttribute(key);
    const bool resolves = source_.resolve != nullptr && found != nullptr && found->is_reference();
    return resolves ? source_.resolve(source_.context, key) : found;
  }

  int64_t Int(Attr key, int64_t absent) const {
    const Attribute* found = Find(key);
    return found != nullptr ? found->i() : absent;
  }
  bool Flag(Attr key, bool absent) const { return Int(key, absent ? 1 : 0) != 0; }
  // kUndefined for a number that names no type.
  ElementType Element(Attr key, ElementType absent) const {
    const Attribute* found = Find(key);
    if (found == nullptr) return absent;
    const bool is_known = found->i() > 0 && found->i() < kNumElementTypes;
    return is_known ? static_cast<ElementType>(found->i()) : ElementType::kUndefined;
  }
  float Float(Attr key, float absent) const {
    const Attribute* found = Find(key);
    return found != nullptr ? found->f() : absent;
  }
  std::string_view String(Attr key, std::string_view absent) const {
    const Attribute* found = Find(key);
    return found != nullptr ? found->s() : absent;
  }
  IntSpan Ints(Attr key, IntSpan absent = {}) const {
    const Attribute* found = Find(key);
    return found != nullptr ? found->ints() : absent;
  }
  FloatSpan Floats(Attr key) const {
    const Attribute* found = Find(key);
    return found != nullptr ? found->floats() : FloatSpan();
  }
  StringSpan Strings(Attr key) const {
    const Attribute* found = Find(key);
    return found != nullptr ? found->strings() : StringSpan();
  }
  const Tensor* TensorOf(Attr key) const {
    const Attribute* found = Find(key);
    return found != nullptr ? found->tensor() : nullptr;
  }
  Graph* GraphOf(Attr key) const {
    const Attribute* found = Find(key);
    return found != nullptr ? found->graph() : nullptr;
  }
  const Type* TypeOf(Attr key) const {
    const Attribute* found = Find(key);
    return found != nullptr ? found->type() : nullptr;
  }

 private:
  ViewSource source_;
};

}  // namespace graft

#endif  // GRAFT_OPS_VIEWS_VIEW_H_
