#include <string>
#include <thread>
#include <vector>

#include "graft/io/io.h"
#include "graft/ir/clone.h"
#include "graft/ops/registry.h"
#include "graft/passes/optimize.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

TEST(Threads, SeparateModelsThatShareWeightsAndARegistryGiveTheSameBytes) {
  const OpRegistry registry = DefaultRegistry();
  OptimizeOptions options;
  options.registry = &registry;
  const auto load = [] { return Load("examples/bert_functions.onnx").value(); };
  const auto optimize = [&](Model& model) {
    EXPECT_EQ(Optimize(model, options).status(), absl::OkStatus());
    return SaveToBytes(model).value();
  };
  const std::unique_ptr<Model> original = load();
  const std::unique_ptr<Model> clone = CloneModel(*original);

  std::string results[3];
  std::vector<std::thread> threads;
  threads.emplace_back([&] { results[0] = optimize(*original); });
  threads.emplace_back([&] { results[1] = optimize(*clone); });
  threads.emplace_back([&] { results[2] = optimize(*load()); });
  for (std::thread& thread : threads) thread.join();

  EXPECT_TRUE(results[0] == results[1]);
  EXPECT_TRUE(results[0] == results[2]);
}

}  // namespace
}  // namespace graft
