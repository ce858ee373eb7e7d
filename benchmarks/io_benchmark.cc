// Reading and writing in memory, over growing graphs.

#include <string>
#include <utility>

#include "benchmark/benchmark.h"
#include "graft/benchmarks/graphs.h"
#include "graft/io/io.h"

namespace graft {
namespace {

void Read(benchmark::State& state, Model& model, Format format) {
  const std::string bytes = SaveToBytes(model, {format}).value();
  while (state.KeepRunning()) {
    state.PauseTiming();
    std::string input = bytes;
    state.ResumeTiming();
    benchmark::DoNotOptimize(LoadFromBytes(std::move(input), {format}).value());
  }
}

void Write(benchmark::State& state, Model& model, Format format) {
  while (state.KeepRunning()) benchmark::DoNotOptimize(SaveToBytes(model, {format}).value());
}

void Register(const std::string& suffix, Format format) {
  RegisterOverFamilies("read" + suffix, [format](benchmark::State& state, Model& model) {
    Read(state, model, format);
  });
  RegisterOverFamilies("write" + suffix, [format](benchmark::State& state, Model& model) {
    Write(state, model, format);
  });
}

}  // namespace
}  // namespace graft

int main(int argc, char** argv) {
  graft::Register("", graft::Format::kBinary);
  graft::Register("_onnx_text", graft::Format::kOnnxText);
  graft::Register("_proto_text", graft::Format::kProtoText);
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
