// The inside of Inference. inference.cc has the work on one node, inference_subgraphs.cc control
// flow, and inference_calls.cc function calls.

#ifndef GRAFT_OPS_INFER_INFERENCE_ENGINE_H_
#define GRAFT_OPS_INFER_INFERENCE_ENGINE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graft/ops/inference.h"
#include "graft/ops/shape_context.h"
#include "graft/ops/table/disputed.h"
#include "graft/ops/table/signature.h"

namespace graft::internal {

class InferenceEngine {
 public:
  InferenceEngine(Model& model, const OpRegistry& registry, InferenceOptions options);

  // See Inference.
  const OpSchema* SchemaOf(const Node& node) { return OperatorOf(node).schema; }
  void Classify(Node& node);
  void Begin(Graph& root, bool classify = true);
  bool Infer(Node& node, bool enter_subgraphs);
  void InferAll(Graph& root);
  const Contents* ContentsOf(Value& value) {
    return value.contents() != nullptr ? value.contents() : ReadContents(value);
  }
  bool IsNonNegative(Dim dim) const;
  const std::string* ConflictAt(const Node& node) const;

  // See InferAsSpecified.
  void FollowSpecification() { follows_specification_ = true; }

  // For ShapeContext.
  const InferenceOptions& options() const { return options_; }
  Dim NewSymbol(const Graph& graph, Dim at_most = Dim());
  Dim Broadcast(Dim a, Dim b);
  // The current call's attribute that `reference` stands for, or null.
  const Attribute* Resolve(const Attribute& reference) const;

 private:
  using Result = ShapeContext::Result;

  // What a name means in one scope.
  struct Operator {
    const OpSchema* schema = nullptr;
    const Signature* signature = nullptr;
    absl::Span<const Parameter> inputs;
    absl::Span<const Parameter> outputs;
    ShapeRule rule = nullptr;
    // The last form of a node that fitted in full, or 0. See FormOf.
    uint64_t fitting_form = 0;
    const Function* scope = nullptr;
    uint32_t epoch = 0;
    int64_t later_opset = 0;  // See LaterStandardOpset.
  };
  enum class Fit : uint8_t {
    kNone,       // Nothing follows from the operator.
    kInferable,  // Its rule applies, but rewrite rules must leave it alone.
    kFull,
  };
  struct Facts {
    const Type* type = nullptr;  // Null for an absent argument.
    const Contents* contents = nullptr;
  };
  struct Call {
    const Function* callee = nullptr;
    std::vector<Facts> arguments;
    std::vector<Attribute> attributes;
    std::vector<Facts> results;
    std::string conflict;
    const Call* caller = nullptr;  // While it is being inferred.
    int depth = 0;
  };
  struct Conflict {
    uint32_t generation;
    std::string message;
  };

  // inference.cc
  Operator& OperatorOf(const Node& node) {
    const OpName& name = node.op_name();
    if (name.id >= operators_.size()) return LookUp(node);
    Operator& op = operators_[name.id];
    const bool is_current =
        op.epoch == epoch_ && op.scope == node.graph().function() && name.function == nullptr;
    return is_current ? op : LookUp(node);
  }
  Operator& LookUp(const Node& node);
  bool AbsorbsFirstRow(Dim selection, Dim other) const;
  Fit FitOf(const Node& node, Operator& op) const;
  Fit CheckFit(const Node& node, const Operator& op) const;
  Doubt DoubtOf(const Node& node, const Operator& op, Fit fit) const;
  void Withhold(const Doubt& doubt, absl::Span<Result> results);
  void Forget(Graph& graph, bool classify);
  const Contents* ReadContents(Value& value);
  const Type& Believed(const Type& declared, bool with_symbols);
  void BindElements(const Operator& op, ShapeContext& context);
  void CheckResults(const Operator& op, ShapeContext& context);
  void ApplyDeclared(const Node& node, absl::Span<Result> results);
  void NoteConflict(Node& node, std::string message);
  bool Commit(const ShapeContext& context, bool is_derived);
  const Type& WithSymbols(const Type& type, const Graph& graph);
  const Contents* Admitted(const Node& node, const Type& type, const Contents* contents);
  void SetFacts(Value& value, const Type& type, const Contents* contents);
  Value* Argument(Value* value) const;
  // How many subgraphs and calls are around `graph`.
  int LevelOf(const Graph& graph) const { return base_level_ + graph.depth(); }

  // inference_subgraphs.cc
  void InferSubgraphs(Node& node, const Operator& op, Fit fit);
  // `counter` gives the first input its contents.
  void InferBody(Graph& body, absl::Span<const Type* const> inputs,
                 const Contents* counter = nullptr);
  void InferRepeatedly(Graph& body, std::vector<const Type*> inputs, size_t first_carried,
                       size_t num_carried);
  void InferLoopBody(const Node& node, Graph& body);
  void InferScanBody(const Node& node, int version, Graph& body);
  void ControlFlowResults(ShapeContext& context);
  void IfResults(ShapeContext& context);
  void LoopResults(ShapeContext& context, const Graph& body);
  void ScanResults(ShapeContext& context, const Graph& body);
  Dim TripCount(ShapeContext& context, const Graph& body);
  bool HasSymbolFrom(int level, Dim dim) const;
  // What the outside of `body` may know of one of its outputs.
  Facts Exported(const Graph& body, size_t index) { return Exported(body, body.output(index)); }
  Facts Exported(const Graph& body, Value* value);

  // inference_calls.cc
  void CallResults(ShapeContext& context);
  void InferCall(Call& call, int level);

  Model& model_;
  TypePool& pool_;
  const OpRegistry& registry_;
  InferenceOptions options_;
  bool follows_specification_ = false;

  std::vector<Operator> operators_;  // By OpName::id.
  uint32_t epoch_ = 1;
  absl::flat_hash_map<uint32_t, Conflict> conflicts_;  // By node id.

  // By DimExpr::id.
  std::vector<int16_t> symbol_levels_;  // Of the graph in which an unnamed symbol was made.
  std::vector<bool> is_extent_;
  absl::flat_hash_map<uint32_t, Dim> upper_bounds_;  // Of unnamed symbols.
  absl::flat_hash_map<uint64_t, Dim> broadcasts_;    // By both operands.

  // Scratch for one node. A call's body has its own.
  std::vector<Value*> inputs_;
  std::vector<Result> results_;

  // Facts from a guess at a loop's state, or from another call, are replaced and not tightened.
  bool overwrites_ = false;
  int loop_depth_ = 0;
  // The scan outputs of a Loop's first iteration, from InferLoopBody until LoopResults takes them.
  std::vector<const Type*> first_slices_;

  Call* call_ = nullptr;
  absl::flat_hash_map<std::string_view, const Attribute*> bound_;  // By that call, or by default.
  int base_level_ = 0;
  std::vector<std::pair<Value*, Facts>> overwritten_;  // Put back when a call ends.
  absl::flat_hash_map<uint64_t, std::unique_ptr<Call>> calls_;
  int64_t call_budget_;  // Nodes that calls may still visit.
};

}  // namespace graft::internal

#endif  // GRAFT_OPS_INFER_INFERENCE_ENGINE_H_
