#include "graft/passes/rules/control/unroll.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "graft/ops/views/operators.h"
#include "graft/passes/rules/common/operands.h"
#include "graft/passes/rules/control/bodies.h"

namespace graft {
namespace {

constexpr int64_t kMaxTrips = 16;
constexpr size_t kMaxBodyNodes = 64;

// What a body declares holds for some iteration, and a node's name must be unique.
class IterationCloner final : public Cloner {
 public:
  explicit IterationCloner(Model& model) : Cloner(model, model) {}

 private:
  Stable CloneNodeName(std::string_view /*name*/) override { return Stable(std::string_view()); }
  const Type* CloneDeclaredType(const Value& /*value*/) override { return nullptr; }
};

// Its table is as large as the model, so one serves every Loop.
struct SharedIterationCloner {
  std::optional<IterationCloner> cloner;
};

// Loops within would multiply the copies.
bool IsSmall(const Graph& graph, size_t& room) {
  for (const Node& node : graph.nodes()) {
    if (room-- == 0 || (node.has_subgraphs() && node.op() != Op::kIf)) return false;
    bool is_small = true;
    node.ForEachSubgraph(
        [&](const Graph& branch) { is_small = is_small && IsSmall(branch, room); });
    if (!is_small) return false;
  }
  return true;
}

bool ReadsOnlyConstantsAndShapes(const Node& loop) {
  bool is_so = true;
  ForEachDependency(loop, [&](const Value& value) {
    is_so = is_so && (value.constant() != nullptr || value.is_constant_derived() ||
                      value.contents() != nullptr || value.ProducerIf(Op::kSequenceEmpty));
  });
  return is_so;
}

// onnxruntime heeds the body's condition even if the Loop has none.
bool RunsToItsCount(const LoopOp& loop, Rewriter& rewriter) {
  const auto is_true = [&](Value* value) { return FillOf(value, rewriter).value_or(0) != 0; };
  Value* goes_on = SourceOf(loop.body()->output(0));
  return (loop.cond() == nullptr || is_true(loop.cond())) &&
         (goes_on == loop.body()->inputs()[LoopOp::kCond] || is_true(goes_on));
}

bool IsWellFormed(const Node& loop, const Graph& body) {
  const auto is_plain = [](const Value* input) { return input->initializer() == nullptr; };
  if (loop.num_inputs() < LoopOp::kFirstCarried || body.inputs().size() != loop.num_inputs() ||
      body.num_outputs() != 1 + loop.num_outputs() ||
      loop.num_inputs() - LoopOp::kFirstCarried > loop.num_outputs() ||
      !std::all_of(body.inputs().begin(), body.inputs().end(), is_plain)) {
    return false;
  }
  for (size_t i = LoopOp::kFirstCarried; i < loop.num_inputs(); ++i) {
    if (loop.input(i) == nullptr) return false;
  }
  return body.inputs()[LoopOp::kTripCount]->type().rank() == 0 &&
         body.inputs()[LoopOp::kCond]->type().rank() == 0;
}

void Unroll(Node& loop, const Graph& body, int64_t trips, Rewriter& rewriter) {
  std::optional<IterationCloner>& cloner = rewriter.SharedState<SharedIterationCloner>().cloner;
  if (!cloner) cloner.emplace(loop.model());
  std::vector<Value*> carried;
  for (size_t i = LoopOp::kFirstCarried; i < loop.num_inputs(); ++i) {
    carried.push_back(loop.input(i));
  }
  std::vector<std::vector<Value*>> rows(loop.num_outputs());
  for (int64_t trip = 0; trip < trips; ++trip) {
    cloner->Map(*body.inputs()[LoopOp::kTripCount], rewriter.Int64Scalar(trip));
    cloner->Map(*body.inputs()[LoopOp::kCond], rewriter.Scalar(ElementType::kBool, 1));
    for (size_t i = 0; i < carried.size(); ++i) {
      cloner->Map(*body.inputs()[LoopOp::kFirstCarried + i], carried[i]);
    }
    CopyBody(body, loop, *cloner, rewriter);
    for (size_t i = 0; i < loop.num_outputs(); ++i) {
      Value* result = cloner->Lookup(body.output(1 + i));
      if (i < carried.size()) {
        carried[i] = result;
      } else {
        rows[i].push_back(rewriter.Unsqueeze(result, {0}));
      }
    }
  }
  for (size_t i = 0; i < loop.num_outputs(); ++i) {
    if (loop.output(i)->is_unused()) continue;
    Value* result = i < carried.size() ? carried[i] : rewriter.Concat(rows[i], 0);
    rewriter.Replace(*loop.output(i), *result);
  }
}

}  // namespace

Outcome UnrollLoop(Node& loop, Rewriter& rewriter) {
  const LoopOp op(loop);
  const std::optional<int64_t> trips = ConstantInt(op.trip_count());
  if (!trips || op.body() == nullptr || !IsWellFormed(loop, *op.body())) return NoMatch();
  if (*trips < 1 || *trips > kMaxTrips) return Declined("the trip count is not from 1 to 16");
  if (size_t room = kMaxBodyNodes; !IsSmall(*op.body(), room)) {
    return Declined("the body is large or has a loop");
  }
  if (!ReadsOnlyConstantsAndShapes(loop)) return Declined("it reads data, and so would not fold");
  if (!RunsToItsCount(op, rewriter)) return Declined("it may stop early");
  if (HasPinnedValue(loop)) return Declined(kHasPinnedValue);
  if (!rewriter.IsPure(loop)) return Declined("the body is random or has an unknown operator");
  if (loop.num_outputs() > loop.num_inputs() - LoopOp::kFirstCarried &&
      !(rewriter.CanCreate(Op::kUnsqueeze) && rewriter.CanCreate(Op::kConcat))) {
    return Declined("the target cannot stack the results");
  }
  Unroll(loop, *op.body(), *trips, rewriter);
  return Rewritten();
}

}  // namespace graft
