// Inlining, expanding and converting, over the number of nodes in the result.

#include <cstdint>
#include <memory>
#include <string>

#include "benchmark/benchmark.h"
#include "graft/ir/status.h"
#include "graft/passes/convert_opset.h"
#include "graft/passes/inline.h"
#include "graft/printer/parser.h"

namespace graft {
namespace {

// A chain of `count` nodes that are `op`, in opset 13.
std::string Chain(std::string_view op, int64_t count) {
  std::string text = R"(<ir_version: 10, opset_import: ["" : 13, "lib" : 1]>)";
  StrAppend(text, "g (float[N,4,4] v0) => (float[N,4,4] v", count, ") {\n");
  for (int64_t i = 0; i < count; ++i) StrAppend(text, "v", i + 1, " = ", op, "(v", i, ")\n");
  return text + "}\n";
}

std::string Function(std::string_view name, int opset, std::string_view first,
                     std::string_view second) {
  return StrCat(R"(<domain: "lib", opset_import: ["lib" : 1, "" : )", opset, "]>", name,
                " (u) => (r) { h = ", first, "(u) r = ", second, "(h) }\n");
}

std::string ManyCalls(int64_t size) {
  return Chain("lib.F", size / 2) + Function("F", 13, "Sin", "Cos");
}

// Each function calls the next twice.
std::string NestedCalls(int64_t size) {
  std::string text = Chain(StrCat("lib.F", size), 1) + Function("F2", 13, "Sin", "Cos");
  for (; size > 2; size /= 2) {
    const std::string half = StrCat("lib.F", size / 2);
    text += Function(StrCat("F", size), 13, half, half);
  }
  return text;
}

std::string CallsOfAnOlderOpset(int64_t size) {
  return Chain("lib.F", size / 5) + Function("F", 11, "Sin", "Softmax");
}

std::string Softmaxes(int64_t size) { return Chain("Softmax <axis = 1>", size / 4); }

absl::Status InlineAll(Model& model) { return Inline(model).status(); }

absl::Status ExpandAll(Model& model) {
  InlineOptions options;
  options.schema_functions = true;
  return Inline(model, options).status();
}

absl::Status Lower(Model& model) { return ConvertOpset(model, 9).status(); }

void Run(benchmark::State& state, std::string (*make)(int64_t), absl::Status (*job)(Model&)) {
  const std::string text = make(state.range(0));
  absl::StatusOr<std::unique_ptr<Model>> model;
  while (state.KeepRunning()) {
    state.PauseTiming();
    model = ParseModel(text);
    state.ResumeTiming();
    const absl::Status status = model.ok() ? job(**model) : model.status();
    if (!status.ok()) state.SkipWithError(status.ToString().c_str());
  }
  state.SetItemsProcessed(static_cast<int64_t>(state.iterations()) * state.range(0));
  state.SetComplexityN(state.range(0));
}

void Sizes(benchmark::internal::Benchmark* sizes) {
  sizes->RangeMultiplier(4)->Range(1 << 10, 1 << 18)->Unit(benchmark::kMillisecond)->Complexity();
}

BENCHMARK_CAPTURE(Run, many_calls, ManyCalls, InlineAll)->Apply(Sizes);
BENCHMARK_CAPTURE(Run, nested_calls, NestedCalls, InlineAll)->Apply(Sizes);
BENCHMARK_CAPTURE(Run, older_opset, CallsOfAnOlderOpset, InlineAll)->Apply(Sizes);
BENCHMARK_CAPTURE(Run, expand, Softmaxes, ExpandAll)->Apply(Sizes);
BENCHMARK_CAPTURE(Run, lower, Softmaxes, Lower)->Apply(Sizes);

}  // namespace
}  // namespace graft
