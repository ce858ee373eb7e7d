// Shape inference over growing graphs.

#include "benchmark/benchmark.h"
#include "graft/benchmarks/graphs.h"
#include "graft/ops/inference.h"

namespace graft {
namespace {

void Infer(benchmark::State& state, Model& model) {
  const OpRegistry registry = DefaultRegistry();
  while (state.KeepRunning()) Inference(model, registry).InferAll(model.graph());
}

}  // namespace
}  // namespace graft

int main(int argc, char** argv) {
  graft::RegisterOverFamilies("infer", graft::Infer);
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
