// The whole pipeline, each family of rules, and partitioning, over growing graphs.

#include <functional>
#include <memory>
#include <string>

#include "benchmark/benchmark.h"
#include "graft/benchmarks/graphs.h"
#include "graft/ir/clone.h"
#include "graft/passes/optimize.h"
#include "graft/passes/partition/partition.h"

namespace graft {
namespace {

void Register(std::string_view job, const std::function<absl::Status(Model&)>& pass) {
  RegisterOverFamilies(job, [pass](benchmark::State& state, Model& model) {
    std::unique_ptr<Model> copy;
    while (state.KeepRunning()) {
      state.PauseTiming();
      copy = CloneModel(model);
      state.ResumeTiming();
      if (const absl::Status status = pass(*copy); !status.ok()) {
        state.SkipWithError(status.ToString().c_str());
      }
    }
  });
}

void RegisterPass(std::string_view name) {
  OptimizeOptions options;
  options.passes = {std::string(name)};
  Register(name, [options](Model& model) { return Optimize(model, options).status(); });
}

}  // namespace
}  // namespace graft

int main(int argc, char** argv) {
  graft::Register("optimize", [](graft::Model& model) { return graft::Optimize(model).status(); });
  graft::RegisterPass("dead-code");
  for (const graft::RuleFamily& family : graft::StandardRules()) graft::RegisterPass(family.name);
  // Blocking these makes as many parts as it can.
  graft::Register("partition", [](graft::Model& model) {
    graft::PartitionOptions options;
    options.block_ops = {"Tanh", "Sin", "If"};
    return graft::Partition(model, options).status();
  });
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
