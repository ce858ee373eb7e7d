// graft's reader, optimizer and writer beside libprotobuf's reader and writer, on the same bytes in
// memory. Needs Debian's libonnx-dev and libprotobuf-dev.
//
//   ./bazelw run //benchmarks:libprotobuf_benchmark -- [/path/to/model.onnx ...]

#include <google/protobuf/arena.h>
#include <onnx/onnx-ml.pb.h>

#include <memory>
#include <string>
#include <utility>

#include "benchmark/benchmark.h"
#include "graft/benchmarks/graphs.h"
#include "graft/io/io.h"
#include "graft/ir/strings.h"
#include "graft/passes/optimize.h"

namespace graft {
namespace {

// graft takes its input over, so this also pays for a copy of the bytes.
void Graft(benchmark::State& state, const std::string& bytes, bool optimize, bool write) {
  SaveOptions options;
  options.data = DataMode::kKeep;
  while (state.KeepRunning()) {
    const std::unique_ptr<Model> model = LoadFromBytes(bytes).value();
    if (optimize && !Optimize(*model).ok()) state.SkipWithError("graft cannot optimize the model");
    if (write) benchmark::DoNotOptimize(SaveToBytes(*model, options).value());
  }
}

void Libprotobuf(benchmark::State& state, const std::string& bytes, bool write) {
  while (state.KeepRunning()) {
    google::protobuf::Arena arena;
    auto* model = google::protobuf::Arena::CreateMessage<::onnx::ModelProto>(&arena);
    if (!model->ParseFromString(bytes)) state.SkipWithError("libprotobuf refuses the model");
    if (write) benchmark::DoNotOptimize(model->SerializeAsString());
  }
}

void Register(std::string_view name, Model& model) {
  const std::string bytes = SaveToBytes(model).value();
  // NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): the library keeps them.
  for (const bool write : {false, true}) {
    const std::string job = StrCat(name, write ? "/read_and_write/" : "/read/");
    benchmark::RegisterBenchmark((job + "graft").c_str(), Graft, bytes, false, write)
        ->Unit(benchmark::kMillisecond);
    benchmark::RegisterBenchmark((job + "libprotobuf").c_str(), Libprotobuf, bytes, write)
        ->Unit(benchmark::kMillisecond);
  }
  benchmark::RegisterBenchmark(StrCat(name, "/optimize/graft").c_str(), Graft, bytes, true, true)
      ->Unit(benchmark::kMillisecond);
  // NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)
}

}  // namespace
}  // namespace graft

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  for (int i = 1; i < argc; ++i) graft::Register(argv[i], *graft::Load(argv[i]).value());
  if (argc == 1) {
    for (const graft::GraphFamily& family : graft::GraphFamilies()) {
      graft::Register(family.name, *family.make(100'000));
    }
  }
  benchmark::RunSpecifiedBenchmarks();
}
