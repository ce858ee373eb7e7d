// Changes to the operators that have subgraphs.

#include <algorithm>

#include "graft/ops/dim_math.h"
#include "graft/passes/engine/failing_nodes.h"
#include "graft/passes/opset/step.h"

namespace graft::internal {
namespace {

// Scan had a batch axis in opset 8. That is a Scan over a Scan.
Obstacle RaiseScan(Step& s) {
  const ScanOp op(s);
  if (op.sequence_lens() != nullptr) return "it has sequence lengths";
  if (const IntSpan directions = op.directions(); !directions.empty()) {
    s.Set(attr::ScanInputDirections(directions));
  }
  s.node.RemoveAttribute(Attr::kDirections);
  Results inputs = InputsOf(s.node);
  inputs.erase(inputs.begin());
  if (!inputs.empty() && LowerBound(inputs.back()->type().dim(1)) < 1) {
    s.warning = "its sequence may be empty, which onnxruntime refuses from opset 9 on";
  }
  const Attribute body = s.f.Body("batch", [&](Graph& graph) {
    Results rows;
    for (size_t i = 0; i < inputs.size(); ++i) rows.push_back(&graph.AddInput());
    Node& inner = s.Remake(rows);
    SetNumResults(inner, inner.num_outputs());
    for (Value* result : inner.outputs()) graph.AddOutput(result);
  });
  const Attribute count = attr::NumScanInputs(static_cast<int64_t>(inputs.size()));
  const Node& outer = s.f.builder().AddNode(Op::kScan, inputs, {body, count}, s.node.num_outputs());
  return s.Replace(Results(outer.outputs().begin(), outer.outputs().end()));
}

Obstacle LowerScan(Step& s) {
  const ScanOp op(s);
  for (const IntSpan list :
       {op.scan_input_axes(), op.scan_output_axes(), op.scan_output_directions()}) {
    if (!AreAll(list, 0)) return "it scans another axis than 0, or writes in reverse";
  }
  if (const IntSpan directions = op.scan_input_directions(); !directions.empty()) {
    s.Set(attr::Directions(directions));
  }
  for (const Attr key : {Attr::kScanInputAxes, Attr::kScanOutputAxes, Attr::kScanInputDirections,
                         Attr::kScanOutputDirections}) {
    s.node.RemoveAttribute(key);
  }
  Results inputs = {nullptr};
  for (Value* input : InputsOf(s.node)) inputs.push_back(s.f.Unsqueeze(input, {0}));
  return s.ReplaceEach(s.host.Remake(s.node, inputs, s.opset - 1),
                       [&](Value* result, size_t) { return s.f.Squeeze(result, {0}); });
}

// Before opset 11 both branches give the same shapes. ONNX's checker also reads the declared ones.
Obstacle LowerIf(Step& s) {
  const IfOp op(s);
  if (!op.has_then_branch() || !op.has_else_branch()) return kDone;
  const Graph& a = *op.then_branch();
  const Graph& b = *op.else_branch();
  for (size_t i = 0; i < std::min(a.num_outputs(), b.num_outputs()); ++i) {
    for (const Type* one : {&a.output(i)->type(), a.port(i).declared_type}) {
      for (const Type* other : {&b.output(i)->type(), b.port(i).declared_type}) {
        if (ShapesClash(one, other)) return "its branches give different shapes";
      }
    }
    if (!ProvablySameShape(a.output(i)->type(), b.output(i)->type())) {
      s.warning = "before opset 11 its branches must give the same shapes, and they may not";
    }
  }
  return kDone;
}

constexpr Change kChanges[] = {
    {Op::kIf, 11, nullptr, LowerIf},
    {Op::kScan, 9, RaiseScan, LowerScan},
};

}  // namespace

absl::Span<const Change> ControlFlowChanges() { return kChanges; }

}  // namespace graft::internal
