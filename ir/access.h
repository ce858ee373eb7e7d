// What graft's own inference, driver, readers and writers may do to a model, and its users may not.

#ifndef GRAFT_IR_ACCESS_H_
#define GRAFT_IR_ACCESS_H_

#include <cstddef>
#include <memory>
#include <utility>

#include "graft/ir/model.h"

namespace graft {
namespace internal {

// Hears of edits in the middle of them: it may take notes, but not edit.
class EditListener {
 public:
  virtual ~EditListener() = default;

  // The node is new, or its operator, inputs, results or attributes changed. A change of a graph's
  // outputs is one of its return node.
  virtual void NodeChanged(Node& node) = 0;
  virtual void UseLost(Value& value) = 0;
  virtual void InitializerSet(Value& value) = 0;
};

struct Access {
  // What inference has proved.
  static void SetType(Value& value, const Type& type) { value.type_ = &type; }
  static void SetContents(Value& value, const Contents* contents) { value.contents_ = contents; }
  static void SetConstantDerived(Value& value, bool derived) {
    value.is_constant_derived_ = derived;
  }
  static void SetOpaque(Node& node, bool opaque) { node.is_opaque_ = opaque; }

  // Lets new nodes and values take the place of those erased so far. Until then a pointer to an
  // erased one may be asked is_erased(). No loop over nodes may be under way. O(erased).
  static void Recycle(Model& model) { model.Recycle(); }
  // Null for none.
  static void SetListener(Model& model, EditListener* listener) { model.listener_ = listener; }

  // Null for a model that was built in memory.
  static const std::shared_ptr<ModelOrigin>& Origin(const Model& model) { return model.origin_; }
  static void SetOrigin(Model& model, std::shared_ptr<ModelOrigin> origin) {
    model.origin_ = std::move(origin);
  }

  // No structure or name has changed since the model was read or Settle ran.
  static bool IsSettled(const Model& model) { return model.is_settled_; }
  static void SetSettled(Model& model, bool settled) { model.is_settled_ = settled; }
  // Settle has had work to do, so this is no longer the model that a file spelled.
  static bool WasEdited(const Model& model) { return model.was_edited_; }
  static void SetEdited(Model& model, bool edited) { model.was_edited_ = edited; }
};

}  // namespace internal

using internal::Access;  // NOLINT(misc-unused-using-decls)

// Training information is carried as bytes, so no pass sees the nodes of its graphs.
bool HasTraining(const Model& model);

// The bytes that a rider adds to a file.
size_t SizeOf(const Rider& rider);

}  // namespace graft

#endif  // GRAFT_IR_ACCESS_H_
