// Proving the types, shapes and small contents of values.

#ifndef GRAFT_OPS_INFERENCE_H_
#define GRAFT_OPS_INFERENCE_H_

#include <cstdint>
#include <functional>
#include <memory>

#include "absl/status/status.h"
#include "graft/ir/model.h"
#include "graft/ops/registry.h"

namespace graft {

namespace internal {
class InferenceEngine;
}  // namespace internal

struct InferenceOptions {
  // Believe the declared shapes after an opaque operator, not only the element types.
  bool trust_value_info = false;
  // Do not take a Reshape entry that is computed from a dim for that size unless it cannot be 0.
  bool exact = false;
  // If set, it gives a node's version of the default domain, in place of its scope's.
  std::function<int64_t(const Node&)> opset_of;
};

// Inference can tell something of the shapes of this operator's results.
bool HasShapeRule(const OpSchema& schema);

// Sets the facts on values (type, contents, is_constant_derived) and the opaque bit on nodes.
//
// A fact holds in every run that succeeds. Facts only tighten: inferring a node again keeps what
// its results had, symbols included, unless it finds better. Where the rank is known, an extent
// that cannot be known gets a symbol of its own, so an inferred dim is never unknown.
class Inference {
 public:
  Inference(Model& model, const OpRegistry& registry, InferenceOptions options = {});
  ~Inference();

  // The schema that the node's scope selects, or null. O(1).
  const OpSchema* SchemaOf(const Node& node);
  // Sets the opaque bit, without looking at types. A node that lacks its first result, or one of a
  // variadic list, is opaque too, though its other results are inferred. So is a function call.
  // O(inputs + results + attributes).
  void Classify(Node& node);

  // Forgets all facts in a main graph or a function's body, subgraphs included, and classifies the
  // nodes. Then it seeds the inputs: the main graph's from their declared types, a function's with
  // nothing.
  void Begin(Graph& root);

  // Classifies one node and infers its results from its inputs' facts. For control flow it seeds
  // the subgraphs' inputs and infers all their nodes first; in a loop's body that replaces the
  // facts. True if a result's fact changed.
  bool Infer(Node& node);
  // Likewise, but from the facts that the subgraphs' outputs have now.
  bool InferKeepingSubgraphs(Node& node);

  // Begin, and Infer for each node.
  void InferAll(Graph& root);

  // The value's contents. Those of a constant are read on first request. Null if there are none.
  const Contents* ContentsOf(Value& value);

  // It is 0 or more in every run that succeeds: by its bounds, or as the extent of some tensor that
  // every run computes, like `height-2` after a convolution.
  bool IsNonNegative(Dim dim) const;

  // Why the node's inputs can never suit it, if the last Infer proved that. Its results then have
  // no new facts, and it is opaque.
  absl::Status ConflictAt(const Node& node) const;

 private:
  std::unique_ptr<internal::InferenceEngine> engine_;
};

}  // namespace graft

#endif  // GRAFT_OPS_INFERENCE_H_
