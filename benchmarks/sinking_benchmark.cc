// Sinks one Reshape past a chain of Adds, each of which reads a longer chain of constants.
//
// graft asks a bit on the value whether an operand is constant, and takes linear time. The obvious
// way, a walk up the operand's producers, takes quadratic time. Nothing is folded in either run.

#include <cstdint>
#include <memory>
#include <vector>

#include "benchmark/benchmark.h"
#include "graft/ir/builder.h"
#include "graft/ir/model.h"
#include "graft/ops/registry.h"
#include "graft/passes/driver.h"
#include "graft/passes/rewriter.h"
#include "graft/passes/rules/families.h"

namespace graft {
namespace {

constexpr int64_t kNodesPerStep = 2;

std::unique_ptr<Model> ReshapeOverConstantChain(int64_t num_steps) {
  auto model = std::make_unique<Model>();
  model->opsets().Set(kOnnxDomain, 18);
  Graph& graph = model->graph();
  Builder builder(graph);
  Value* x = &graph.AddInput("x", &model->types().StaticTensor(ElementType::kFloat, {2, 2}));
  Value* sum = builder.Reshape(x, {4});
  Value* constant =
      builder.Constant(TensorOfNumbers(*model, ElementType::kFloat, {4}, {1, 2, 3, 4}));
  for (int64_t step = 0; step < num_steps; ++step) {
    constant = builder.Add(Op::kNeg, {constant});
    sum = builder.Add(Op::kAdd, {sum, constant});
  }
  graph.AddOutput(sum, "y");
  return model;
}

const Rule& SinkReshape() { return ReshapeSinkingRules().rules.front(); }

bool WalksUpToConstants(const Value& value) {
  std::vector<const Value*> pending = {&value};
  while (!pending.empty()) {
    const Value& next = *pending.back();
    pending.pop_back();
    if (next.constant() != nullptr) continue;
    if (next.producer() == nullptr) return false;
    for (const Use& use : next.producer()->operands()) pending.push_back(use.value());
  }
  return true;
}

Outcome SinkAfterWalk(Node& add, Rewriter& rewriter) {
  return WalksUpToConstants(*add.input(1)) ? SinkReshape().apply(add, rewriter) : NoMatch();
}

void Sink(benchmark::State& state, const Rule& rule) {
  const OpRegistry registry;
  const int64_t num_steps = state.range(0) / kNodesPerStep;
  while (state.KeepRunning()) {
    state.PauseTiming();
    const std::unique_ptr<Model> model = ReshapeOverConstantChain(num_steps);
    state.ResumeTiming();
    OptimizeReport report;
    if (!ApplyRules(*model, {&rule}, registry, {}, report).ok() ||
        model->graph().output(0)->ProducerIf(Op::kReshape) == nullptr) {
      state.SkipWithError("the Reshape did not reach the output");
    }
  }
  state.SetItemsProcessed(static_cast<int64_t>(state.iterations()) * state.range(0));
  state.SetComplexityN(state.range(0));
}

void CachedBit(benchmark::State& state) { Sink(state, SinkReshape()); }

void NaiveWalk(benchmark::State& state) {
  Sink(state, Rule("sink-after-walk", SinkAfterWalk, "").At({Op::kAdd}).In(Phase::kSink));
}

void Sizes(benchmark::internal::Benchmark* sizes) {
  sizes->RangeMultiplier(4)->Range(1 << 10, 1 << 16)->Unit(benchmark::kMillisecond)->Complexity();
}

BENCHMARK(CachedBit)->Apply(Sizes);
BENCHMARK(NaiveWalk)->Apply(Sizes);

}  // namespace
}  // namespace graft
