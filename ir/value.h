// Values, and the uses that connect them to nodes.

#ifndef GRAFT_IR_VALUE_H_
#define GRAFT_IR_VALUE_H_

#include <cstdint>
#include <string_view>

#include "graft/ir/arena.h"
#include "graft/ir/op.h"
#include "graft/ir/rider.h"
#include "graft/ir/type.h"

namespace graft {

class Graph;
class Model;
class Node;
class Tensor;
class Value;

// One reference to a value: an input of a node, or an output of a graph. All O(1).
class Use {
 public:
  // Null for an absent optional input.
  Value* value() const { return value_; }
  // For a graph's output, that graph's Op::kReturn node.
  Node& user() const { return *user_; }
  // Which input of the user, or which output of the graph.
  size_t index() const;
  bool is_graph_output() const;

  void Set(Value* value);

 private:
  friend class Graph;
  friend class Node;
  friend class Value;
  friend class UseRange;

  void Link(Value* value);
  void Unlink();

  Value* value_ = nullptr;
  Node* user_ = nullptr;
  Use* next_ = nullptr;
  Use** previous_link_ = nullptr;
};

// The uses of a value, in no meaningful order. The current one may be set to another value.
class UseRange {
 public:
  class Iterator {
   public:
    explicit Iterator(Use* use) : use_(use), next_(use != nullptr ? use->next_ : nullptr) {}
    Use& operator*() const { return *use_; }
    Iterator& operator++() { return *this = Iterator(next_); }
    bool operator!=(const Iterator& other) const { return use_ != other.use_; }

   private:
    Use* use_;
    Use* next_;
  };

  explicit UseRange(Use* first) : first_(first) {}
  Iterator begin() const { return Iterator(first_); }
  Iterator end() const { return Iterator(nullptr); }

 private:
  Use* first_;
};

// A result of a node, an input of a graph, or an initializer, which may also be an input.
// Everything is O(1) unless it says otherwise.
class Value {
 public:
  Value(const Value&) = delete;
  Value& operator=(const Value&) = delete;

  // Below Model::value_capacity, for side tables. The driver lets a new value take an erased
  // one's id and address, under another generation.
  uint32_t id() const { return id_; }
  uint32_t generation() const { return generation_; }
  bool is_erased() const { return is_erased_; }

  // Where it comes from.

  Graph& graph() const { return *graph_; }
  Model& model() const;
  // Null for an input or an initializer.
  Node* producer() const { return producer_; }
  // The producer if Node::Is(op), else null.
  Node* ProducerIf(Op op) const;
  // Which output of its producer, or which input of its graph.
  size_t index() const { return index_; }
  bool is_input() const { return is_input_; }
  // Its stored data, even if that is sparse or the caller may override it; else null.
  const Tensor* initializer() const { return producer_ == nullptr ? tensor_ : nullptr; }
  // The dense tensor that it is in every run, whether an initializer or a Constant node spells it;
  // else null. This, never initializer(), justifies a rewrite.
  const Tensor* constant() const;

  // Who reads it. Uses within subgraphs and as a graph's output count like any other.

  UseRange uses() const { return UseRange(first_use_); }
  size_t num_uses() const { return num_uses_; }
  // Nothing reads it, and it is not pinned.
  bool is_unused() const { return num_uses_ == 0 && !is_pinned_; }
  // Exactly one use, and it is not pinned.
  bool has_one_use() const { return num_uses_ == 1 && !is_pinned_; }
  // Every use is an input of `node`, so that it dies with it. O(inputs of `node`).
  bool IsUsedOnlyBy(const Node& node) const;
  // It is an output of its own graph or of one nested in it.
  bool is_graph_output() const { return num_output_uses_ > 0; }
  // O(uses). `other` must be visible from all of them.
  void ReplaceAllUsesWith(Value& other);

  // Its name is a label. It may be empty or taken until Settle runs.

  std::string_view name() const { return {name_, name_size_}; }
  void set_name(std::string_view name);
  void set_name(Stable name);
  // Something outside the graph (training, an annotation) refers to it by name. It must stay, under
  // that name, and is no constant.
  bool is_pinned() const { return is_pinned_; }
  void set_pinned(bool pinned) { is_pinned_ = pinned; }

  // What the file declares. It is written back, and may be stale.

  // Null if there is none. Unless the value is an input, a declared type is a `value_info` entry.
  const Type* declared_type() const { return declared_type_; }
  void set_declared_type(const Type* type) { declared_type_ = type; }
  const Rider& rider() const { return rider_; }
  void set_rider(Rider rider) { rider_ = rider; }

  // What inference has proved. These alone justify a rewrite.

  // The unknown type before inference, except for a constant initializer.
  const Type& type() const { return *type_; }
  // Null unless it is a small integer or bool tensor whose elements are tracked.
  const Contents* contents() const { return contents_; }
  // It is a constant, or is computed from constants alone by deterministic operators.
  bool is_constant_derived() const { return is_constant_derived_; }

 private:
  friend struct internal::Access;
  friend class Graph;
  friend class Model;
  friend class Node;
  friend class Use;

  Value() = default;

  const Tensor* ConstantOfOtherKinds() const;
  void SetTensor(const Tensor* tensor) const;

  Graph* graph_ = nullptr;
  Node* producer_ = nullptr;
  Use* first_use_ = nullptr;
  const Type* type_ = nullptr;
  const Contents* contents_ = nullptr;
  mutable const Tensor* tensor_ = nullptr;  // The initializer, or a Constant node's cached value.
  uint32_t num_uses_ = 0;
  uint32_t id_ = 0;
  bool is_erased_ = false;
  bool is_input_ = false;
  bool is_pinned_ = false;
  bool is_constant_derived_ = false;
  uint32_t num_output_uses_ = 0;
  uint32_t index_ = 0;
  uint32_t initializer_slot_ = 0;
  uint32_t generation_ = 0;
  uint32_t name_size_ = 0;
  const char* name_ = nullptr;
  const Type* declared_type_ = nullptr;
  Rider rider_;
};

// A reference to a Node or a Value that knows when that has been erased.
template <typename T>
class Handle {
 public:
  Handle() = default;
  explicit Handle(T& target) : target_(&target), generation_(target.generation()) {}

  // Null once the target is erased. The model must still live.
  T* get() const {
    const bool live = target_ && !target_->is_erased() && target_->generation() == generation_;
    return live ? target_ : nullptr;
  }

 private:
  T* target_ = nullptr;
  uint32_t generation_ = 0;
};

}  // namespace graft

#endif  // GRAFT_IR_VALUE_H_
