// Evaluating one operator: on the scalars of shape arithmetic, and on whole weights.

#include <string>
#include <vector>

#include "benchmark/benchmark.h"
#include "graft/ir/builder.h"
#include "graft/ops/eval/evaluate.h"
#include "graft/ops/registry.h"

namespace graft {
namespace {

struct Operand {
  ElementType element;
  std::vector<int64_t> dims;
  double fill;
};

// Results stay in their model, so each batch of evaluations gets a new one.
void Evaluates(benchmark::State& state, Op op, const std::vector<Operand>& operands,
               const std::vector<Attribute>& attributes) {
  const int64_t count = CountElements(operands[0].dims).value_or(0);
  const int batch = count > 1000 ? 4 : 10'000;
  const OpSchema& schema = *StandardSchema(op, kNewestOpset);
  while (state.KeepRunningBatch(batch)) {
    state.PauseTiming();
    Model model;
    std::vector<const Tensor*> inputs;
    std::vector<Value*> values;
    for (const Operand& operand : operands) {
      const std::vector<double> elements(CountElements(operand.dims).value_or(0), operand.fill);
      inputs.push_back(&TensorOfNumbers(model, operand.element, operand.dims, elements));
      values.push_back(&model.graph().AddInitializer(*inputs.back()));
    }
    const Node& node = Builder(model.graph()).AddNode(op, values, attributes, 1);
    state.ResumeTiming();
    for (int i = 0; i < batch; ++i) {
      const EvalOutcome outcome = Evaluate(node, schema, inputs, {uint64_t{1} << 30});
      if (outcome.declined != nullptr) return state.SkipWithError(outcome.declined);
    }
  }
  state.SetBytesProcessed(state.iterations() *
                          static_cast<int64_t>(BytesOf(operands[0].element, count)));
}

void Register(const char* subject, Op op, const std::vector<Operand>& operands,
              const std::vector<Attribute>& attributes = {}) {
  const std::string name = std::string(subject) + "/" + std::string(NameOf(op));
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library owns it.
  benchmark::RegisterBenchmark(name.c_str(), Evaluates, op, operands, attributes);
}

void RegisterAll() {
  const Operand scalar = {ElementType::kInt64, {}, 1};
  const Operand zero = {ElementType::kInt64, {1}, 0};
  const Operand shape = {ElementType::kInt64, {4}, 8};
  Register("tiny", Op::kAdd, {scalar, scalar});
  Register("tiny", Op::kCast, {scalar}, {Attribute::Int(Attr::kTo, 1)});
  Register("tiny", Op::kConcat, {zero, zero, shape}, {Attribute::Int(Attr::kAxis, 0)});
  Register("tiny", Op::kGather, {shape, scalar});
  Register("tiny", Op::kUnsqueeze, {scalar, zero});
  const Operand weight = {ElementType::kFloat, {1024, 1024}, 0.5};
  Register("weight", Op::kCast, {weight}, {Attribute::Int(Attr::kTo, 10)});
  Register("weight", Op::kMul, {weight, {ElementType::kFloat, {1024, 1}, 2}});
  Register("weight", Op::kSqrt, {weight});
  Register("weight", Op::kTranspose, {weight});
}

}  // namespace
}  // namespace graft

int main(int argc, char** argv) {
  graft::RegisterAll();
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
