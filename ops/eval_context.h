// What an operator's evaluator works with.

#ifndef GRAFT_OPS_EVAL_CONTEXT_H_
#define GRAFT_OPS_EVAL_CONTEXT_H_

#include <cstddef>
#include <cstdint>

#include "absl/types/span.h"
#include "graft/ir/element_type.h"
#include "graft/ir/node.h"

namespace graft {

// A dense tensor in memory, row-major and aligned, that lives until the evaluator returns. An
// element narrower than a byte takes a whole one, sign-extended if it is a signed integer. A string
// is a std::string_view, whose text must live as long as the model.
struct Array {
  int rank() const { return static_cast<int>(dims.size()); }
  template <typename T>
  const T* as() const {
    return reinterpret_cast<const T*>(data);
  }

  ElementType element = ElementType::kUndefined;
  absl::Span<const int64_t> dims;
  int64_t count = 0;
  int64_t width = 0;  // Bytes an element.
  const char* data = nullptr;
};

// An array whose elements are yet to be written.
struct MutableArray : Array {
  template <typename T>
  T* writable() const {
    return reinterpret_cast<T*>(const_cast<char*>(data));
  }
};

// One node whose inputs are all constants. An evaluator checks them, asks for each result and fills
// it. If it returns an error, the node stays as it is.
//
//   absl::Status Double(EvalContext& context) {
//     const Array* x = context.input(0);
//     if (x == nullptr || x->element != ElementType::kFloat) return Invalid("not a float tensor");
//     const MutableArray* y = context.NewResult(0, x->element, x->dims);
//     if (y == nullptr) return Invalid("no room");
//     for (int64_t i = 0; i < x->count; ++i) y->writable<float>()[i] = 2 * x->as<float>()[i];
//     return absl::OkStatus();
//   }
//
// A call that refuses gives null or false, and then the node stays whatever the evaluator returns.
class EvalContext {
 public:
  EvalContext(const EvalContext&) = delete;
  EvalContext& operator=(const EvalContext&) = delete;

  // For its attributes, and for which results it has.
  const Node& node() const { return node_; }
  // The `since_version` of the node's schema.
  int version() const { return version_; }
  // Every bit of a result must be what any runtime would compute.
  bool exact() const { return exact_; }

  size_t num_inputs() const { return inputs_.size(); }
  // Null if it is absent or past the end.
  const Array* input(size_t index) const {
    const bool present = index < inputs_.size() && inputs_[index].width != 0;
    return present ? &inputs_[index] : nullptr;
  }

  // Uninitialized memory for a result. Before it allocates, it refuses invalid dims and a size past
  // the fold limit.
  virtual const MutableArray* NewResult(size_t index, ElementType element,
                                        absl::Span<const int64_t> dims) = 0;
  // Makes a result of the bytes of input `source`, under another type of the same size in bits. It
  // reads and copies nothing.
  virtual bool ShareResult(size_t index, size_t source, ElementType element,
                           absl::Span<const int64_t> dims) = 0;
  // Uninitialized memory for intermediate values. Each byte counts as a step.
  virtual const MutableArray* NewScratch(ElementType element, absl::Span<const int64_t> dims) = 0;
  // Announces `count` times `each` steps of about one arithmetic operation, beyond reading the
  // inputs and writing the results once. It refuses if that would take too long.
  virtual bool Spend(int64_t count, int64_t each = 1) = 0;
  // Leaves the node as it is, and returns false. `reason` is a literal, which --stats shows.
  virtual bool Decline(const char* reason) = 0;

 protected:
  EvalContext(const Node& node, int version, bool exact)
      : node_(node), version_(version), exact_(exact) {}
  ~EvalContext() = default;

  void set_inputs(absl::Span<const Array> inputs) { inputs_ = inputs; }

 private:
  const Node& node_;
  int version_;
  bool exact_;
  absl::Span<const Array> inputs_;
};

}  // namespace graft

#endif  // GRAFT_OPS_EVAL_CONTEXT_H_
