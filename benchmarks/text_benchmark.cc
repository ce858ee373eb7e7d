// Printing, drawing and comparing growing graphs, and weights as text.

#include <random>
#include <string>
#include <vector>

#include "benchmark/benchmark.h"
#include "graft/benchmarks/graphs.h"
#include "graft/ir/clone.h"
#include "graft/printer/diff.h"
#include "graft/printer/dot.h"
#include "graft/printer/parser.h"
#include "graft/printer/printer.h"

namespace graft {
namespace {

constexpr int64_t kNumWeights = 1'000'000;

absl::Status Discard(std::string_view text) {
  benchmark::DoNotOptimize(text);
  return absl::OkStatus();
}

const Tensor& RandomWeights(Model& model) {
  std::mt19937 random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same in every run.
  std::normal_distribution<float> normal(0, 0.02F);
  std::vector<float> weights(kNumWeights);
  for (float& weight : weights) weight = normal(random);
  return model.NewTensor(ElementType::kFloat, {kNumWeights}, weights.data());
}

void PrintWeights(benchmark::State& state) {
  Model model;
  const Tensor& weights = RandomWeights(model);
  while (state.KeepRunning()) benchmark::DoNotOptimize(Print(weights, Discard));
  state.SetItemsProcessed(state.iterations() * kNumWeights);
}

void ParseWeights(benchmark::State& state) {
  Model source;
  const std::string text = ToText(RandomWeights(source));
  while (state.KeepRunning()) {
    Model model;
    benchmark::DoNotOptimize(ParseTensor(text, model).value());
  }
  state.SetItemsProcessed(state.iterations() * kNumWeights);
}

void PrintGraph(benchmark::State& state, Model& model) {
  while (state.KeepRunning()) benchmark::DoNotOptimize(Print(model, Discard));
}

void Draw(benchmark::State& state, Model& model) {
  while (state.KeepRunning()) benchmark::DoNotOptimize(PrintDot(model, Discard));
}

// Every tenth node differs, which makes the comparison take all of its ways.
void Compare(benchmark::State& state, Model& model) {
  const std::unique_ptr<Model> other = CloneModel(model);
  ForEachNode(other->graph(), [&](Node& node) {
    if (node.id() % 10 == 0) node.set_op_name(other->OpNameOf(Op::kSin));
  });
  while (state.KeepRunning()) benchmark::DoNotOptimize(Diff(model, *other).value());
}

}  // namespace
}  // namespace graft

int main(int argc, char** argv) {
  benchmark::RegisterBenchmark("print/weights", graft::PrintWeights);
  benchmark::RegisterBenchmark("parse/weights", graft::ParseWeights);
  graft::RegisterOverFamilies("print", graft::PrintGraph);
  graft::RegisterOverFamilies("dot", graft::Draw);
  graft::RegisterOverFamilies("diff", graft::Compare);
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
