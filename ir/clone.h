// Copying nodes, within a model or into another.

#ifndef GRAFT_IR_CLONE_H_
#define GRAFT_IR_CLONE_H_

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "graft/ir/model.h"

namespace graft {

// Clones nodes under a map from the source's values to the target's. Weights are shared. Names,
// declared types and riders are copied, and inferred facts are not. One cloner serves any number of
// copies: a value maps to its latest clone. Each call is linear in what it copies.
class Cloner {
 public:
  Cloner(const Model& source, Model& target) : source_(source), target_(target) {}
  virtual ~Cloner() = default;

  // Makes readers of `from` read `to`, or lose that input if `to` is null.
  void Map(const Value& from, Value* to);
  // What `from` maps to. Within one model an unmapped value stands for itself. Between models every
  // value that a cloned node reads must be mapped first.
  Value* Lookup(Value* from) const;

  // Clones `node` with its subgraphs before `position`, which may be a graph's return node, and
  // maps its results.
  Node& CloneNode(const Node& node, Node& position);
  // Clones an initializer into `graph`, and maps it.
  Value& CloneInitializer(const Value& value, Graph& graph);
  // Clones the initializers that are not inputs, and the nodes, before `position`. Map the inputs
  // first, and look the outputs up afterwards.
  void CloneBody(const Graph& graph, Node& position);
  // Clones all of `from` into the empty graph `to`.
  void CloneGraph(const Graph& from, Graph& to);
  // Null if the target has a function of this name.
  Function* CloneFunction(const Function& function);
  // `attribute` for a node of the target's `graph`. All that it points to lives as long as the
  // target.
  Attribute CloneAttribute(const Attribute& attribute, Graph& graph);
  const Type* CloneType(const Type* type);

 protected:
  // What a reference becomes on a node of `graph`, as CloneAttribute returns it; nothing drops it.
  virtual std::optional<Attribute> CloneReference(const Attribute& reference, Graph& graph) {
    return CloneAttribute(reference, graph);
  }
  // The name for the clone of a value, or of a node, that has one.
  virtual Stable CloneName(std::string_view name) { return CloneText(name); }
  virtual Stable CloneNodeName(std::string_view name) { return CloneName(name); }
  // The declared type for the clone of a result or an initializer.
  virtual const Type* CloneDeclaredType(const Value& value) {
    return CloneType(value.declared_type());
  }
  // Called with each node once it is complete, those of subgraphs first.
  virtual void Cloned(const Node& /*original*/, Node& /*clone*/) {}

  Model& target() const { return target_; }

 private:
  struct Entry {
    Value* to = nullptr;
    uint32_t generation = 0;  // The source value's plus one; 0 if it is unmapped.
  };

  bool crosses_models() const { return &source_ != &target_; }
  Stable CloneText(std::string_view text);
  Rider CloneRider(const Rider& rider);
  const Tensor& CloneTensor(const Tensor& tensor);
  void CloneLabels(const Value& from, Value& to);

  const Model& source_;
  Model& target_;
  std::vector<Entry> map_;
};

// An independent copy that shares the weights.
std::unique_ptr<Model> CloneModel(const Model& model);

// Gives `to` the dialect, IR version, imports and origin of `from`.
void CopyVersions(const Model& from, Model& to);

}  // namespace graft

#endif  // GRAFT_IR_CLONE_H_
